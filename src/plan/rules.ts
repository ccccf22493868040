// All that the planner knows about the tool that deploys. Each folder under deployers/ supplies one of these.
import type { Rejection } from '../cluster/rejection.ts';
import type { Failed, Skip, WriteRequest } from '../model/action.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId, Resource } from '../model/identity.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { InventoryInfo } from '../model/plan.ts';
import type { ManagedEntry } from '../ssa/managed-fields.ts';
import type { Node, Ordering } from './order.ts';

export type Owner =
  { readonly is: 'us' } | { readonly is: 'nobody' } | { readonly is: 'other'; readonly name: string };

/** A reason not to delete a live object that has left the package. */
export type PruneGuard = (live: KubeObject) => Skip | undefined;

export interface DeployerRules {
  /** The tool's name, for messages. */
  readonly name: string;
  /**
   * It is kubeplan's own apply, or one that kubeplan can stand in for. Only that follows the config's ignore rules and
   * `depends-on`, and spares a Namespace or CRD that is in use.
   */
  readonly isNative: boolean;
  /** It carries out the annotation `apply-time-mutation`. */
  readonly mutates: boolean;
  readonly manager: string;
  readonly force: boolean;
  /** The manifest with the labels and annotations that the tool adds. */
  mark(object: KubeObject): KubeObject;
  ownerOf(live: KubeObject): Owner;
  /** How it writes this object, or why it does not. */
  request(desired: KubeObject, live: KubeObject | undefined): WriteRequest | Skip | Failed;
  /** Whether it deletes the object and creates it again when an update is rejected. */
  onRejection(rejection: Rejection, desired: KubeObject, live: KubeObject): 'fail' | 'replace';
  /** The field managers whose fields it takes for its own in a server-side apply, and so removes if the manifest lacks them. */
  absorbedManagers(entries: readonly ManagedEntry[], result: KubeObject): ManagedEntry[];
  /** The object without what else it removes in a server-side apply. */
  cleanUp(result: KubeObject): KubeObject;
  order<T extends Node>(nodes: readonly T[]): Ordering<T>;
  /** The first that objects decides. */
  readonly pruneGuards: readonly PruneGuard[];
  /** Why it may keep an object that seems to have left the package, as a sentence. */
  unverifiedPrune(live: KubeObject): string | undefined;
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

/** What a deployer recorded last time. */
export interface Inventory {
  /** Null when there is none. */
  readonly info: InventoryInfo | null;
  readonly members: readonly ObjectId[];
  /** The objects that it was read from. */
  readonly sources: readonly InventorySource[];
  /** The object that holds it, if the deployer creates one. It is never pruned. */
  readonly object?: { readonly id: ObjectId; readonly live?: KubeObject; readonly template?: KubeObject };
  /** Changes whenever the same manifest and live object could get another action. */
  readonly revision?: string;
}

/** What the planner is given for one app. */
export interface Package {
  readonly manifests: readonly Manifest[];
  /** The namespace of objects that name none. */
  readonly namespace: string;
  readonly inventory: Inventory;
  readonly rules: DeployerRules;
  readonly notices: readonly Notice[];
}
