import { lookupIn } from '../cluster/lookup.ts';
import type { Prepared, Progress } from '../environments/environment.ts';
import { withFindings } from '../model/action.ts';
import type { Notice } from '../model/finding.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import { withHookFindings } from './hooks.ts';
import { withImpact } from './impact/impact.ts';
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
