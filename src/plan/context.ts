import type { Cluster } from '../cluster/cluster.ts';
import type { FieldRule } from '../diff/field-rules.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { Policy } from '../inventory/ownership.ts';
import type { Action, ApplySettings } from '../model/plan.ts';
import type { Selector } from '../model/selector.ts';
import type { Secrecy } from '../secrets/secrecy.ts';
import { PlanCache } from './cache.ts';
import type { PendingWrites } from './dry-run/prerequisites.ts';
import type { Facts } from './facts.ts';

export interface PlanOptions extends ApplySettings, Secrecy {
  /** The same identity is about to apply the plan. */
  readonly applying: boolean;
  readonly ignore: readonly FieldRule[];
  /** `changed` skips the dry-run where the live object proves that the apply would do nothing. */
  readonly verify: 'all' | 'changed';
  readonly allowReplace: boolean;
  readonly prune: boolean;
  readonly policy: Policy;
  readonly selector: Selector;
  /** As with kubectl's `-n`: a manifest that names another namespace is refused. */
  readonly enforceNamespace: boolean;
}

export interface BaseContext {
  readonly cluster: Cluster;
  readonly inventory: Inventory;
  readonly options: PlanOptions;
  readonly facts: Facts;
  readonly cache: PlanCache;
}

export interface PlanContext extends BaseContext {
  /** Empty in the first round of predictions. */
  readonly pendingWrites: PendingWrites;
  /** Undefined if the object is not in the change. Await it only for kinds whose own prediction awaits none. */
  plannedAction(key: string): Promise<Action> | undefined;
}
