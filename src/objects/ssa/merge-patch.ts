// The JSON merge patch (RFC 7386) that a client-side deployer sends for a custom kind.
import {
  at,
  isEmpty,
  isEqual,
  isRecord,
  type Json,
  type JsonObject,
  mapValues,
  mergeDeep,
  recordAt,
} from '../../model/json.ts';

export interface Versions {
  /** The manifest that was deployed last. */
  readonly previous: Json | undefined;
  readonly wanted: JsonObject;
  readonly live: JsonObject;
}

/** The patch that turns one map into the other. */
export function twoWayMergePatch(from: JsonObject, to: JsonObject): JsonObject {
  return mapValues({ ...from, ...to }, (_, key) => {
    const [before, after] = [at(from, key), at(to, key)];
    if (isEqual(before, after)) return undefined;
    return isRecord(before) && isRecord(after) ? twoWayMergePatch(before, after) : (after ?? null);
  });
}

/** Only the removals of a patch, or only the rest. */
const partOf = (patch: JsonObject, removals: boolean): JsonObject =>
  mapValues(patch, (value) => {
    if (!isRecord(value) || isEmpty(value)) return (value === null) === removals ? value : undefined;
    const part = partOf(value, removals);
    return isEmpty(part) ? undefined : part;
  });

/** Sets what differs from the live object, and removes what has left the manifest. */
export const threeWayMergePatch = ({ previous, wanted, live }: Versions): JsonObject =>
  mergeDeep(
    partOf(twoWayMergePatch(recordAt(previous), wanted), true),
    partOf(twoWayMergePatch(live, wanted), false),
  );
