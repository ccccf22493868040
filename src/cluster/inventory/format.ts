import type { ObjectId, Resource } from '../../model/identity.ts';
import type { KubeObject } from '../../model/object.ts';
import type { InventoryInfo } from '../../model/plan.ts';

/** How an inventory is kept in its object. */
export interface InventoryFormat {
  readonly resource: Resource;
  membersOf(object: KubeObject): ObjectId[];
  withMembers(object: KubeObject, members: readonly ObjectId[]): KubeObject;
  /** Tells members apart. Two objects with the same key are one entry. */
  entryKey(id: ObjectId): string;
  /** How a user removes one entry by hand, as the end of a sentence. */
  howToRemove(inventory: InventoryInfo, id: ObjectId): string;
}
