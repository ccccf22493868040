import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

import { connect } from '../../src/cluster/connect.ts';
import { parseManifests } from '../../src/renderers/files/load.ts';
import { LIMIT_RANGE, POD } from '../../src/model/kinds.ts';
import { minorOf } from '../../src/model/version.ts';
import { limitRangeRefusal, withDefaultResources } from '../../src/findings/workloads/limit-ranges.ts';
import { enforcedBy, podSecurityRefusal } from '../../src/findings/workloads/pod-security.ts';
import { eventually, hasControllers, openLab, uniqueName } from '../support/lab.ts';
import { openNodes, quota, requesting } from '../support/nodes.ts';
import {
  deployment,
  inNamespace,
  job,
  namespace,
  object,
  pod,
  podSpec,
  rule,
  serviceAccount,
  stream,
  withMeta,
  workload,
} from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';
import { asViewer } from '../support/reader.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';
import { onlyIn, webhookFor } from '../support/webhook.ts';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const CONFINED = {
  allowPrivilegeEscalation: false,
  runAsNonRoot: true,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};
const safe = podSpec({ securityContext: CONFINED });
const limitRange = (limit) =>
  object('v1', 'LimitRange', 'caps', { spec: { limits: [{ type: 'Container', ...limit }] } });
const refused = ({ actions }) =>
  actions
    .filter(({ findings }) => findings.some(({ code }) => code === 'pod-refused'))
    .map(({ name }) => name)
    .sort();

describe.skipIf(!hasControllers())('pod-refused, beside the controllers', () => {
  it('is raised for every kind of workload whose pods they cannot create', async () => {
    const { lab, expectEvent, rollsOut } = await openNodes();
    await lab.kubectl(['label', 'namespace', lab.ns, `${ENFORCE}=restricted`]);
    const template = { metadata: { labels: { app: 'rc' } }, spec: podSpec() };
    const bad = [
      ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'].map((kind) =>
        workload(kind, kind.toLowerCase()),
      ),
      object('v1', 'ReplicationController', 'rc', { spec: { template } }),
      job('job'),
      object('batch/v1', 'CronJob', 'cron', {
        spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: job('').spec } },
      }),
    ];
    const objects = [...bad, deployment('safe', safe), deployment('idle', podSpec(), { replicas: 0 })];
    const plan = await lab.plan(objects);
    expect(refused(plan)).toEqual(bad.map(({ metadata }) => metadata.name).sort());
    expect(plan.finding('Job/job', 'pod-refused')).toContain('allowPrivilegeEscalation != false');
    expect((await lab.plan(objects)).stdout).toBe(plan.stdout);

    await lab.seed(objects);
    await lab.kubectl(['create', 'job', 'cron', '--from=cronjob/cron']);
    for (const name of refused(plan))
      await expectEvent('FailedCreate', new RegExp(`^${name}.*violates PodSecurity`, 'm'));
    await rollsOut('deployment/safe');
  });

  it('counts all replicas against a quota, less the old pods', async () => {
    const { lab, deploy, expectEvent } = await openNodes();
    const web = (replicas, tag) =>
      deployment('web', requesting('250m', tag), { replicas, strategy: { type: 'Recreate' } });
    await deploy(quota({ 'requests.cpu': '1' }));
    await deploy(web(4, 1));
    expect(refused(await lab.plan([web(4, 2)]))).toEqual([]);
    await deploy(web(4, 2));
    expect(refused(await lab.plan([quota({ 'requests.cpu': '2' }), web(5, 2)]))).toEqual([]);
    expect(refused(await lab.plan([web(2, 2), deployment('next', requesting('500m'))]))).toEqual([]);
    expect(refused(await lab.plan([quota({ 'requests.cpu': '500m' })]))).toEqual(['budget']);

    const objects = [web(5, 2), deployment('silent')];
    const plan = await lab.plan(objects);
    expect(plan.finding('Deployment/web', 'pod-refused')).toContain('requests.cpu would come to 1250m');
    expect(plan.finding('Deployment/silent', 'pod-refused')).toContain('must specify requests.cpu');
    // The quota controller can miscount while pods are replaced, until a change of the quota makes it count again.
    await deploy(quota({ 'requests.cpu': '1', pods: '10' }));
    await eventually(async () => (await lab.get('quota/budget')).status.used).toEqual({
      'requests.cpu': '1',
      pods: '4',
    });
    await lab.seed(objects);
    await expectEvent('FailedCreate', /^web.*exceeded quota/m);
    await expectEvent('FailedCreate', /^silent.*must specify/m);
  });

  it('judges by what arrives in the same change', async () => {
    const { lab, deploy, expectEvent } = await openNodes();
    await deploy(quota({ 'requests.cpu': '1' }));
    const priority = object('scheduling.k8s.io/v1', 'PriorityClass', 'high', { value: 10 });
    const runtime = object('node.k8s.io/v1', 'RuntimeClass', 'box', { handler: 'box' });
    const names = { serviceAccountName: 'web', priorityClassName: 'high', runtimeClassName: 'box' };
    const good = [
      limitRange({ defaultRequest: { cpu: '100m' } }),
      priority,
      runtime,
      serviceAccount('web'),
      deployment('web', podSpec({}, names)),
    ];
    const lost = deployment('lost', podSpec({}, { serviceAccountName: 'nobody' }));
    expect(refused(await lab.plan([...good, lost]))).toEqual(['lost']);
    await deploy(...good);
    await lab.seed([lost]);
    await expectEvent('FailedCreate', /^lost.*nobody/m);
  });

  it('checks a namespace whose level tightens against its workloads', async () => {
    const { lab, deploy, expectEvent } = await openNodes();
    await deploy(deployment('loose'), deployment('safe', safe));
    const tightened = namespace(lab.ns, { [ENFORCE]: 'restricted' });
    const plan = await lab.plan([tightened, deployment('fresh')]);
    expect(refused(plan)).toEqual(['fresh', lab.ns]);
    expect(plan.finding(`Namespace/${lab.ns}`, 'pod-refused')).toMatch(
      /^(?!.*\/safe).*\/loose will be refused/,
    );
    expect(refused(await lab.plan([tightened, deployment('loose', safe)]))).toEqual([]);

    await lab.seed([tightened]);
    await lab.kubectl(['delete', 'pods', '--all']);
    await expectEvent('FailedCreate', /^loose.*violates PodSecurity/m);
    expect(
      refused(await lab.plan([namespace(lab.ns, { [ENFORCE]: 'baseline' }), deployment('fresh')])),
    ).toEqual([]);
  });
});

describe('pod-refused', () => {
  it('quotes a webhook, and takes what a mutating one adds', async () => {
    const lab = await openLab();
    await lab.kubectl(['label', 'namespace', lab.ns, `${ENFORCE}=restricted`]);
    const patch = btoa(
      JSON.stringify([{ op: 'add', path: '/spec/containers/0/securityContext', value: CONFINED }]),
    );
    const review = ({ object: { metadata } }) =>
      metadata.labels.app === 'banned'
        ? { allowed: false, status: { message: 'not this one' } }
        : { allowed: true, patchType: 'JSONPatch', patch };
    await lab.seed([await webhookFor(lab, ['pods'], review, { kind: 'Mutating' })]);
    const objects = [deployment('banned'), deployment('mended')];
    await eventually(async () => refused(await lab.plan(objects))).toEqual(['banned']);
    expect((await lab.plan(objects)).finding('Deployment/banned', 'pod-refused')).toContain('not this one');

    lab.write({ '.kubeplan.yaml': 'mask: [{kind: Deployment, path: spec.template.spec.containers}]' });
    expect((await lab.plan(objects)).finding('Deployment/banned', 'pod-refused')).toMatch(
      /^(?!.*not this one).*--show-secrets/,
    );
  });

  it('is no alarm where a policy only refuses who asks', async () => {
    const lab = await openLab();
    const policy = (kind, spec) =>
      object('admissionregistration.k8s.io/v1', `ValidatingAdmission${kind}`, lab.ns, { spec });
    const resourceRules = [
      { apiGroups: [''], apiVersions: ['*'], operations: ['CREATE'], resources: ['pods'] },
    ];
    const policies = [
      policy('Policy', {
        matchConstraints: { namespaceSelector: onlyIn(lab.ns), resourceRules },
        validations: [{ expression: 'request.userInfo.username.endsWith("-controller")' }],
      }),
      policy('PolicyBinding', { policyName: lab.ns, validationActions: ['Deny'] }),
    ];
    await lab.seed(policies);
    await eventually(async () => (await lab.plan([pod('bare')])).code).toBe(3);
    expect(refused(await lab.plan([deployment('web')]))).toEqual([]);
    await lab.kubectl(['delete', '-f', '-'], policies);
  });

  it.each([[[]], [['--read-only']], [['--sandbox']]])(
    'knows the rules of a new namespace, with %j',
    async (flags) => {
      const [lab, name] = [await openLab(), uniqueName('new')];
      const plan = await lab.plan(
        [
          namespace(name, { [ENFORCE]: 'restricted' }),
          ...inNamespace(
            name,
            limitRange({ max: { memory: '1Gi' } }),
            quota({ pods: '3' }),
            deployment('loose'),
            deployment(
              'large',
              podSpec({ securityContext: CONFINED, resources: { limits: { memory: '2Gi' } } }),
            ),
            deployment('many', safe, { replicas: 4 }),
            deployment('fine', safe),
          ),
        ],
        ...flags,
      );
      expect(refused(plan)).toEqual(['large', 'loose', 'many']);
    },
  );

  it('is one notice without the right, which rbac --impact grants and a replica does not need', async () => {
    const [lab, user] = [await openLab(), uniqueName('planner')];
    await lab.kubectl(['label', 'namespace', lab.ns, `${ENFORCE}=restricted`]);
    const objects = [deployment('a'), deployment('b')];
    const limited = await lab.plan(objects, ...(await lab.user([rule(['deployments'], ['*'], ['apps'])])));
    expect(refused(limited)).toEqual([]);
    expect(limited.notices.filter(({ code }) => code === 'pods-unchecked')).toMatchObject([
      { message: expect.stringContaining('rbac --impact') },
    ]);

    const { stdout } = await lab.kubeplan(['rbac', '--impact', '--user', user, '-f', '-'], {
      input: stream(objects),
    });
    const rights = parseManifests(stdout, 'rights').map((manifest) => manifest.object);
    await lab.seed(rights);
    expect(refused(await lab.plan(objects, '--as', user))).toEqual(['a', 'b']);
    await lab.kubectl(['delete', '-f', '-'], rights);
    expect(refused(await lab.plan(objects, ...(await asViewer(lab))))).toEqual(['a', 'b']);
  });
});

describe('the rules that are judged locally', () => {
  async function openServer() {
    const lab = await openLab();
    const { cluster, transport } = await connect({ kubeconfig: lab.env.KUBECONFIG });
    const placed = (each) => withMeta(each, { namespace: lab.ns });
    return {
      lab,
      cluster,
      transport,
      placed,
      ask: (spec) => cluster.dryRun.create(POD, placed(pod('p', spec)), 'test'),
    };
  }

  const sometimes = (usual, ...values) =>
    fc.oneof(
      { weight: 12, arbitrary: fc.constant(usual) },
      { weight: 1, arbitrary: fc.constantFrom(...values) },
    );
  const profile = [
    { type: 'Unconfined' },
    { type: 'RuntimeDefault' },
    { type: 'Localhost', localhostProfile: 'p' },
  ];
  const context = (usual) => ({
    runAsNonRoot: sometimes(usual.runAsNonRoot, true, false, undefined),
    runAsUser: sometimes(undefined, 0, 1000),
    seccompProfile: sometimes(usual.seccompProfile, undefined, ...profile),
    appArmorProfile: sometimes(undefined, ...profile),
    seLinuxOptions: sometimes(
      undefined,
      { type: 'container_t' },
      { type: 'spc_t' },
      { user: 'u' },
      { type: 'container_engine_t' },
      { level: 's0' },
    ),
  });
  const pods = fc.record({
    hostPID: sometimes(undefined, true),
    securityContext: fc.record({
      ...context({}),
      sysctls: sometimes(
        undefined,
        ...['kernel.msgmax', 'net.ipv4.tcp_syncookies', 'net.ipv4.tcp_fin_timeout', 'net.ipv4.tcp_rmem'].map(
          (name) => [{ name, value: '1' }],
        ),
      ),
    }),
    volumes: sometimes(
      undefined,
      ...[{ hostPath: { path: '/' } }, { emptyDir: {} }, { nfs: { server: 's', path: '/' } }].map(
        (source) => [{ name: 'v', ...source }],
      ),
    ),
    containers: fc.tuple(
      fc.record({
        name: fc.constant('app'),
        image: fc.constant('app'),
        ports: sometimes(undefined, [{ containerPort: 80, hostPort: 80 }], [{ containerPort: 80 }]),
        livenessProbe: sometimes(
          undefined,
          { tcpSocket: { port: 80, host: 'h' } },
          { tcpSocket: { port: 80 } },
        ),
        securityContext: fc.record({
          ...context(CONFINED),
          privileged: sometimes(undefined, true, false),
          allowPrivilegeEscalation: sometimes(false, true, undefined),
          capabilities: sometimes(
            CONFINED.capabilities,
            undefined,
            ...['NET_BIND_SERVICE', 'CHOWN', 'SYS_ADMIN'].map((name) => ({ drop: ['ALL'], add: [name] })),
          ),
        }),
      }),
    ),
  });

  it.each([
    ['baseline', 'latest'],
    ['restricted', 'latest'],
    ['baseline', 'v1.28'],
    ['restricted', 'v1.21'],
  ])("are the server's, for Pod Security %s %s", async (level, version) => {
    const { lab, cluster, transport, ask } = await openServer();
    const labelled = namespace(lab.ns, { [ENFORCE]: level, [`${ENFORCE}-version`]: version });
    await lab.seed([labelled]);
    await eventually(async () => (await ask(podSpec({}, { hostPID: true }))).ok).toBe(false);
    await fc.assert(
      fc.asyncProperty(pods, async (spec) => {
        const answer = await ask(spec);
        fc.pre(answer.ok || answer.failure.status === 403);
        const ours = podSecurityRefusal(pod('p', spec), enforcedBy(labelled, minorOf(cluster.info.version)));
        expect(ours === undefined).toBe(answer.ok);
      }),
      { numRuns: 300 },
    );
    transport.close();
  });

  it.each([
    [{ max: { cpu: '1' }, min: { cpu: '200m' } }],
    [{ default: { cpu: '500m' }, defaultRequest: { cpu: '100m' } }],
    [{ maxLimitRequestRatio: { cpu: '2' } }],
    [{ type: 'Pod', max: { cpu: '1' } }],
    [{ type: 'Pod', min: { cpu: '600m' } }],
  ])("are the server's, for the LimitRange %j", async (limit) => {
    const { lab, transport, ask } = await openServer();
    await lab.seed([limitRange(limit)]);
    const ranges = [await lab.get(`${LIMIT_RANGE.plural}/caps`)];
    const amounts = fc.tuple(fc.constantFrom(0, 100, 500, 900), fc.constantFrom(0, 1, 2, 3));
    const container = ([request, factor], index) => ({
      name: `c${index}`,
      image: 'app',
      resources: {
        requests: request ? { cpu: `${request}m` } : {},
        limits: factor ? { cpu: `${(request || 400) * factor}m` } : {},
      },
    });
    await fc.assert(
      fc.asyncProperty(fc.array(amounts, { minLength: 1, maxLength: 2 }), async (chosen) => {
        const spec = { containers: chosen.map(container) };
        expect(limitRangeRefusal(withDefaultResources(pod('p', spec), ranges), ranges) === undefined).toBe(
          (await ask(spec)).ok,
        );
      }),
      { numRuns: 100 },
    );
    transport.close();
  });
});

it('does not make the server wait for a default account that no controller will create', async () => {
  const [lab, ns] = [await openLab(), uniqueName('bare')];
  await lab.seed([withMeta(namespace(ns), { labels: { [ENFORCE]: 'restricted' } })]);
  const proxy = await startProxy(lab);
  const web = (name) => withMeta(deployment(name), { namespace: ns });
  lab.write({ 'all.yaml': yamlOf(web('a'), web('b')) });
  const plan = reportOf(await lab.kubeplan(['plan', '-f', 'all.yaml', '-o', 'json', ...proxy.flags]));
  expect(plan.codes('Deployment/b')).toContain('pod-refused');
  const pods = proxy.requests.filter(({ method, url }) => method === 'POST' && url.includes('/pods'));
  expect(pods).toHaveLength(1);
});
