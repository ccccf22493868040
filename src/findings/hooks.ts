// The findings that gates need on a new or changed hook: the privileges that it gains, and whether its pods are admitted.
import { lookupIn } from '../cluster/lookup.ts';
import type { Prepared } from '../environments/environment.ts';
import { type Action, isWrite, withFindings } from '../model/action.ts';
import type { Plan } from '../model/plan.ts';
import { podTemplateOf } from '../model/workloads.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import { isTestHook } from '../plan/hooks/plan-hooks.ts';
import { podPrivilege } from './impact/pod-privilege.ts';
import { rbacPrivilege } from './impact/rbac-privilege.ts';
import { worldOf } from './impact/world.ts';
import { podChecks } from './workloads/pod-refused.ts';

/** A hook that runs no pods is created anew at each deployment, so the hooks that do can count on it. */
function inWorld(hook: Action): Action[] {
  const { desired } = hook;
  if (podTemplateOf(desired)) return isWrite(hook) && !isTestHook(hook) ? [hook] : [];
  return desired && (isWrite(hook) || hook.type === 'Unchanged')
    ? [{ ...hook, type: 'Create', updated: desired }]
    : [];
}

export async function withHookFindings(
  plans: readonly Plan[],
  { cluster, surroundings, coverage }: Prepared,
  secrecy: Secrecy,
): Promise<readonly Plan[]> {
  if (!plans.some(({ hooks }) => hooks?.some(isWrite))) return plans;
  const world = worldOf(
    plans.map((plan) => ({ ...plan, actions: [...(plan.hooks ?? []).flatMap(inWorld), ...plan.actions] })),
    lookupIn(surroundings),
    coverage,
  );
  const pods = podChecks(cluster, secrecy);
  async function checked(hook: Action): Promise<Action> {
    if (!isWrite(hook)) return hook;
    const runsPods = podTemplateOf(hook.updated) !== undefined && !isTestHook(hook);
    const rules = [rbacPrivilege, podPrivilege, ...(runsPods ? [pods.rule] : [])];
    return withFindings(hook, (await Promise.all(rules.map(async (rule) => rule(hook, world)))).flat());
  }
  return Promise.all(
    plans.map(async (plan) => ({
      ...plan,
      hooks: plan.hooks && (await Promise.all(plan.hooks.map(checked))),
    })),
  );
}
