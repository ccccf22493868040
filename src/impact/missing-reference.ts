import { groupBy, unique } from '../model/collections.ts';
import { finding } from '../model/finding.ts';
import { describeId, keyOf } from '../model/identity.ts';
import { at } from '../model/json.ts';
import { foundValue } from '../model/lookup.ts';
import type { KubeObject } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { podTemplateOf } from '../model/workloads.ts';
import type { BrokenLink } from '../references/broken-link.ts';
import { type ObjectReference, referencesOf } from '../references/references.ts';
import { resolveVolumes } from '../references/volumes.ts';
import { isEverywhere, mayArrive } from './pending.ts';
import { dataOf } from './users.ts';
import type { FindingRule, World } from './world.ts';

/** A controller fills in a token Secret's keys. */
const isFilledIn = (object: KubeObject): boolean => object.type === 'kubernetes.io/service-account-token';

async function problemWith(
  uses: readonly [ObjectReference, ...ObjectReference[]],
  world: World,
): Promise<string | undefined> {
  const [{ id, place }] = uses;
  // Classes belong to the cluster, and a sandbox has none.
  if (isEverywhere(id) || (world.isSandbox && !id.namespace && !world.actionFor(id))) return undefined;
  const found = await world.after.get(id);
  if (found.state === 'unknown') return undefined;
  const target = foundValue(found);
  const data = dataOf(target);
  const lacking = unique(uses.flatMap(({ keys, needsKeys }) => (needsKeys && keys) || [])).filter(
    (key) => at(data, key) === undefined,
  );
  if ((target && (lacking.length === 0 || isFilledIn(target))) || (await mayArrive(id, world)))
    return undefined;
  if (target)
    return `${describeId(id)} has no key ${enumerate(lacking.map((key) => `"${key}"`))}, which ${place} needs.`;
  const fate =
    world.actionFor(id)?.type === 'Delete'
      ? 'is deleted by this plan'
      : world.isSandbox
        ? 'is not in the package, so the live cluster has to have it'
        : 'does not exist';
  return `${describeId(id)}, which ${place} needs, ${fate}.`;
}

export const missingReference: FindingRule = async (action, world) => {
  if (action.type === 'Delete') return [];
  const { updated } = action;
  const required = referencesOf(updated).filter(({ optional }) => !optional);
  const direct = await Promise.all(
    [...groupBy(required, ({ id }) => keyOf(id)).values()].map((uses) => problemWith(uses, world)),
  );
  const chained =
    !world.isSandbox && podTemplateOf(updated)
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
