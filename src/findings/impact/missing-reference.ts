import { KNOWN_AFTER_APPLY, sidesOf } from '../../model/action.ts';
import { groupBy, unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { describeId, keyOf, type ObjectId } from '../../model/identity.ts';
import { foundValue } from '../../model/lookup.ts';
import { enumerate } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import type { BrokenLink } from '../../objects/references/broken-link.ts';
import { keyNoun, keysIn } from '../../objects/references/keys.ts';
import { newReferences, type ObjectReference, referencesOf } from '../../objects/references/references.ts';
import { resolveVolumes } from '../../objects/references/volumes.ts';
import { isEverywhere, mayArrive } from './pending.ts';
import type { FindingRule, World } from './world.ts';

async function problemWith(
  user: ObjectId,
  uses: readonly [ObjectReference, ...ObjectReference[]],
  world: World,
): Promise<string | undefined> {
  const [{ id, place }] = uses;
  // A sandbox has none of the cluster's classes and roles, and nothing of other teams' namespaces.
  const isOutOfSight =
    !world.hasLiveObjects &&
    (!id.namespace || (id.namespace !== user.namespace && world.actionsIn(id.namespace).length === 0));
  if (isEverywhere(id) || id.name === KNOWN_AFTER_APPLY || (isOutOfSight && !world.actionFor(id)))
    return undefined;
  const found = await world.after.get(id);
  if (found.state === 'unknown') return undefined;
  const target = foundValue(found);
  const held = target && keysIn(target);
  const lacking = unique(uses.flatMap(({ keys, needsKeys }) => (needsKeys && keys) || [])).filter(
    (key) => held?.includes(key) === false,
  );
  if ((target && lacking.length === 0) || (await mayArrive(id, world))) return undefined;
  if (target)
    return `${describeId(id)} has no ${keyNoun(id)} ${enumerate(lacking.map((key) => `"${key}"`))}, which ${place} needs.`;
  const fate =
    world.actionFor(id)?.type === 'Delete'
      ? 'is deleted by this plan'
      : world.hasLiveObjects
        ? 'does not exist'
        : 'is not in the package, so the live cluster has to have it';
  return `${describeId(id)}, which ${place} needs, ${fate}.`;
}

export const missingReference: FindingRule = async (action, world) => {
  if (action.type === 'Delete') return [];
  const { updated } = action;
  const fresh = new Set(newReferences(sidesOf(action).original, updated).map(({ id }) => keyOf(id)));
  // A sandbox leaves out the untouched apps that have what the base needed already.
  const required = referencesOf(updated).filter(
    ({ id, optional }) =>
      !optional && (world.hasUntouchedApps || fresh.has(keyOf(id)) || world.actionFor(id)),
  );
  const direct = await Promise.all(
    [...groupBy(required, ({ id }) => keyOf(id)).values()].map((uses) => problemWith(action.id, uses, world)),
  );
  const chained =
    world.hasLiveObjects && podTemplateOf(updated)
      ? (await resolveVolumes(updated, world.after, true)).errors
      : [];
  const isTold = ({ object }: BrokenLink): boolean => required.some(({ id }) => keyOf(id) === keyOf(object));
  const broken = chained
    .filter((link) => link.state === 'broken' && !(isTold(link) && link.code.startsWith('Get')))
    .map(({ message }) => message);
  return [...direct, ...broken].flatMap((message) =>
    message ? [finding('missing-reference', message)] : [],
  );
};
