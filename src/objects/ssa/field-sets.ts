// Walks an object and its managers' field sets side by side.
import { unique } from '../../model/collections.ts';
import { canonicalJson, tryParseJson } from '../../model/json-text.ts';
import {
  at,
  isEmpty,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  mapValues,
  recordAt,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isCoreSecret } from '../secrets/secret-values.ts';

const PROTOCOL_DEFAULT: JsonObject = { protocol: 'TCP' };

interface ListIndex {
  /** The name of an item in a set: `k:{…}` or `v:…`. */
  nameOf(item: Json): string;
  readonly sets: ReadonlyMap<string, JsonObject>;
}

const indexes = new WeakMap<JsonObject, ListIndex | undefined>();

/** How a list's set names its items; undefined for a list that is owned whole. */
export function listIndexOf(set: JsonObject): ListIndex | undefined {
  if (indexes.has(set)) return indexes.get(set);
  const entries = Object.keys(set)
    .filter((name) => /^[kv]:/.test(name))
    .map((name) => ({ name, key: tryParseJson(name.slice(2)) ?? null }));
  const fields = entries[0]?.name.startsWith('k:')
    ? unique(entries.flatMap(({ key }) => Object.keys(recordAt(key))))
    : undefined;
  const nameOf = (item: Json): string =>
    fields
      ? `k:${canonicalJson(Object.fromEntries(fields.map((field) => [field, at(item, field) ?? at(PROTOCOL_DEFAULT, field)])))}`
      : `v:${canonicalJson(item)}`;
  const index =
    entries.length > 0
      ? { nameOf, sets: new Map(entries.map(({ name, key }) => [nameOf(key), recordAt(set, name)])) }
      : undefined;
  indexes.set(set, index);
  return index;
}

export const fieldOf = (set: JsonObject, key: string): JsonObject | undefined =>
  at(set, `f:${key}`) as JsonObject | undefined;

export function itemOf(set: JsonObject, item: Json): JsonObject | undefined {
  const index = listIndexOf(set);
  return index?.sets.get(index.nameOf(item));
}

export const within = (
  sets: readonly JsonObject[],
  pick: (set: JsonObject) => JsonObject | undefined,
): JsonObject[] => sets.map(pick).filter((set) => set !== undefined);

/** An object without the fields that only `dropped` holds: what the server removes when a manager lets go of them. */
export function withoutFields(
  object: KubeObject,
  dropped: JsonObject,
  kept: readonly JsonObject[],
): KubeObject {
  const child = (
    value: Json,
    drop: JsonObject,
    keep: readonly JsonObject[],
    pick: (set: JsonObject) => JsonObject | undefined,
  ): Json | undefined => {
    const [inner, others] = [pick(drop), within(keep, pick)];
    return !inner ? value : others.length === 0 ? undefined : walk(value, inner, others);
  };
  const walk = (value: Json, drop: JsonObject, keep: readonly JsonObject[]): Json => {
    if (isRecord(value))
      return mapValues(value, (item, key) => child(item, drop, keep, (set) => fieldOf(set, key)));
    return isList(value)
      ? value
          .map((item) => child(item, drop, keep, (set) => itemOf(set, item)))
          .filter((item) => item !== undefined)
      : value;
  };
  // A key that is applied as stringData is written to data again by every apply.
  const restored = within(kept, (set) => fieldOf(set, 'stringData')).map((set) => ({ 'f:data': set }));
  return walk(object, dropped, [
    ...kept,
    { 'f:metadata': {} },
    ...(isCoreSecret(object) ? restored : []),
  ]) as KubeObject;
}

/** Whether two sets have a leaf in common. */
export const overlap = (a: JsonObject, b: JsonObject): boolean =>
  Object.keys(a).some(
    (name) =>
      name !== '.' &&
      name in b &&
      ((isEmpty(recordAt(a, name)) && isEmpty(recordAt(b, name))) ||
        overlap(recordAt(a, name), recordAt(b, name))),
  );
