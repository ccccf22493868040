import { type Action, deletesObject, sidesOf } from '../../model/action.ts';
import { groupBy, oncePer } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { describeId, idOf, isKind, named, qualifiedName } from '../../model/identity.ts';
import { textAt } from '../../model/json.ts';
import { NAMESPACE, PV, PVC, STATEFUL_SET, STORAGE_CLASS } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { count, enumerate } from '../../model/words.ts';
import { claimStemsOf, makesClaim, stemOfClaim } from '../../objects/references/references.ts';
import type { FindingRule, World } from './world.ts';

/** What deleting a claim does to its data; undefined if the data is known to stay. */
async function fateOf(claim: KubeObject, { after, now }: World): Promise<string | undefined> {
  const [volumeName, className] = [
    textAt(claim, 'spec', 'volumeName'),
    textAt(claim, 'spec', 'storageClassName'),
  ];
  const id = volumeName ? named(PV, '', volumeName) : named(STORAGE_CLASS, '', className ?? '');
  // Updates come before prunes, so a policy that this plan changes is the one that counts.
  const owner = foundValue(await after.get(id)) ?? foundValue(await now.get(id));
  const policy = textAt(owner, 'spec', 'persistentVolumeReclaimPolicy') ?? textAt(owner, 'reclaimPolicy');
  if (policy === 'Retain') return undefined;
  return policy ? `${describeId(id)} has the reclaim policy ${policy}` : 'its reclaim policy is not known';
}

const byStem = oncePer((claims: readonly KubeObject[]) =>
  groupBy(claims, ({ metadata }) => stemOfClaim(metadata.name ?? '')),
);

/** The claims that go with an action without having one of their own. */
async function claimsTakenBy(action: Action, world: World): Promise<readonly KubeObject[]> {
  const { id, live } = action;
  const { updated } = sidesOf(action);
  const isDeleted = deletesObject(action);
  const claimsIn = async (namespace: string): Promise<readonly KubeObject[]> =>
    foundValue(await world.now.list(PVC, namespace)) ?? [];
  const hasNoDelete = (claim: KubeObject): boolean => world.actionFor(idOf(claim))?.type !== 'Delete';
  if (isKind(id, NAMESPACE) && isDeleted) return (await claimsIn(id.name)).filter(hasNoDelete);
  const policy = textAt(
    isDeleted ? live : updated,
    'spec',
    'persistentVolumeClaimRetentionPolicy',
    isDeleted ? 'whenDeleted' : 'whenScaled',
  );
  if (!isKind(id, STATEFUL_SET) || policy !== 'Delete' || !live) return [];
  const claims = byStem(await claimsIn(id.namespace));
  return claimStemsOf(live)
    .flatMap((stem) => claims.get(stem) ?? [])
    .filter(hasNoDelete)
    .filter(
      ({ metadata: { name = '' } }) =>
        makesClaim(live, name) && (isDeleted || !updated || !makesClaim(updated, name)),
    );
}

export const dataLoss: FindingRule = async (action, world) => {
  const { id, live } = action;
  const isDeleted = deletesObject(action);
  if (isDeleted && live && isKind(id, PV)) {
    const policy = textAt(live, 'spec', 'persistentVolumeReclaimPolicy');
    return policy === 'Retain'
      ? []
      : [finding('data-loss', `Its reclaim policy is ${policy}, so its data goes with it.`)];
  }
  if (isDeleted && live && isKind(id, PVC)) {
    const fate = await fateOf(live, world);
    return fate ? [finding('data-loss', `Deleting the claim can destroy its data: ${fate}.`)] : [];
  }
  const claims = await claimsTakenBy(action, world);
  const fates = await Promise.all(claims.map((claim) => fateOf(claim, world)));
  const lost = claims.flatMap((claim, index) =>
    fates[index] ? [`${qualifiedName(idOf(claim))} (${fates[index]})`] : [],
  );
  return lost.length > 0
    ? [
        finding(
          'data-loss',
          `This deletes ${count(lost.length, 'claim')}, and can destroy the data: ${enumerate(lost, 3)}.`,
        ),
      ]
    : [];
};
