// Objects that a sandbox cannot hold, because it lacks their CRD or their API server, are compared as text.
import { Mapper } from '../cluster/mapper.ts';
import { normalise } from '../diff/normalise.ts';
import { type Action, flatten, withResult } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { finding } from '../model/finding.ts';
import { keyOf } from '../model/identity.ts';
import type { Plan } from '../model/plan.ts';
import { classify } from '../plan/classify.ts';
import { firstObjection } from '../plan/prune/guards.ts';
import type { DeployerRules } from '../plan/rules.ts';

/** A kind of a built-in group that the server does not know is a mistake, not a missing CRD. */
export function cannotBeHeld(action: Action, mapper: Mapper): boolean {
  const { id } = action;
  const reason = action.execution?.reason ?? flatten(action).reason;
  const isBuiltIn =
    !id.group.includes('.') ||
    (id.group.endsWith('.k8s.io') &&
      mapper.versions.some(({ group, unavailable }) => group === id.group && !unavailable));
  return reason === 'unavailable' || (reason === 'unknown-kind' && !isBuiltIn && !mapper.preferred(id));
}

const WHY = finding(
  'unverified',
  'The sandbox cannot hold this object, so the two manifests were only compared. If its CRD is kept elsewhere, pass --crds.',
);

/** `unapplied` are the base's objects that the sandbox did not take. */
export function compareUnheld(
  plan: Plan,
  unapplied: readonly Action[],
  wanted: ReadonlySet<string>,
  mapper: Mapper,
  rules: DeployerRules,
): Plan {
  const atBase = indexBy(unapplied, ({ id }) => keyOf(id));
  const compared = plan.actions.map((action) => {
    const before = atBase.get(keyOf(action.id))?.desired;
    const isOffline = cannotBeHeld(action, mapper) || (action.type === 'Create' && before !== undefined);
    return isOffline && action.desired
      ? withResult(action, classify(before, action.desired, 'none', [WHY]))
      : action;
  });
  const planned = new Set(plan.actions.map(({ id }) => keyOf(id)));
  const removed = unapplied
    .filter(({ id }) => !wanted.has(keyOf(id)) && !planned.has(keyOf(id)))
    .flatMap(({ desired, ...action }) => {
      if (!desired) return [];
      const result = firstObjection(desired, rules.pruneGuards, []) ?? {
        type: 'Delete',
        verified: 'none',
        original: normalise(desired),
        findings: [WHY],
      };
      return [{ ...withResult(action, result), source: undefined }];
    });
  return { ...plan, actions: [...compared, ...removed] };
}
