// Node 20's JSON can neither read nor write an int64 exactly, so such numbers pass through it as marked strings.
import { isList, isRecord, type Json, mapValues } from './json.ts';

const MARK = `int64-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const MAYBE_LONG = /(?:^|[:,[])\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** The exact value of an integer: a bigint only inside int64 and beyond what a double holds. */
export const exactInteger = (value: bigint): number | bigint =>
  Number.isSafeInteger(Number(value)) || BigInt.asIntN(64, value) !== value ? Number(value) : value;

export function parseJson(text: string): Json {
  // The first test is many times faster, and rarely true.
  if (!/\d{16}/.test(text) || !MAYBE_LONG.test(text)) return JSON.parse(text) as Json;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d{15,}$/.test(token) ? `"${MARK}${token}"` : token,
  );
  if (marked.length === text.length) return JSON.parse(text) as Json;
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK)
      ? exactInteger(BigInt(value.slice(MARK.length)))
      : value,
  ) as Json;
}

/** The parsed text, or undefined if it is not JSON. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const mark = (_key: string, item: unknown): unknown =>
      typeof item === 'bigint' ? `${MARK}${item}` : item;
    return JSON.stringify(value, mark, indent).replace(MARKED, '$1');
  }
}

export function sortKeys(value: Json): Json {
  if (isList(value)) return value.map(sortKeys);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(mapValues(value, sortKeys)).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The same text for equal values, whatever the order of their keys. */
export const canonicalJson = (value: Json): string => stringifyJson(sortKeys(value));
