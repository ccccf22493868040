import { spotsOf } from '../diff/field-path.ts';
import { type FieldRule, pathsFor } from '../diff/field-rules.ts';
import { maskSpots, type Pair, secretSpots } from '../diff/mask.ts';
import { leavesOf, withoutValue } from '../diff/secrets.ts';
import type { ObjectId } from '../model/identity.ts';
import { valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Action } from '../model/plan.ts';

export interface Masking {
  readonly showSecrets: boolean;
  /** More fields to hide, from the config. */
  readonly mask?: readonly FieldRule[];
}

type Masked = ObjectId & Pick<Action, 'copiedSecrets'>;

export function maskPair(id: Masked, pair: Pair, { showSecrets, mask = [] }: Masking): Pair {
  if (showSecrets) return pair;
  const configured = pathsFor(mask, id).flatMap((path) => spotsOf(path, pair.original, pair.updated));
  // Inner spots first: an outer one may turn their list into a single mask.
  return maskSpots(
    pair,
    [...secretSpots(pair), ...configured, ...(id.copiedSecrets ?? [])].sort(
      (a, b) => b.before.length - a.before.length,
    ),
  );
}

/** Takes the values of the config's masked fields out of a message. Secrets' values never get into one. */
export function messageScrubber(
  id: Masked,
  objects: readonly (KubeObject | undefined)[],
  { showSecrets, mask = [] }: Masking,
): (text: string) => string {
  const paths = showSecrets ? [] : pathsFor(mask, id);
  const values = paths.flatMap((path) =>
    objects.flatMap((object) =>
      spotsOf(path, object, undefined).flatMap(({ before }) => leavesOf(valueAt(object, before))),
    ),
  );
  const copies = (showSecrets ? [] : (id.copiedSecrets ?? [])).flatMap(({ before, after }) =>
    objects.flatMap((object) => [before, after].flatMap((place) => leavesOf(valueAt(object, place)))),
  );
  const spellings = [...values, ...copies]
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .filter((value) => value.trim() !== '')
    .sort((a, b) => b.length - a.length);
  return (text) => spellings.reduce(withoutValue, text);
}
