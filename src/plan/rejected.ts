// What a rejected request means for its object.
import type { Cluster } from '../cluster/cluster.ts';
import type { Failure } from '../cluster/failure.ts';
import { deniesWrite, isTransient, type Rejection, rejectionOf } from '../cluster/rejection.ts';
import { serverWords } from '../cluster/server-words.ts';
import {
  type Conflict,
  type ErrorReason,
  errorResult,
  type Failed,
  type Skip,
  skipResult,
} from '../model/action.ts';
import { enumerate } from '../model/words.ts';

const FIX = ['invalid', 'Fix the manifest.'] as const;
const ASK = ['forbidden', 'Ask for that right, or use another identity.'] as const;
const FORBIDDEN = ['forbidden', ''] as const;
const RETRY = ['unavailable', 'Try again.'] as const;
const QUOTA = ['quota', 'Raise the quota, or ask for less.'] as const;
const TAKEN = ['collision', 'Choose another, or leave it for the server to pick.'] as const;
const CONFLICT = ['conflict', 'Plan again.'] as const;

type Meaning = readonly [reason: ErrorReason, advice: string];

const MEANINGS: Readonly<Record<Exclude<Rejection['type'], 'admission'>, Meaning>> = {
  unavailable: RETRY,
  'webhook-failed': RETRY,
  unauthenticated: ['unavailable', 'Log in again.'],
  rbac: ASK,
  escalation: ASK,
  forbidden: FORBIDDEN,
  'pod-security': FORBIDDEN,
  'limit-range': FORBIDDEN,
  'not-expandable': FORBIDDEN,
  'missing-reference': FORBIDDEN,
  quota: QUOTA,
  'quota-unspecified': QUOTA,
  'missing-namespace': ['missing-namespace', 'Add the Namespace to the package, or create it first.'],
  terminating: ['terminating', 'Wait until it is gone, then plan again.'],
  'field-conflict': CONFLICT,
  'already-exists': CONFLICT,
  stale: CONFLICT,
  'port-taken': TAKEN,
  'address-taken': TAKEN,
  'default-taken': FORBIDDEN,
  'no-dry-run': FIX,
  'not-found': FIX,
  immutable: FIX,
  invalid: FIX,
  malformed: FIX,
  'defaulted-field': [
    'invalid',
    'The server once defaulted that field, and no apply removes it. Remove it with kubectl patch, together with the change of type.',
  ],
  'old-managed-fields': [
    'invalid',
    'The live object has fields, or field owners, from a version whose schema differs. Apply it once at that version, or clear its managedFields.',
  ],
};

function meaningOf(failure: Failure): Meaning {
  const { type } = rejectionOf(failure);
  // A webhook or policy chooses its own status.
  if (type === 'admission') return isTransient(failure) ? RETRY : failure.status === 403 ? FORBIDDEN : FIX;
  return MEANINGS[type];
}

export const describeConflicts = (conflicts: readonly Conflict[]): string =>
  enumerate(conflicts.map(({ path, manager }) => `${path} is owned by "${manager}"`));

export function rejectedResult(failure: Failure, sensitive: boolean): Failed {
  const [reason, advice] = meaningOf(failure);
  const message = `${serverWords(failure, sensitive)} ${advice}`.trim();
  const result = errorResult(reason, message, reason === 'unavailable' ? 'none' : 'server');
  return deniesWrite(failure) ? { ...result, lacksWriteAccess: true } : result;
}

/** A failed read says nothing about the object, least of all that it is absent. */
export function unreadableResult(
  failure: Failure,
  sensitive: boolean,
  { readOnly }: Pick<Cluster, 'readOnly'>,
  what = 'the live object',
): Failed | Skip {
  if (readOnly && failure.status === 403)
    return {
      ...skipResult('unreadable', `This identity may not read ${what}, so what happens to it is not known.`),
      verified: 'none',
    };
  const [reason, advice] =
    failure.status === 403
      ? (['forbidden', 'Ask for the right to get it.'] as const)
      : (['unavailable', 'Plan again.'] as const);
  return errorResult(reason, `Could not read ${what}: ${serverWords(failure, sensitive)} ${advice}`, 'none');
}
