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
  /** Of the inventory's object, if that exists. A saved plan has none until it has been checked against the cluster. */
  readonly resourceVersion?: string;
}

/** `untouched`: the branch does not change it. `unrendered`: it is out of our reach. `failed`: its own files are at fault. */
export type AppState = 'planned' | 'untouched' | 'unrendered' | 'failed';

export interface AppOutcome {
  readonly name: string;
  readonly parent?: string;
  readonly deployer: string;
  readonly state: AppState;
  readonly message?: string;
  /** It fails in the same way at the base, so its failure sets no exit code. */
  readonly alsoAtBase?: true;
  /** Where its parent declares it. */
  readonly source?: Source;
  readonly cluster?: ClusterInfo;
  readonly inventory?: InventoryInfo | null;
  readonly notices: readonly Notice[];
}

export const INCOMPLETE_CODES = [
  'unrendered',
  'base-unrendered',
  'submodule',
  'unknown-target',
  'unreadable',
] as const;

/** Something that the run should have planned, and did not. */
export interface Incomplete {
  readonly code: (typeof INCOMPLETE_CODES)[number];
  readonly app?: string;
  readonly path?: string;
  readonly message: string;
}

/** A file that differs from the base, by its path from the top of the repository, with the apps that read it. */
export interface ChangedFile {
  readonly path: string;
  readonly apps: readonly string[];
}

export interface Plan {
  readonly incomplete?: readonly Incomplete[];
  /** Only with a base. */
  readonly files?: readonly ChangedFile[];
  /** Helm's and Argo CD's. Each has `phases`. */
  readonly hooks?: readonly Action[];
  /** If there are several. The cluster and the inventory below are then the first one's. */
  readonly apps?: readonly AppOutcome[];
  readonly settings: ApplySettings;
  readonly members?: InventoryMembers;
  /** In a plan that may be applied: the objects that its deletes take with them, and the kinds that could not be listed. */
  readonly cascade?: { readonly uids: readonly string[]; readonly unlisted: readonly string[] };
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
