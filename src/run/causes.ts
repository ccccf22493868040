// Tells what a branch does from the drift that was there before it.
import { baseOf, type Environment } from '../environments/environment.ts';
import { type Action, type ChangeCause, flatten } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { keyOf } from '../model/identity.ts';
import { isEqual, type Json } from '../model/json.ts';
import type { Plan } from '../model/plan.ts';
import { type AppsRequest, planApps, type PlannedApps, type PlanSettings } from './plan-cluster.ts';

function outcomeOf(action: Action): Json {
  const { type, reason, updated } = flatten(action);
  return [type, reason ?? null, updated ?? null];
}

function causeOf(action: Action, atBase: Action | undefined): ChangeCause {
  if (!atBase || atBase.type === 'Unchanged') return 'change';
  return isEqual(outcomeOf(action), outcomeOf(atBase)) ? 'drift' : 'both';
}

/** `base` is the plan of the base revision against the same cluster. */
function withCauses(plan: Plan, base: Plan | undefined): Plan {
  const atBase = indexBy(base?.actions ?? [], ({ id }) => keyOf(id));
  return {
    ...plan,
    actions: plan.actions.map((action) =>
      action.type === 'Unchanged'
        ? action
        : { ...action, cause: causeOf(action, atBase.get(keyOf(action.id))) },
    ),
  };
}

export interface BaseRequest extends AppsRequest {
  /** Whether the run has a base revision. It may have one and no `bases`, if every app is new. */
  readonly hasBase: boolean;
}

/** Plans the apps of one cluster, and with a base says of each action whether the branch causes it. */
export async function planAgainstBase(
  request: BaseRequest,
  environment: Pick<Environment, 'prepare' | 'prepareBase'>,
  settings: PlanSettings,
): Promise<PlannedApps> {
  if (!request.hasBase) return planApps(request, environment, settings);
  const prepared = await environment.prepareBase(request);
  const base =
    prepared &&
    (await planApps(
      { ...baseOf(request), precedes: request.precedes, removals: [] },
      { prepare: async () => prepared },
      { ...settings, impact: false },
    ));
  const planned = await planApps(request, environment, settings);
  const outcomes = [...planned.outcomes].map(([name, outcome]) => {
    const before = base?.outcomes.get(name);
    return [
      name,
      outcome instanceof UserError
        ? outcome
        : withCauses(outcome, before instanceof UserError ? undefined : before),
    ] as const;
  });
  return { ...planned, outcomes: new Map(outcomes) };
}
