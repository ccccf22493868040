// Every write names the version of the object that was checked, so nothing can slip in between check and write.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure, Result } from '../cluster/failure.ts';
import { annotationOf, type KubeObject, OWNER_ANNOTATION, withMetadata } from '../model/object.ts';
import { type PlanStep, stepFailed, stepRefused, type StepResult, type Worker } from './step.ts';

const MOST_ATTEMPTS = 20;

/** A refusal if someone else has put their mark on the object since the plan. */
function takenOver({ plan }: Worker, step: PlanStep, now: KubeObject | undefined): StepResult | undefined {
  const owner = annotationOf(now, OWNER_ANNOTATION);
  if (
    owner === undefined ||
    owner === plan.inventory?.id ||
    owner === annotationOf(step.live, OWNER_ANNOTATION)
  )
    return undefined;
  return stepFailed(
    'owned-by-other',
    `This object now belongs to the inventory "${owner}", so it was not touched.`,
  );
}

export const movedOn = (drift: string): StepResult =>
  stepFailed('conflict', `It ${drift} since the plan, so it was not touched. Plan again.`);

export interface Guard {
  /** Sends the write, on the condition that the object is still `seen`. */
  write(seen: KubeObject | undefined): Promise<Result<KubeObject>>;
  /** Judges the object as it is after a 409. Undefined means that the write may be sent again. */
  recheck(now: KubeObject | undefined): StepResult | undefined;
}

/** `failure` is set if the server refused the write for a reason of its own. */
export async function guardedWrite(
  worker: Worker,
  step: PlanStep,
  first: KubeObject | undefined,
  guard: Guard,
): Promise<StepResult & { readonly failure?: Failure }> {
  let seen = first;
  for (let attempt = 1; ; attempt++) {
    const answer = await guard.write(seen);
    if (answer.ok) return { outcome: 'done', object: answer.value };
    const { failure } = answer;
    const refused = { ...stepRefused(failure, step, worker.secrecy), failure };
    if (![404, 409, 422].includes(failure.status) || attempt === MOST_ATTEMPTS) return refused;
    const now = await worker.reader.get(step.resource, step.id);
    // If the object has not changed since it was read, nobody raced us, and the server's refusal stands.
    if (!now.ok || now.value?.metadata.resourceVersion === seen?.metadata.resourceVersion) return refused;
    const decided = takenOver(worker, step, now.value) ?? guard.recheck(now.value);
    if (decided) return decided;
    seen = now.value;
    if (attempt > 3) await sleep(Math.random() * 20);
  }
}

/** No stored object has version 1, so an apply that names it can only create. */
export const conditional = (object: KubeObject, seen: KubeObject | undefined): KubeObject =>
  withMetadata(object, { resourceVersion: seen?.metadata.resourceVersion ?? '1', uid: seen?.metadata.uid });
