// After the first server-side apply, hands the fields of client-side apply to our manager, as kubectl does.
// Only the apply that follows removes those that have left the manifest.
import type { Result } from '../cluster/failure.ts';
import { tryParseJson } from '../model/json-text.ts';
import { recordAt } from '../model/json.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../model/object.ts';
import {
  clientSideEntries,
  foldEntries,
  LAST_APPLIED_MANAGER,
  managedEntries,
} from '../objects/ssa/managed-fields.ts';
import { conditional, guardedWrite, movedOn } from './guarded.ts';
import type { PlanStep, StepResult, Worker } from './step.ts';

type Write = (seen: KubeObject) => Promise<Result<KubeObject>>;

/** The server copies the applied object into the annotation, and our preconditions with it. */
function withoutPreconditions(lastApplied: string): string {
  const { resourceVersion, uid } = recordAt(tryParseJson(lastApplied), 'metadata');
  return Object.entries({ resourceVersion, uid }).reduce(
    (text, [key, value]) => (typeof value === 'string' ? text.replace(`,"${key}":"${value}"`, '') : text),
    lastApplied,
  );
}

/** The writes that follow an apply whose answer was `applied`, in order. */
function followUps(
  { writer, plan }: Worker,
  step: PlanStep,
  applied: KubeObject,
  applyAgain: Write,
): Write[] {
  const { manager } = plan.settings;
  const ownLastApplied =
    (edit: (text: string) => string): Write =>
    (seen) => {
      const annotations = { [LAST_APPLIED]: edit(annotationOf(seen, LAST_APPLIED) ?? '') };
      const body = {
        apiVersion: seen.apiVersion,
        kind: seen.kind,
        metadata: { name: seen.metadata.name, namespace: seen.metadata.namespace, annotations },
      };
      return writer.apply(step.resource, conditional(body, seen), {
        manager: LAST_APPLIED_MANAGER,
        force: true,
      });
    };
  const handOver: Write = (seen) => {
    const entries = managedEntries(seen);
    const body = [
      {
        op: 'replace',
        path: '/metadata/managedFields',
        value: foldEntries(entries, clientSideEntries(entries), manager),
      },
      { op: 'replace', path: '/metadata/resourceVersion', value: seen.metadata.resourceVersion },
    ];
    return writer.patch(step.resource, step.id, { type: 'json', body, manager });
  };
  const keepsLastApplied = manager === 'kubectl' && Boolean(annotationOf(applied, LAST_APPLIED));
  // Before the hand-over the annotation must not change: that would take it from the manager whose fields we want.
  const [hold, clean] = keepsLastApplied
    ? [[ownLastApplied((text) => text)], [ownLastApplied(withoutPreconditions)]]
    : [[], []];
  return clientSideEntries(managedEntries(applied)).length > 0
    ? [...hold, handOver, applyAgain, ...clean]
    : clean;
}

export async function finishApply(
  worker: Worker,
  step: PlanStep,
  applied: KubeObject,
  applyAgain: Write,
): Promise<StepResult> {
  let object = applied;
  for (const write of followUps(worker, step, applied, applyAgain)) {
    // Controllers react to the apply at once, so here only the object's identity and owner must stay.
    const recheck = (now: KubeObject | undefined): StepResult | undefined =>
      now?.metadata.uid === applied.metadata.uid ? undefined : movedOn('has been deleted');
    const result = await guardedWrite(worker, step, object, {
      write: (seen) => write(seen ?? object),
      recheck,
    });
    if (result.outcome !== 'done')
      return {
        ...result,
        message: `It was applied, but not migrated from client-side apply. ${result.message}`,
      };
    object = result.object ?? object;
  }
  return { outcome: 'done', object };
}
