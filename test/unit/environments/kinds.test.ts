import { describe, expect, it } from 'vitest';
import { planKinds } from '../../../src/environments/sandbox/kinds.ts';
import { networkFor, nodePortReservation } from '../../../src/environments/sandbox/network.ts';
import { guessIsNamespaced } from '../../../src/environments/sandbox/scope.ts';
import { isStorable } from '../../../src/environments/sandbox/stored-crd.ts';
import { asManifest } from '../../../src/model/identity.ts';
import { serverSideRules, withoutInventory } from '../../../src/plan/server-side.ts';
import { ANYTHING, crd, crdVersion, object, service } from '../../support/objects.ts';

describe('the scope of a kind without a CRD', () =>
  it.each([
    ['Widget.example.com', ['shop'], true],
    ['Widget.example.com', [''], false],
    ['Widget.example.com', ['', 'blue', 'green'], true],
    ['ClusterWidget.example.com', ['shop'], false],
    ['ClusterWidget.example.com', ['blue', 'green'], true],
    ['ClusterIssuer.cert-manager.io', ['blue', 'green'], false],
    ['GatewayClass.gateway.networking.k8s.io', ['shop'], false],
    ['CiliumClusterwideNetworkPolicy.cilium.io', ['shop'], false],
    ['CiliumLoadBalancerIPPool.cilium.io', ['shop'], false],
    ['CiliumNetworkPolicy.cilium.io', ['shop'], true],
    ['HelmRelease.helm.toolkit.fluxcd.io', [''], true],
    ['Cluster.postgresql.cnpg.io', ['shop'], true],
    ['CephCluster.ceph.rook.io', ['shop'], true],
    ['ClusterClass.cluster.x-k8s.io', ['shop'], true],
    ['Bucket.s3.aws.upbound.io', ['shop'], false],
    ['Bucket.s3.aws.m.upbound.io', ['shop'], true],
    ['K8sRequiredLabels.constraints.gatekeeper.sh', ['shop'], false],
  ])('%s, with one name in %j, has namespaces: %s', (key, namespaces, expected) => {
    const [kind, ...group] = key.split('.');
    const placements = namespaces.map((namespace) => ({ name: 'a', namespace }));
    expect(guessIsNamespaced({ kind, group: group.join('.') }, [placements])).toBe(expected);
  }));

const widgets = (spec = ANYTHING) => crd('example.com', 'Widget', [crdVersion(spec)]);
const OTHER = { type: 'object' };
const widget = object('example.com/v1', 'Widget', 'w');
const NAME = 'widgets.example.com';

describe("a kind's CRD", () => {
  const packageOf = (app, objects, { manager = 'kubectl', hooks = [] } = {}) => ({
    app,
    package: {
      manifests: objects.map(asManifest),
      hooks: hooks.map(asManifest),
      namespace: 'shop',
      rules: serverSideRules('x', manager, false),
      ...withoutInventory(),
    },
  });
  const app = (objects, options = {}) => packageOf('a', objects, options);
  const NOTHING = { stored: [], leftAlone: [], forerunners: 0, standIns: [], changing: [] };
  const KIND = ['Widget.example.com'];
  it.each([
    [
      'goes into etcd if the branch leaves it alone',
      [app([widgets(), widget])],
      [app([widgets(), widget])],
      { stored: [NAME], leftAlone: [NAME] },
    ],
    [
      'is left out if no object needs it either',
      [app([widgets()])],
      [app([widgets()])],
      { leftAlone: [NAME] },
    ],
    [
      "is kept for its names if its group's CRDs change",
      [app([widgets()])],
      [app([widgets(), crd('example.com', 'Gear')])],
      { stored: [NAME], leftAlone: [NAME], changing: ['Gear.example.com'] },
    ],
    [
      'may be that of an untouched app',
      [packageOf(undefined, [widgets()])],
      [app([widget])],
      { stored: [NAME], leftAlone: [NAME] },
    ],
    ['goes through the API if it is edited', [app([widgets()])], [app([widgets(OTHER)])], { changing: KIND }],
    ['or removed', [app([widgets(), widget])], [app([widget])], { changing: KIND }],
    ['or moved to another app', [app([widgets()])], [packageOf('b', [widgets()])], { changing: KIND }],
    [
      'or written by another manager',
      [app([widgets()])],
      [app([widgets()], { manager: 'other' })],
      { changing: KIND },
    ],
    [
      'or malformed',
      [app([widgets({ type: 'map' }), widget])],
      [app([widgets({ type: 'map' }), widget])],
      {},
    ],
    ['is left for the plan to create if it is new', [], [app([widgets(), widget])], { changing: KIND }],
    [
      'has a forerunner if the base has its objects',
      [app([widget])],
      [app([widgets(), widget])],
      { forerunners: 1, changing: KIND },
    ],
    ['is a stand-in if no app has it', [], [app([widget])], { stored: [NAME], standIns: KIND }],
    ['also for a hook', [], [app([], { hooks: [widget] })], { stored: [NAME], standIns: KIND }],
    [
      'is none for a built-in API',
      [],
      [
        app([
          object('policy/v1beta1', 'PodSecurityPolicy', 'p'),
          object('networking.k8s.io/v1', 'Ingres', 'i'),
        ]),
      ],
      {},
    ],
    [
      'is none for names that no CRD can have',
      [],
      [app([object('example.com/V1', 'Widget', 'w'), object('example.com/v1', '../Widget', 'w')])],
      {},
    ],
    [
      "is none for a misspelling that needs a real CRD's name",
      [packageOf(undefined, [widgets()])],
      [app([{ ...widget, kind: 'widget' }])],
      { leftAlone: [NAME] },
    ],
  ])('%s', (_title, deployed, branch, expected) => {
    const { stored, leftAlone, forerunners, standIns, changing } = planKinds({ deployed, branch });
    expect({
      stored: stored.map(({ metadata }) => metadata.name),
      leftAlone: [...leftAlone],
      forerunners: forerunners.length,
      standIns: [...standIns],
      changing: [...changing],
    }).toEqual({ ...NOTHING, ...expected });
  });

  it.each([
    [{ type: 'object', properties: { description: { type: 'string', maxLength: 3 } } }, true],
    [{ 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { required: ['a'] }] }, true],
    [{ type: 'object', required: true }, false],
    [{ type: 'string', maxLength: '3' }, false],
    [{ type: 'array' }, false],
    [{ type: 'object', properties: { a: {} } }, false],
    [{ type: 'object', properties: { a: { type: 'string', $ref: '#/b' } } }, false],
    [{ type: 'object', 'x-kubernetes-validations': [{ rule: true }] }, false],
  ])('with %j is safe to write into etcd: %s', (spec, expected) =>
    expect(isStorable(widgets(spec))).toBe(expected),
  );
});

describe("a sandbox's Service network", () => {
  const ranges = (...serviceRanges) => ({ serviceRanges, apiServerFlags: [] });
  const nodePort = (port) => service('s', { ports: [{ port: 80, nodePort: port }] });
  it.each([
    [[service('s', { clusterIP: 'None' })], [service('s', { ipFamilyPolicy: 'PreferDualStack' })], undefined],
    [
      [service('s', { clusterIP: '10.43.0.10' })],
      [service('s', { clusterIP: '172.20.0.1' })],
      ranges('10.43.0.10/12'),
    ],
    [[], [service('s', { ipFamilyPolicy: 'RequireDualStack' })], ranges('10.96.0.0/12', 'fd00::/108')],
    [[nodePort(80)], [], { serviceRanges: undefined, apiServerFlags: ['--service-node-port-range=1-65535'] }],
    [[], [nodePort(80)], undefined],
  ])('%#', (before, after, expected) => expect(networkFor(before, after)).toEqual(expected));

  it('reserves the node ports that only the branch pins', () =>
    expect(
      nodePortReservation([nodePort(30001)], [30001, 30002, 80].map(nodePort)).spec.ports.map(
        (port) => port.nodePort,
      ),
    ).toEqual([30002]));
});
