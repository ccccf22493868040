import { KNOWN_AFTER_APPLY, type Spot } from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import {
  at,
  entriesOf,
  isEqual,
  isRecord,
  type Json,
  mapValues,
  recordAt,
  setAt,
  toPointer,
  valueAt,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isSecret, MASK, mentionsSecret, SECRET_FIELDS, secretSpellings } from './secret-values.ts';

export interface Pair {
  readonly original?: KubeObject;
  readonly updated?: KubeObject;
}

/** Hides values, and still shows which of them change. A map keeps its keys. */
function masked(value: Json, other: Json | undefined, side: 'before' | 'after'): Json {
  if (value === KNOWN_AFTER_APPLY) return value;
  if (isRecord(value)) return mapValues(value, (item, key) => masked(item, at(other, key), side));
  return other === undefined || isEqual(value, other) ? MASK : `${MASK} (${side})`;
}

export function maskSpots(pair: Pair, spots: readonly Spot[]): Pair {
  let { original, updated } = pair;
  for (const { before, after } of spots) {
    const [old, fresh] = [valueAt(pair.original, before), valueAt(pair.updated, after)];
    if (original && old !== undefined) original = setAt(original, before, masked(old, fresh, 'before'));
    if (updated && fresh !== undefined) updated = setAt(updated, after, masked(fresh, old, 'after'));
  }
  const keys = indexBy(
    spots.flatMap(({ key }) => (key ? [key] : [])),
    toPointer,
  );
  for (const [index, place] of [...keys.values()].entries()) {
    const isThere = original && valueAt(original, place) !== undefined;
    if (original && isThere)
      original = setAt(
        setAt(original, place, undefined),
        [...place.slice(0, -1), `(hidden key ${index + 1})`],
        MASK,
      );
  }
  return { original, updated };
}

/** Tools such as kapp keep a copy of the whole Secret, perhaps an older one, in an annotation. */
const EMBEDDED_SECRET = /(?:"(?:data|stringData)\\?"|^\s*(?:data|stringData))\s*:/m;

/** Where a Secret holds its values: the data, and any label or annotation that repeats or embeds it. */
export function secretSpots({ original, updated }: Pair): Spot[] {
  if (!isSecret(original ?? updated)) return [];
  const spellings = secretSpellings([original, updated]);
  const inMetadata = ['annotations', 'labels'].flatMap((map) =>
    [original, updated]
      .flatMap((object) => entriesOf(recordAt(object, 'metadata', map)))
      .filter(([, value]) => mentionsSecret(String(value), spellings) || EMBEDDED_SECRET.test(String(value)))
      .map(([key]) => ['metadata', map, key]),
  );
  return [...SECRET_FIELDS.map((field) => [field]), ...inMetadata].map((path) => ({
    before: path,
    after: path,
  }));
}
