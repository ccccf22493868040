// Who owns which fields: `metadata.managedFields`, whose field sets are trees of `f:name`, `k:{key}` and `v:value`.
import { idOf } from '../../model/identity.ts';
import {
  at,
  isEmpty,
  isEqual,
  isRecord,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  without,
} from '../../model/json.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';

export interface ManagedEntry extends JsonObject {
  readonly manager?: string;
  readonly operation?: string;
  readonly apiVersion?: string;
  readonly subresource?: string;
  readonly fieldsV1?: JsonObject;
}

/** Keeps the last-applied annotation alive once client-side apply no longer owns it. */
export const LAST_APPLIED_MANAGER = 'kubectl-last-applied';

export const managedEntries = (object: KubeObject | undefined): ManagedEntry[] =>
  listAt(object, 'metadata', 'managedFields').filter(isRecord);

export const isApplyBy = (entry: ManagedEntry, manager: string): boolean =>
  entry.manager === manager && entry.operation === 'Apply' && !entry.subresource;

const ownsLastApplied = (entry: ManagedEntry): boolean =>
  at(entry.fieldsV1, 'f:metadata', 'f:annotations', `f:${LAST_APPLIED}`) !== undefined;

const isLeaf = (set: JsonObject): boolean => isEmpty(set);

/**
 * In a field set, `{}` means that the field itself is owned. A node with children says so with the child ".", which
 * the union must add.
 */
function unionOfSets(a: JsonObject, b: JsonObject): JsonObject {
  if (isLeaf(a) !== isLeaf(b)) return { '.': {}, ...a, ...b };
  return {
    ...b,
    ...mapValues(a, (_child, key) => (key in b ? unionOfSets(recordAt(a, key), recordAt(b, key)) : a[key])),
  };
}

/** What kubectl takes for client-side apply: every Update by a manager whose Update owns the annotation. */
export function clientSideEntries(entries: readonly ManagedEntry[]): ManagedEntry[] {
  const updates = entries.filter(({ operation, subresource }) => operation === 'Update' && !subresource);
  const managers = updates.filter(ownsLastApplied).map(({ manager }) => manager);
  return updates.filter(({ manager }) => managers.includes(manager));
}

/** The entries once `absorbed` are folded into `manager`'s Apply. Fields recorded at another version are let go. */
export function foldEntries(
  entries: readonly ManagedEntry[],
  absorbed: readonly ManagedEntry[],
  manager: string,
): ManagedEntry[] {
  const target = entries.find((entry) => isApplyBy(entry, manager)) ?? absorbed[0];
  if (!target) return [...entries];
  const sets = [target, ...absorbed]
    .filter(({ apiVersion }) => apiVersion === target.apiVersion)
    .map(({ fieldsV1 }) => fieldsV1 ?? {});
  const folded = { ...target, manager, operation: 'Apply', fieldsV1: sets.reduce(unionOfSets) };
  return entries.flatMap((entry) => (entry === target ? [folded] : absorbed.includes(entry) ? [] : [entry]));
}

/** Whether an apply that changes no value must still be sent, because it changes who owns what. */
export function movesOwnership(live: KubeObject, result: KubeObject, manager: string): boolean {
  const ours = (object: KubeObject): JsonObject =>
    without(managedEntries(object).find((entry) => isApplyBy(entry, manager)) ?? {}, 'time');
  return !isEqual(ours(live), ours(result)) || clientSideEntries(managedEntries(result)).length > 0;
}

/** A custom kind with no status subresource has its `status` written, and owned, like any other field. */
export const ownsStatus = (object: KubeObject | undefined, manager: string): boolean =>
  object !== undefined &&
  !isBuiltInGroup(idOf(object).group) &&
  managedEntries(object).some(
    (entry) =>
      entry.manager === manager && !entry.subresource && at(entry.fieldsV1, 'f:status') !== undefined,
  );
