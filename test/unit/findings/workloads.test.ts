import { describe, expect, it } from 'vitest';
import { withHookFindings } from '../../../src/findings/hooks.ts';
import { podOf } from '../../../src/findings/workloads/controller-pod.ts';
import { limitRangeRefusal, withDefaultResources } from '../../../src/findings/workloads/limit-ranges.ts';
import { podSecurityRefusal } from '../../../src/findings/workloads/pod-security.ts';
import { KNOWN_AFTER_APPLY } from '../../../src/model/action.ts';
import {
  deployment,
  job,
  namespace,
  object,
  pod,
  podSpec,
  service,
  serviceAccount,
  withMeta,
  workload,
} from '../../support/objects.ts';
import {
  creates,
  deletes,
  found,
  keeps,
  NO_SECRECY,
  planOf,
  preparedFor,
  refusal,
  SANDBOX,
  updates,
  withAll,
} from './stored-cluster.ts';

const web = (container = {}, spec = {}, rest = {}) => deployment('web', podSpec(container, rest), spec);
const cpu = (request, limit = undefined) => ({
  resources: { requests: { cpu: request }, ...(limit && { limits: { cpu: limit } }) },
});
const quota = (hard, status = undefined) => object('v1', 'ResourceQuota', 'q', { spec: { hard }, status });
const range = (limit) =>
  object('v1', 'LimitRange', 'r', { spec: { limits: [{ type: 'Container', ...limit }] } });
const level = (name) => namespace('shop', { 'pod-security.kubernetes.io/enforce': name });
const HOST = { hostNetwork: true };

const forbids = (words) => () => refusal(403, `pods "web-x" is forbidden: ${words}`);
const BASELINE = forbids('violates PodSecurity "baseline:latest": host namespaces');
const lacksClass = (each) =>
  each.spec.priorityClassName && forbids('no PriorityClass with name high was found')();
const policy = (expression) =>
  object('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', 'p', {
    spec: { validations: [{ expression }] },
  });
const denies = (words) => () =>
  refusal(
    422,
    `pods "web-x" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'p' denied request: ${words}`,
  );
const told = (name, words) => [expect.stringMatching(new RegExp(`^${name}: .*${words}`))];
const prioritised = creates(web({}, {}, { priorityClassName: 'high' }));

describe('pod-refused', () =>
  it.each([
    ['nothing for pods that are admitted', [creates(web())], {}, []],
    [
      "the server's refusal, without the pod's name",
      [creates(web())],
      { admit: BASELINE },
      ['web: Its pods will be refused: violates PodSecurity "baseline:latest": host namespaces.'],
    ],
    ['not for a workload that starts no pods', [creates(web({}, { replicas: 0 }))], { admit: BASELINE }, []],
    [
      'not for a change beside the template',
      [updates(web(), web({}, { minReadySeconds: 1 }))],
      { admit: BASELINE },
      [],
    ],
    [
      'not if the same plan relaxes the level',
      [updates(level('baseline'), level('privileged')), creates(web({}, {}, HOST))],
      { admit: BASELINE },
      [],
    ],
    [
      'by the level that the same plan sets',
      [updates(level('privileged'), level('baseline')), creates(web({}, {}, HOST))],
      {},
      told('web', 'violates PodSecurity "baseline": host namespaces'),
    ],
    [
      'on the namespace, for a workload that stays',
      [updates(level('privileged'), level('baseline'))],
      { around: [web({}, {}, HOST)] },
      told('shop', 'The next pods of Deployment shop/web will be refused'),
    ],
    [
      'not for one that was locked out before',
      [updates(level('baseline'), level('restricted'))],
      { around: [web({}, {}, HOST)] },
      [],
    ],
    [
      'a class that the cluster lacks',
      [prioritised],
      { admit: lacksClass },
      told('web', 'no PriorityClass with name high'),
    ],
    ['not a class that a sandbox lacks', [prioritised], { admit: lacksClass, coverage: SANDBOX }, []],
    [
      'not a class that the plan brings',
      [prioritised, creates(object('scheduling.k8s.io/v1', 'PriorityClass', 'high'))],
      { admit: lacksClass },
      [],
    ],
    [
      'what else is wrong behind such a class',
      [prioritised],
      {
        admit: (each) => lacksClass(each) || BASELINE(),
        coverage: SANDBOX,
        around: [serviceAccount('default')],
      },
      told('web', 'violates PodSecurity'),
    ],
    [
      "a policy's denial",
      [creates(web())],
      { admit: denies('no'), around: [policy('false')] },
      told('web', 'denied request: no'),
    ],
    [
      'not that of a policy which asks who we are',
      [creates(web())],
      { admit: denies('no'), around: [policy('request.userInfo.username == "x"')] },
      [],
    ],
    [
      'not that of a policy which the plan changes',
      [creates(web()), updates(policy('false'), policy('true'))],
      { admit: denies('no') },
      [],
    ],
    [
      'not for parameters that a sandbox lacks',
      [creates(web())],
      { admit: denies('failed to configure binding: no params found'), coverage: SANDBOX },
      [],
    ],
    [
      'a LimitRange that the plan brings',
      [creates(range({ max: { cpu: '1' } })), creates(web(cpu('2', '2')))],
      {},
      told('web', 'maximum cpu usage per Container is 1'),
    ],
    [
      'a quota that wants requests stated',
      [creates(quota({ 'requests.cpu': '4' })), creates(web())],
      {},
      told('web', 'must specify requests.cpu'),
    ],
    [
      'replicas that add up past a quota',
      [creates(web(cpu('1'), { replicas: 3 }))],
      { around: [quota({ 'requests.cpu': '2' })] },
      [
        'web: Not all of its pods will be admitted: requests.cpu would come to 3, and the quota "q" allows 2.',
      ],
    ],
    [
      'not replicas that just fit',
      [creates(web(cpu('1'), { replicas: 2 }))],
      { around: [quota({ 'requests.cpu': '2' })] },
      [],
    ],
    [
      'with what the quota has counted',
      [creates(web(cpu('1')))],
      { around: [quota({ 'requests.cpu': '2' }, { used: { 'requests.cpu': '1500m' } })] },
      told('web', 'come to 2500m'),
    ],
    [
      'not if a deleted workload makes room',
      [deletes(deployment('old', podSpec(cpu('2')))), creates(web(cpu('2')))],
      { around: [quota({ 'requests.cpu': '2' })] },
      [],
    ],
    [
      'not Jobs, which run one after another',
      [creates(job('a', podSpec(cpu('2')))), creates(job('b', podSpec(cpu('2'))))],
      { around: [quota({ 'requests.cpu': '2' })] },
      [],
    ],
    [
      'a quota that is lowered under what runs',
      [updates(quota({ pods: '5' }), quota({ pods: '2' }))],
      { around: [web({}, { replicas: 3 })] },
      told('q', 'their replacements will be refused: pods would come to 3'),
    ],
  ])('%s', async (_title, actions, options, expected) =>
    expect(await found('pod-refused', actions, options)).toEqual(expected),
  ));

it('says so if pods may not be dry-run', async () => {
  const admit = () =>
    refusal(403, 'pods is forbidden: User "ci" cannot create resource "pods" in API group ""');
  const { plans, notices } = await withAll([creates(web())], { admit });
  expect(plans[0].actions[0].findings).toEqual([]);
  expect(notices).toEqual([
    { code: 'pods-unchecked', message: expect.stringContaining('may not dry-run Pods') },
  ]);
});

const front = (selector, targetPort = undefined) =>
  service('front', { selector, ports: [{ port: 80, targetPort }] });
const labelled = (labels, container = {}) =>
  web({}, { template: { metadata: { labels }, spec: podSpec(container) } });
const withPort = (name) => labelled({ app: 'web' }, { ports: [{ name, containerPort: 80 }] });

describe('no-endpoints', () =>
  it.each([
    ['nothing for a selector that matches', [creates(front({ app: 'web' })), creates(web())], {}, []],
    [
      'a typo in a new selector',
      [creates(front({ app: 'wbe' })), creates(web())],
      {},
      ['front: Its selector app=wbe will match no pod; Deployment shop/web has app=web.'],
    ],
    [
      'not a new Service for pods from elsewhere',
      [creates(front({ app: 'database' })), creates(web())],
      {},
      [],
    ],
    [
      'a selector that leaves its pods',
      [updates(front({ app: 'web' }), front({ app: 'other' })), keeps(web())],
      {},
      ['front: Its selector app=other will match no pod.'],
    ],
    [
      'labels that leave their Service',
      [updates(web(), labelled({ app: 'shop' }))],
      { around: [front({ app: 'web' })] },
      ['web: Service shop/front loses its endpoints: its selector app=web will match no pod.'],
    ],
    [
      'not if both move',
      [updates(web(), labelled({ app: 'shop' })), updates(front({ app: 'web' }), front({ app: 'shop' }))],
      {},
      [],
    ],
    [
      'a deleted workload',
      [deletes(web())],
      { around: [front({ app: 'web' })] },
      told('web', 'Service shop/front loses its endpoints'),
    ],
    [
      'not if another pod still serves',
      [deletes(web())],
      { around: [front({ app: 'web' }), deployment('other', podSpec(), web().spec)] },
      [],
    ],
    [
      'not if an operator takes over',
      [deletes(web()), creates(object('example.com/v1', 'Site', 'web'))],
      { around: [front({ app: 'web' })] },
      [],
    ],
    [
      'a renamed port',
      [updates(withPort('http'), withPort('web'))],
      { around: [front({ app: 'web' }, 'http')] },
      told('web', 'its target port "http" will be on none of its pods'),
    ],
    [
      'a port that no pod has',
      [creates(front({ app: 'web' }, 'http')), creates(withPort('web'))],
      {},
      ['front: Its target port "http" will be on none of its pods.'],
    ],
    [
      'not one that a sidecar may bring',
      [creates(front({ app: 'web' }, 'http')), creates(labelled({ app: 'web', 'sidecar/inject': 'true' }))],
      {},
      [],
    ],
    [
      'not while workloads may not be read',
      [creates(front({ app: 'wbe' })), creates(web())],
      { forbidden: ['StatefulSet'] },
      [],
    ],
  ])('%s', async (_title, actions, options, expected) =>
    expect(await found('no-endpoints', actions, options)).toEqual(expected),
  ));

const STRICT = {
  allowPrivilegeEscalation: false,
  runAsNonRoot: true,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};
const strict = (context = {}, container = {}, spec = {}) =>
  pod('p', podSpec({ securityContext: { ...STRICT, ...context }, ...container }, spec));
const sysctl = (name) => strict({}, {}, { securityContext: { sysctls: [{ name }] } });
const probed = strict({}, { livenessProbe: { httpGet: { host: 'a' } } });

describe('Pod Security', () =>
  it.each([
    ['restricted', 34, undefined, strict()],
    ['privileged', 34, undefined, strict({ privileged: true })],
    ['baseline', 34, undefined, pod('p')],
    ['baseline', 34, 'privileged', strict({ privileged: true })],
    ['baseline', 34, 'non-default capabilities', strict({ capabilities: { add: ['SYS_ADMIN'] } })],
    ['baseline', 34, undefined, strict({ capabilities: { add: ['CHOWN'] } })],
    [
      'restricted',
      34,
      'unrestricted capabilities',
      strict({ capabilities: { drop: ['ALL'], add: ['CHOWN'] } }),
    ],
    ['baseline', 34, 'hostPort', strict({}, { ports: [{ hostPort: 80 }] })],
    [
      'baseline',
      34,
      'hostPath volumes',
      strict({}, {}, { volumes: [{ name: 'v', hostPath: { path: '/' } }] }),
    ],
    ['restricted', 34, 'restricted volume types', strict({}, {}, { volumes: [{ name: 'v', nfs: {} }] })],
    ['baseline', 34, 'probe or lifecycle host', probed],
    ['baseline', 33, undefined, probed],
    ['baseline', 29, undefined, sysctl('net.ipv4.tcp_keepalive_time')],
    ['baseline', 28, 'forbidden sysctls', sysctl('net.ipv4.tcp_keepalive_time')],
    ['baseline', 34, 'seLinuxOptions', strict({ seLinuxOptions: { type: 'spc_t' } })],
    ['baseline', 34, 'seccompProfile', strict({ seccompProfile: { type: 'Unconfined' } })],
    [
      'baseline',
      34,
      'forbidden AppArmor profile',
      withMeta(strict(), {
        annotations: { 'container.apparmor.security.beta.kubernetes.io/app': 'unconfined' },
      }),
    ],
    ['restricted', 34, 'allowPrivilegeEscalation != false', strict({ allowPrivilegeEscalation: undefined })],
    ['restricted', 34, 'runAsNonRoot != true', strict({ runAsNonRoot: undefined })],
    [
      'restricted',
      34,
      undefined,
      strict({ runAsNonRoot: undefined }, {}, { securityContext: { runAsNonRoot: true } }),
    ],
    ['restricted', 34, 'runAsUser=0', strict({ runAsUser: 0 }, {}, { hostUsers: false })],
    ['restricted', 35, undefined, strict({ runAsUser: 0 }, {}, { hostUsers: false })],
  ])('%s of 1.%i refuses: %s', (name, minor, check, each) =>
    expect(podSecurityRefusal(each, { name, minor })).toBe(
      check && `violates PodSecurity "${name}": ${check}.`,
    ),
  ));

describe('a LimitRange', () =>
  it.each([
    [{ min: { cpu: '1' } }, cpu('1'), undefined],
    [
      { min: { cpu: '1' } },
      cpu('500m'),
      'minimum cpu usage per Container is 1, but the request is 500m and the limit is not set.',
    ],
    [
      { max: { cpu: '1' } },
      cpu('1'),
      'maximum cpu usage per Container is 1, but the request is 1 and the limit is not set.',
    ],
    [{ max: { cpu: '1' }, default: { cpu: '1' } }, cpu('1'), undefined],
    [{ default: { cpu: '1' } }, cpu('2'), 'a container requests more cpu than its default limit.'],
    [{ maxLimitRequestRatio: { cpu: '2' } }, cpu('1', '2'), undefined],
    [
      { maxLimitRequestRatio: { cpu: '2' } },
      cpu('1', '3'),
      'cpu max limit to request ratio per Container is 2, but the request is 1 and the limit is 3.',
    ],
    [
      { type: 'Pod', max: { cpu: '1' } },
      cpu('1', '2'),
      'maximum cpu usage per Pod is 1, but the request is 1 and the limit is 2.',
    ],
  ])('%j and %j', (limit, container, expected) =>
    expect(
      limitRangeRefusal(withDefaultResources(pod('p', podSpec(container)), [range(limit)]), [range(limit)]),
    ).toBe(expected),
  ));

describe("a controller's pod", () => {
  it("has its owner, and a volume for each of a StatefulSet's claims", () => {
    const made = podOf(
      workload('StatefulSet', 'db', podSpec(), { volumeClaimTemplates: [{ metadata: { name: 'v' } }] }),
    );
    expect(made.metadata.ownerReferences).toMatchObject([
      { kind: 'StatefulSet', name: 'db', controller: true },
    ]);
    expect(made.spec.volumes).toEqual([{ name: 'v', persistentVolumeClaim: { claimName: 'v-db-0' } }]);
  });
  it('is unknown while a part of its spec is', () =>
    expect(podOf(web({ image: KNOWN_AFTER_APPLY }))).toBeUndefined());
});

it("finds a hook's privileges and refused pods, but does not try the pods of a test", async () => {
  const hook = (name, phase) => ({ ...creates(job(name, podSpec({}, HOST))), phases: [phase] });
  const plan = { ...planOf([]), hooks: [hook('migrate', 'pre-upgrade'), hook('check', 'test')] };
  const [{ hooks }] = await withHookFindings([plan], preparedFor([], { admit: BASELINE }), NO_SECRECY);
  expect(hooks.map(({ findings }) => findings.map(({ code }) => code))).toEqual([
    ['privilege', 'pod-refused'],
    ['privilege'],
  ]);
});
