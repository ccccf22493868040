import { type FieldPath, spotsOf } from '../../objects/diff/field-path.ts';
import { type ObjectFilter, takesIn } from '../../objects/diff/field-rules.ts';
import { ACTION_TYPES, type FlatResult, isChange } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { FINDING_SEVERITY, SEVERITIES } from '../../model/finding.ts';
import type { ObjectId } from '../../model/identity.ts';
import { isEqual, valueAt } from '../../model/json.ts';
import type { AppOutcome } from '../../model/plan.ts';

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
const WORDS = [...ACTION_WORDS, ...SEVERITIES, ...Object.keys(FINDING_SEVERITY), 'unrendered', 'unreadable'];

export function parseFailOn(lists: readonly string[], where: string): string[] {
  const words = lists.flatMap((list) => list.split(',')).map((word) => word.trim().toLowerCase());
  const unknown = words.find((word) => !WORDS.includes(word));
  if (unknown !== undefined)
    throw new UserError(
      `${where}: "${unknown}" is not an action, a severity or a finding. Choose from ${WORDS.join(', ')}.`,
    );
  return words;
}

type GatedAction = ObjectId & FlatResult;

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
    ({ code, severity }) =>
      code === word || SEVERITIES.slice(0, SEVERITIES.indexOf(severity) + 1).some((level) => level === word),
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

const failsOn = (word: string): string => `The check fails on "${word}".`;

export const trippedByApp = ({ failOn }: Gates, { state }: Pick<AppOutcome, 'state'>): string[] =>
  state === 'unrendered' && failOn.includes(state) ? [failsOn(state)] : [];

/** The messages of the gates that an action trips. It is judged before masking, so that no mask can hide a change. */
export const trippedBy = (gates: Gates, action: GatedAction): string[] =>
  unique([
    ...gates.failOn.filter((word) => trips(word, action)).map(failsOn),
    ...gates.deny.filter((rule) => denies(rule, action)).map(({ message }) => message),
  ]);
