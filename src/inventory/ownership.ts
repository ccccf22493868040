import type { ObjectId } from '../model/identity.ts';
import { annotationOf, type KubeObject, withMarks } from '../model/object.ts';
import { skipResult, type ActionResult } from '../model/plan.ts';
import type { Inventory, Owner } from './inventory.ts';

export const OWNER_ANNOTATION = 'config.k8s.io/owning-inventory';

export const POLICIES = ['strict', 'adopt', 'force-adopt'] as const;
export type Policy = (typeof POLICIES)[number];

const KEEP_MARKS = [
  ['cli-utils.sigs.k8s.io/on-remove', 'keep'],
  ['client.lifecycle.config.k8s.io/deletion', 'detach'],
] as const;

const keptBy = (live: KubeObject): string | undefined =>
  KEEP_MARKS.find(([key, value]) => annotationOf(live, key) === value)?.join(': ');

const another = (id: string): Owner => ({ is: 'other', name: `the inventory "${id}"` });

/** The marks and keep rules of cli-utils and kpt. */
export const annotationRules = (id: string): Pick<Inventory, 'mark' | 'ownerOf' | 'keptBy'> => ({
  mark: (object) => withMarks(object, 'annotations', { [OWNER_ANNOTATION]: id }),
  ownerOf(live) {
    const owner = annotationOf(live, OWNER_ANNOTATION);
    return owner === undefined ? { is: 'nobody' } : owner === id ? { is: 'us' } : another(owner);
  },
  keptBy,
});

/** Without an inventory, any object is ours to apply, unless applying it would strip an owner's mark. */
export const NO_INVENTORY: Inventory = {
  info: null,
  members: [],
  sources: [],
  notices: [
    {
      code: 'no-inventory',
      message: 'There is no inventory, so nothing is pruned. Pass --inventory NAME to track removed objects.',
    },
  ],
  mark: (object) => object,
  ownerOf(live) {
    const owner = annotationOf(live, OWNER_ANNOTATION);
    return owner === undefined ? { is: 'us' } : another(owner);
  },
  keptBy,
};

/** For `diff`, which like kubectl knows no owners. */
export const UNOWNED: Inventory = { ...NO_INVENTORY, notices: [], ownerOf: () => ({ is: 'us' }) };

/** With no inventory, what the base revision had stands for it. */
export const formerMembers = (members: readonly ObjectId[]): Inventory => ({
  ...NO_INVENTORY,
  members,
  notices: [
    {
      code: 'no-inventory',
      message:
        'There is no inventory. The deletes are the objects that the branch removes; an apply without an inventory leaves them in place.',
    },
  ],
});

/** A Skip if the policy does not let us apply or prune this live object. */
export function ownershipSkip(
  inventory: Inventory,
  live: KubeObject,
  policy: Policy,
  verb: 'apply' | 'prune',
): ActionResult | undefined {
  const owner = inventory.ownerOf(live);
  if (owner.is === 'us' || policy === 'force-adopt' || (owner.is === 'nobody' && policy === 'adopt'))
    return undefined;
  const { deployer } = inventory;
  const aim = verb === 'apply' ? 'take it over' : 'delete it anyway';
  if (deployer) {
    const fact =
      owner.is === 'nobody'
        ? `It lacks the marks of this ${deployer.name} inventory`
        : `It belongs to ${owner.name}`;
    const effect =
      verb === 'prune'
        ? `so ${deployer.name} leaves it in place.`
        : `so it is not applied. If ${deployer.name} is to take it over, pass --inventory-policy force-adopt.`;
    return skipResult(owner.is === 'nobody' ? 'not-owned' : 'owned-by-other', `${fact}, ${effect}`);
  }
  if (owner.is === 'nobody')
    return skipResult(
      'not-owned',
      `It exists, and no inventory owns it. Pass --inventory-policy adopt to ${aim}.`,
    );
  const advice = inventory.info
    ? `Pass --inventory-policy force-adopt to ${aim}.`
    : "Pass --inventory with that inventory's name; applying without it would strip the owner mark.";
  return skipResult('owned-by-other', `It belongs to ${owner.name}. ${advice}`);
}
