import type { ObjectId } from '../model/identity.ts';
import { wasAppliedClientSide } from '../objects/ssa/last-applied.ts';
import { clientSideEntries } from '../objects/ssa/managed-fields.ts';
import type { DesiredObject } from './desired-objects.ts';
import { order } from './order.ts';
import type { DeployerRules, Package } from './rules.ts';

/** A plain `kubectl apply --server-side`: it marks nothing, takes over anything, and prunes whatever it is given. */
export function serverSideRules(name: string, manager: string, force: boolean): DeployerRules {
  return {
    name,
    isNative: false,
    mutates: false,
    skipsUsersOfPrunes: false,
    sendsBookkeeping: false,
    retries: false,
    manager,
    force,
    mark: (object) => object,
    keepLive: (desired) => desired,
    ownerOf: () => ({ is: 'us' }),
    request: () => ({ type: 'apply', manager, force }),
    onRejection: () => 'fail',
    adviceOnConflict: (live) =>
      manager === 'kubectl' && wasAppliedClientSide(live)
        ? 'It was last applied client-side. If plain "kubectl apply" deploys it, pass --server-side=false.'
        : undefined,
    awaitsCrd: () => true,
    absorbedManagers: clientSideEntries,
    cleanUp: (result) => result,
    order,
    pruneGuards: [],
    unverifiedPrune: () => undefined,
    conclude: (actions) => actions,
  };
}

/** With no inventory, what the base revision had stands for one. */
export function withoutInventory(
  previous?: readonly DesiredObject[],
): Pick<Package, 'inventory' | 'notices'> {
  const message = previous
    ? 'There is no inventory. The deletes are the objects that the branch removes; an apply without an inventory leaves them in place.'
    : 'There is no inventory, so nothing is pruned. Pass --inventory NAME to track removed objects.';
  return {
    inventory: { info: null, members: idsOf(previous), sources: [] },
    notices: [{ code: 'no-inventory', message }],
  };
}

export const idsOf = (objects: readonly DesiredObject[] = []): ObjectId[] => objects.map(({ id }) => id);
