import jsonPatch from 'fast-json-patch';
import { type Json, type JsonObject, mapLeaves } from '../../model/json.ts';

export interface Operation extends JsonObject {
  readonly op: string;
  readonly path: string;
  readonly value?: Json;
}

const MARK = `int64-${Math.random().toString(36).slice(2)}:`;

/** The library clones through JSON, which a bigint does not survive. */
const hide = (value: Json): object =>
  mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? `${MARK}${leaf}` : leaf)) as object;
const reveal = (value: Json): Json =>
  mapLeaves(value, (leaf) =>
    typeof leaf === 'string' && leaf.startsWith(MARK) ? BigInt(leaf.slice(MARK.length)) : leaf,
  );

/** The RFC 6902 patch that turns one object into the other. */
export const patchBetween = (before: JsonObject, after: JsonObject): Operation[] =>
  reveal(jsonPatch.compare(hide(before), hide(after)) as unknown as Json) as Operation[];
