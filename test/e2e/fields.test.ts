import { describe, expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  job,
  namespace,
  object,
  pod,
  podSpec,
  secret,
  service,
  withMeta,
  workload,
} from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';

const env = (...names) => names.map((name) => ({ name, value: '1' }));

describe('after client-side apply', () => {
  const before = [
    withMeta(
      workload(
        'DaemonSet',
        'agent',
        podSpec(
          { env: env('A', 'B'), imagePullPolicy: 'Always', ports: [{ containerPort: 1 }] },
          { nodeSelector: { disk: 'ssd' } },
        ),
        { revisionHistoryLimit: 3 },
      ),
      { labels: { old: 'x' } },
    ),
    service('web', {
      sessionAffinity: 'ClientIP',
      ports: [
        { name: 'a', port: 80 },
        { name: 'b', port: 81 },
      ],
    }),
    secret('creds', { keep: 'a', drop: 'b' }),
  ];
  const after = [
    workload('DaemonSet', 'agent', podSpec({ env: env('A') })),
    service('web', { ports: [{ name: 'a', port: 80 }] }),
    secret('creds', { keep: 'a' }),
  ];

  it.each(['kubectl', 'pipeline'])(
    'the plan has the removals and the defaults that come back, as %s',
    async (manager) => {
      const lab = await openLab();
      await lab.kubectl(['apply', '-f', '-'], before);
      const plan = await lab.plan(after, '--show-secrets', '--field-manager', manager);
      expect([
        plan.summary.update,
        plan.actions.flatMap(({ findings }) => findings).filter(({ severity }) => severity !== 'info'),
      ]).toEqual([3, []]);
      await lab.seed(after, '--field-manager', manager);
      await lab.expectCameTrue(plan);
    },
  );
});

describe('what stays', () => {
  it('is named with its owner, and defaults are not', async () => {
    const lab = await openLab();
    await lab.kubectl(
      ['create', '-f', '-'],
      [workload('DaemonSet', 'agent', podSpec({ env: env('A', 'B') }, { hostname: 'h' }))],
    );
    const plan = await lab.plan([workload('DaemonSet', 'agent', podSpec({ env: env('A') }))]);
    expect(plan.finding('DaemonSet/agent', 'field-stays')).toBe(
      'Not in the manifest, and staying because "kubectl-create" owns them: spec.template.spec.containers[name=app].env[name=B] and spec.template.spec.hostname.',
    );
  });

  it("leaves out a controller's own annotations, finalizers and fields", async () => {
    const lab = await openLab();
    await lab.seed([deployment('web')]);
    const patch = {
      metadata: { annotations: { seen: 'yes' }, finalizers: ['example.com/x'] },
      spec: { replicas: 4 },
    };
    await lab.kubectl([
      'patch',
      'deployment/web',
      '--field-manager=operator',
      '--type=merge',
      '-p',
      JSON.stringify(patch),
    ]);
    expect((await lab.plan([deployment('web')])).codes('Deployment/web')).toEqual([]);
  });

  it('includes the manager that applies the same object', async () => {
    const lab = await openLab();
    await lab.seed([service('web')], '--field-manager=argo');
    expect((await lab.plan([service('web')])).finding('Service/web', 'other-manager')).toContain(
      '--field-manager argo',
    );
    expect((await lab.plan([service('web')], '--field-manager=argo')).codes('Service/web')).toEqual([]);
  });
});

it('leaves unknown only what the server picks', async () => {
  const lab = await openLab();
  await lab.seed([service('grows', { type: 'NodePort', ports: [{ name: 'a', port: 80 }] })]);
  const after = [
    service('grows', {
      type: 'LoadBalancer',
      externalTrafficPolicy: 'Local',
      ports: [
        { name: 'a', port: 80 },
        { name: 'b', port: 81 },
        { name: 'c', port: 82, nodePort: 30031 },
      ],
    }),
    service('headless', { clusterIP: 'None' }),
  ];
  const plan = await lab.plan(after);
  expect(plan.actions.map(({ unknown }) => unknown)).toEqual([
    ['/spec/healthCheckNodePort', '/spec/ports/1/nodePort'],
    undefined,
  ]);
  await lab.seed(after);
  await lab.expectCameTrue(plan);
});

describe('immutable fields', () => {
  const sized = (storage) => ({
    volumeClaimTemplates: [
      { metadata: { name: 'data' }, spec: claim('', { resources: { requests: { storage } } }).spec },
    ],
  });
  const exposed = (clusterIP) =>
    service('x', { type: 'NodePort', clusterIP, ports: [{ port: 80, nodePort: 30041 }] });

  it.each([
    [
      workload('StatefulSet', 'x', podSpec(), sized('1Gi')),
      workload('StatefulSet', 'x', podSpec({ image: 'two' }), sized('2Gi')),
      'spec.volumeClaimTemplates[0].spec.resources.requests.storage',
    ],
    [pod('x'), pod('x', podSpec({ image: 'two', args: ['-v'] })), 'spec.containers[name=app].args'],
    [job('x'), job('x', podSpec({ image: 'two' })), 'spec.template.spec.containers[name=app].image'],
    [
      { ...secret('x', { k: 'one' }), immutable: true },
      { ...secret('x', { k: 'two' }), immutable: true },
      'data.k',
    ],
    [exposed('127.96.0.81'), exposed('127.96.0.82'), 'spec.clusterIPs[0]'],
  ])('are named exactly, and replaced only on request (%#)', async (before, after, field) => {
    const lab = await openLab();
    await lab.seed([before]);
    const what = `${before.kind}/x`;
    const { uid } = (await lab.get(what)).metadata;
    const refused = (await lab.plan([after])).action(what);
    expect([refused.reason, refused.message.split(' cannot be')[0]]).toEqual(['immutable', field]);
    const applied = await lab.apply([after], '--allow-replace', '--show-secrets');
    expect(applied.action(what)).toMatchObject({ type: 'Update', replace: true, outcome: 'done' });
    await lab.expectCameTrue(applied);
    expect((await lab.get(what)).metadata.uid).not.toBe(uid);
  });

  it('never lead to replacing a claim, or an object that is invalid as well', async () => {
    const lab = await openLab();
    await lab.seed([claim('data'), job('once')]);
    const plan = await lab.plan(
      [claim('data', { accessModes: ['ReadWriteMany'] }), job('once', podSpec({ name: 'Not_Valid' }))],
      '--allow-replace',
    );
    expect(plan.types).toEqual({
      'PersistentVolumeClaim/data': 'Error immutable',
      'Job/once': 'Error invalid',
    });
    expect(plan.action('PersistentVolumeClaim/data').message).toMatch(
      /^spec.accessModes\[0\] .*never replaced/,
    );
  });
});

it('calls an object terminating if it, or its namespace, is being deleted', async () => {
  const lab = await openLab();
  await lab.seed([claim('going'), service('web')]);
  await lab.kubectl(['delete', 'pvc/going', '--wait=false']);
  expect((await lab.plan([claim('going'), service('web')])).types).toEqual({
    'Service/web': 'Unchanged',
    'PersistentVolumeClaim/going': 'Error terminating',
  });
  await lab.kubectl(['delete', 'namespace', lab.ns, '--wait=false']);
  expect(
    Object.values((await lab.plan([namespace(lab.ns), service('web'), object('v1', 'Secret', 'new')])).types),
  ).toEqual(Array(3).fill('Error terminating'));
});

describe('a write between the read and the dry-run', () => {
  async function planWhile(lab, objects, interfere, times = 1) {
    const proxy = await startProxy(lab);
    let count = 0;
    proxy.fault = async ({ method }) =>
      void (method === 'PATCH' && count++ < times && (await interfere(count)));
    return (await lab.plan(objects, ...proxy.flags)).types;
  }

  it('never shows as our change', async () => {
    const lab = await openLab();
    await lab.seed([deployment('web')]);
    const annotate = (count) =>
      lab.seed(
        [annotated(object('apps/v1', 'Deployment', 'web'), { [`seen-${count}`]: 'yes' })],
        '--field-manager=operator',
      );
    expect(await planWhile(lab, [deployment('web')], annotate, 2)).toEqual({ 'Deployment/web': 'Unchanged' });
    expect(
      await planWhile(
        lab,
        [deployment('web')],
        (replicas) => lab.setStatus('deployment/web', { replicas }),
        Infinity,
      ),
    ).toEqual({ 'Deployment/web': 'Unchanged' });
    expect(await planWhile(lab, [deployment('web')], annotate, Infinity)).toEqual({
      'Deployment/web': 'Error unavailable',
    });
  });

  it('is seen when it creates or deletes the object', async () => {
    const lab = await openLab();
    expect(await planWhile(lab, [configMap('c')], () => lab.seed([configMap('c')]))).toEqual({
      'ConfigMap/c': 'Unchanged',
    });
    expect(await planWhile(lab, [configMap('c')], () => lab.kubectl(['delete', 'configmap/c']))).toEqual({
      'ConfigMap/c': 'Create',
    });
  });
});
