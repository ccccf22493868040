import { expect, it } from 'vitest';
import { excessOver, findCascades, withCascades } from '../../../../src/plan/prune/cascade.ts';
import {
  claim,
  configMap,
  crd,
  ID_LABEL,
  inNamespace,
  namespace,
  object,
  pod,
  secret,
  serviceAccount,
  withMeta,
  workload,
} from '../../../support/objects.ts';
import { appPackage, listing } from '../../../support/packages.ts';
import { planAll, refusal, scriptedCluster } from '../../../support/scripted-cluster.ts';

const owned = (dependent, owner, controller = false) =>
  withMeta(dependent, { ownerReferences: [{ uid: `uid-${owner}`, controller }] });
const volume = (policy) =>
  object('v1', 'PersistentVolume', 'disk', {
    spec: { persistentVolumeReclaimPolicy: policy, claimRef: { uid: 'uid-data' } },
  });
const set = (whenDeleted) =>
  workload('StatefulSet', 'db', undefined, {
    persistentVolumeClaimRetentionPolicy: { whenDeleted },
    volumeClaimTemplates: [{ metadata: { name: 'data' } }],
  });
const [owner, shop, definition] = [configMap('owner'), namespace('shop'), crd('x.io', 'Thing')];
const unlisting =
  (status) =>
  ({ path }) =>
    path.endsWith('/secrets') && refusal(status, 'no');

/** What deleting the first of `then` would take with it `now`, beyond what its plan knew. */
async function excess(then, now, { before = undefined, after = undefined, isRecorded = true } = {}) {
  const cluster = scriptedCluster(then, before);
  const plan = (await planAll(cluster, [appPackage('app', { inventory: listing(then.slice(0, 1)) })])).get(
    'app',
  );
  const saved = isRecorded ? withCascades(plan, await findCascades(plan.actions, cluster)) : plan;
  const [cascade] = await findCascades(plan.actions, scriptedCluster([...then, ...now], after));
  return excessOver(saved)(cascade)?.replace(/^\w+ also delete |, which.*/g, '');
}

it.each([
  ['an object in a Namespace', [shop, configMap('known')], [secret('s', {})], 'Secret shop/s'],
  ['a bare pod in it', [shop], [pod('p')], 'Pod shop/p'],
  [
    'what the cluster puts there',
    [shop],
    [serviceAccount('default'), configMap('kube-root-ca.crt'), owned(pod('p'), 'x', true)],
    undefined,
  ],
  ['an object in another', [shop], inNamespace('other', secret('s', {})), undefined],
  [
    'an object that is going anyway',
    [shop],
    [withMeta(secret('s', {}), { deletionTimestamp: 'now' })],
    undefined,
  ],
  [
    "a CRD's object, and its dependent",
    [definition],
    [object('x.io/v1', 'Thing', 't'), owned(claim('c'), 't', true)],
    'PersistentVolumeClaim shop/c and Thing shop/t',
  ],
  [
    "a known dependent's dependent",
    [owner, owned(secret('s', {}), 'owner')],
    [owned(claim('c'), 's')],
    'PersistentVolumeClaim shop/c',
  ],
  ["another's dependent", [owner], [owned(claim('c'), 'other')], undefined],
  ['dependents that own each other', [owned(owner, 's')], [owned(secret('s', {}), 'owner')], 'Secret shop/s'],
  ['a volume that is reclaimed', [claim('data')], [volume('Delete')], 'PersistentVolume disk'],
  ['a volume that is retained', [claim('data')], [volume('Retain')], undefined],
  [
    "a StatefulSet's claim",
    [set('Delete')],
    [claim('data-db-3'), claim('data-other-0')],
    'PersistentVolumeClaim shop/data-db-3',
  ],
  ['a claim that it retains', [set('Retain')], [claim('data-db-3')], undefined],
])('%s', async (_, then, now, expected) => expect(await excess(then, now)).toBe(expected));

it.each([
  [shop, undefined, 403, 'Secret objects'],
  [shop, 403, 403, undefined],
  [owner, undefined, 403, undefined],
  [owner, undefined, 500, 'Secret objects'],
])('a kind that cannot be listed: %#', async (deleted, then, now, expected) =>
  expect(await excess([deleted], [], { before: then && unlisting(then), after: unlisting(now) })).toBe(
    expected,
  ),
);

it.each([
  [[shop, configMap('c')], 'ConfigMap shop/c'],
  [[shop, withMeta(configMap('inventory'), { labels: { [ID_LABEL]: 'inventory' } })], undefined],
])('a plan without a record vouches only for its inventory: %#', async (objects, expected) =>
  expect(await excess(objects, [], { isRecorded: false })).toBe(expected),
);
