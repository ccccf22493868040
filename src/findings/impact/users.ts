// Who refers to an object, in the cluster as it will be.
import { groupBy, groupByEach, indexBy, oncePer, unique } from '../../model/collections.ts';
import { describeId, idOf, isKind, keyOf, type ObjectId } from '../../model/identity.ts';
import { PVC } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import {
  claimStemsOf,
  makesClaim,
  type ObjectReference,
  referencesOf,
  referrersOf,
  stemOfClaim,
} from '../../objects/references/references.ts';
import { resolveVolumes } from '../../objects/references/volumes.ts';
import { topWorkloads } from '../../objects/references/workloads.ts';
import type { World } from './world.ts';

export interface Use {
  readonly user: KubeObject;
  readonly references: readonly ObjectReference[];
}

/** Each list is indexed once, so that a lookup does not cost more as the namespace grows. */
const indexOf = oncePer((objects: readonly KubeObject[]) => {
  const candidates = topWorkloads(objects);
  const uses = candidates.flatMap((user) =>
    [...groupBy(referencesOf(user), ({ id }) => keyOf(id))].map(([key, references]) => ({
      key,
      user,
      references,
    })),
  );
  return { byReference: groupBy(uses, ({ key }) => key), byClaimStem: groupByEach(candidates, claimStemsOf) };
});

/** The objects that each pod reaches by way of its volumes' own references. */
const chainsIn = oncePer(({ after }: World) =>
  oncePer(async (objects: readonly KubeObject[]) => {
    const chains = await Promise.all(
      topWorkloads(objects)
        .filter((user) => podTemplateOf(user))
        .map(async (user) => ({ user, ...(await resolveVolumes(user, after, true)) })),
    );
    return groupByEach(chains, ({ uses }) => uses.map(keyOf));
  }),
);

async function usesAmong(objects: readonly KubeObject[], id: ObjectId, world: World): Promise<Use[]> {
  const { byReference, byClaimStem } = indexOf(objects);
  const direct: readonly Use[] = byReference.get(keyOf(id)) ?? [];
  const indirect = isKind(id, PVC)
    ? byClaimStem.get(stemOfClaim(id.name))?.filter((user) => makesClaim(user, id.name))
    : id.group.endsWith('.stackable.tech')
      ? (await chainsIn(world)(objects)).get(keyOf(id))?.map(({ user }) => user)
      : [];
  const references = [{ id, use: 'volume', place: 'a volume', optional: false }] as const;
  const listed = new Set(direct.map(({ user }) => user));
  return [
    ...direct,
    ...(indirect ?? []).filter((user) => !listed.has(user)).map((user) => ({ user, references })),
  ];
}

export async function usersOf(id: ObjectId, world: World): Promise<Use[]> {
  const uses = referrersOf(id).map(async ({ kind, crosses }) => {
    const isOnlyHere = !crosses || (await world.now.list(kind, '')).state === 'unknown';
    const places = unique([...(isOnlyHere ? [id.namespace] : []), ...(crosses ? [''] : [])]);
    const lists = await Promise.all(places.map((namespace) => world.after.list(kind, namespace)));
    return (await Promise.all(lists.map((found) => usesAmong(foundValue(found) ?? [], id, world)))).flat();
  });
  return [...indexBy((await Promise.all(uses)).flat(), ({ user }) => keyOf(idOf(user))).values()];
}

export const namesOfUsers = (uses: readonly Use[]): string =>
  enumerate(uses.map(({ user }) => describeId(idOf(user))));
