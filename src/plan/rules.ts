// All that the planner knows about the tool that deploys. Each folder under deployers/ supplies one of these.
import type { Failure } from '../cluster/failure.ts';
import type { Address } from '../cluster/paths.ts';
import type { Action, ActionResult, Skip, WriteRequest } from '../model/action.ts';
import { UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId, Resource } from '../model/identity.ts';
import type { JsonObject } from '../model/json.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { InventoryInfo } from '../model/plan.ts';
import type { ManagedEntry } from '../objects/ssa/managed-fields.ts';
import type { SecretOrigins } from './hidden-values.ts';
import type { Node, Ordering } from './order.ts';

export type Owner =
  { readonly is: 'us' } | { readonly is: 'nobody' } | { readonly is: 'other'; readonly name: string };

/** A reason not to delete a live object that has left the package. */
export type PruneGuard = (live: KubeObject) => Skip | undefined;

/** Each is false unless a deployer says so. */
export interface Traits {
  /**
   * It is kubeplan's own apply, or one that kubeplan can stand in for. Only that follows the config's ignore rules and
   * `depends-on`, and spares a Namespace or CRD that is in use.
   */
  readonly isNative?: boolean;
  /** It carries out the annotation `apply-time-mutation`. */
  readonly mutates?: boolean;
  /** It does not apply an object that needs something which has left the package. */
  readonly skipsUsersOfPrunes?: boolean;
  /** It sends the `uid`, `resourceVersion` and `managedFields` that a manifest may have from a cluster. */
  readonly sendsBookkeeping?: boolean;
  /** It tries again after a failure, so an object may need what a later app brings. */
  readonly retries?: boolean;
}

/** What a deployer does to an object that exists, beside sending its request. */
export interface UpdateRules {
  /** The manifest with the live values that the tool keeps. */
  keepLive(desired: KubeObject, live: KubeObject): KubeObject;
  /** Whether it deletes the object and creates it again when the update is rejected. */
  replaces(failure: Failure, desired: KubeObject, live: KubeObject): boolean;
  /** The field managers whose fields it takes for its own in a server-side apply, and so removes if the manifest lacks them. */
  absorbedManagers(entries: readonly ManagedEntry[], result: KubeObject): ManagedEntry[];
  /** The object without the other fields that it removes in a server-side apply. */
  cleanUp(result: KubeObject): KubeObject;
}

/** Made by `serverSideRules`, from what differs from a plain server-side apply. */
export interface DeployerRules {
  /** The tool's name, for messages. */
  readonly name: string;
  readonly manager: string;
  readonly force: boolean;
  readonly traits: Traits;
  readonly update: UpdateRules;
  /** The manifest with the labels and annotations that the tool adds. */
  mark(object: KubeObject): KubeObject;
  ownerOf(live: KubeObject): Owner;
  /** How it writes this object; or, if it sends nothing, the result. */
  request(desired: KubeObject, live: KubeObject | undefined): WriteRequest | ActionResult;
  /** `nodes` are in the order of the input. An object that comes before what it needs is an Error. */
  order<T extends Node>(nodes: readonly T[]): Ordering<T>;
  /** They are asked in turn, and the first reason to keep the object is the one that is shown. */
  readonly pruneGuards: readonly PruneGuard[];
  /** Whether it applies this CRD before it looks up the other objects' kinds, so that they can come in one change. Most do. */
  awaitsCrd?(crd: ObjectId): boolean;
  /** Revises the actions once all are known, and keeps their order. Argo CD may write an object only because it has to write another. */
  conclude?(actions: readonly Action[]): readonly Action[];
}

export type RuleDifferences = Partial<Omit<DeployerRules, 'update'>> & {
  readonly update?: Partial<UpdateRules>;
};

/** `traits` and `update` are merged member by member. */
export const withRules = (base: DeployerRules, differences: RuleDifferences): DeployerRules => ({
  ...base,
  ...differences,
  traits: { ...base.traits, ...differences.traits },
  update: { ...base.update, ...differences.update },
});

export const awaitsCrd = (rules: DeployerRules, crd: ObjectId): boolean => rules.awaitsCrd?.(crd) ?? true;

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

/** What the planner is given for one app. Environments get it from a `PackageSource`. */
export interface Package {
  readonly manifests: readonly Manifest[];
  /** Helm's and Argo CD's hooks, each with `phases`. They are not among `manifests`, and no members of the inventory. */
  readonly hooks?: readonly Manifest[];
  /** The hooks of the last release, if the deployer records them. Otherwise the base revision's stand for them. */
  readonly previousHooks?: readonly Manifest[];
  /** The namespace of objects that name none. If it is empty, such an object is an Error. */
  readonly namespace: string;
  readonly inventory: Inventory;
  readonly rules: DeployerRules;
  readonly notices: readonly Notice[];
  /** Why the deployer refuses all of it. That ends the plan, unless some object's Error shows the cause. */
  readonly refusal?: UserError;
  readonly secretOrigins?: SecretOrigins;
  /** What the deployer removes first, as when a release is renamed. */
  readonly predecessor?: Package;
  /** What the deployer remembers of a deployment, to tell later whether there is anything to do. */
  readonly record?: JsonObject;
  /** The ServiceAccount whose rights the deployer's writes have. */
  readonly serviceAccount?: Address;
}
