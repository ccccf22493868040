// Who refers to an object, in the cluster as it will be.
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
  CLAIM,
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
import { makesClaim, type ObjectReference, referencesOf } from '../references/references.ts';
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
  [kindKey(CLAIM), []],
  [kindKey(PRIORITY_CLASS), []],
  [kindKey(STORAGE_CLASS), [CLAIM]],
  [kindKey(LISTENER), []],
  [kindKey(LISTENER_CLASS), [LISTENER, CLAIM]],
  [kindKey(SECRET_CLASS), []],
]);

const known = new WeakMap<KubeObject, readonly ObjectReference[]>();

async function referencesTo(id: ObjectId, user: KubeObject, world: World): Promise<ObjectReference[]> {
  if (!known.has(user)) known.set(user, referencesOf(user));
  const direct = (known.get(user) ?? []).filter(
    (reference) => reference.id.name === id.name && keyOf(reference.id) === keyOf(id),
  );
  const isChained =
    id.group.endsWith('.stackable.tech') &&
    podTemplateOf(user) &&
    (await resolveVolumes(user, world.after, true)).uses.some((used) => keyOf(used) === keyOf(id));
  const isIndirect = isChained || (isKind(id, CLAIM) && makesClaim(user, id.name));
  return direct.length === 0 && isIndirect
    ? [{ id, use: 'volume', place: 'a volume', optional: false }]
    : direct;
}

/** A workload speaks for the ReplicaSets, Jobs and Pods that it made. */
export async function usersOf(id: ObjectId, world: World): Promise<Use[]> {
  const others = OTHER_USERS.get(kindKey(id));
  const kinds = isKind(id, SERVICE) ? [INGRESS] : others ? [...WORKLOAD_KINDS, ...others] : [];
  const objects = (
    await Promise.all(kinds.map(async (kind) => foundValue(await world.after.list(kind, id.namespace)) ?? []))
  ).flat();
  const isMadeByWorkload = (object: KubeObject): boolean =>
    WORKLOAD_KINDS.some(({ kind }) => kind === textAt(controllerOf(object), 'kind'));
  const candidates = objects.filter((object) => !isMadeByWorkload(object) && !isFinished(object));
  const uses = await Promise.all(
    candidates.map(async (user) => ({ user, references: await referencesTo(id, user, world) })),
  );
  return uses.filter(({ references }) => references.length > 0);
}

export const namesOfUsers = (uses: readonly Use[]): string =>
  enumerate(uses.map(({ user }) => describeId(idOf(user))));

export const dataOf = (object: KubeObject | undefined): JsonObject => ({
  ...recordAt(object, 'stringData'),
  ...recordAt(object, 'data'),
  ...recordAt(object, 'binaryData'),
});
