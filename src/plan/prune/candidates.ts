// Finds and reads the inventory's members that have left the package.
import { type Presence, readByIdentity } from '../../cluster/read-by-identity.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { formatOf } from '../../cluster/inventory/formats.ts';
import { type Action, type ActionResult, errorResult, skipResult } from '../../model/action.ts';
import { crdOf } from '../../model/crd.ts';
import { keyOf, type ObjectId } from '../../model/identity.ts';
import { isSensitive } from '../../objects/secrets/secrecy.ts';
import type { AppContext } from '../context.ts';
import { needsOf } from '../dependencies.ts';
import type { DesiredObject } from '../desired-objects.ts';
import { unreadableResult } from '../rejected.ts';

/** The members that no manifest asks for. If a manifest's kind is unknown, so is whether it has a namespace. */
export function pruneCandidates(members: readonly ObjectId[], objects: readonly DesiredObject[]): ObjectId[] {
  const wanted = new Set(objects.map(({ id }) => keyOf(id)));
  const scopeless = new Set(objects.filter(({ resource }) => !resource).map(({ id }) => keyOf(id)));
  return members.filter((id) => !wanted.has(keyOf(id)) && !scopeless.has(keyOf({ ...id, namespace: '' })));
}

function resultFor(
  id: ObjectId,
  presence: Exclude<Presence, { state: 'gone' }>,
  { inventory, options, cluster }: AppContext,
): ActionResult {
  if (presence.state === 'live')
    return { type: 'Delete', verified: 'local', original: normalise(presence.live), findings: [] };
  if (presence.state === 'refused')
    return unreadableResult(presence.failure, isSensitive(options, id), cluster);
  const format = inventory.info && formatOf(inventory.info);
  const removal =
    inventory.info && format
      ? ` If the kind is gone for good, ${format.howToRemove(inventory.info, id)}`
      : '';
  const fact = `It has left the package, but ${presence.why}.`;
  return presence.state === 'unavailable'
    ? errorResult('unavailable', `${fact} Try again when that is back.${removal}`, 'none')
    : {
        ...skipResult('unreadable', `${fact} It may still exist, so it stays in the inventory.${removal}`),
        verified: 'none',
      };
}

/** A Delete for each one that exists, before any guard has seen it. An object that is proven to be gone needs no action. */
export async function readPruneCandidates(
  objects: readonly DesiredObject[],
  context: AppContext,
): Promise<Action[]> {
  const { cluster, inventory, rules, cache } = context;
  const ownKey = inventory.object && keyOf(inventory.object.id);
  const candidates = pruneCandidates(inventory.members, objects).filter((id) => keyOf(id) !== ownKey);
  cache.keepPruneCandidates(candidates);
  const known = new Map(cache.presences);
  const fresh = await readByIdentity(
    cluster.reader,
    cluster.mapper,
    candidates.filter((id) => !known.has(keyOf(id))),
  );
  for (const [key, presence] of fresh)
    if (presence.state === 'live' || presence.state === 'gone') cache.presences.set(key, presence);
  return candidates.flatMap((id): Action[] => {
    const presence = known.get(keyOf(id)) ?? fresh.get(keyOf(id));
    if (!presence || presence.state === 'gone') return [];
    const resource = 'resource' in presence ? presence.resource : undefined;
    const live = presence.state === 'live' ? presence.live : undefined;
    const needs = needsOf(id, live, resource && crdOf(resource), rules);
    return [
      {
        id,
        version: resource?.version ?? '',
        resource,
        live,
        needs,
        stage: 0,
        ...resultFor(id, presence, context),
      },
    ];
  });
}
