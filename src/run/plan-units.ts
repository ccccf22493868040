// The planner works in units. These turn assumed objects and untouched apps into its terms, and units back into apps.
import type { Cluster } from '../cluster/cluster.ts';
import type { ClusterChange } from '../environments/environment.ts';
import { groupBy } from '../model/collections.ts';
import { orUserError, UserError } from '../model/errors.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import type { Claim } from '../plan/checks/across-apps.ts';
import { classify } from '../plan/classify.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import type { PlanUnit } from '../plan/plan-unit.ts';
import type { PlannedUnit } from '../plan/planner.ts';
import type { DeployerRules } from '../plan/rules.ts';
import { serverSideRules, withoutInventory } from '../plan/server-side.ts';

/** No app can have this name. */
export const ASSUMED = '';

/** Assumed objects count as if an earlier app had just created those that the cluster lacks. */
export function assumedUnit(manifests: readonly Manifest[], like: PlanUnit, namespace: string): PlanUnit {
  const rules: DeployerRules = {
    ...serverSideRules('--assume', 'kubeplan', false),
    request: (desired, live) => classify(live, live ?? desired, 'local'),
  };
  const implied = manifests.map((manifest): Manifest => ({ ...manifest, implied: 'if-absent' }));
  const options = { ...like.options, destroy: false, selector: [], enforceNamespace: false };
  return {
    app: ASSUMED,
    package: { manifests: implied, namespace, rules, ...withoutInventory() },
    options,
    finish: (actions) => actions,
  };
}

export async function claimsOf({ neighbours }: ClusterChange, cluster: Cluster): Promise<Claim[]> {
  const claims = neighbours.map(async ({ rendered }) => {
    const whole = await rendered.assumeInventory(undefined, cluster);
    const objects = (await resolveDesiredObjects(whole, cluster.mapper)).filter(
      ({ object }) => !('verified' in whole.rules.request(object, object)),
    );
    return objects.map((desiredObject) => ({
      app: rendered.app.name,
      manager: whole.rules.manager,
      desiredObject,
    }));
  });
  return (await Promise.all(claims.map(orUserError))).flatMap((each) =>
    each instanceof UserError ? [] : each,
  );
}

/** An app's removal comes before what it deploys instead. */
export function joinByApp(planned: readonly PlannedUnit[]): Map<string, Plan | UserError> {
  const join = (parts: readonly PlannedUnit[]): Plan | UserError => {
    const outcomes = parts
      .toSorted((a, b) => Number(b.unit.options.destroy) - Number(a.unit.options.destroy))
      .map(({ outcome }) => outcome);
    return outcomes.reduce((earlier, plan) =>
      earlier instanceof UserError || plan instanceof UserError
        ? earlier instanceof UserError
          ? earlier
          : plan
        : {
            ...plan,
            notices: [...earlier.notices, ...plan.notices],
            actions: [...earlier.actions, ...plan.actions],
          },
    );
  };
  return new Map([...groupBy(planned, ({ unit }) => unit.app)].map(([name, parts]) => [name, join(parts)]));
}
