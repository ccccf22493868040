// What a refused request means for its object.
import { type Failure, isTransient } from '../cluster/failure.ts';
import { safeMessage } from '../cluster/safe-message.ts';
import { textAt } from '../model/json.ts';
import { type Conflict, type ErrorReason, errorResult, type ActionResult } from '../model/plan.ts';
import { asSentence, enumerate, shorten } from '../model/words.ts';

const LONGEST_MESSAGE = 1500;

export const isMissingNamespace = ({ status, details }: Failure): boolean =>
  status === 404 && textAt(details, 'kind') === 'namespaces';

export const conflictsOf = (failure: Failure): Conflict[] =>
  failure.causes
    .filter(({ reason }) => reason === 'FieldManagerConflict')
    .map(({ field, message }) => ({
      path: field,
      manager: /"((?:[^"\\]|\\.)*)"/.exec(message)?.[1] ?? message,
    }));

export const describeConflicts = (conflicts: readonly Conflict[]): string =>
  enumerate(conflicts.map(({ path, manager }) => `${path} is owned by "${manager}"`));

function reasonOf(failure: Failure): ErrorReason {
  const { status, message, causes } = failure;
  if (isTransient(failure) || status === 401) return 'unavailable';
  if (isMissingNamespace(failure)) return 'missing-namespace';
  if (
    causes.some(({ reason }) => reason === 'NamespaceTerminating') ||
    /while custom resource definition is terminating/.test(message)
  )
    return 'terminating';
  if (status === 403)
    return /exceeded quota|failed quota|insufficient quota/.test(message) ? 'quota' : 'forbidden';
  if (status === 409) return 'conflict';
  if (status === 404 && !textAt(failure.details, 'kind')) return 'unavailable';
  return /is already allocated/.test(message) ? 'collision' : 'invalid';
}

const ADVICE: Partial<Record<ErrorReason, string>> = {
  invalid: 'Fix the manifest.',
  unavailable: 'Try again.',
  'missing-namespace': 'Add the Namespace to the package, or create it first.',
  terminating: 'Wait until it is gone, then plan again.',
  quota: 'Raise the quota, or ask for less.',
  collision: 'Choose another, or leave it for the server to pick.',
  conflict: 'Plan again.',
};

/** Refusals of something that the manifest does not say. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [
    /rollingUpdate: Forbidden: may not be specified/,
    'The server once defaulted that field, and no apply removes it. Remove it with kubectl patch, together with the change of type.',
  ],
  [
    /failed to (?:prune|merge|update ManagedFields)|failed to create typed live/,
    'The live object has fields, or field owners, from a version whose schema differs. Apply it once at that version, or clear its managedFields.',
  ],
];

/** The server's own words, without the preamble that only repeats the object's name. */
export function serverWords(failure: Failure, sensitive: boolean): string {
  const words = (sensitive ? safeMessage(failure) : failure.message)
    .replace(/^failed to create typed patch object \(.*?\): (?:errors:\s+)?/s, '')
    .replace(/^\S+ ".*?" is invalid: /, '')
    .replace(/\s*\n\s*/g, '; ');
  return asSentence(shorten(words, LONGEST_MESSAGE));
}

export function rejectedResult(failure: Failure, sensitive: boolean): ActionResult {
  const reason = reasonOf(failure);
  const isRbac = / cannot \w+ resource |attempting to grant RBAC/.test(failure.message);
  const advice =
    failure.status === 401
      ? 'Log in again.'
      : isRbac
        ? 'Ask for that right, or use another identity.'
        : (HINTS.find(([wording]) => wording.test(failure.message))?.[1] ?? ADVICE[reason]);
  return errorResult(
    reason,
    [serverWords(failure, sensitive), advice].filter(Boolean).join(' '),
    reason === 'unavailable' ? 'none' : 'server',
  );
}

/** A failed read says nothing about the object, least of all that it is absent. */
export function unreadableResult(failure: Failure, sensitive: boolean): ActionResult {
  const [reason, advice] =
    failure.status === 403
      ? (['forbidden', 'Ask for the right to get it.'] as const)
      : (['unavailable', 'Plan again.'] as const);
  return errorResult(
    reason,
    `Could not read the live object: ${serverWords(failure, sensitive)} ${advice}`,
    'none',
  );
}
