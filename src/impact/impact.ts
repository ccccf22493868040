import { type Action, isChange, withFindings } from '../model/action.ts';
import type { Finding } from '../model/finding.ts';
import type { Lookup } from '../model/lookup.ts';
import type { Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { cascade } from './cascade.ts';
import { dataLoss } from './data-loss.ts';
import { missingReference } from './missing-reference.ts';
import { podPrivilege } from './pod-privilege.ts';
import { rbacPrivilege } from './rbac-privilege.ts';
import { rollout } from './rollout.ts';
import { scaleDown } from './scale-down.ts';
import { staleConfig } from './stale-config.ts';
import { stillReferenced } from './still-referenced.ts';
import { type FindingRule, worldOf } from './world.ts';

const RULES: readonly FindingRule[] = [
  dataLoss,
  cascade,
  stillReferenced,
  missingReference,
  rbacPrivilege,
  podPrivilege,
  scaleDown,
  staleConfig,
  rollout,
];

/** Adds what each change does to the rest of the cluster. An unchanged object costs no lookup. */
export async function withImpact(
  plan: Plan,
  lookup: Lookup & { readonly unreadable: ReadonlySet<string> },
  isSandbox = false,
): Promise<Plan> {
  const changes = plan.actions.filter(isChange);
  if (changes.length === 0) return plan;
  const world = worldOf(plan, lookup, isSandbox);
  const findings = new Map<Action, Finding[]>(
    await Promise.all(
      changes.map(
        async (action) =>
          [action, (await Promise.all(RULES.map(async (rule) => rule(action, world)))).flat()] as const,
      ),
    ),
  );
  const unreadable = [...lookup.unreadable].sort();
  const notices =
    unreadable.length > 0
      ? [
          {
            code: 'impact-unknown',
            message: `The impact on other objects is only partly known, because these kinds could not be read: ${enumerate(unreadable, 8)}.`,
          },
        ]
      : [];
  return {
    ...plan,
    notices: [...plan.notices, ...notices],
    actions: plan.actions.map((action) => withFindings(action, findings.get(action) ?? [])),
  };
}
