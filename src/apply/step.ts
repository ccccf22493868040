// What carrying out one action needs, and what it can end in.
import { Writer } from '../cluster/changes.ts';
import type { Failure } from '../cluster/failure.ts';
import { Reader } from '../cluster/reader.ts';
import type { Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import type { Action, Conflict, Plan, ActionResult } from '../model/plan.ts';
import { conflictsOf, describeConflicts, rejectedResult } from '../plan/refusal.ts';
import { isSensitive, type Secrecy } from '../secrets/secrecy.ts';

export interface Worker {
  readonly reader: Reader;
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
  | {
      readonly outcome: 'failed' | 'skipped';
      readonly reason?: ActionResult['reason'];
      readonly message?: string;
      readonly conflicts?: readonly Conflict[];
    };

export const stepFailed = (reason: ActionResult['reason'], message: string): StepResult => ({
  outcome: 'failed',
  reason,
  message,
});

export function stepRefused(failure: Failure, step: PlanStep, secrecy: Secrecy): StepResult {
  const conflicts = conflictsOf(failure);
  if (conflicts.length === 0) {
    const { reason, message } = rejectedResult(
      failure,
      isSensitive(secrecy, step.id, [step.desired, step.live]),
    );
    return stepFailed(reason, message ?? '');
  }
  const message = `A field conflict on our own object: ${describeConflicts(conflicts)}. Plan again, or pass --force-conflicts.`;
  return { outcome: 'failed', reason: 'conflict', message, conflicts };
}
