import type { Action, FlatResult } from '../model/action.ts';
import { unique } from '../model/collections.ts';
import type { Finding, FindingCode } from '../model/finding.ts';
import type { ObjectId } from '../model/identity.ts';
import { valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { spotsOf } from '../objects/diff/field-path.ts';
import { type FieldRule, pathsFor } from '../objects/diff/field-rules.ts';
import { normalise } from '../objects/diff/normalise.ts';
import { maskSpots, type Pair, secretSpots } from '../objects/secrets/mask.ts';
import { isSensitive, type Secrecy, WITHHELD } from '../objects/secrets/secrecy.ts';
import { leavesOf, withoutValue } from '../objects/secrets/secret-values.ts';

export interface MaskOptions extends Partial<Secrecy> {
  readonly showSecrets: boolean;
  /** The plan's messages may have been written with fewer values hidden than now. */
  readonly isStored?: boolean;
  /** For a saved plan that was made without --show-secrets: the masks that its messages heed. */
  readonly storedMask?: readonly FieldRule[];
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

/**
 * The manifest of an Error. Masks go by path, and a refused manifest may be misspelt just there, as with `stringdata`.
 * So one that may hold any hidden value is left out whole.
 */
export function refusedManifestOf(
  action: MaskTarget & FlatResult & Pick<Action, 'desired'> & { readonly manifest?: KubeObject },
  { showSecrets, mask = [], isStored, storedMask }: MaskOptions,
): KubeObject | undefined {
  // A plan that was made with --show-secrets need not know which values came from a Secret.
  const isTracked = !showSecrets && (!isStored || storedMask !== undefined);
  const manifest = action.manifest ?? (isTracked ? action.desired : undefined);
  const mayHoldSecret =
    action.reason === 'unknown-kind' ||
    action.hiddenValues !== undefined ||
    pathsFor(mask, action).length > 0 ||
    isSensitive({ showSecrets: false, mask: [] }, action, [manifest]);
  return action.type === 'Error' && !action.updated && manifest && !mayHoldSecret
    ? normalise(manifest)
    : undefined;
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

type QuotingAction = ObjectId &
  FlatResult &
  Pick<Action, 'desired' | 'live'> & {
    /** Its messages were built without the server's own words, which may quote a hidden value. */
    readonly redacted?: true;
  };

/** Leaves out whole what a server said about an object that has become sensitive since the plan was made. */
export function withoutServerWords<T extends QuotingAction>(action: T, options: MaskOptions): T {
  const { showSecrets, mask = [], isStored, storedMask } = options;
  const { message, reason = '', verified, conflicts, findings, desired, live, original, updated } = action;
  const isHiddenBy = (secrecy: Secrecy): boolean =>
    isSensitive(secrecy, action, [desired, live, original, updated]);
  const mayQuote =
    (QUOTING_REASONS.includes(reason) && verified !== 'local' && verified !== 'schema') ||
    // A conflict's message may go on to say why forcing would fail, and then it has no `updated`.
    (reason === 'conflict' && !updated);
  const quotes = ({ code }: Finding): boolean => Object.hasOwn(QUOTING_FINDINGS, code);
  if (action.redacted || !(mayQuote || findings.some(quotes)) || !isHiddenBy({ showSecrets, mask }))
    return action;
  if (!isStored || (storedMask && isHiddenBy({ showSecrets: false, mask: storedMask })))
    return { ...action, redacted: true };
  const fact = conflicts
    ? `Its fields conflict with ${enumerate(unique(conflicts.map(({ manager }) => manager)))}.`
    : 'The server did not accept it.';
  return {
    ...action,
    redacted: true,
    message: mayQuote ? `${fact} ${WITHHELD}` : message,
    findings: findings.map((each) =>
      quotes(each) ? { ...each, message: `${QUOTING_FINDINGS[each.code]} ${WITHHELD}` } : each,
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
