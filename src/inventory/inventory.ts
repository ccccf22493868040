import type { Notice } from '../model/finding.ts';
import type { ObjectId, Resource } from '../model/identity.ts';
import type { Json } from '../model/json.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { InventoryInfo } from '../model/plan.ts';
import type { ManagedEntry } from '../ssa/managed-fields.ts';

export type Owner =
  { readonly is: 'us' } | { readonly is: 'nobody' } | { readonly is: 'other'; readonly name: string };

/** What a deployer recorded last time, and the rules by which it marks and removes objects. */
export interface Inventory {
  /** Null when there is none. */
  readonly info: InventoryInfo | null;
  /** The object that holds it. */
  readonly inventoryObject?: ObjectId;
  /** That object, if it exists already. */
  readonly live?: KubeObject;
  readonly template?: KubeObject;
  /** Changes whenever the same manifest and live object could get another prediction. */
  readonly revision?: string;
  readonly members: readonly ObjectId[];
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
  /** It carries out `apply-time-mutation`. */
  readonly mutates?: boolean;
  /** Set if another tool applies the manifests. */
  readonly deployer?: Deployer;
}

/** An inventory, with the manifests as its deployer takes them. */
export interface Opened extends Inventory {
  readonly manifests: readonly Manifest[];
}

/**
 * How another tool differs from a server-side apply by kubectl. None of them knows `depends-on`, or spares a Namespace
 * or CRD that is in use.
 */
export interface Deployer {
  readonly name: string;
  readonly manager: string;
  readonly force: boolean;
  /** It applies to a live object whoever owns that. */
  readonly takesOver: boolean;
  /** Why it prunes nothing. */
  readonly neverPrunes?: string;
  /** The mark, as `key: value`, for which it does not apply this manifest. */
  skips?(manifest: KubeObject, live: KubeObject | undefined): string | undefined;
  /** It deletes the object and creates it again if an immutable field changes. */
  replaces?(manifest: KubeObject, live: KubeObject): boolean;
  /** The managers' entries whose fields it takes for its own, and so removes if the manifest lacks them. */
  absorbs?(entries: readonly ManagedEntry[], result: KubeObject): ManagedEntry[];
  /** What it removes besides. */
  tidy?(result: KubeObject): KubeObject;
  /** Set for an object that it writes client-side. */
  clientSide?(manifest: KubeObject, live: KubeObject | undefined): ClientSide | undefined;
  /** Text in a doubted manifest that it replaces. */
  readonly placeholder?: RegExp;
  /** Why it may keep an object that seems to have left the package, as a sentence. */
  doubtAboutPrune?(live: KubeObject): string | undefined;
}

export interface ClientSide {
  readonly manager?: string;
  /** The manifest that it deployed last. */
  readonly previous: Json | undefined;
  /** For a custom kind it compares the two manifests alone, and so leaves drift in place. */
  readonly ignoresDrift: boolean;
}

/** One object, or all that have certain labels. */
export interface InventorySource {
  readonly resource: Resource;
  readonly namespace: string;
  readonly name?: string;
  readonly labelSelector?: string;
  /** The manifests are rendered with what it holds. */
  readonly shapesInput?: boolean;
}
