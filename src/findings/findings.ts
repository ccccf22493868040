import { lookupIn } from '../cluster/lookup.ts';
import type { Prepared, Progress } from '../environments/environment.ts';
import { type Action, withFindings } from '../model/action.ts';
import type { Notice } from '../model/finding.ts';
import { isKind, keyOf } from '../model/identity.ts';
import { LIMIT_RANGE, NAMESPACE, QUOTA } from '../model/kinds.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { normalise } from '../objects/diff/normalise.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import { markTooLarge } from '../plan/checks/storage-limits.ts';
import { withHookFindings } from './hooks.ts';
import { withImpact } from './impact/impact.ts';
import { missingReference } from './impact/missing-reference.ts';
import { worldOf } from './impact/world.ts';
import { noEndpoints } from './workloads/no-endpoints.ts';
import { podChecks } from './workloads/pod-refused.ts';

// What a cluster's plans do to the rest of it, and whether the changed workloads will run.

export interface FindingSettings extends Secrecy {
  /** Also roll the change out with real controllers. It is told of what has to be installed for that. */
  readonly simulate?: { note(message: string): void };
  readonly progress: Progress;
}

export async function withAllFindings(
  given: readonly Plan[],
  prepared: Prepared,
  assumed: readonly Manifest[],
  { simulate, progress, ...secrecy }: FindingSettings,
): Promise<{ plans: readonly Plan[]; notices: readonly Notice[] }> {
  const { cluster, surroundings, coverage, binaries } = prepared;
  const plans = await withHookFindings(given, prepared, secrecy);
  const pods = podChecks(cluster, secrecy);
  const impact = await withImpact(plans, lookupIn(surroundings), coverage, [pods.rule, noEndpoints]);
  const notices = [...impact.notices, ...pods.notices()];
  if (!simulate || !binaries) return { plans: impact.plans, notices };

  const { simulateRollouts } = await import('./simulate/simulate.ts');
  const actions = impact.plans.flatMap((plan) => plan.actions);
  const simulated = await progress('Simulating the rollouts', () =>
    simulateRollouts(
      actions,
      { cluster: surroundings, hasLiveObjects: coverage.hasLiveObjects, assumed },
      { binaries, secrecy, note: simulate.note },
    ),
  );
  return {
    plans: impact.plans.map((plan) => ({
      ...plan,
      actions: plan.actions.map((action) => withFindings(action, simulated.findings.get(action) ?? [])),
    })),
    notices: [...notices, ...simulated.notices],
  };
}

/**
 * The actions of the base's own plans. Those with these `keys` get the findings that are about an object as it stands,
 * and not about a change to it. The rules look only at changes, so those objects are shown to them as new.
 */
export async function withStandingFindings(
  plans: readonly Plan[],
  keys: ReadonlySet<string>,
  { cluster, surroundings, coverage }: Prepared,
  secrecy: Secrecy,
): Promise<Action[]> {
  const asNew = (action: Action): Action => {
    const object = action.live ?? action.desired;
    const isUser =
      !isKind(action.id, NAMESPACE) && !isKind(action.id, QUOTA) && !isKind(action.id, LIMIT_RANGE);
    return object && isUser && action.type === 'Unchanged' && keys.has(keyOf(action.id))
      ? { ...action, type: 'Create', updated: normalise(object) }
      : action;
  };
  const shown = plans.map((plan) => ({ ...plan, actions: plan.actions.map(asNew) }));
  const world = worldOf(shown, lookupIn(surroundings), coverage);
  const rules = [podChecks(cluster, secrecy).rule, noEndpoints, missingReference];
  return Promise.all(
    shown
      .flatMap(({ actions }) => actions)
      .map(async (action) =>
        action.type === 'Create'
          ? markTooLarge(
              withFindings(
                action,
                (await Promise.all(rules.map(async (rule) => rule(action, world)))).flat(),
              ),
            )
          : action,
      ),
  );
}
