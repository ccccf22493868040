import { indexBy, unique } from '../../model/collections.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { at, isEqual, isList, isRecord, type Json } from '../../model/json.ts';
import { gapsBetween } from './align.ts';
import { commonKey, type ItemKey } from './list-keys.ts';

export interface Change {
  readonly path: string;
  /** Absent for an addition. */
  readonly before?: Json;
  /** Absent for a removal. */
  readonly after?: Json;
  /** The items of this keyed list change places. What changes inside them is listed separately. */
  readonly reordered?: true;
}

export const pathTo = (parent: string, key: string): string =>
  /^[A-Za-z_][\w-]*$/.test(key) ? (parent ? `${parent}.${key}` : key) : `${parent}[${JSON.stringify(key)}]`;

/** Maps of the user's own keys. When one appears or goes whole, its keys are what the reader looks for. */
const KEY_MAPS = /(?:^|\.)(?:labels|annotations)$|^(?:data|binaryData|stringData)$/;

function* inKeyedList(
  before: readonly Json[],
  after: readonly Json[],
  key: ItemKey,
  path: string,
): Generator<Change> {
  const [old, fresh] = [indexBy(before, key), indexBy(after, key)];
  const staying = [...old.keys()].filter((name) => fresh.has(name));
  if (
    !isEqual(
      staying,
      [...fresh.keys()].filter((name) => old.has(name)),
    )
  )
    yield { path, before, after, reordered: true };
  for (const name of unique([...old.keys(), ...fresh.keys()]))
    yield* compare(old.get(name), fresh.get(name), `${path}[${name}]`);
}

/** A removal has its index in the old list; anything else has its index in the new one. */
function* inPlainList(before: readonly Json[], after: readonly Json[], path: string): Generator<Change> {
  for (const gap of gapsBetween(before.map(canonicalJson), after.map(canonicalJson))) {
    const [removed, added] = [
      before.slice(gap.beforeStart, gap.beforeEnd),
      after.slice(gap.afterStart, gap.afterEnd),
    ];
    for (let index = 0; index < Math.max(removed.length, added.length); index++) {
      yield* compare(
        removed[index],
        added[index],
        `${path}[${(index < added.length ? gap.afterStart : gap.beforeStart) + index}]`,
      );
    }
  }
}

function* compare(before: Json | undefined, after: Json | undefined, path: string): Generator<Change> {
  if (isEqual(before, after)) return;
  const [old = {}, fresh = {}] = [before, after];
  const keys =
    isRecord(old) && isRecord(fresh) ? unique([...Object.keys(old), ...Object.keys(fresh)]).sort() : [];
  if (keys.length > 0 && ((before && after) || KEY_MAPS.test(path))) {
    for (const key of keys) yield* compare(at(old, key), at(fresh, key), pathTo(path, key));
  } else if (isList(before) && isList(after)) {
    const key = commonKey(before, after);
    yield* key ? inKeyedList(before, after, key, path) : inPlainList(before, after, path);
  } else yield { path, ...(before !== undefined && { before }), ...(after !== undefined && { after }) };
}

/** The field-level differences, for people: list items are matched by their key, not their place. */
export const changesBetween = (before: Json, after: Json): Change[] => [...compare(before, after, '')];
