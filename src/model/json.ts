/** JSON as Kubernetes has it: an integer that a double cannot hold exactly is a bigint. */
export type Json = null | boolean | number | bigint | string | readonly Json[] | JsonObject;

export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

export const isRecord = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isList = (value: unknown): value is readonly Json[] => Array.isArray(value);

/** The value at a path of keys. Inherited properties such as `constructor` do not count. */
export function at(value: Json | undefined, ...path: readonly string[]): Json | undefined {
  let current = value;
  for (const key of path) {
    if (!isRecord(current) || !Object.hasOwn(current, key)) return undefined;
    current = current[key];
  }
  return current;
}

export function textAt(value: Json | undefined, ...path: readonly string[]): string | undefined {
  const found = at(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function numberAt(value: Json | undefined, ...path: readonly string[]): number | undefined {
  const found = at(value, ...path);
  return typeof found === 'number' || typeof found === 'bigint' ? Number(found) : undefined;
}

export function recordAt(value: Json | undefined, ...path: readonly string[]): JsonObject {
  const found = at(value, ...path);
  return isRecord(found) ? found : {};
}

export function listAt(value: Json | undefined, ...path: readonly string[]): readonly Json[] {
  const found = at(value, ...path);
  return isList(found) ? found : [];
}

export const textsAt = (value: Json | undefined, ...path: readonly string[]): string[] =>
  listAt(value, ...path).filter((item) => typeof item === 'string');

// These two run for every field of every object, so they are plain loops.
export function entriesOf(record: JsonObject): [string, Json][] {
  const entries: [string, Json][] = [];
  for (const key of Object.keys(record)) {
    const value = record[key];
    if (value !== undefined) entries.push([key, value]);
  }
  return entries;
}

/** A copy with each value transformed; a key whose value becomes undefined is dropped. */
export function mapValues(
  record: JsonObject,
  transform: (value: Json, key: string) => Json | undefined,
): JsonObject {
  let result: Record<string, Json> = {};
  for (const key of Object.keys(record)) {
    const given = record[key];
    const value = given === undefined ? undefined : transform(given, key);
    if (value === undefined) continue;
    // An assignment to this key would set the prototype.
    if (key === '__proto__') result = { ...result, [key]: value };
    else result[key] = value;
  }
  return result;
}

export const without = (record: JsonObject, ...keys: readonly string[]): JsonObject =>
  mapValues(record, (value, key) => (keys.includes(key) ? undefined : value));

export const isEmpty = (record: JsonObject): boolean => Object.keys(record).length === 0;

/** A key or a list index. */
export type Step = string | number;

export const childAt = (value: Json | undefined, step: Step): Json | undefined =>
  typeof step === 'string' ? at(value, step) : isList(value) ? value[step] : undefined;

export const valueAt = (value: Json | undefined, path: readonly Step[]): Json | undefined =>
  path.reduce(childAt, value);

/** A copy with the value at `path` replaced, or removed if it is undefined. Missing maps on the way are made. */
export function setAt<T extends Json>(root: T, path: readonly Step[], value: Json | undefined): T {
  const set = (node: Json | undefined, depth: number): Json | undefined => {
    const step = path[depth];
    if (step === undefined) return value;
    const child = childAt(node, step);
    if (child === undefined && value === undefined) return node;
    const next = set(child, depth + 1);
    if (typeof step === 'number') {
      const list = isList(node) ? node : [];
      return next === undefined ? list.toSpliced(step, 1) : list.toSpliced(step, 1, next);
    }
    const record = isRecord(node) ? node : {};
    return next === undefined ? without(record, step) : { ...record, [step]: next };
  };
  return set(root, 0) as T;
}

/** Equality of content: the order of keys does not count, the order of list items does. */
export function isEqual(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (isList(a))
    return isList(b) && a.length === b.length && a.every((item, index) => isEqual(item, b[index]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!isEqual(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

export const toPointer = (path: readonly Step[]): string =>
  path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

export const fromPointer = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));

/** A pointer's steps within a value, in which a list's index is a number. */
export const stepsIn = (root: Json | undefined, pointer: string): Step[] =>
  fromPointer(pointer).reduce<Step[]>(
    (steps, key) => [...steps, isList(valueAt(root, steps)) ? Number(key) : key],
    [],
  );

/** A copy in which each value that is no list or map is changed. */
export const mapLeaves = (value: Json, change: (leaf: Json) => Json): Json =>
  isList(value)
    ? value.map((item) => mapLeaves(item, change))
    : isRecord(value)
      ? mapValues(value, (item) => mapLeaves(item, change))
      : change(value);

/** Maps are merged key by key. Anything else in `over` replaces what is in `base`. */
export const mergeDeep = (base: JsonObject, over: JsonObject): JsonObject =>
  mapValues({ ...base, ...without(over) }, (value, key) => {
    const under = at(base, key);
    return isRecord(under) && isRecord(value) && under !== value ? mergeDeep(under, value) : value;
  });

/** Each value that is no list or map, with its place. */
export function* leavesIn(
  value: Json | undefined,
  path: readonly Step[] = [],
): Generator<[Json, readonly Step[]]> {
  if (isList(value)) for (const [index, item] of value.entries()) yield* leavesIn(item, [...path, index]);
  else if (isRecord(value)) for (const [key, item] of entriesOf(value)) yield* leavesIn(item, [...path, key]);
  else if (value !== undefined) yield [value, path];
}
