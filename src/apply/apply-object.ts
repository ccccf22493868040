import { setTimeout as sleep } from 'node:timers/promises';

import type { Failure, Result } from '../cluster/failure.ts';
import { sidesOf } from '../model/action.ts';
import { isKind, keyOf } from '../model/identity.ts';
import { SERVICE_ACCOUNT } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { changesBetween } from '../objects/diff/changes.ts';
import { normalise } from '../objects/diff/normalise.ts';
import { driftOf, fulfils, makesSameChanges } from '../objects/ssa/drift.ts';
import { namespaceKey } from '../plan/dependencies.ts';
import { sendWrite, type Write } from '../plan/write.ts';
import { deleteObject } from './delete-object.ts';
import { conditional, guardedWrite, movedOn } from './guarded.ts';
import { withLateValues } from './late-values.ts';
import { finishApply } from './migrate.ts';
import { type PlanStep, stepFailed, type StepResult, type Worker } from './step.ts';
import { untilGone, waitFor } from './wait.ts';

/** How long the server's caches and controllers get to catch up with an earlier step. */
const CATCH_UP_MS = 15_000;

/** The cluster makes this in every new namespace, at the same time as we do. */
const isBuiltIn = ({ plan }: Worker, { id }: PlanStep): boolean =>
  isKind(id, SERVICE_ACCOUNT) &&
  id.name === 'default' &&
  plan.actions.some((action) => action.type === 'Create' && keyOf(action.id) === namespaceKey(id.namespace));

/** Applies the manifest if that makes the reviewed changes, or if the object has them already, as after a lost answer. */
async function applyOnce(
  worker: Worker,
  step: PlanStep,
  { request, body: desired, live: seen }: Omit<Write, 'resource'>,
): Promise<StepResult & { readonly failure?: Failure }> {
  const isServerSide = request.type === 'apply';
  const write = (live: KubeObject | undefined): Promise<Result<KubeObject>> =>
    sendWrite(worker.writer, worker.reader, {
      request,
      resource: step.resource,
      body: isServerSide ? conditional(desired, live) : desired,
      live,
    });
  const recheck = (now: KubeObject | undefined): StepResult | undefined => {
    const drift = driftOf(seen, now);
    const isSame = now !== undefined && (!seen || seen.metadata.uid === now.metadata.uid);
    const { original = {}, updated = {} } = sidesOf(step);
    const apply = { desired, manager: request.manager, reviewed: changesBetween(original, updated) };
    const isHarmless =
      isSame &&
      (fulfils(normalise(now), updated) ||
        isBuiltIn(worker, step) ||
        (seen !== undefined && makesSameChanges(seen, now, apply)));
    return drift === undefined || isHarmless ? undefined : movedOn(drift);
  };
  const result = await guardedWrite(worker, step, seen, { write, recheck });
  return result.outcome === 'done' && result.object && isServerSide
    ? finishApply(worker, step, result.object, write)
    : result;
}

/**
 * If the plan could not dry-run the object as it is, it needs something that this apply has only just written. A
 * refusal is then retried for a while.
 */
export async function applyObject(
  worker: Worker,
  step: PlanStep,
  seen: KubeObject | undefined,
): Promise<StepResult> {
  const { request } = step;
  if (!step.desired || !request) return stepFailed('invalid', 'The plan has no manifest for it.');
  const late = await withLateValues(worker, step, step.desired);
  if ('outcome' in late) return late;
  const giveUpAt = Date.now() + (step.verified === 'server' ? 0 : CATCH_UP_MS);
  for (let pause = 50; ; pause = Math.min(1000, pause * 2)) {
    const { failure, ...result } = await applyOnce(
      worker,
      { ...step, desired: late.desired },
      { request, body: late.desired, live: seen },
    );
    if (!failure || failure.status === 409 || Date.now() + pause > giveUpAt) return result;
    await sleep(pause);
  }
}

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
