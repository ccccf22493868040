// Who refers to an object, in the cluster as it will be.
import { groupBy, groupByEach, oncePer } from '../model/collections.ts';
import {
  describeId,
  type GroupKind,
  idOf,
  isKind,
  keyOf,
  kindKey,
  type ObjectId,
} from '../model/identity.ts';
import { type JsonObject, recordAt, textAt } from '../model/json.ts';
import {
  PVC,
  CONFIG_MAP,
  INGRESS,
  PRIORITY_CLASS,
  SECRET,
  SERVICE,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../model/kinds.ts';
import { foundValue } from '../model/lookup.ts';
import type { KubeObject } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { podTemplateOf } from '../model/workloads.ts';
import {
  claimStemsOf,
  makesClaim,
  type ObjectReference,
  referencesOf,
  stemOfClaim,
} from '../references/references.ts';
import { LISTENER, LISTENER_CLASS, SECRET_CLASS } from '../references/stackable.ts';
import { resolveVolumes } from '../references/volumes.ts';
import { controllerOf, isFinished, WORKLOAD_KINDS } from '../references/workloads.ts';
import type { World } from './world.ts';

export interface Use {
  readonly user: KubeObject;
  readonly references: readonly ObjectReference[];
}

/** The kinds that can refer to each kind, besides workloads. */
const OTHER_USERS = new Map<string, readonly GroupKind[]>([
  [kindKey(CONFIG_MAP), []],
  [kindKey(SECRET), [SERVICE_ACCOUNT]],
  [kindKey(SERVICE_ACCOUNT), []],
  [kindKey(PVC), []],
  [kindKey(PRIORITY_CLASS), []],
  [kindKey(STORAGE_CLASS), [PVC]],
  [kindKey(LISTENER), []],
  [kindKey(LISTENER_CLASS), [LISTENER, PVC]],
  [kindKey(SECRET_CLASS), []],
]);

const isMadeByWorkload = (object: KubeObject): boolean =>
  WORKLOAD_KINDS.some(({ kind }) => kind === textAt(controllerOf(object), 'kind'));

/** A workload speaks for the ReplicaSets, Jobs and Pods that it made. */
const candidatesAmong = (objects: readonly KubeObject[]): KubeObject[] =>
  objects.filter((object) => !isMadeByWorkload(object) && !isFinished(object));

/** Each list is indexed once, so that a lookup does not cost more as the namespace grows. */
const indexOf = oncePer((objects: readonly KubeObject[]) => {
  const candidates = candidatesAmong(objects);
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
      candidatesAmong(objects)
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
  const others = OTHER_USERS.get(kindKey(id));
  const kinds = isKind(id, SERVICE) ? [INGRESS] : others ? [...WORKLOAD_KINDS, ...others] : [];
  const uses = kinds.map(async (kind) =>
    usesAmong(foundValue(await world.after.list(kind, id.namespace)) ?? [], id, world),
  );
  return (await Promise.all(uses)).flat();
}

export const namesOfUsers = (uses: readonly Use[]): string =>
  enumerate(uses.map(({ user }) => describeId(idOf(user))));

export const dataOf = (object: KubeObject | undefined): JsonObject => ({
  ...recordAt(object, 'stringData'),
  ...recordAt(object, 'data'),
  ...recordAt(object, 'binaryData'),
});
