import type { Notice } from '../model/finding.ts';
import type { ObjectId, Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import type { InventoryInfo } from '../model/plan.ts';

export type Owner =
  { readonly is: 'us' } | { readonly is: 'nobody' } | { readonly is: 'other'; readonly name: string };

/** What a deployer recorded last time, and the rules by which it marks and removes objects. */
export interface Inventory {
  /** Null when there is none. */
  readonly info: InventoryInfo | null;
  /** The object that holds it. */
  readonly holder?: ObjectId;
  /** That object, if it exists already. */
  readonly live?: KubeObject;
  readonly template?: KubeObject;
  /** Changes whenever the same manifest and live object could get another prediction. */
  readonly revision?: string;
  readonly members: readonly ObjectId[];
  /** What an identity has to be allowed, to read it. */
  readonly reads: readonly Right[];
  /** The objects that it was read from. */
  readonly sources: readonly InventorySource[];
  readonly notices: readonly Notice[];
  /** The manifest as the deployer sends it, with the owner's marks. */
  mark(object: KubeObject): KubeObject;
  ownerOf(live: KubeObject): Owner;
  /** The mark, as `key: value`, that protects this object from being pruned. */
  keptBy(live: KubeObject): string | undefined;
  /** Why the inventory could not list this object. */
  cannotList?(id: ObjectId): string | undefined;
}

export interface Right {
  /** Empty for the whole cluster. */
  readonly namespace: string;
  readonly resource: Pick<Resource, 'group' | 'plural'>;
  readonly verbs: readonly string[];
  readonly name?: string;
}

/** One object, or all that have certain labels. */
export interface InventorySource {
  readonly resource: Resource;
  readonly namespace: string;
  readonly name?: string;
  readonly labelSelector?: string;
}
