import { type Action, ACTION_TYPES, type FlatResult, isChange } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { FINDING_SEVERITY, SEVERITIES } from '../../model/finding.ts';
import type { ObjectId } from '../../model/identity.ts';
import { isEqual, valueAt } from '../../model/json.ts';
import type { AppState } from '../../model/plan.ts';
import { type FieldPath, spotsOf } from '../../objects/diff/field-path.ts';
import { type ObjectFilter, takesIn } from '../../objects/diff/field-rules.ts';
import { namesApp, namesObject } from '../object-pattern.ts';

export interface DenyRule extends ObjectFilter {
  /** Action types in lower case, or `replace`. Absent for any change. */
  readonly actions?: readonly string[];
  readonly paths?: readonly FieldPath[];
  readonly message: string;
}

export interface Gates {
  readonly failOn: readonly string[];
  readonly deny: readonly DenyRule[];
}

const ACTION_WORDS = [...ACTION_TYPES.map((type) => type.toLowerCase()), 'replace'];
const WORDS = [
  ...ACTION_WORDS,
  ...SEVERITIES,
  ...Object.keys(FINDING_SEVERITY),
  'unrendered',
  'unreadable',
  'none',
];

export function parseFailOn(lists: readonly string[], where: string): string[] {
  const words = lists.flatMap((list) => list.split(',')).map((word) => word.trim().toLowerCase());
  const unknown = words.find((word) => !WORDS.includes(word));
  if (unknown !== undefined)
    throw new UserError(
      `${where}: "${unknown}" is not an action, a severity or a finding. Choose from ${WORDS.join(', ')}.`,
    );
  return words;
}

export type GatedAction = ObjectId &
  FlatResult &
  Pick<Action, 'app' | 'cause' | 'alsoAtBase' | 'phases' | 'desired' | 'live' | 'unignored'>;

/** The messages of the gates that an action or app trips. */
export interface TrippedGates {
  readonly gates?: readonly string[];
  /** Those that --accept lets pass. They are not in `gates`. */
  readonly accepted?: readonly string[];
  /** One of `gates` is a deny rule, which cannot be accepted. */
  readonly denied?: true;
}

/** A replace deletes the object, so what guards against deletes catches it too. */
const wordsFor = ({ type, replace }: GatedAction): string[] => [
  type.toLowerCase(),
  ...(replace ? ['replace', 'delete'] : []),
];

/** A severity takes in the graver ones. */
const trips = (word: string, action: GatedAction): boolean =>
  wordsFor(action).includes(word) ||
  (word === 'unreadable' && action.reason === word) ||
  action.findings.some(
    ({ code, severity, alsoAtBase }) =>
      !alsoAtBase &&
      (code === word ||
        SEVERITIES.slice(0, SEVERITIES.indexOf(severity) + 1).some((level) => level === word)),
  );

function denies(rule: DenyRule, action: GatedAction): boolean {
  const { original, updated } = action;
  const changes = (path: FieldPath): boolean =>
    spotsOf(path, original, updated).some(
      ({ before, after }) => !isEqual(valueAt(original, before), valueAt(updated, after)),
    );
  return (
    (rule.actions?.some((word) => wordsFor(action).includes(word)) ?? isChange(action)) &&
    takesIn(rule, action) &&
    (rule.paths?.some(changes) ?? true)
  );
}

/** What the gates judge in place of the action. A change must not get past them by being a Skip or an old Error. */
function effectsOf(action: GatedAction): GatedAction[] {
  const { type, reason, cause, alsoAtBase, phases, unignored, group, kind, namespace, name } = action;
  if (unignored) return [{ ...unignored, group, kind, namespace, name }];
  if (phases && (type === 'Unchanged' || type === 'Delete' || cause === 'drift')) return [];
  // Only the sandbox may refuse the object, and the real cluster would then take the branch's edit.
  if (alsoAtBase) return cause === 'both' ? [{ ...action, type: 'Update' }] : [];
  if (reason !== 'ignored' || cause !== 'change') return [action];
  // Another tool may deploy what local-config or a .krmignore leaves out. Nothing tells a new object from an edited one.
  const updated = action.updated ?? action.desired;
  return [action, { ...action, updated, type: 'Create' }, { ...action, updated, type: 'Update' }];
}

const failsOn = (word: string): string => `The check fails on "${word}".`;

const listed = (messages: readonly string[]): string[] | undefined =>
  messages.length > 0 ? unique(messages) : undefined;

/** An action is judged before masking, so that no mask can hide a change. */
export function gatesOfAction(
  { failOn, deny }: Gates,
  accept: readonly string[],
  action: GatedAction,
): TrippedGates {
  const effects = effectsOf(action);
  const words = failOn.filter(
    (word) => (word === 'error' && action.alsoAtBase) || effects.some((effect) => trips(word, effect)),
  );
  const denials = deny.filter((rule) => effects.some((effect) => denies(rule, effect)));
  const isNamed = accept.some((pattern) => namesObject(pattern, action) || namesApp(pattern, action.app));
  const isAccepted = (word: string): boolean => isNamed && word !== 'error';
  return {
    gates: listed([
      ...words.filter((word) => !isAccepted(word)).map(failsOn),
      ...denials.map(({ message }) => message),
    ]),
    accepted: listed(words.filter(isAccepted).map(failsOn)),
    denied: denials.length > 0 || undefined,
  };
}

export function gatesOfApp(
  { failOn }: Gates,
  accept: readonly string[],
  {
    name,
    state,
    alsoAtBase,
  }: { readonly name: string; readonly state: AppState; readonly alsoAtBase?: true },
): TrippedGates {
  if (alsoAtBase && failOn.includes('error')) return { gates: [failsOn('error')] };
  if (state !== 'unrendered' || !failOn.includes(state)) return {};
  return accept.some((pattern) => namesApp(pattern, name))
    ? { accepted: [failsOn(state)] }
    : { gates: [failsOn(state)] };
}
