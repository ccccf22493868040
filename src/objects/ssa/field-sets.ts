// Walks an object and its managers' field sets side by side.
import { remember, unique } from '../../model/collections.ts';
import { canonicalJson, stringifyJson, tryParseJson } from '../../model/json-text.ts';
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

interface Naming extends Pick<ListIndex, 'nameOf'> {
  /** Each name as the server wrote it, and as `nameOf` gives it. */
  readonly names: readonly (readonly [string, string])[];
}

/** The same few lists, such as one container or one port, are in most objects of a cluster. */
const namings = new Map<string, Naming>();
const MOST_NAMINGS = 1000;

function namingOf(written: readonly string[]): Naming {
  if (namings.size >= MOST_NAMINGS) namings.clear();
  return remember(namings, written.join('\n'), () => {
    const keys = written.map((name) => tryParseJson(name.slice(2)) ?? null);
    const fields = written[0]?.startsWith('k:')
      ? unique(keys.flatMap((key) => Object.keys(recordAt(key)))).sort()
      : undefined;
    const nameOf = (item: Json): string =>
      fields
        ? `k:${stringifyJson(Object.fromEntries(fields.map((field) => [field, at(item, field) ?? at(PROTOCOL_DEFAULT, field)])))}`
        : `v:${canonicalJson(item)}`;
    return { nameOf, names: written.map((name, index) => [name, nameOf(keys[index] ?? null)]) };
  });
}

const indexes = new WeakMap<JsonObject, ListIndex | undefined>();

/** How a list's set names its items; undefined for a list that is owned whole. */
export function listIndexOf(set: JsonObject): ListIndex | undefined {
  if (indexes.has(set)) return indexes.get(set);
  const names = Object.keys(set).filter((name) => name.startsWith('k:') || name.startsWith('v:'));
  const naming = names.length > 0 ? namingOf(names) : undefined;
  const index = naming && {
    nameOf: naming.nameOf,
    sets: new Map(naming.names.map(([written, name]) => [name, recordAt(set, written)])),
  };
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
