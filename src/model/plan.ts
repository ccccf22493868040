import { type Finding, finding, type Notice } from './finding.ts';
import type { ObjectId, Resource } from './identity.ts';
import type { JsonObject, Step } from './json.ts';
import type { KubeObject, Source } from './object.ts';

export const ACTION_TYPES = ['Create', 'Update', 'Unchanged', 'Delete', 'Skip', 'Error'] as const;
export type ActionType = (typeof ACTION_TYPES)[number];

export type Verified = 'server' | 'stand-in' | 'schema' | 'local' | 'none';

export type ErrorReason =
  | 'invalid'
  | 'conflict'
  | 'immutable'
  | 'forbidden'
  | 'unknown-kind'
  | 'missing-namespace'
  | 'terminating'
  | 'collision'
  | 'quota'
  | 'unavailable';

export type SkipReason =
  | 'not-owned'
  | 'owned-by-other'
  | 'keep'
  | 'in-use'
  | 'dependency'
  | 'prune-disabled'
  | 'ignored'
  | 'unreadable';

export const KNOWN_AFTER_APPLY = '(known after apply)';

export interface Conflict {
  readonly path: string;
  readonly manager: string;
}

/** What the plan expects for one object. Objects are normalised and not yet masked. */
export interface ActionResult {
  readonly type: ActionType;
  readonly verified: Verified;
  readonly reason?: ErrorReason | SkipReason;
  readonly message?: string;
  readonly original?: KubeObject;
  readonly updated?: KubeObject;
  /** JSON pointers into `updated`. */
  readonly unknown?: readonly string[];
  /** An Update that deletes the object and creates it again. */
  readonly replace?: true;
  readonly conflicts?: readonly Conflict[];
  readonly findings: readonly Finding[];
  /** Unchanged, and yet to be applied, because the ownership of its fields has to move. */
  readonly movesOwnership?: boolean;
  /** Kept, and to be let go: it loses the owner mark and leaves the inventory. */
  readonly release?: boolean;
}

export type ChangeCause = 'change' | 'drift' | 'both';

export type Outcome = 'done' | 'failed' | 'skipped';

export interface Action extends ActionResult {
  readonly id: ObjectId;
  readonly version: string;
  /** Absent for an object that has left the package. */
  readonly source?: Source;
  /** Absent if the cluster does not know the kind. */
  readonly resource?: Resource;
  /** The body that apply sends. */
  readonly desired?: KubeObject;
  /** The object as it was read, with its status and bookkeeping. */
  readonly live?: KubeObject;
  /** Keys of the objects that this one needs: they are applied before it, and pruned after it. */
  readonly needs: readonly string[];
  /** Neighbouring actions with the same stage can be carried out together. */
  readonly stage: number;
  readonly outcome?: Outcome;
  readonly cause?: ChangeCause;
  /** How many differences an ignore rule hides. */
  readonly hidden?: number;
  /** What happens in fact, if the deployer knows nothing of the ignore rules that this action follows. Gates judge this. */
  readonly unignored?: ActionResult;
  /** Values that were copied from a Secret, by their place in `original` and in `updated`. */
  readonly copiedSecrets?: readonly { readonly before: readonly Step[]; readonly after: readonly Step[] }[];
}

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
export interface InventoryRecord {
  readonly members: readonly ObjectId[];
  /** The members that have left the package, whether or not they still exist. */
  readonly leaving: readonly ObjectId[];
  /** The labels and annotations that a new inventory gets. */
  readonly template?: JsonObject;
}

export interface Plan {
  readonly settings: ApplySettings;
  readonly record?: InventoryRecord;
  readonly cluster: ClusterInfo;
  readonly inventory: InventoryInfo | null;
  readonly notices: readonly Notice[];
  /** In apply order, then prune order. */
  readonly actions: readonly Action[];
}

export const errorResult = (
  reason: ErrorReason,
  message: string,
  verified: Verified = 'local',
): ActionResult => ({ type: 'Error', verified, reason, message, findings: [] });

export const skipResult = (reason: SkipReason, message: string): ActionResult => ({
  type: 'Skip',
  verified: 'local',
  reason,
  message,
  findings: [],
});

export const withFindings = <T extends ActionResult>(result: T, findings: readonly Finding[]): T =>
  findings.length === 0 ? result : { ...result, findings: [...result.findings, ...findings] };

/** The action with its verdict replaced. Findings about the manifest itself still hold. */
export function withResult(action: Action, result: ActionResult): Action {
  const { id, version, source, resource, desired, live, needs, stage } = action;
  const lasting = action.findings.filter(({ code }) => code === 'exported-metadata');
  return { id, version, source, resource, desired, live, needs, stage, ...withFindings(result, lasting) };
}

export const isWrite = (action: Pick<ActionResult, 'type'>): boolean =>
  action.type === 'Create' || action.type === 'Update';

export const isChange = (action: Pick<ActionResult, 'type'>): boolean =>
  isWrite(action) || action.type === 'Delete';

/** A replace deletes the object too. */
export const deletesObject = ({ type, replace }: Pick<ActionResult, 'type' | 'replace'>): boolean =>
  type === 'Delete' || replace === true;

/** An Error, or a manifest that cannot be applied for its owner: such a plan exits 3 and is never applied. */
export const blocksApply = (action: Pick<Action, 'type' | 'reason' | 'source'>): boolean =>
  action.type === 'Error' ||
  (action.source !== undefined && (action.reason === 'not-owned' || action.reason === 'owned-by-other'));

/** The verdict as a guess, if there is a reason to doubt it. */
export const asUnverified = <T extends ActionResult>(result: T, why: string | undefined): T =>
  why === undefined || result.type === 'Skip'
    ? result
    : withFindings({ ...result, verified: 'none' }, [finding('unverified', why)]);
