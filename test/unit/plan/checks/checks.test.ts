import { expect, it } from 'vitest';
import { setAt } from '../../../../src/model/json.ts';
import { POD, SERVICE } from '../../../../src/model/kinds.ts';
import { formatQuantity } from '../../../../src/model/quantity.ts';
import { isInScope, usageOf } from '../../../../src/plan/checks/usage.ts';
import { claim, configMap, crd, namespace, object, pod, podSpec, service } from '../../../support/objects.ts';
import { appPackage, listing, manifestsOf } from '../../../support/packages.ts';
import { describeAction, planAll, scriptedCluster } from '../../../support/scripted-cluster.ts';

async function plan(objects, live = [], listed = []) {
  const given = { manifests: manifestsOf(objects), inventory: listing(listed) };
  return (await planAll(scriptedCluster(live), [appPackage('app', given)])).get('app').actions;
}

const onPort = (name, nodePort) => service(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] });
const atIp = (name) => service(name, { clusterIP: '10.0.0.7', clusterIPs: ['10.0.0.7'] });
const quota = (hard, status = undefined) => object('v1', 'ResourceQuota', 'q', { spec: { hard }, status });
const STORAGE = { 'requests.storage': '2Gi' };
const priority = (name) => object('scheduling.k8s.io/v1', 'PriorityClass', name, { globalDefault: true });
const named = (kind, names) => {
  const plain = crd('x.io', kind);
  return setAt(plain, ['spec', 'names'], { ...plain.spec.names, ...names });
};
const ADMISSION = 'admissionregistration.k8s.io/v1';
const rules = (resource, operation = 'CREATE') => [
  { apiGroups: [''], resources: [resource], operations: [operation] },
];
const webhook = (given) => object(ADMISSION, 'ValidatingWebhookConfiguration', 'w', { webhooks: [given] });
const policy = object(ADMISSION, 'ValidatingAdmissionPolicy', 'policy', {
  spec: { matchConstraints: { resourceRules: rules('configmaps') } },
});
const policyBinding = object(ADMISSION, 'ValidatingAdmissionPolicyBinding', 'w', {
  spec: { policyName: 'policy' },
});
const enforcing = (level) => namespace('shop', { 'pod-security.kubernetes.io/enforce': level });

it.each([
  ['one port twice', [onPort('a', 30001), onPort('b', 30001)], [], ['a Create', 'b Error collision']],
  ['two ports', [onPort('a', 30001), onPort('b', 30002)], [], ['a Create', 'b Create']],
  ['a port out of range', [onPort('a', 80)], [], ['a Create +port-range']],
  ['an address that is held', [atIp('a')], [atIp('other')], ['a Error collision']],
  ['two default priorities', [priority('a'), priority('b')], [], ['a Create', 'b Error collision']],
  [
    'a new quota',
    [quota(STORAGE), claim('a'), claim('b'), claim('c')],
    [],
    ['a Create', 'b Create', 'c Error quota', 'q Create'],
  ],
  [
    'a quota in use',
    [claim('a'), claim('b')],
    [quota(STORAGE, { hard: STORAGE, used: { 'requests.storage': '1Gi' } })],
    ['a Create', 'b Error quota'],
  ],
  ['a quota that is not in force', [claim('a')], [quota({ 'requests.storage': '0' })], ['a Create']],
  ['a large object', [configMap('c', { a: 'x'.repeat(1_600_000) })], [], ['c Create +too-large']],
  [
    'a webhook for the kind',
    [webhook({ rules: rules('configmaps') }), configMap('c')],
    [],
    ['c Create +unverified', 'w Create'],
  ],
  [
    'a webhook for another kind',
    [webhook({ rules: rules('secrets') }), configMap('c')],
    [],
    ['c Create', 'w Create'],
  ],
  [
    'a webhook for updates',
    [webhook({ rules: rules('configmaps', 'UPDATE') }), configMap('c')],
    [],
    ['c Create', 'w Create'],
  ],
  [
    'a webhook for other labels',
    [webhook({ rules: rules('*'), objectSelector: { matchLabels: { a: 'b' } } }), configMap('c')],
    [],
    ['c Create', 'w Create'],
  ],
  [
    'a binding of a live policy',
    [policyBinding, configMap('c'), claim('d')],
    [policy],
    ['c Create +unverified', 'd Create', 'w Create'],
  ],
  [
    'a stricter namespace',
    [enforcing('restricted'), pod('p')],
    [enforcing('baseline')],
    ['p Create +unverified', 'shop Update'],
  ],
  [
    'a laxer namespace',
    [enforcing('baseline'), pod('p')],
    [enforcing('restricted')],
    ['p Create', 'shop Update'],
  ],
])('%s', async (_, objects, live, expected) =>
  expect((await plan(objects, live)).map(describeAction).sort()).toEqual(expected),
);

it('lets no Service have the port of one that is pruned only afterwards', async () => {
  const [first] = await plan([onPort('new', 30001)], [onPort('old', 30001)], [service('old')]);
  expect(first.message).toContain('held by Service shop/old. That is pruned only after all applies');
});

it.each([
  [{ singular: 'same' }, { singular: 'same' }, 'name "same"'],
  [{ shortNames: ['x', 'y'] }, { shortNames: ['y'] }, 'name "y"'],
  [{}, { shortNames: ['a'] }, 'name "a"'],
  [{}, { singular: 'as' }, 'name "as"'],
  [{}, { listKind: 'AList' }, 'kind "AList"'],
  [{ shortNames: ['x'] }, { shortNames: ['y'] }, undefined],
])('two new CRDs with the names %j and %j', async (first, second, taken) => {
  const actions = await plan([named('A', first), named('B', second)]);
  expect(actions.map(({ reason, message }) => [reason, message])).toEqual([
    [undefined, undefined],
    taken
      ? ['collision', expect.stringContaining(`as.x.io (deploy/shop.yaml:1) has the ${taken} too`)]
      : [undefined, undefined],
  ]);
});

it('warns of a CRD that wants a name which is served, and fails its objects', async () => {
  const actions = await plan(
    [named('B', { shortNames: ['as'] }), object('x.io/v1', 'B', 'b')],
    [named('A', {}), namespace('shop')],
  );
  expect(actions.map(describeAction)).toEqual([
    'bs.x.io Create +crd-affects-objects',
    'b Error unknown-kind',
  ]);
});

const cpu = (amount, more = {}) => ({ name: 'c', resources: { requests: { cpu: amount } }, ...more });

it.each([
  [{ containers: [cpu('1'), cpu('2')] }, '3'],
  [{ containers: [cpu('1')], initContainers: [cpu('4'), cpu('2')] }, '4'],
  [{ containers: [cpu('1')], initContainers: [cpu('2', { restartPolicy: 'Always' }), cpu('4')] }, '6'],
  [{ containers: [cpu('1')], overhead: { cpu: '1' } }, '2'],
  [{ containers: [cpu('1')], resources: { requests: { cpu: '5' } } }, '5'],
])('a pod with %j requests %s cores', (spec, expected) =>
  expect(formatQuantity(usageOf(pod('p', spec), POD).get('requests.cpu'))).toBe(expected),
);

it("counts a Service's node ports", () =>
  expect(
    [...usageOf(onPort('a', undefined), SERVICE)].map(
      ([name, amount]) => `${name} ${formatQuantity(amount)}`,
    ),
  ).toEqual(['count/services 1', 'services 1', 'services.nodeports 1', 'services.loadbalancers 0']));

const ofClass = {
  scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values: ['high'] }] },
};

it.each([
  [{}, claim('c'), true],
  [{ scopes: ['BestEffort'] }, pod('p'), true],
  [{ scopes: ['BestEffort'] }, pod('p', { containers: [cpu('1')] }), false],
  [{ scopes: ['NotTerminating'] }, claim('c'), false],
  [{ scopes: ['Terminating'] }, pod('p', podSpec({}, { activeDeadlineSeconds: 1 })), true],
  [ofClass, pod('p', podSpec({}, { priorityClassName: 'high' })), true],
  [ofClass, pod('p'), false],
])('a quota with %j takes an object in: %#', (spec, given, expected) =>
  expect(isInScope(object('v1', 'ResourceQuota', 'q', { spec }), given)).toBe(expected),
);
