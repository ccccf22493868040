import type { Cluster } from '../cluster/cluster.ts';
import type { Action, WriteAction } from '../model/action.ts';
import type { ObjectId } from '../model/identity.ts';
import type { Selector } from '../model/selector.ts';
import type { FieldRule } from '../objects/diff/field-rules.ts';
import type { Secrecy } from '../objects/secrets/secrecy.ts';
import { PlanCache } from './cache.ts';
import type { Facts } from './facts.ts';
import { NO_PENDING_WRITES, type PendingWrites } from './pending-writes.ts';
import type { Package } from './rules.ts';

export interface PlanOptions extends Secrecy {
  /** The inventory goes too. */
  readonly destroy: boolean;
  /** The same identity is about to apply the plan. */
  readonly applying: boolean;
  readonly ignore: readonly FieldRule[];
  /** `changed` skips the dry-run where the live object proves that the apply would do nothing. */
  readonly verify: 'all' | 'changed';
  readonly selector: Selector;
  /** As with kubectl's `-n`: a manifest that names another namespace than the package's is refused. */
  readonly enforceNamespace: boolean;
}

export interface Installer {
  /** Whether it takes objects of this kind. */
  takes(id: ObjectId): boolean;
  /** `isPlanned` tells whether another object is in the change. The result is whether the object is in effect. */
  install(action: WriteAction, isPlanned: (id: ObjectId) => boolean): Promise<boolean>;
}

/** What every step of one app's plan has. */
export interface AppContext extends Package {
  readonly cluster: Cluster;
  readonly options: PlanOptions;
  /** The ignore rules, if the deployer knows nothing of them. They then change what is shown, and `options.ignore` is empty. */
  readonly displayIgnore: readonly FieldRule[];
  readonly facts: Facts;
  readonly cache: PlanCache;
  /** Only a throwaway cluster has this. It really makes a planned write, so that the server can judge what needs that. */
  readonly install?: Installer;
}

/** What the plan of one object may know about the rest of the change. */
export interface PlanContext extends AppContext {
  /** Empty in the first round of dry-runs. */
  readonly pendingWrites: PendingWrites;
  /**
   * Undefined if the object is not in the change. Two objects that await each other deadlock, so only CRDs, Namespaces,
   * ServiceAccounts and the sources of mutations, whose cycles are refused beforehand, may be awaited.
   */
  plannedAction(key: string): Promise<Action> | undefined;
  /** Whether the object has been installed as planned. */
  isInstalled(key: string): Promise<boolean>;
}

/** For a dry-run against the cluster as it is, with nothing else of the change. */
export const withoutChange = (context: AppContext): PlanContext => ({
  ...context,
  pendingWrites: NO_PENDING_WRITES,
  plannedAction: () => undefined,
  isInstalled: async () => false,
});
