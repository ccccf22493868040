// Predicts what applying one manifest does.
import type { Observation } from '../cluster/read-many.ts';
import { movesOwnership } from '../diff/managed-fields.ts';
import { ownershipSkip } from '../inventory/ownership.ts';
import { finding } from '../model/finding.ts';
import { describeId, keyOf, type Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import { type Action, errorVerdict, isWrite, type Verdict, withFindings } from '../model/plan.ts';
import { classify, conflictVerdict, warningFindings } from './classify.ts';
import type { PlanContext } from './context.ts';
import { namespaceKey, needsOf } from './dependencies.ts';
import { conflictsOf, isMissingNamespace, refusalVerdict, unreadableVerdict } from './refusal.ts';
import { type Target, unknownKind } from './targets.ts';

const unchecked = (desired: KubeObject, live: KubeObject | undefined, need: Action): Verdict =>
  classify(live, desired, 'none', [
    finding(
      'unverified',
      `${describeId(need.id)} arrives in the same change, so the server could not check this object.`,
    ),
  ]);

async function dryRun(
  resource: Resource,
  desired: KubeObject,
  live: KubeObject | undefined,
  context: PlanContext,
  force: boolean,
): Promise<Verdict> {
  const answer = await context.cluster.dryRun.apply(resource, desired, {
    manager: context.options.manager,
    force,
  });
  if (answer.ok) {
    const verdict = classify(live, answer.value, 'server', warningFindings(answer.warnings, [desired, live]));
    return live && verdict.type === 'Unchanged' && movesOwnership(live, answer.value, context.options.manager)
      ? { ...verdict, movesOwnership: true }
      : verdict;
  }
  const conflicts = conflictsOf(answer.failure);
  if (conflicts.length > 0 && !force)
    return conflictVerdict(conflicts, await dryRun(resource, desired, live, context, true));
  const home = isMissingNamespace(answer.failure)
    ? await context.predictionOf(namespaceKey(desired.metadata.namespace ?? ''))
    : undefined;
  return home ? unchecked(desired, live, home) : refusalVerdict(answer.failure, [desired, live]);
}

async function judge(
  target: Target,
  resource: Resource,
  desired: KubeObject,
  live: KubeObject | undefined,
  context: PlanContext,
): Promise<Verdict> {
  const { inventory, options } = context;
  const skip = live && ownershipSkip(inventory, live, options.policy, 'apply');
  if (skip) return skip;
  if (target.servedAs?.version !== target.version) {
    const crd = target.crd && (await context.predictionOf(keyOf(target.crd)));
    return crd ? unchecked(desired, live, crd) : unknownKind(desired, target.servedAs);
  }
  return dryRun(resource, desired, live, context, options.force);
}

export async function predict(
  target: Target,
  observation: Observation,
  context: PlanContext,
): Promise<Action> {
  const { id, version, source, resource } = target;
  const desired = context.inventory.mark(target.object);
  const live = observation.ok ? observation.value : undefined;
  const early = target.problem ?? (observation.ok ? undefined : unreadableVerdict(observation.failure));
  const judged = early ?? (await judge(target, resource as Resource, desired, live, context));
  const unlistable =
    isWrite(judged) || judged.type === 'Unchanged' ? context.inventory.cannotList?.(id) : undefined;
  const verdict = withFindings(unlistable ? errorVerdict('invalid', unlistable) : judged, target.findings);
  return {
    id,
    version,
    source,
    resource,
    desired,
    live,
    needs: needsOf(id, desired, target.crd),
    stage: 0,
    ...verdict,
  };
}
