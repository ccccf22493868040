import { applyObject } from './apply-object.ts';
import { deleteObject } from './delete-object.ts';
import { type PlanStep, stepFailed, type StepResult, type Worker } from './step.ts';
import { untilGone, waitFor } from './wait.ts';

/** Deletes the object, waits until it is gone, and creates it again. */
export async function replaceObject(worker: Worker, step: PlanStep): Promise<StepResult> {
  const deleted = await deleteObject(worker, step);
  if (deleted.outcome !== 'done') return deleted;
  const goals = deleted.object ? [untilGone(step.id, step.resource, deleted.object)] : [];
  for (const state of (await waitFor(worker.reader, goals, worker.deadline())).values()) {
    if (state.state !== 'ready')
      return stepFailed(
        undefined,
        `It was deleted, but not gone in time to be created again: ${state.why}. Apply again once it is.`,
      );
  }
  const created = await applyObject(worker, step, undefined);
  return created.outcome === 'done'
    ? created
    : { ...created, message: `It was deleted, and could not be created again. ${created.message}` };
}
