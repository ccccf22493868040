// The rules that several deployers share. Each starts from `serverSideRules`, and replaces those in which it differs.
import { rejectionOf } from '../cluster/rejection.ts';
import { type Skip, skipResult } from '../model/action.ts';
import { idOf } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import { isIrreplaceable } from '../plan/dry-run/immutable.ts';
import type { Owner, PruneGuard, UpdateRules } from '../plan/rules.ts';
import type { Overrides, Policy } from './deployer.ts';

/** What --allow-replace asks for. */
export const replacesImmutable =
  ({ allowReplace }: Overrides): UpdateRules['replaces'] =>
  (failure, desired) =>
    allowReplace === true && rejectionOf(failure).type === 'immutable' && !isIrreplaceable(idOf(desired));

export const mayTakeOver = (owner: Owner, policy: Policy): boolean =>
  owner.is === 'us' || policy === 'force-adopt' || (owner.is === 'nobody' && policy === 'adopt');

/** A Skip for an object that is not this tool's, which ends with `effect`. */
function notOwned(tool: string, owner: Owner, effect: string): Skip {
  return owner.is === 'other'
    ? skipResult('owned-by-other', `It belongs to ${owner.name}, ${effect}`)
    : skipResult('not-owned', `It lacks the marks of this ${tool} inventory, ${effect}`);
}

/** For another tool than kubeplan: a Skip if the policy does not let it apply to an object with this owner. */
export const refusedTakeover = (tool: string, owner: Owner | undefined, policy: Policy): Skip | undefined =>
  !owner || mayTakeOver(owner, policy)
    ? undefined
    : notOwned(
        tool,
        owner,
        `so it is not applied. If ${tool} is to take it over, pass --inventory-policy force-adopt.`,
      );

export const leftInPlace = (tool: string, owner: Owner): Skip | undefined =>
  owner.is === 'us' ? undefined : notOwned(tool, owner, `so ${tool} leaves it in place.`);

export const leftAlone = (tool: string, mark: string): Skip =>
  skipResult('ignored', `${tool} leaves it alone because of "${mark}".`);

export interface PruneRules {
  /** A Skip if the object is not the deployer's to delete. */
  foreign(live: KubeObject): Skip | undefined;
  /** The mark, as `key: value`, that protects the object. */
  keptBy(live: KubeObject): string | undefined;
  /** Why the deployer prunes nothing at all. */
  readonly disabledBy?: string;
}

/**
 * The guards in order: ownership, pruning turned off, a keep mark. Another app's object is reported as that app's
 * even if it has a keep mark. An object without an owner that has the mark is reported as kept, so that it can leave
 * the inventory.
 */
export function pruneGuardsFor(
  { foreign, keptBy, disabledBy }: PruneRules,
  { prune }: Overrides,
): PruneGuard[] {
  const disabled = disabledBy
    ? skipResult('prune-disabled', `It has left the package, and stays because ${disabledBy}.`)
    : prune === false
      ? skipResult(
          'prune-disabled',
          'It has left the package, and pruning is off. It stays in the inventory.',
        )
      : undefined;
  return [
    (live) => {
      const skip = foreign(live);
      return skip?.reason === 'not-owned' && keptBy(live) ? undefined : skip;
    },
    () => disabled,
    (live) => {
      const mark = keptBy(live);
      return mark
        ? skipResult('keep', `It has left the package, and stays because of "${mark}".`)
        : undefined;
    },
  ];
}
