// The marks and keep rules of sigs.k8s.io/cli-utils, which kubeplan's own apply and kpt both follow.
// Follows pkg/inventory/policy.go and pkg/apply/filter/ of cli-utils (5895ad6).
import type { InventoryFormat } from '../cluster/inventory/format.ts';
import type { InventoryObject } from '../cluster/inventory/inventory-object.ts';
import { type Skip, skipResult } from '../model/action.ts';
import { named, type ObjectId } from '../model/identity.ts';
import { annotationOf, type KubeObject, OWNER_ANNOTATION, withMarks } from '../model/object.ts';
import { type DeployerRules, type Inventory, type Owner, withRules } from '../plan/rules.ts';
import { serverSideRules } from '../plan/server-side.ts';
import { mayTakeOver, pruneGuardsFor, replacesImmutable } from './common-rules.ts';
import type { Overrides, Policy } from './deployer.ts';

const KEEP_MARKS = [
  ['cli-utils.sigs.k8s.io/on-remove', 'keep'],
  ['client.lifecycle.config.k8s.io/deletion', 'detach'],
] as const;

function ownershipSkip(owner: Owner, policy: Policy, aim: string, hasInventory: boolean): Skip | undefined {
  if (mayTakeOver(owner, policy)) return undefined;
  if (owner.is !== 'other')
    return skipResult(
      'not-owned',
      `It exists, and no inventory owns it. Pass --inventory-policy adopt to ${aim}.`,
    );
  const advice = hasInventory
    ? `Pass --inventory-policy force-adopt to ${aim}.`
    : "Pass --inventory with that inventory's name; applying without it would strip the owner mark.";
  return skipResult('owned-by-other', `It belongs to ${owner.name}. ${advice}`);
}

/** `id` is the inventory's. Without one, any object is ours to apply, unless that would strip an owner's mark. */
export function cliUtilsRules(id: string | undefined, overrides: Overrides): DeployerRules {
  const { manager = 'kubectl', force = false, policy = 'strict' } = overrides;
  const base = serverSideRules('kubeplan', manager, force);
  const ownerOf = (live: KubeObject): Owner => {
    const owner = annotationOf(live, OWNER_ANNOTATION);
    return owner === id
      ? { is: 'us' }
      : owner === undefined
        ? { is: 'nobody' }
        : { is: 'other', name: `the inventory "${owner}"` };
  };
  const foreign = (live: KubeObject, aim: string): Skip | undefined =>
    ownershipSkip(ownerOf(live), policy, aim, id !== undefined);
  return withRules(base, {
    traits: { isNative: true },
    mark: (object) =>
      id === undefined ? object : withMarks(object, 'annotations', { [OWNER_ANNOTATION]: id }),
    ownerOf,
    request: (desired, live) => (live && foreign(live, 'take it over')) ?? base.request(desired, live),
    update: { replaces: replacesImmutable(overrides) },
    pruneGuards: pruneGuardsFor(
      {
        foreign: (live) => foreign(live, 'delete it anyway'),
        keptBy: (live) => KEEP_MARKS.find(([key, value]) => annotationOf(live, key) === value)?.join(': '),
      },
      overrides,
    ),
  });
}

export function inventoryIn(
  { resource }: InventoryFormat,
  { info, live }: InventoryObject,
  members: readonly ObjectId[],
  template: KubeObject | undefined,
): Inventory {
  const { namespace, name } = info;
  return {
    info,
    members,
    sources: [{ resource, namespace, name }],
    object: { id: named(resource, namespace, name), live, template },
  };
}

/** A sandbox has the namespaces and ServiceAccounts that a package assumes, and nothing owns those. */
export const adopting = (overrides: Overrides): Overrides => ({ ...overrides, policy: 'adopt' });
