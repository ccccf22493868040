import { describe, expect, it } from 'vitest';
import { INVENTORY, openLab, uniqueName } from '../support/lab.ts';
import {
  binding,
  claim,
  configMap,
  crd,
  deployment,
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
  withMeta,
  workload,
} from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';

const fromKey = (kind, name, key, rest = {}) => ({
  name: key.toUpperCase(),
  valueFrom: { [`${kind}KeyRef`]: { name, key, ...rest } },
});
const cronJob = (name, template) =>
  object('batch/v1', 'CronJob', name, {
    spec: { schedule: '@daily', jobTemplate: { spec: job(name, template).spec } },
  });
const ingress = (name, backend) =>
  object('networking.k8s.io/v1', 'Ingress', name, {
    spec: { defaultBackend: { service: { name: backend, port: { number: 80 } } } },
  });
const withData = (spec = {}) => ({
  volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim('').spec }],
  ...spec,
});
const flagged = (plan, code) =>
  plan.actions
    .filter(({ findings }) => findings.some((each) => each.code === code))
    .map(({ name }) => name)
    .sort();

it('counts the pods and nodes of a rollout, and sees none in a respelled quantity', async () => {
  const lab = await openLab();
  const sized = (memory) => deployment('same', podSpec({ resources: { limits: { memory } } }));
  const running = ['n1', 'n2', 'n2'].map((nodeName, index) =>
    withMeta(pod(`db-${index}`, podSpec({}, { nodeName })), { labels: { app: 'db' } }),
  );
  await lab.seed([
    workload('StatefulSet', 'db', podSpec(), { replicas: 3 }),
    sized('1Gi'),
    ...running,
    pod('other'),
  ]);
  const plan = await lab.plan([
    workload('StatefulSet', 'db', podSpec({ image: 'two' }), { replicas: 2 }),
    sized('1073741824'),
  ]);
  expect(plan.action('StatefulSet/db').findings.map(({ message }) => message)).toEqual([
    'It scales down from 3 to 2.',
    'The pod template changes: 3 pods on n1 and n2 will be restarted.',
  ]);
  expect([plan.types['Deployment/same'], plan.codes('Deployment/same')]).toEqual(['Update', []]);
});

it('names the workloads that keep an old value, inside the package or not', async () => {
  const lab = await openLab();
  const mounting = (subPath) =>
    podSpec(
      { volumeMounts: [{ name: 'v', mountPath: '/v', subPath }] },
      { volumes: [{ name: 'v', secret: { secretName: 's' } }] },
    );
  const using = (key, image) => podSpec({ env: [fromKey('secret', 's', key)], ...(image && { image }) });
  await lab.seed([
    secret('s', { a: '1', b: '1' }),
    deployment('env', using('a')),
    deployment('other-key', using('b')),
    deployment('sub-path', mounting('a')),
    deployment('mounted', mounting()),
    deployment('rolling', using('a')),
    cronJob('nightly', using('a')),
  ]);
  const plan = await lab.plan([secret('s', { a: '2', b: '1' }), deployment('rolling', using('a', 'two'))]);
  expect(plan.finding('Secret/s', 'stale-config').match(/(?<=\/)[\w-]+/g)).toEqual(['env', 'sub-path']);
});

describe('references', () => {
  it('are missing for each way of referring, unless optional, arriving or pending', async () => {
    const lab = await openLab();
    await lab.seed([configMap('live', { a: '1' })]);
    const certificates = crd('cert-manager.io', 'Certificate');
    const volume = (source) => podSpec({}, { volumes: [{ name: 'v', ...source }] });
    const missing = [
      cronJob('m-key', podSpec({ env: [fromKey('configMap', 'live', 'b')] })),
      job('m-projected', volume({ projected: { sources: [{ secret: { name: 'none' } }] } })),
      workload(
        'DaemonSet',
        'm-item',
        volume({ configMap: { name: 'live', items: [{ key: 'b', path: 'b' }] } }),
      ),
      workload('ReplicaSet', 'm-pull', podSpec({}, { imagePullSecrets: [{ name: 'none' }] })),
      pod('m-claim', volume({ persistentVolumeClaim: { claimName: 'data-db-1' } })),
      claim('m-class', { storageClassName: 'none' }),
      ingress('m-backend', 'none'),
    ];
    const fine = [
      deployment(
        'optional',
        podSpec({
          env: [fromKey('configMap', 'live', 'b', { optional: true }), fromKey('secret', 'new', 'k')],
        }),
      ),
      secret('new', { k: 'v' }),
      workload('StatefulSet', 'db', podSpec(), withData()),
      job('backup', volume({ persistentVolumeClaim: { claimName: 'data-db-0' } })),
      certificates,
      object('cert-manager.io/v1', 'Certificate', 'c', { spec: { secretName: 'tls' } }),
      deployment('tls', volume({ secret: { secretName: 'tls' } })),
      service('web'),
      ingress('web', 'web'),
    ];
    expect(flagged(await lab.plan([...missing, ...fine]), 'missing-reference')).toEqual(
      missing.map(({ metadata }) => metadata.name).sort(),
    );
  });

  it('hold back nothing that they may not read', async () => {
    const lab = await openLab();
    const user = await lab.user([rule(['deployments'], ['*'], ['apps'])]);
    const plan = await lab.plan(
      [deployment('web', podSpec({ env: [fromKey('secret', 'hidden', 'k')] }))],
      ...user,
    );
    expect([plan.code, plan.codes('Deployment/web'), plan.notices.slice(-2).map(({ code }) => code)]).toEqual(
      [0, [], ['impact-unknown', 'pods-unchecked']],
    );
  });

  it('are judged after the plan when something is pruned, or loses a key', async () => {
    const lab = await openLab();
    const priority = object('scheduling.k8s.io/v1', 'PriorityClass', lab.ns, { value: 1 });
    const web = (name) => deployment('web', podSpec({ envFrom: [{ configMapRef: { name } }] }));
    await lab.seedInventory([
      configMap('old'),
      web('old'),
      serviceAccount('runner'),
      service('backend'),
      priority,
      configMap('keys', { a: '1', b: '1' }),
      secret('unused', {}),
    ]);
    await lab.seed([
      cronJob(
        'outsider',
        podSpec(
          { env: [fromKey('configMap', 'keys', 'b')] },
          { serviceAccountName: 'runner', priorityClassName: lab.ns },
        ),
      ),
      ingress('in', 'backend'),
    ]);
    const plan = await lab.plan([configMap('new'), web('new'), configMap('keys', { a: '1' })], INVENTORY);
    expect(flagged(plan, 'still-referenced')).toEqual(['backend', 'keys', lab.ns, 'runner']);
  });

  it('cost no request for what does not change, and few for what does', async () => {
    const lab = await openLab();
    const many = (image) =>
      Array.from({ length: 20 }, (_, index) =>
        deployment(`d${index}`, podSpec({ image, envFrom: [{ configMapRef: { name: `c${index}` } }] })),
      );
    await lab.seed(many('one'));
    const proxy = await startProxy(lab);
    const requests = () => {
      const sent = proxy.requests.splice(0).filter(({ url }) => /\/(pods|configmaps)/.test(url));
      const podDryRuns = sent.filter(({ method }) => method === 'POST').length;
      return { lookups: sent.length - podDryRuns, podDryRuns };
    };
    await lab.plan(many('one'), ...proxy.flags);
    expect(requests()).toEqual({ lookups: 0, podDryRuns: 0 });
    await lab.plan(many('two'), ...proxy.flags);
    expect(requests()).toEqual({ lookups: 2, podDryRuns: 20 });
  });
});

it('says what goes with a Namespace or CRD, and which data is lost', async () => {
  const lab = await openLab();
  const [ns, empty, group] = [uniqueName('ns'), uniqueName('empty'), `${lab.ns}.example.com`];
  const volume = (policy) =>
    object('v1', 'PersistentVolume', `${lab.ns}-${policy.toLowerCase()}`, {
      spec: {
        capacity: { storage: '1Gi' },
        accessModes: ['ReadWriteOnce'],
        persistentVolumeReclaimPolicy: policy,
        csi: { driver: 'example.com', volumeHandle: policy },
      },
    });
  const bound = (policy) => claim(policy.toLowerCase(), { volumeName: volume(policy).metadata.name });
  const db = workload(
    'StatefulSet',
    'db',
    podSpec(),
    withData({ persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } }),
  );
  await lab.seedInventory([
    namespace(ns),
    namespace(empty),
    crd(group, 'Widget'),
    bound('Retain'),
    bound('Delete'),
    volume('Retain'),
    volume('Delete'),
    db,
  ]);
  await lab.seed([
    ...inNamespace(ns, claim('unlisted'), serviceAccount('default')),
    object(`${group}/v1`, 'Widget', 'w'),
    claim('data-db-0'),
  ]);
  const plan = await lab.plan([], INVENTORY, '--allow-empty');
  expect(plan.finding(`Namespace/${ns}`, 'cascade')).toContain(
    `1 object outside this plan: PersistentVolumeClaim ${ns}/unlisted.`,
  );
  expect(plan.finding(`CustomResourceDefinition/widgets.${group}`, 'cascade')).toContain(
    `Widget ${lab.ns}/w`,
  );
  expect(plan.finding(`Namespace/${empty}`, 'cascade')).not.toContain('no manifest');
  expect(flagged(plan, 'data-loss')).toEqual(['db', 'delete', `${lab.ns}-delete`, ns]);
});

it('flags privilege only where it grows', async () => {
  const lab = await openLab();
  const reader = role('reader', [rule(['pods'], ['get'])]);
  const host = (path, rest = {}) => podSpec(rest, { volumes: [{ name: 'h', hostPath: { path } }] });
  await lab.seed([
    reader,
    role('spelled-out', [rule(['*'], ['get'])]),
    role('unnamed', [{ ...rule(['secrets'], ['get']), resourceNames: ['a'] }]),
    binding('more', reader, 'a'),
    deployment('was', host('/a')),
    deployment('becomes', host('/a')),
  ]);
  const plan = await lab.plan([
    role('spelled-out', [rule(['pods', 'secrets'], ['get'])]),
    role('unnamed', [rule(['secrets'], ['get'])]),
    binding('more', reader, 'b'),
    deployment('was', host('/a', { image: 'two' })),
    deployment('becomes', { ...host('/', { securityContext: { privileged: true } }), hostNetwork: true }),
  ]);
  expect(flagged(plan, 'privilege')).toEqual(['becomes', 'more', 'unnamed']);
  expect(plan.finding('Deployment/becomes', 'privilege')).toBe(
    'Its pods get the privileged container "app", the host\'s network and the host path /.',
  );
});
