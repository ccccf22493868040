import type { ObjectId } from '../model/identity.ts';
import { clientSideEntries } from '../objects/ssa/managed-fields.ts';
import type { DesiredObject } from './desired-objects.ts';
import { order } from './order.ts';
import { type DeployerRules, type Package, type RuleDifferences, withRules } from './rules.ts';

/** The rules of a plain `kubectl apply --server-side`, which marks nothing, takes over anything and prunes whatever it is given. */
export function serverSideRules(
  name: string,
  manager: string,
  force: boolean,
  differences: RuleDifferences = {},
): DeployerRules {
  const plain: DeployerRules = {
    name,
    manager,
    force,
    traits: {},
    update: {
      keepLive: (desired) => desired,
      replaces: () => false,
      absorbedManagers: clientSideEntries,
      cleanUp: (result) => result,
    },
    mark: (object) => object,
    ownerOf: () => ({ is: 'us' }),
    request: () => ({ type: 'apply', manager, force }),
    order,
    pruneGuards: [],
  };
  return withRules(plain, differences);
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
