// What carrying out one action needs, and what it can end in.
import { Writer } from '../cluster/changes.ts';
import type { Failure } from '../cluster/failure.ts';
import { Mapper } from '../cluster/mapper.ts';
import { Reader } from '../cluster/reader.ts';
import { rejectionOf } from '../cluster/rejection.ts';
import type { Action, Execution } from '../model/action.ts';
import type { Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { isSensitive, type Secrecy } from '../objects/secrets/secrecy.ts';
import { describeConflicts, rejectedResult } from '../plan/rejected.ts';

export interface Worker {
  readonly reader: Reader;
  readonly mapper: Mapper;
  readonly writer: Writer;
  readonly plan: Plan;
  readonly secrecy: Secrecy;
  /** When a wait that starts now gives up. */
  deadline(): number;
}

/** An action that can be carried out. */
export type PlanStep = Action & { readonly resource: Resource };

export type StepResult =
  /** `object` is what the server holds now. For a delete, it is there only if it lingers. */
  | { readonly outcome: 'done'; readonly object?: KubeObject }
  | (Execution & { readonly outcome: 'failed' | 'skipped' });

export const stepFailed = (reason: Execution['reason'], message: string): StepResult => ({
  outcome: 'failed',
  reason,
  message,
});

export function stepRefused(failure: Failure, step: PlanStep, secrecy: Secrecy): StepResult {
  const rejection = rejectionOf(failure);
  if (rejection.type !== 'field-conflict') {
    const { reason, message } = rejectedResult(
      failure,
      isSensitive(secrecy, step.id, [step.desired, step.live]),
    );
    return stepFailed(reason, message);
  }
  const { conflicts } = rejection;
  const message = `A field conflict on our own object: ${describeConflicts(conflicts)}. Plan again, or pass --force-conflicts.`;
  return { outcome: 'failed', reason: 'conflict', message, conflicts };
}
