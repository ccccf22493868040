// Paths as the report prints them, with `*` for any key and `[*]` for any item.
import type { Spot } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { at, childAt, isList, type Json, listAt, recordAt, type Step, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { commonKey } from './list-keys.ts';

type Segment =
  | { readonly key: string }
  | { readonly index: number }
  | { readonly where: readonly (readonly [string, string])[] }
  | { readonly any: true };

export type FieldPath = readonly Segment[];

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const CONDITION = String.raw`(\w+)=(${QUOTED}|[^\s",[\]]+)`;
const SEGMENT = new RegExp(
  String.raw`(?:^|\.)([\w*-]+)|\[(${QUOTED}|\*|\d+|${CONDITION}(?:,${CONDITION})*)\]`,
  'gy',
);

const unquote = (text: string): string =>
  text.startsWith('"') ? (textAt(tryParseJson(text)) ?? text) : text;

function toSegment(word: string | undefined, inner = ''): Segment {
  if ((word ?? inner) === '*') return { any: true };
  if (word !== undefined || inner.startsWith('"')) return { key: word ?? unquote(inner) };
  if (/^\d+$/.test(inner)) return { index: Number(inner) };
  return {
    where: [...inner.matchAll(new RegExp(CONDITION, 'g'))].map(([, field = '', value = '']) => [
      field,
      unquote(value),
    ]),
  };
}

/** Undefined if the text is not a path. */
export function parseFieldPath(text: string): FieldPath | undefined {
  const parts = [...text.matchAll(SEGMENT)];
  const isWhole =
    text !== '' &&
    parts.map(([part]) => part).join('') === text &&
    !parts.some(([, word]) => word && word !== '*' && word.includes('*'));
  return isWhole ? parts.map(([, word, inner]) => toSegment(word, inner)) : undefined;
}

/** The text that `parseFieldPath` reads as this path. */
export const formatFieldPath = (path: FieldPath): string =>
  path
    .map((segment) =>
      'key' in segment
        ? JSON.stringify(segment.key)
        : 'index' in segment
          ? segment.index
          : 'where' in segment
            ? segment.where.map(([field, value]) => `${field}=${JSON.stringify(value)}`).join()
            : '*',
    )
    .map((inner) => `[${inner}]`)
    .join('');

/** The step to the same child on each side. Past the end of a list, where that side lacks the item. */
function childrenOf(segment: Segment, before: Json | undefined, after: Json | undefined): [Step, Step][] {
  if ('key' in segment) return [[segment.key, segment.key]];
  if ('index' in segment) return [[segment.index, segment.index]];
  if ('any' in segment && !isList(before) && !isList(after))
    return Object.keys({ ...recordAt(before), ...recordAt(after) }).map((key) => [key, key]);
  const [old, fresh] = [listAt(before), listAt(after)];
  const key = commonKey(old, fresh);
  const isPicked = (item: Json): boolean =>
    !('where' in segment) || segment.where.every(([field, value]) => String(at(item, field)) === value);
  const [left, right] = [old, fresh].map(
    (list) =>
      new Map(
        [...list.entries()]
          .filter(([, item]) => isPicked(item))
          .map(([index, item], nth) => [key?.(item) ?? String(nth), index]),
      ),
  );
  return unique([...(left?.keys() ?? []), ...(right?.keys() ?? [])]).map((name) => [
    left?.get(name) ?? old.length,
    right?.get(name) ?? fresh.length,
  ]);
}

/** The places that a path names in two versions of an object, where at least one has a value. */
export function spotsOf(path: FieldPath, before: Json | undefined, after: Json | undefined): Spot[] {
  const [segment, ...rest] = path;
  if (before === undefined && after === undefined) return [];
  if (!segment) return [{ before: [], after: [] }];
  return childrenOf(segment, before, after).flatMap(([left, right]) =>
    spotsOf(rest, childAt(before, left), childAt(after, right)).map((spot) => ({
      before: [left, ...spot.before],
      after: [right, ...spot.after],
    })),
  );
}

/** Where a place of a manifest is in another form of its object, whose lists may have other items. */
export function counterpartIn(
  other: KubeObject | undefined,
  manifest: KubeObject,
  place: readonly Step[],
): Step[] {
  const found: Step[] = [];
  let [ours, theirs]: (Json | undefined)[] = [manifest, other];
  for (const step of place) {
    const key = isList(ours) && isList(theirs) ? commonKey(ours, theirs) : undefined;
    ours = childAt(ours, step);
    const name = key?.(ours ?? null);
    const index = key ? listAt(theirs).findIndex((item) => key(item) === name) : -1;
    // The server moves a Secret's stringData into its data.
    const isMoved = found.length === 0 && step === 'stringData' && !other?.stringData;
    found.push(index >= 0 ? index : isMoved ? 'data' : step);
    theirs = childAt(theirs, found.at(-1) ?? step);
  }
  return found;
}
