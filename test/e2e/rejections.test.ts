// Provokes each wording that cluster/rejection.ts knows, on several versions of the server.
import { join } from 'node:path';
import { describe, expect, inject, it, onTestFinished } from 'vitest';
import { connect } from '../../src/cluster/connect.ts';
import { rejectionOf } from '../../src/cluster/rejection.ts';
import { idOf } from '../../src/model/identity.ts';
import { ONE } from '../../src/model/quantity.ts';
import { eventually, openLab, ownPlane } from '../support/lab.ts';
import {
  binding,
  claim,
  configMap,
  deployment,
  inNamespace,
  namespace,
  object,
  pod,
  podSpec,
  role,
  rule,
  secret,
  service,
  serviceAccount,
  withMeta,
} from '../support/objects.ts';
import { webhookFor } from '../support/webhook.ts';

const RESOURCES = { requests: { cpu: '100m' }, limits: { cpu: '100m' } };
const limited = (cpu) => podSpec({ resources: { requests: { cpu }, limits: { cpu } } });

describe.each(['1.29', '1.31', '1.34'])('Kubernetes %s', (version) => {
  const directory = version === '1.34' ? inject('binaries').directory : inject('olderServers')[version];

  it.runIf(directory)('has its refusals understood', async () => {
    const plane = await ownPlane(
      { allowEgress: true },
      { ...inject('binaries'), apiServer: join(directory, 'kube-apiserver') },
    );
    const lab = await openLab(plane.kubeconfig);
    const spaces = ['quota', 'limits', 'strict', 'leaving'];
    const hook = await webhookFor(lab, ['secrets'], () => ({
      allowed: false,
      status: { message: 'exceeded quota: immutable' },
    }));
    const down = structuredClone(withMeta(hook, { name: 'down' }));
    Object.assign(down.webhooks[0], {
      name: 'down.example.com',
      rules: [{ ...hook.webhooks[0].rules[0], resources: ['endpoints'] }],
    });
    down.webhooks[0].clientConfig.url = down.webhooks[0].clientConfig.url.replace(
      'https://127.0.0.1',
      'https://localhost',
    );
    down.webhooks[0].clientConfig.caBundle = btoa('none');
    const hard = { 'requests.cpu': '1' };
    await lab.seed([
      ...spaces.map((name) =>
        namespace(
          name,
          name === 'strict' ? { 'pod-security.kubernetes.io/enforce': 'restricted' } : undefined,
        ),
      ),
      ...spaces.flatMap((name) => inNamespace(name, serviceAccount('default'))),
      ...inNamespace('quota', object('v1', 'ResourceQuota', 'budget', { spec: { hard } })),
      ...inNamespace(
        'limits',
        object('v1', 'LimitRange', 'most', { spec: { limits: [{ type: 'Container', max: { cpu: '1' } }] } }),
      ),
      deployment('web'),
      claim('data'),
      service('taken', { type: 'NodePort', ports: [{ port: 80, nodePort: 30080 }] }),
      hook,
      down,
    ]);
    await lab.seed([configMap('theirs')], '--field-manager=other');
    await lab.kubectl(['create', 'deployment', 'created', '--image=x']);
    await lab.setStatus('resourcequota/budget', { hard, used: { 'requests.cpu': '0' } }, '-n', 'quota');
    await lab.setStatus('pvc/data', { phase: 'Bound', capacity: { storage: '1Gi' } });
    await lab.kubectl(['delete', 'namespace/leaving', '--wait=false']);
    const [, user] = await lab.user([
      rule(['roles', 'rolebindings'], ['get', 'create', 'patch'], ['rbac.authorization.k8s.io']),
    ]);

    const session = async (as) => {
      const opened = await connect({ kubeconfig: plane.kubeconfig, as });
      onTestFinished(() => opened.transport.close());
      return opened.cluster;
    };
    const [admin, limitedUser] = await Promise.all([session(undefined), session(user)]);
    expect(admin.info.version).toContain(version);
    const within = (name, each) => withMeta(each, { namespace: name });
    const cases = [
      [
        configMap('theirs', { a: '2' }),
        { type: 'field-conflict', conflicts: [{ path: '.data.a', manager: 'other' }] },
      ],
      [withMeta(configMap('theirs'), { resourceVersion: '1' }), { type: 'stale' }],
      [{ ...configMap('a'), typo: 1 }, { type: 'malformed' }],
      [deployment('web', podSpec(), { replicas: -1 }), { type: 'invalid', fields: ['spec.replicas'] }],
      [withMeta(deployment('other'), { name: 'web' }), { type: 'immutable', fields: ['spec.selector'] }],
      [
        object('apps/v1', 'Deployment', 'created', { spec: { strategy: { type: 'Recreate' } } }),
        { type: 'defaulted-field' },
        admin,
        true,
      ],
      [service('b', { type: 'NodePort', ports: [{ port: 80, nodePort: 30080 }] }), { type: 'port-taken' }],
      [claim('data', { resources: { requests: { storage: '2Gi' } } }), { type: 'not-expandable' }],
      [within('absent', configMap('a')), { type: 'missing-namespace' }],
      [within('leaving', configMap('a')), { type: 'terminating' }],
      [
        pod('p', podSpec({}, { serviceAccountName: 'x' })),
        { type: 'missing-reference', kind: { kind: 'ServiceAccount' }, name: 'x' },
      ],
      [
        pod('p', podSpec({}, { priorityClassName: 'x' })),
        { type: 'missing-reference', kind: { kind: 'PriorityClass' }, name: 'x' },
      ],
      [
        pod('p', podSpec({}, { runtimeClassName: 'x' })),
        { type: 'missing-reference', kind: { kind: 'RuntimeClass' }, name: 'x' },
      ],
      [
        within('quota', pod('p', limited('2'))),
        { type: 'quota', name: 'budget', requested: new Map([['requests.cpu', 2n * ONE]]) },
      ],
      [within('quota', pod('p')), { type: 'quota-unspecified', name: 'budget', resources: ['requests.cpu'] }],
      [within('limits', pod('p', limited('2'))), { type: 'limit-range' }],
      [within('strict', pod('p', podSpec({ resources: RESOURCES }))), { type: 'pod-security' }],
      [secret('s', { a: 'b' }), { type: 'admission', names: [`${lab.ns}.example.com`] }],
      [object('v1', 'Endpoints', 'e'), { type: 'webhook-failed', names: ['down.example.com'] }],
      [configMap('a'), { type: 'rbac' }, limitedUser],
      [role('r', [rule(['secrets'], ['get'])]), { type: 'escalation' }, limitedUser],
      [binding('b', role('absent', []), 'x'), { type: 'not-found' }, limitedUser],
    ];
    const rejectionFor = async (manifest, { dryRun, mapper } = admin, force = false) => {
      const body = withMeta(manifest, { namespace: manifest.metadata.namespace ?? lab.ns });
      const answer = await dryRun.apply(mapper.preferred(idOf(body)), body, { manager: 'kubectl', force });
      return answer.ok ? 'accepted' : rejectionOf(answer.failure);
    };
    await eventually(() =>
      Promise.all(cases.map(([manifest, , ...rest]) => rejectionFor(manifest, ...rest))),
    ).toMatchObject(cases.map(([, expected]) => expected));
  });
});
