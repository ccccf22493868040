// The reasons not to delete an object that has left the package.
import { coversWhole } from '../../diff/field-rules.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import { ownershipSkip } from '../../inventory/ownership.ts';
import { describeId, idOf, isKind, keyOf } from '../../model/identity.ts';
import { CRD, NAMESPACE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Action, type ActionResult, skipResult, withResult } from '../../model/plan.ts';
import type { PlanOptions } from '../context.ts';
import { IGNORED } from '../ignore.ts';
import type { Node } from '../order.ts';

/** The guards that look at the object alone. Ownership comes first: another's keep mark is not ours to act on. */
export function ownGuard(
  live: KubeObject,
  inventory: Inventory,
  options: PlanOptions,
): ActionResult | undefined {
  if (coversWhole(options.ignore, idOf(live))) return IGNORED;
  const mark = inventory.keptBy(live);
  const foreign = ownershipSkip(inventory, live, inventory.deployer ? 'strict' : options.policy, 'prune');
  if (foreign && (!mark || foreign.reason === 'owned-by-other')) return foreign;
  const { neverPrunes } = inventory.deployer ?? {};
  if (neverPrunes)
    return skipResult('prune-disabled', `It has left the package, and stays because ${neverPrunes}.`);
  if (!options.prune)
    return skipResult(
      'prune-disabled',
      'It has left the package, and pruning is off. It stays in the inventory.',
    );
  return mark ? skipResult('keep', `It has left the package, and stays because of "${mark}".`) : undefined;
}

/**
 * Skips each Delete that something staying needs. `prunes` are in prune order, so an object is settled before
 * whatever it needs.
 */
export function guardNeeded(prunes: readonly Action[], staying: readonly Node[]): Action[] {
  const neededBy = new Map<string, Node>();
  const stay = (node: Node): void =>
    node.needs.forEach((key) => neededBy.has(key) || neededBy.set(key, node));
  staying.forEach(stay);
  return prunes.map((action) => {
    const user = action.type === 'Delete' ? neededBy.get(keyOf(action.id)) : undefined;
    if (user || action.type !== 'Delete') stay(action);
    if (!user) return action;
    const holds = isKind(action.id, NAMESPACE) || isKind(action.id, CRD);
    const why = holds
      ? `Deleting it would take ${describeId(user.id)} with it.`
      : `${describeId(user.id)} stays and depends on it.`;
    return withResult(
      action,
      skipResult(holds ? 'in-use' : 'dependency', `${why} Put it back in the package, or remove that too.`),
    );
  });
}

/** A kept object leaves the inventory, unless it holds back a prune: the next plan must still know about it. */
export function releaseKept(prunes: readonly Action[]): Action[] {
  const heldBack = new Set(
    prunes.filter(({ reason }) => reason === 'in-use' || reason === 'dependency').map(({ id }) => keyOf(id)),
  );
  return prunes.map((action) =>
    action.reason === 'keep' && !action.needs.some((key) => heldBack.has(key))
      ? { ...action, release: true, message: `${action.message} It will leave the inventory.` }
      : action,
  );
}
