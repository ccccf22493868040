import { describe, expect, it } from 'vitest';
import { withStandingFindings } from '../../../src/findings/findings.ts';
import { keyOf } from '../../../src/model/identity.ts';
import {
  binding,
  claim,
  configMap,
  crd,
  deployment,
  job,
  namespace,
  object,
  pod,
  podSpec,
  role,
  rule,
  secret,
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
  SANDBOX,
  updates,
  withAll,
} from './stored-cluster.ts';

/** Each row is a title, the plan's actions, the cluster around them, and all the findings with this code. */
const table = (code, rows) =>
  describe(code, () =>
    it.each(rows)('%s', async (_title, actions, options, expected) =>
      expect(await found(code, actions, options)).toEqual(expected),
    ),
  );

const storageClass = (reclaimPolicy) =>
  object('storage.k8s.io/v1', 'StorageClass', 'disk', { reclaimPolicy });
const volume = (persistentVolumeReclaimPolicy) =>
  object('v1', 'PersistentVolume', 'pv', { spec: { persistentVolumeReclaimPolicy } });
const data = claim('data', { storageClassName: 'disk' });
const database = (replicas, policy = {}) =>
  workload('StatefulSet', 'db', podSpec(), {
    replicas,
    volumeClaimTemplates: [{ metadata: { name: 'v' } }],
    persistentVolumeClaimRetentionPolicy: policy,
  });
const databaseClaims = [claim('v-db-0'), claim('v-db-1')];
const lost = (name) => `shop/${name} (its reclaim policy is not known)`;

table('data-loss', [
  [
    'a claim whose class deletes',
    [deletes(data)],
    { around: [storageClass('Delete')] },
    ['data: Deleting the claim can destroy its data: StorageClass disk has the reclaim policy Delete.'],
  ],
  ['not one whose class retains', [deletes(data)], { around: [storageClass('Retain')] }, []],
  [
    'a claim of an unknown class',
    [deletes(data)],
    {},
    ['data: Deleting the claim can destroy its data: its reclaim policy is not known.'],
  ],
  [
    "the bound volume's policy counts, not the class's",
    [deletes(claim('data', { storageClassName: 'disk', volumeName: 'pv' }))],
    { around: [storageClass('Delete'), volume('Retain')] },
    [],
  ],
  [
    'a policy that the same plan sets counts',
    [updates(volume('Delete'), volume('Retain')), deletes(claim('data', { volumeName: 'pv' }))],
    {},
    [],
  ],
  [
    'a volume that deletes',
    [deletes(volume('Delete'))],
    {},
    ['pv: Its reclaim policy is Delete, so its data goes with it.'],
  ],
  ['not a volume that retains', [deletes(volume('Retain'))], {}, []],
  [
    "a namespace's claims",
    [deletes(namespace('shop'))],
    { around: [data] },
    [`shop: This deletes 1 claim, and can destroy the data: ${lost('data')}.`],
  ],
  [
    'the claims that a scale-down deletes',
    [updates(database(2), database(1, { whenScaled: 'Delete' }))],
    { around: databaseClaims },
    [`db: This deletes 1 claim, and can destroy the data: ${lost('v-db-1')}.`],
  ],
  [
    'not those of a StatefulSet that keeps them',
    [deletes(database(2, { whenScaled: 'Delete' }))],
    { around: databaseClaims },
    [],
  ],
  [
    'those of one that does not',
    [deletes(database(2, { whenDeleted: 'Delete' }))],
    { around: databaseClaims },
    [`db: This deletes 2 claims, and can destroy the data: ${lost('v-db-0')} and ${lost('v-db-1')}.`],
  ],
]);

const widget = object('example.com/v1', 'Widget', 'w');
const owned = withMeta(pod('child'), { ownerReferences: [{ kind: 'ReplicaSet', name: 'r' }] });

table('cascade', [
  [
    'what a namespace holds beside the plan',
    [deletes(namespace('shop')), deletes(configMap('ours'))],
    { around: [configMap('theirs')] },
    ['shop: Deleting it also deletes 1 object outside this plan: ConfigMap shop/theirs.'],
  ],
  [
    'not what the cluster made itself',
    [deletes(namespace('shop'))],
    { around: [serviceAccount('default'), configMap('kube-root-ca.crt'), owned] },
    [],
  ],
  [
    "a CRD's objects",
    [deletes(crd('example.com', 'Widget'))],
    { around: [widget] },
    ['widgets.example.com: Deleting it also deletes 1 object outside this plan: Widget shop/w.'],
  ],
  [
    'kinds that may not be listed',
    [deletes(namespace('shop'))],
    { forbidden: ['Secret'] },
    ['shop: It takes with it any Secret objects, which could not be listed.'],
  ],
  [
    'what a sandbox cannot see',
    [deletes(namespace('shop'))],
    { coverage: SANDBOX },
    ['shop: In the live cluster it takes with it objects that a sandbox cannot see.'],
  ],
  ['nothing for another kind', [deletes(configMap('a'))], { coverage: SANDBOX }, []],
]);

const envFrom = (reference = {}, image = 'x:1') =>
  podSpec({ image, envFrom: [{ configMapRef: { name: 'settings', ...reference } }] });
const envKey = (key) =>
  podSpec({ env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'settings', key } } }] });
const mounts = (source) => podSpec({}, { volumes: [{ name: 'v', ...source }] });
const web = (spec) => deployment('web', spec);
const settings = (values = { a: '1', b: '1' }) => configMap('settings', values);
const usesToken = web(podSpec({ envFrom: [{ secretRef: { name: 'token' } }] }));
const missing = (what, fate) => [
  expect.stringMatching(new RegExp(`^web: ${what}, which .+ needs, ${fate}\\.$`)),
];
const PARTIAL = { coverage: { ...SANDBOX, hasUntouchedApps: false } };

table('missing-reference', [
  [
    'an object that is nowhere',
    [creates(web(envFrom()))],
    {},
    missing('ConfigMap shop/settings', 'does not exist'),
  ],
  ['not one in the cluster', [creates(web(envFrom()))], { around: [settings()] }, []],
  ['not one in the plan', [creates(web(envFrom())), creates(settings())], {}, []],
  ['not an optional one', [creates(web(envFrom({ optional: true })))], {}, []],
  ['not one that may not be read', [creates(web(envFrom()))], { forbidden: ['ConfigMap'] }, []],
  [
    'one that the plan deletes',
    [creates(web(envFrom())), deletes(settings())],
    {},
    missing('ConfigMap shop/settings', 'is deleted by this plan'),
  ],
  [
    'a key that is missing',
    [creates(web(envKey('c')))],
    { around: [settings()] },
    [expect.stringContaining('ConfigMap shop/settings has no key "c"')],
  ],
  [
    'not a Secret that an ExternalSecret makes',
    [creates(usesToken), creates(object('external-secrets.io/v1', 'ExternalSecret', 'token'))],
    {},
    [],
  ],
  [
    'a Secret whose ExternalSecret has another target',
    [
      creates(usesToken),
      creates(
        object('external-secrets.io/v1', 'ExternalSecret', 'token', { spec: { target: { name: 'other' } } }),
      ),
    ],
    {},
    missing('Secret shop/token', 'does not exist'),
  ],
  [
    'not a Secret that a Certificate makes',
    [creates(usesToken)],
    { around: [object('cert-manager.io/v1', 'Certificate', 'c', { spec: { secretName: 'token' } })] },
    [],
  ],
  [
    'not a claim that a StatefulSet makes',
    [creates(web(mounts({ persistentVolumeClaim: { claimName: 'v-db-0' } })))],
    { around: [database(1)] },
    [],
  ],
  [
    'a sandbox leaves it to the live cluster',
    [creates(web(envFrom()))],
    { coverage: SANDBOX },
    missing('ConfigMap shop/settings', 'is not in the package, so the live cluster has to have it'),
  ],
  [
    'a class in a live cluster',
    [creates(web(podSpec({}, { priorityClassName: 'high' })))],
    {},
    missing('PriorityClass high', 'does not exist'),
  ],
  [
    'no class in a sandbox',
    [creates(web(podSpec({}, { priorityClassName: 'high' })))],
    { coverage: SANDBOX },
    [],
  ],
  [
    'no old reference where untouched apps are left out',
    [updates(web(envFrom()), web(envFrom({}, 'x:2')))],
    PARTIAL,
    [],
  ],
  [
    'a new one there',
    [updates(web(podSpec()), web(envFrom()))],
    PARTIAL,
    [expect.stringContaining('ConfigMap shop/settings')],
  ],
]);

table('still-referenced', [
  [
    'a deleted object that a workload uses',
    [deletes(settings())],
    { around: [web(envFrom())] },
    ['settings: It is still used by Deployment shop/web.'],
  ],
  ['not if the workload goes too', [deletes(settings()), deletes(web(envFrom()))], {}, []],
  [
    'not if the workload stops using it',
    [deletes(settings()), updates(web(envFrom()), web(podSpec()))],
    {},
    [],
  ],
  ['not if it is optional', [deletes(settings())], { around: [web(envFrom({ optional: true }))] }, []],
  [
    'not from another namespace',
    [deletes(settings())],
    { around: [withMeta(web(envFrom()), { namespace: 'other' })] },
    [],
  ],
  [
    'a removed key that is used',
    [updates(settings(), settings({ b: '1' }))],
    { around: [web(envKey('a'))] },
    ['settings: The removed key "a" is still used by Deployment shop/web.'],
  ],
  ['not another key', [updates(settings(), settings({ a: '1' }))], { around: [web(envKey('a'))] }, []],
  [
    "a StatefulSet's claim",
    [deletes(claim('v-db-0'))],
    { around: [database(1)] },
    ['v-db-0: It is still used by StatefulSet shop/db.'],
  ],
  ['not one beyond its replicas', [deletes(claim('v-db-1'))], { around: [database(1)] }, []],
]);

const edited = updates(settings(), settings({ a: '2', b: '1' }));
const STALE = [expect.stringMatching(/^settings: The pods of Deployment shop\/web took it as environment/)];

table('stale-config', [
  ['values that were read as environment', [edited], { around: [web(envFrom())] }, STALE],
  ['the key that changes', [edited], { around: [web(envKey('a'))] }, STALE],
  ['not another key', [edited], { around: [web(envKey('b'))] }, []],
  [
    'not a volume, which is refreshed',
    [edited],
    { around: [web(mounts({ configMap: { name: 'settings' } }))] },
    [],
  ],
  ['not a workload that restarts anyway', [edited, updates(web(envFrom()), web(envFrom({}, 'x:2')))], {}, []],
  ['not a Job', [edited], { around: [job('once', envFrom())] }, []],
  ['not a workload without pods', [edited], { around: [deployment('web', envFrom(), { replicas: 0 })] }, []],
  [
    'not a change of labels',
    [updates(secret('token', {}), withMeta(secret('token', {}), { labels: { a: 'b' } }))],
    { around: [usesToken] },
    [],
  ],
]);

const sized = (replicas, image = 'x:1', rest = {}) =>
  deployment('web', podSpec({ image }), { replicas, ...rest });

table('scale-down', [
  ['fewer replicas', [updates(sized(3), sized(2))], {}, ['web: It scales down from 3 to 2.']],
  ['not more', [updates(sized(2), sized(3))], {}, []],
  [
    'a manifest that drops the field',
    [updates(sized(3), sized(1), { desired: sized(undefined) })],
    {},
    ['web: It scales down from 3 to 1, because the manifest no longer sets replicas.'],
  ],
]);

const restarted = (rest) => [`web: The pod template changes: 2 pods will be restarted${rest}.`];
const rolls = (rest, kind = 'Deployment') => [
  updates({ ...sized(2), kind }, { ...sized(2, 'x:2', rest), kind }),
];
const withMemory = (memory) => web(podSpec({ resources: { limits: { memory } } }));

table('rollout', [
  ['a new image', rolls({}), { coverage: SANDBOX }, restarted('')],
  ['Recreate', rolls({ strategy: { type: 'Recreate' } }), { coverage: SANDBOX }, restarted(', all at once')],
  ['paused', rolls({ paused: true }), { coverage: SANDBOX }, restarted(', once the Deployment is resumed')],
  [
    'OnDelete',
    rolls({ updateStrategy: { type: 'OnDelete' } }, 'StatefulSet'),
    { coverage: SANDBOX },
    restarted(', only as they are deleted (OnDelete)'),
  ],
  [
    'a partition',
    rolls({ updateStrategy: { rollingUpdate: { partition: 1 } } }, 'StatefulSet'),
    { coverage: SANDBOX },
    restarted(', only from ordinal 1 up'),
  ],
  [
    'a live cluster counts the real pods',
    rolls({}),
    {},
    ['web: The pod template changes. No pods are running now.'],
  ],
  ['not more replicas', [updates(sized(2), sized(3))], {}, []],
  ['not another spelling of a quantity', [updates(withMemory('1Gi'), withMemory('1073741824'))], {}, []],
]);

const secured = (securityContext) => web(podSpec({ securityContext }));
const reader = (...rules) => role('reader', rules);
const GET_PODS = rule(['pods'], ['get']);
const admin = role('admin', [rule(['*'], ['*'], ['*'])], 'ClusterRole');
const aggregating = (labels) => withMeta(role('extra', [GET_PODS], 'ClusterRole'), { labels });

table('privilege', [
  [
    'a privileged container',
    [creates(secured({ privileged: true }))],
    {},
    ['web: Its pods get the privileged container "app".'],
  ],
  [
    'only what is gained',
    [
      updates(
        secured({ privileged: true }),
        secured({ privileged: true, capabilities: { add: ['NET_ADMIN', 'NET_BIND_SERVICE'] } }),
      ),
    ],
    {},
    ['web: Its pods get the capability NET_ADMIN.'],
  ],
  [
    'the host',
    [creates(web({ ...mounts({ hostPath: { path: '/' } }), hostPID: true }))],
    {},
    ["web: Its pods get the host's processes and the host path /."],
  ],
  [
    'a role that gains a verb',
    [updates(reader(GET_PODS), reader(rule(['pods'], ['get', 'delete'])))],
    {},
    ['reader: It now also grants delete on pods.'],
  ],
  ['not one that narrows a wildcard', [updates(reader(rule(['*'], ['*'])), reader(GET_PODS))], {}, []],
  [
    'one that drops its resourceNames',
    [updates(reader({ ...GET_PODS, resourceNames: ['a'] }), reader(GET_PODS))],
    {},
    ['reader: It now also grants get on pods.'],
  ],
  [
    'not a URL under a prefix that it had',
    [
      updates(
        reader({ nonResourceURLs: ['/a/*'], verbs: ['get'] }),
        reader({ nonResourceURLs: ['/a/b'], verbs: ['get'] }),
      ),
    ],
    {},
    [],
  ],
  [
    'sensitive rights first',
    [creates(reader(GET_PODS, rule(['secrets'], ['list'])))],
    {},
    ['reader: It grants list on secrets and get on pods.'],
  ],
  [
    'a new role once, on its binding',
    [creates(reader(GET_PODS)), creates(binding('b', reader(), 'jo'))],
    {},
    ['b: It gives User jo the Role reader in shop: get on pods.'],
  ],
  [
    'a cluster-wide binding',
    [creates(binding('b', admin, 'jo', 'ClusterRoleBinding'))],
    { around: [admin] },
    ['b: It gives User jo the ClusterRole admin in the whole cluster: * on *.*.'],
  ],
  [
    'not a binding that moves to a narrower role',
    [updates(binding('b', admin, 'jo'), binding('b', reader(), 'jo'))],
    { around: [admin, reader(GET_PODS)] },
    [],
  ],
  [
    'a role that joins another',
    [updates(aggregating({}), aggregating({ 'rbac.authorization.k8s.io/aggregate-to-view': 'true' }))],
    {},
    ['extra: It adds to the role view: get on pods.'],
  ],
  ['not a deleted role', [deletes(admin)], {}, []],
]);

it('names the kinds that could not be read', async () => {
  const { notices } = await withAll([creates(web(envFrom()))], { forbidden: ['ConfigMap'] });
  expect(notices).toEqual([{ code: 'impact-unknown', message: expect.stringContaining('read: ConfigMap.') }]);
});

it("gives the base's objects the findings about their state, and none about a change", async () => {
  const privileged = { ...envFrom(), hostPID: true };
  const actions = [keeps(web(privileged)), keeps(deployment('unasked', privileged))];
  const prepared = preparedFor(actions, { coverage: SANDBOX });
  const result = await withStandingFindings(
    [planOf(actions)],
    new Set([keyOf(actions[0].id)]),
    prepared,
    NO_SECRECY,
  );
  expect(result.map(({ findings }) => findings.map(({ code }) => code))).toEqual([['missing-reference'], []]);
});
