import type { Action } from './action.ts';
import type { Notice } from './finding.ts';
import type { ObjectId } from './identity.ts';
import type { JsonObject } from './json.ts';
import type { Source } from './object.ts';

export interface ClusterInfo {
  readonly context: string;
  readonly server: string;
  readonly version: string;
}

export interface InventoryInfo {
  readonly type: string;
  readonly namespace: string;
  readonly name: string;
  readonly id: string;
}

export interface ApplySettings {
  readonly manager: string;
  readonly force: boolean;
  /** The inventory goes too. */
  readonly destroy: boolean;
}

/** The inventory as the plan found it. */
export interface InventoryMembers {
  readonly listed: readonly ObjectId[];
  /** Those that have left the package, whether or not they still exist. */
  readonly pruneCandidates: readonly ObjectId[];
  /** The labels and annotations that a new inventory gets. */
  readonly template?: JsonObject;
}

/** `untouched`: the branch does not change it. `unrendered`: it is out of our reach. `failed`: its own files are at fault. */
export type AppState = 'planned' | 'untouched' | 'unrendered' | 'failed';

export interface AppOutcome {
  readonly name: string;
  readonly parent?: string;
  readonly deployer: string;
  readonly state: AppState;
  readonly message?: string;
  /** Where its parent declares it. */
  readonly source?: Source;
  readonly cluster?: ClusterInfo;
  readonly inventory?: InventoryInfo | null;
  readonly notices: readonly Notice[];
}

export interface Plan {
  /** If there are several. The cluster and the inventory below are then the first one's. */
  readonly apps?: readonly AppOutcome[];
  readonly settings: ApplySettings;
  readonly members?: InventoryMembers;
  readonly cluster: ClusterInfo;
  readonly inventory: InventoryInfo | null;
  readonly notices: readonly Notice[];
  /** In apply order, then prune order. */
  readonly actions: readonly Action[];
}

export const withNotices = (plan: Plan, notices: readonly Notice[]): Plan => ({
  ...plan,
  notices: [...plan.notices, ...notices],
});
