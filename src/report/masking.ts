import { spotsOf } from '../objects/diff/field-path.ts';
import { pathsFor } from '../objects/diff/field-rules.ts';
import type { Action, FlatResult } from '../model/action.ts';
import type { FindingCode } from '../model/finding.ts';
import type { ObjectId } from '../model/identity.ts';
import { textAt, valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { maskSpots, type Pair, secretSpots } from '../objects/secrets/mask.ts';
import { isSensitive, type Secrecy, WITHHELD } from '../objects/secrets/secrecy.ts';
import { leavesOf, withoutValue } from '../objects/secrets/secret-values.ts';

export interface MaskOptions extends Partial<Secrecy> {
  readonly showSecrets: boolean;
  /** The plan's messages were written with fewer values hidden than now, or may have been. */
  readonly isStored?: boolean;
}

type MaskTarget = ObjectId & Pick<Action, 'hiddenValues'>;

export function maskPair(id: MaskTarget, pair: Pair, { showSecrets, mask = [] }: MaskOptions): Pair {
  if (showSecrets) return pair;
  const configured = pathsFor(mask, id).flatMap((path) => spotsOf(path, pair.original, pair.updated));
  // Inner spots first: an outer one may turn their list into a single mask.
  return maskSpots(
    pair,
    [...secretSpots(pair), ...configured, ...(id.hiddenValues ?? [])].sort(
      (a, b) => b.before.length - a.before.length,
    ),
  );
}

const QUOTING_REASONS: readonly string[] = [
  'invalid',
  'forbidden',
  'quota',
  'unavailable',
  'terminating',
  'collision',
  'missing-namespace',
];

/** What stands in for each finding that quotes a server. */
const QUOTING_FINDINGS: Partial<Record<FindingCode, string>> = {
  'server-warning': 'The server or a webhook warns about it.',
  'pod-refused': 'Pods will be refused.',
  'rollout-stuck': 'Its rollout does not go well.',
};

/** Leaves out whole what a server said about an object that has become sensitive since the plan was made. */
export function withoutServerWords<T extends ObjectId & FlatResult & Pick<Action, 'desired' | 'live'>>(
  action: T,
  { showSecrets, mask = [], isStored }: MaskOptions,
): T {
  const { message, reason = '', verified, desired, live, original, updated } = action;
  if (!isStored || !isSensitive({ showSecrets, mask }, action, [desired, live, original, updated]))
    return action;
  const withheld = (text: string, fact: string): string =>
    text.includes(WITHHELD) ? text : `${fact} ${WITHHELD}`;
  const mayQuote = QUOTING_REASONS.includes(reason) && verified !== 'local' && verified !== 'schema';
  return {
    ...action,
    message: mayQuote
      ? message && withheld(message, 'The server did not accept it.')
      : message?.replace(/(?<= Forcing would fail as well: ).*/s, (cause) =>
          withheld(cause, 'The server refuses it.'),
        ),
    findings: action.findings.map((each) =>
      Object.hasOwn(QUOTING_FINDINGS, each.code)
        ? { ...each, message: withheld(each.message, textAt(QUOTING_FINDINGS, each.code) ?? '') }
        : each,
    ),
  };
}

/** Takes the values of the config's masked fields out of a message. Secrets' values never get into one. */
export function messageScrubber(
  id: MaskTarget,
  objects: readonly (KubeObject | undefined)[],
  { showSecrets, mask = [] }: MaskOptions,
): (text: string) => string {
  const paths = showSecrets ? [] : pathsFor(mask, id);
  const values = paths.flatMap((path) =>
    objects.flatMap((object) =>
      spotsOf(path, object, undefined).flatMap(({ before }) => leavesOf(valueAt(object, before))),
    ),
  );
  const copies = (showSecrets ? [] : (id.hiddenValues ?? [])).flatMap(({ before, after }) =>
    objects.flatMap((object) => [before, after].flatMap((place) => leavesOf(valueAt(object, place)))),
  );
  const spellings = [...values, ...copies]
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .filter((value) => value.trim() !== '')
    .sort((a, b) => b.length - a.length);
  return (text) => spellings.reduce(withoutValue, text);
}
