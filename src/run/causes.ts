// Tells what a branch does from the drift that was there before it.
import { type Action, type ChangeCause, flatten } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { isEqual, type Json } from '../model/json.ts';
import type { Plan } from '../model/plan.ts';

function outcomeOf(action: Action): Json {
  const { type, reason, updated } = flatten(action);
  return [type, reason ?? null, updated ?? null];
}

function causeOf(action: Action, atBase: Action | undefined): ChangeCause {
  if (!atBase || atBase.type === 'Unchanged') return 'change';
  return isEqual(outcomeOf(action), outcomeOf(atBase)) ? 'drift' : 'both';
}

/** `base` is the plan of the base revision against the same cluster; undefined if the cluster is exactly the base. */
export function withCauses(plan: Plan, base: Plan | undefined): Plan {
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
