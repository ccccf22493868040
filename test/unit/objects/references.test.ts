import { describe, expect, it } from 'vitest';
import { idOf, isKind, keyOf } from '../../../src/model/identity.ts';
import { CONFIG_MAP, SERVICE } from '../../../src/model/kinds.ts';
import { foundOrAbsent } from '../../../src/model/lookup.ts';
import { keysIn } from '../../../src/objects/references/keys.ts';
import { resolvePod } from '../../../src/objects/references/pod.ts';
import {
  makesClaim,
  newReferences,
  referencesOf,
  referrersOf,
} from '../../../src/objects/references/references.ts';
import { podsOf, topWorkloads } from '../../../src/objects/references/workloads.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  inNamespace,
  object,
  pod,
  podSpec,
  service,
  withMeta,
  workload,
} from '../../support/objects.ts';

const told = (references) =>
  references
    .filter(({ id }) => id.name !== 'default')
    .map(({ id, use, keys, optional }) =>
      [id.kind, id.name, use, keys?.join(), optional && 'optional'].filter(Boolean).join(' '),
    );
const running = (container, rest = {}) => deployment('web', podSpec(container, rest));
const lookupOf = (objects) => ({
  namespacedKinds: [],
  get: async (id) => foundOrAbsent(objects.find((each) => keyOf(idOf(each)) === keyOf(id))),
  list: async (kind) => foundOrAbsent(objects.filter((each) => isKind(idOf(each), kind))),
});

it.each([
  [running({ env: [{ valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }] }), ['Secret s env k']],
  [running({ envFrom: [{ configMapRef: { name: 'c', optional: true } }] }), ['ConfigMap c env optional']],
  [
    running({}, { volumes: [{ name: 'v', projected: { sources: [{ secret: { name: 's' } }] } }] }),
    ['Secret s volume'],
  ],
  [
    running(
      { volumeMounts: [{ name: 'v', subPath: 'b.txt' }] },
      {
        volumes: [
          {
            name: 'v',
            configMap: {
              name: 'c',
              items: [
                { key: 'a', path: 'a.txt' },
                { key: 'b', path: 'b.txt' },
              ],
            },
          },
        ],
      },
    ),
    ['ConfigMap c volume a,b', 'ConfigMap c subPath b'],
  ],
  [
    running(
      {},
      {
        serviceAccountName: 'runner',
        volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }],
      },
    ),
    ['PersistentVolumeClaim data volume', 'ServiceAccount runner other'],
  ],
  [claim('data', { storageClassName: 'fast' }), ['StorageClass fast other']],
  [
    object('networking.k8s.io/v1', 'Ingress', 'i', {
      spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } },
    }),
    ['Service web other 80'],
  ],
  [configMap('c'), []],
])('what an object refers to: %#', (given, expected) => expect(told(referencesOf(given))).toEqual(expected));

it('takes a reference for new once it is no longer optional', () => {
  const using = (optional) => running({ envFrom: [{ secretRef: { name: 's', optional } }] });
  expect([told(newReferences(using(true), using(false))), newReferences(using(true), using(true))]).toEqual([
    ['Secret s env'],
    [],
  ]);
});

it.each([
  [CONFIG_MAP, 'CronJob', 'Ingress'],
  [SERVICE, 'Ingress', 'Pod'],
])('knows who can refer to a kind: %#', (target, can, cannot) => {
  const kinds = referrersOf(target).map(({ kind }) => kind.kind);
  expect([kinds.includes(can), kinds.includes(cannot)]).toEqual([true, false]);
});

it.each([
  [{ ...configMap('c'), binaryData: { b: '' } }, ['a', 'b']],
  [service('s', { ports: [{ name: 'http', port: 80 }] }), ['http', '80']],
  [service('s', { type: 'ExternalName' }), undefined],
])('the keys that can be named: %#', (given, keys) => expect(keysIn(given)).toEqual(keys));

it("knows a StatefulSet's claims by their ordinals", () => {
  const set = workload('StatefulSet', 'db', undefined, {
    replicas: 2,
    ordinals: { start: 1 },
    volumeClaimTemplates: [{ metadata: { name: 'data' } }],
  });
  expect(
    ['data-db-0', 'data-db-1', 'data-db-2', 'data-db-3', 'logs-db-1'].filter((name) => makesClaim(set, name)),
  ).toEqual(['data-db-1', 'data-db-2']);
});

it("finds a workload's own pods, and the workloads that speak for themselves", async () => {
  const podOf = (name, app, owner) =>
    withMeta(pod(name), {
      labels: { app },
      ownerReferences: owner && [{ kind: 'ReplicaSet', name: owner, controller: true }],
    });
  const pods = [
    podOf('own', 'web', 'web-1'),
    podOf('theirs', 'web', 'api-1'),
    podOf('bare', 'other', undefined),
  ];
  expect(await podsOf(deployment('web'), lookupOf(pods))).toEqual(foundOrAbsent([pods[0]]));
  expect(topWorkloads([...pods, { ...pod('done'), status: { phase: 'Succeeded' } }])).toEqual([pods[2]]);
});

describe("a pod's Stackable volumes", () => {
  const LISTENERS = 'listeners.stackable.tech';
  const volume = (name, storageClassName, annotations) => ({
    name,
    ephemeral: { volumeClaimTemplate: { metadata: { annotations }, spec: { storageClassName } } },
  });
  const asPublic = { [`${LISTENERS}/listener-class`]: 'public' };
  const podWith = (scope, nodeName = 'n1') => ({
    ...withMeta(
      pod(
        'p',
        podSpec(
          {},
          {
            nodeName,
            subdomain: 'db',
            volumes: [
              volume('tls', 'secrets.stackable.tech', { 'secrets.stackable.tech/scope': scope }),
              volume('in', LISTENERS, asPublic),
            ],
          },
        ),
      ),
      { namespace: 'shop', uid: 'u' },
    ),
    status: { podIPs: [{ ip: '10.1.0.1' }] },
  });
  const WORLD = [
    object('v1', 'Node', 'n1', { status: { addresses: [{ type: 'InternalIP', address: '10.0.0.1' }] } }),
    object(`${LISTENERS}/v1alpha1`, 'ListenerClass', 'public', { spec: { serviceType: 'NodePort' } }),
    ...inNamespace(
      'shop',
      claim('p-tls'),
      annotated(claim('p-in', { storageClassName: LISTENERS }), asPublic),
      object(`${LISTENERS}/v1alpha1`, 'PodListeners', 'pod-u', {
        spec: {
          listeners: { in: { ingressAddresses: [{ address: 'a.example.com', addressType: 'Hostname' }] } },
        },
      }),
    ),
  ];

  it.each([
    ['node', ['n1', '10.0.0.1'], true],
    ['pod', ['db.shop.svc.local', 'p.db.shop.svc.local', '10.1.0.1'], false],
    ['service=web', ['web.shop.svc.local'], false],
    ['listener-volume=in', ['a.example.com'], true],
  ])('the scope %s', async (scope, addresses, isTied) => {
    const { volumes, tiedToNode, errors } = await resolvePod(podWith(scope), lookupOf(WORLD), 'local');
    expect([volumes[0].secret.addresses, tiedToNode, errors]).toEqual([addresses, isTied, []]);
  });

  it.each([
    [podWith('node, pod'), '', 'InvalidScope broken'],
    [podWith('listener-volume=typo'), '', 'GetListenerVolume broken'],
    [podWith('node', ''), '', 'NoNode pending'],
    [podWith('node'), 'n1', 'GetNode broken'],
    [podWith('node'), 'public', 'GetListenerClass broken'],
    [podWith('node'), 'p-in', 'GetListenerPvc pending'],
    [podWith('listener-volume=in'), 'pod-u', 'GetPodListeners broken'],
  ])('a broken link: %#', async (given, missing, expected) => {
    const { errors } = await resolvePod(
      given,
      lookupOf(WORLD.filter(({ metadata }) => metadata.name !== missing)),
      'local',
    );
    expect(errors.map(({ code, state }) => `${code} ${state}`)).toEqual([expected]);
  });
});
