import { isNotFound } from '../cluster/failure.ts';
import { annotationOf, type KubeObject, OWNER_ANNOTATION } from '../model/object.ts';
import { driftOf, withoutHeartbeats } from '../objects/ssa/drift.ts';
import { guardedWrite, movedOn } from './guarded.ts';
import type { PlanStep, StepResult, Worker } from './step.ts';

const GONE: StepResult = { outcome: 'done' };

/** A refusal if someone has edited the object since the plan. */
function editedSince({ live }: PlanStep, now: KubeObject): StepResult | undefined {
  const drift = driftOf(live, live ? withoutHeartbeats(live, now) : now);
  return drift === undefined ? undefined : movedOn(drift);
}

export async function deleteObject(worker: Worker, step: PlanStep): Promise<StepResult> {
  const { failure, ...result } = await guardedWrite(worker, step, step.live, {
    write: (seen) =>
      worker.writer.delete(step.resource, step.id, {
        uid: seen?.metadata.uid,
        resourceVersion: seen?.metadata.resourceVersion,
      }),
    recheck(now) {
      if (!now) return GONE;
      if (now.metadata.deletionTimestamp && now.metadata.uid === step.live?.metadata.uid)
        return { outcome: 'done', object: now };
      return editedSince(step, now);
    },
  });
  if (failure && isNotFound(failure)) return GONE;
  return result.outcome === 'done' && !result.object?.metadata.deletionTimestamp ? GONE : result;
}

/** Takes our mark off an object that is kept, so that it can leave the inventory. */
export async function releaseObject(worker: Worker, step: PlanStep): Promise<StepResult> {
  if (annotationOf(step.live, OWNER_ANNOTATION) !== worker.plan.inventory?.id) return GONE;
  const { failure, ...result } = await guardedWrite(worker, step, step.live, {
    write(seen) {
      const body = {
        metadata: {
          resourceVersion: seen?.metadata.resourceVersion,
          annotations: { [OWNER_ANNOTATION]: null },
        },
      };
      return worker.writer.patch(step.resource, step.id, {
        type: 'merge',
        body,
        manager: worker.plan.settings.manager,
      });
    },
    recheck(now) {
      if (!now || annotationOf(now, OWNER_ANNOTATION) === undefined) return GONE;
      return editedSince(step, now);
    },
  });
  return result;
}
