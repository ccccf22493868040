import type { Coverage } from '../../environments/environment.ts';
import { type Action, isChange, withFindings } from '../../model/action.ts';
import { type Finding, type Notice, noticeIf } from '../../model/finding.ts';
import type { Lookup } from '../../model/lookup.ts';
import type { Plan } from '../../model/plan.ts';
import { enumerate } from '../../model/words.ts';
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

/** Adds what each change does to the rest of the cluster, given all of its plans. An unchanged object costs no lookup. */
export async function withImpact(
  plans: readonly Plan[],
  lookup: Lookup & { readonly unreadable: ReadonlySet<string> },
  coverage: Coverage,
  moreRules: readonly FindingRule[],
): Promise<{ plans: readonly Plan[]; notices: Notice[] }> {
  const changes = plans.flatMap(({ actions }) => actions.filter(isChange));
  if (changes.length === 0) return { plans, notices: [] };
  const world = worldOf(plans, lookup, coverage);
  const findings = new Map<Action, Finding[]>(
    await Promise.all(
      changes.map(
        async (action) =>
          [
            action,
            (await Promise.all([...moreRules, ...RULES].map(async (rule) => rule(action, world)))).flat(),
          ] as const,
      ),
    ),
  );
  const unreadable = [...lookup.unreadable].sort();
  return {
    plans: plans.map((plan) => ({
      ...plan,
      actions: plan.actions.map((action) => withFindings(action, findings.get(action) ?? [])),
    })),
    notices: noticeIf(
      unreadable.length > 0,
      'impact-unknown',
      `The impact on other objects is only partly known, because these kinds could not be read: ${enumerate(unreadable, 8)}.`,
    ),
  };
}
