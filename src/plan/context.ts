import type { Cluster } from '../cluster/cluster.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { Policy } from '../inventory/ownership.ts';
import type { Action, ApplySettings } from '../model/plan.ts';
import type { Selector } from '../model/selector.ts';

export interface PlanOptions extends ApplySettings {
  readonly prune: boolean;
  readonly policy: Policy;
  readonly selector: Selector;
  /** As with kubectl's `-n`: a manifest that names another namespace is refused. */
  readonly enforceNamespace: boolean;
}

export interface PlanContext {
  readonly cluster: Cluster;
  readonly inventory: Inventory;
  readonly options: PlanOptions;
  /** The first prediction for another object of the change; undefined if it is not in the change. */
  predictionOf(key: string): Promise<Action> | undefined;
}
