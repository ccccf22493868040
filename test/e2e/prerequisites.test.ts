import { describe, expect, it } from 'vitest';
import { eventually, hasControllers, openLab, ownPlane, uniqueName } from '../support/lab.ts';
import {
  binding,
  claim,
  configMap,
  inNamespace,
  job,
  namespace,
  object,
  pod,
  podSpec,
  role,
  rule,
  secret,
  service,
  serviceAccount,
  workload,
} from '../support/objects.ts';
import { answer, startProxy } from '../support/proxy.ts';
import { webhookFor } from '../support/webhook.ts';

const verifiedOf = (plan) => Object.fromEntries(plan.actions.map(({ kind, verified }) => [kind, verified]));

/** Plans, applies in one pass, and holds the plan to the result. */
async function planAndApply(lab, objects, ...flags) {
  const plan = await lab.plan(objects, '--show-secrets', ...flags);
  expect(await lab.apply(objects, ...flags)).toMatchObject({ code: 0 });
  await lab.expectCameTrue(plan);
  return plan;
}

describe('a new Namespace', () => {
  it("gives real defaults, whatever the host namespace's namesakes hold", async () => {
    const lab = await openLab();
    const ns = uniqueName('new');
    await lab.seed([
      job('once', podSpec({ image: 'other' })),
      secret('login', { theirs: 'x' }),
      serviceAccount('default', { imagePullSecrets: [{ name: 'hosts' }] }),
    ]);
    const login = {
      ...secret('login', { '.dockerconfigjson': '{"auths":{}}' }),
      type: 'kubernetes.io/dockerconfigjson',
    };
    const runner = [
      serviceAccount('runner', { automountServiceAccountToken: false }),
      pod('p', podSpec({}, { serviceAccountName: 'runner' })),
    ];
    const plan = await planAndApply(lab, [
      namespace(ns),
      ...inNamespace(ns, job('once'), login, workload('StatefulSet', 'db'), service('db'), ...runner),
    ]);
    expect(new Set(plan.actions.slice(1).map(({ verified }) => verified))).toEqual(new Set(['stand-in']));
  });

  it('validates the real name and content, and sends no Secret value elsewhere', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    const ns = uniqueName('new');
    const bad = [
      service('1st'),
      object('v1', 'Secret', 'garbled', { data: { k: 'not base64!' } }),
      pod('p', podSpec({}, { serviceAccountName: 'nobody' })),
    ];
    const plan = await lab.plan(
      [namespace(ns), ...inNamespace(ns, secret('fine', { k: 'opensesame' }), ...bad)],
      ...proxy.flags,
    );
    expect(plan.types).toMatchObject({
      'Secret/fine': 'Create',
      'Service/1st': 'Error invalid',
      'Secret/garbled': 'Error invalid',
      'Pod/p': 'Error forbidden',
    });
    expect(
      proxy.requests
        .filter(({ url }) => !url.includes(ns))
        .map(({ body }) => body)
        .join(),
    ).not.toMatch(/opensesame|b3BlbnNlc2FtZQ/);
  });

  it("does not take on the host's limits or quota", async () => {
    const lab = await openLab();
    const limits = object('v1', 'LimitRange', 'l', {
      spec: {
        limits: [
          { type: 'Container', default: { cpu: '100m' } },
          { type: 'PersistentVolumeClaim', max: { storage: '1Mi' } },
        ],
      },
    });
    await lab.seed([limits]);
    const ns = uniqueName('new');
    const plan = await lab.plan([namespace(ns), ...inNamespace(ns, claim('data'), pod('p'))]);
    expect(plan.summary.create).toBe(3);
    expect(JSON.stringify(plan.action('Pod/p').updated)).not.toContain('100m');
  });

  it('falls back to none without the rights for a stand-in', async () => {
    const lab = await openLab();
    const ns = uniqueName('new');
    const proxy = await startProxy(lab);
    proxy.fault = ({ method, url, response }) =>
      method === 'POST' && url.includes('/namespaces/') && answer(response, 403, 'Forbidden', 'not here');
    const plan = await lab.plan([namespace(ns), ...inNamespace(ns, service('web'))], ...proxy.flags);
    expect([plan.code, plan.action('Service/web').verified, plan.codes('Service/web')]).toEqual([
      0,
      'none',
      ['unverified'],
    ]);
  });
});

describe('a rejection whose cause the same change removes', () => {
  it('for a ServiceAccount and a PriorityClass at once', async () => {
    const lab = await openLab();
    const priority = object('scheduling.k8s.io/v1', 'PriorityClass', lab.ns, {
      value: 7,
      preemptionPolicy: 'Never',
    });
    const account = serviceAccount('runner', { imagePullSecrets: [{ name: 'registry' }] });
    const plan = await planAndApply(lab, [
      pod('p', podSpec({}, { serviceAccountName: 'runner', priorityClassName: lab.ns })),
      account,
      priority,
    ]);
    expect(verifiedOf(plan).Pod).toBe('stand-in');
  });

  it('for a ClusterRole that a limited user binds', async () => {
    const lab = await openLab();
    const user = await lab.user(
      [],
      [
        rule(
          ['clusterroles', 'clusterrolebindings'],
          ['get', 'create', 'patch'],
          ['rbac.authorization.k8s.io'],
        ),
      ],
    );
    const reader = role(
      lab.ns,
      [rule(['clusterroles'], ['get'], ['rbac.authorization.k8s.io'])],
      'ClusterRole',
    );
    expect(
      verifiedOf(
        await planAndApply(lab, [binding(lab.ns, reader, 'someone', 'ClusterRoleBinding'), reader], ...user),
      ).ClusterRoleBinding,
    ).toBe('none');
  });

  it('for a chain of node ports, but not for a swap or a prune', async () => {
    const lab = await openLab();
    const on = (name, nodePort) => service(name, { type: 'LoadBalancer', ports: [{ port: 80, nodePort }] });
    await lab.seedInventory([on('b', 30021), on('c', 30022)]);
    expect((await lab.plan([on('b', 30022), on('c', 30021)], '--inventory=inventory')).summary.error).toBe(2);
    expect(
      (await lab.plan([on('a', 30021), on('c', 30022)], '--inventory=inventory')).action('Service/a'),
    ).toMatchObject({ reason: 'collision', message: expect.stringContaining('pruned only after') });
    const plan = await planAndApply(
      lab,
      [on('a', 30021), on('b', 30022), on('c', 30023)],
      '--inventory=inventory',
    );
    expect(plan.order).toEqual(['Service/c', 'Service/b', 'Service/a']);
  });

  it.runIf(hasControllers())("for a raised quota, and a new namespace's default account", async () => {
    const lab = await openLab((await ownPlane({ controllers: true })).kubeconfig);
    const quota = (most) =>
      object('v1', 'ResourceQuota', 'cap', { spec: { hard: { 'count/statefulsets.apps': most } } });
    await lab.seed([quota('0')]);
    await eventually(async () => (await lab.get('quota/cap')).status?.used, 60_000).toBeDefined();
    const two = [workload('StatefulSet', 'a'), workload('StatefulSet', 'b')];
    expect((await lab.plan([quota('1'), ...two])).types).toMatchObject({
      'StatefulSet/a': 'Create',
      'StatefulSet/b': 'Error quota',
    });
    const ns = uniqueName('new');
    await planAndApply(lab, [
      quota('2'),
      ...two,
      namespace(ns),
      ...inNamespace(ns, pod('p'), serviceAccount('default')),
    ]);
  });

  it('for a Pod Security level that is relaxed', async () => {
    const lab = await openLab();
    const level = (name) => namespace(lab.ns, { 'pod-security.kubernetes.io/enforce': name });
    await lab.seed([level('restricted')]);
    await eventually(async () => (await lab.plan([pod('p')])).types).toEqual({ 'Pod/p': 'Error forbidden' });
    expect(await lab.apply([level('baseline'), pod('p')])).toMatchObject({
      code: 0,
      actions: [{}, { type: 'Create', verified: 'none' }],
    });
  });
});

describe('admission that changes', () => {
  it('marks what a new webhook or LimitRange covers, and nothing else', async () => {
    const lab = await openLab();
    const webhook = await webhookFor(lab, ['services'], () => ({ allowed: true }));
    const limits = object('v1', 'LimitRange', 'l', {
      spec: { limits: [{ type: 'PersistentVolumeClaim', max: { storage: '5Gi' } }] },
    });
    const plan = await lab.plan([
      webhook,
      limits,
      service('covered'),
      claim('limited'),
      configMap('other'),
      ...inNamespace('default', service(lab.ns)),
    ]);
    expect(
      plan.actions
        .filter(({ findings }) => findings.some(({ code }) => code === 'unverified'))
        .map(({ name }) => name),
    ).toEqual(['covered', 'limited']);
  });

  it('applies a webhook that is narrowed before the object that it refuses today', async () => {
    const lab = await openLab();
    const webhook = await webhookFor(lab, ['services'], () => ({ allowed: false }));
    await lab.seed([webhook]);
    await eventually(async () => (await lab.plan([service('s')])).summary.error).toBe(1);
    webhook.webhooks[0].rules[0].resources = ['secrets'];
    expect(await lab.apply([service('s'), webhook])).toMatchObject({
      code: 0,
      order: [`ValidatingWebhookConfiguration/${lab.ns}`, 'Service/s'],
    });
  });

  it('says so when a webhook refuses dry-runs', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    // Only a webhook left over from admissionregistration/v1beta1 can have side effects, so this one is injected.
    proxy.fault = ({ method, response }) =>
      method === 'PATCH' &&
      answer(response, 400, 'BadRequest', 'admission webhook "old.example.com" does not support dry run');
    const plan = await lab.plan([configMap('c')], ...proxy.flags);
    expect([
      plan.code,
      plan.action('ConfigMap/c').verified,
      plan.finding('ConfigMap/c', 'unverified'),
    ]).toEqual([0, 'none', expect.stringContaining('old.example.com')]);
  });
});

describe('objects together', () => {
  it('collide on a cluster IP', async () => {
    const plan = await (
      await openLab()
    ).plan(
      ['a', 'b'].map((name) => service(name, { clusterIPs: ['127.96.0.77'], clusterIP: '127.96.0.77' })),
    );
    expect(plan.types).toEqual({ 'Service/a': 'Create', 'Service/b': 'Error collision' });
  });

  it('exceed a quota on storage or CPU', async () => {
    const lab = await openLab();
    const hard = { 'requests.storage': '2560Mi', 'requests.cpu': '1' };
    await lab.seed([object('v1', 'ResourceQuota', 'cap', { spec: { hard } })]);
    await lab.setStatus('quota/cap', { hard, used: { 'requests.storage': '1Gi', 'requests.cpu': '0' } });
    const hungry = (name) => pod(name, podSpec({ resources: { requests: { cpu: 0.6 } } }));
    const plan = await lab.plan([claim('a'), claim('b'), hungry('a'), hungry('b')]);
    expect(Object.values(plan.types)).toEqual(['Create', 'Error quota', 'Create', 'Error quota']);
    expect(plan.action('Pod/b').message).toContain('1200m');
  });
});
