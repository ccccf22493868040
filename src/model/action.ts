// What the plan says about one object.
import { finding, type Finding } from './finding.ts';
import type { ObjectId, Resource } from './identity.ts';
import type { Step } from './json.ts';
import type { KubeObject, Source } from './object.ts';

export const ACTION_TYPES = ['Create', 'Update', 'Unchanged', 'Delete', 'Skip', 'Error'] as const;
export type ActionType = (typeof ACTION_TYPES)[number];

/** How a result was obtained: see docs/accuracy.md. */
export type Verified = 'server' | 'replica' | 'stand-in' | 'schema' | 'local' | 'none';

export const ERROR_REASONS = [
  'invalid',
  'conflict',
  'immutable',
  'forbidden',
  'unknown-kind',
  'missing-namespace',
  'terminating',
  'collision',
  'quota',
  'unavailable',
] as const;
export type ErrorReason = (typeof ERROR_REASONS)[number];

export const SKIP_REASONS = [
  'not-owned',
  'owned-by-other',
  'keep',
  'in-use',
  'dependency',
  'prune-disabled',
  'ignored',
  'unreadable',
] as const;
export type SkipReason = (typeof SKIP_REASONS)[number];

export const KNOWN_AFTER_APPLY = '(known after apply)';

export interface Conflict {
  readonly path: string;
  readonly manager: string;
}

interface Checked {
  readonly verified: Verified;
  readonly findings: readonly Finding[];
}

/** An object before and after. Both are normalised, and not yet masked. */
export interface Difference {
  readonly original?: KubeObject;
  readonly updated?: KubeObject;
  /** JSON pointers to the values in `updated` that are known only after the apply. */
  readonly unknown?: readonly string[];
}

export interface Create extends Checked, Pick<Difference, 'unknown'> {
  readonly type: 'Create';
  readonly updated: KubeObject;
}

export interface Update extends Checked, Difference {
  readonly type: 'Update';
  readonly original: KubeObject;
  readonly updated: KubeObject;
  /** The object is deleted and created again; `message` says why. */
  readonly replace?: true;
  readonly message?: string;
}

export interface Unchanged extends Checked {
  readonly type: 'Unchanged';
  /** It has to be applied all the same, because the ownership of its fields has to move. */
  readonly movesOwnership?: boolean;
}

export interface Delete extends Checked {
  readonly type: 'Delete';
  readonly original: KubeObject;
}

export interface Skip extends Checked {
  readonly type: 'Skip';
  readonly reason: SkipReason;
  readonly message: string;
  /** The object is kept, loses its owner mark, and is no longer listed. */
  readonly leavesInventory?: boolean;
}

/** A conflict or an immutable field also has the difference that is refused. */
export interface Failed extends Checked, Difference {
  readonly type: 'Error';
  readonly reason: ErrorReason;
  readonly message: string;
  readonly conflicts?: readonly Conflict[];
  /** RBAC denies the write itself, which a plan with `--read-only` would not need. */
  readonly lacksWriteAccess?: true;
}

export type ActionResult = Create | Update | Unchanged | Delete | Skip | Failed;

export type ChangeCause = 'change' | 'drift' | 'both';

export type ApplyOutcome = 'done' | 'failed' | 'skipped';

/** What became of an action that `apply` carried out. */
export interface Execution {
  readonly outcome: ApplyOutcome;
  readonly reason?: ErrorReason | SkipReason;
  readonly message?: string;
  readonly conflicts?: readonly Conflict[];
}

/** One value, by its place before and after: the index of a list item may differ between the two. */
export interface Spot {
  readonly before: readonly Step[];
  readonly after: readonly Step[];
  /** A place on the way to `before` whose key is secret too. */
  readonly key?: readonly Step[];
}

/** How a deployer writes an object. */
export type WriteRequest =
  | {
      readonly type: 'apply';
      readonly manager: string;
      readonly force: boolean;
      /** The manifest passes through its Go type, which loses the fields that the server would refuse as unknown. */
      readonly dropsUnknownFields?: boolean;
    }
  /** kubectl's client-side apply: a create, or a three-way patch from the manifest in the last-applied annotation. */
  | { readonly type: 'client-side'; readonly manager: string; readonly validation: 'Strict' | 'Warn' }
  /** kubectl's replace: a create, or an update of the whole object. One that `recreates` deletes it first. */
  | { readonly type: 'replace'; readonly manager: string; readonly recreates: boolean }
  /** Helm's: a create, or a patch from the `previous` manifest. For a custom kind, that leaves drift in place. */
  | { readonly type: 'patch'; readonly manager: string; readonly previous: KubeObject };

/** What is known of an object, whatever is to happen to it. */
export interface ActionFacts {
  readonly id: ObjectId;
  readonly version: string;
  /** In a plan of several apps. */
  readonly app?: string;
  /** Absent for an object that has left the package. */
  readonly source?: Source;
  /** Absent if the cluster does not know the kind. */
  readonly resource?: Resource;
  /** The body that the deployer sends. */
  readonly desired?: KubeObject;
  /** The request that the plan dry-ran, and that apply then sends. */
  readonly request?: WriteRequest;
  /** The object as it was read, with its status and bookkeeping. */
  readonly live?: KubeObject;
  /** Keys of the objects that this one needs: they are applied before it, and pruned after it. */
  readonly needs: readonly string[];
  /** Neighbouring actions with the same stage can be carried out together. */
  readonly stage: number;
  readonly execution?: Execution;
  readonly cause?: ChangeCause;
  /** A sandbox refuses the base's version of the object for the same reason, so this Error sets no exit code. */
  readonly alsoAtBase?: true;
  /** For a hook, when it runs, such as `PreSync` or `post-upgrade`. */
  readonly phases?: readonly string[];
  /** How many differences an ignore rule hides. */
  readonly ignoredFields?: number;
  /** What happens in fact, if the deployer knows nothing of the ignore rules that this action follows. Gates judge this. */
  readonly unignored?: ActionResult;
  /** Values that come from a Secret, and are masked like its own. */
  readonly hiddenValues?: readonly Spot[];
}

export type Action<T extends ActionResult = ActionResult> = ActionFacts & T;

export type WriteAction = Action<Create | Update>;

/** A result as the stored formats have it: one shape for every type. */
export interface FlatResult extends Checked, Difference {
  readonly type: ActionType;
  readonly reason?: ErrorReason | SkipReason;
  readonly message?: string;
  readonly replace?: true;
  readonly conflicts?: readonly Conflict[];
}

export function flatten(result: ActionResult): FlatResult {
  const {
    type,
    verified,
    reason,
    message,
    original,
    updated,
    unknown,
    replace,
    conflicts,
    findings,
  }: FlatResult = result;
  return { type, verified, reason, message, original, updated, unknown, replace, conflicts, findings };
}

/** The sides that a result has, for code that treats all types alike. */
export const sidesOf = (result: ActionResult): Difference =>
  result.type === 'Unchanged' || result.type === 'Skip' ? {} : result;

export const errorResult = (reason: ErrorReason, message: string, verified: Verified = 'local'): Failed => ({
  type: 'Error',
  verified,
  reason,
  message,
  findings: [],
});

export const skipResult = (reason: SkipReason, message: string): Skip => ({
  type: 'Skip',
  verified: 'local',
  reason,
  message,
  findings: [],
});

export const withFindings = <T extends ActionResult>(result: T, findings: readonly Finding[]): T =>
  findings.length === 0 ? result : { ...result, findings: [...result.findings, ...findings] };

/** The action with its result replaced. Findings about the manifest itself still hold. */
export function withResult(action: Action, result: ActionResult): Action {
  const { id, version, source, resource, desired, request, live, needs, stage, hiddenValues } = action;
  const lasting = action.findings.filter(({ code }) => code === 'exported-metadata');
  return {
    id,
    version,
    source,
    resource,
    desired,
    request,
    live,
    needs,
    stage,
    hiddenValues,
    ...withFindings(result, lasting),
  };
}

/** The result as a guess, if there is a reason why it could not be verified. */
export const asUnverified = <T extends ActionResult>(result: T, why: string | undefined): T =>
  why === undefined || result.type === 'Skip'
    ? result
    : withFindings({ ...result, verified: 'none' }, [finding('unverified', why)]);

type Typed = Pick<FlatResult, 'type'>;

export const isWrite = <T extends Typed>(action: T): action is T & { readonly type: 'Create' | 'Update' } =>
  action.type === 'Create' || action.type === 'Update';

export const isChange = <T extends Typed>(
  action: T,
): action is T & { readonly type: 'Create' | 'Update' | 'Delete' } =>
  action.type === 'Create' || action.type === 'Update' || action.type === 'Delete';

export const isReplace = ({ replace }: Pick<FlatResult, 'type' | 'replace'>): boolean => replace === true;

export const deletesObject = (action: Pick<FlatResult, 'type' | 'replace'>): boolean =>
  action.type === 'Delete' || isReplace(action);

/** Whether it is an Error or a Skip for one of these reasons. */
export const hasReason = (
  { reason }: Pick<FlatResult, 'type' | 'reason'>,
  ...reasons: readonly (ErrorReason | SkipReason)[]
): boolean => reason !== undefined && reasons.includes(reason);

export const leavesInventory = (action: ActionResult): boolean =>
  action.type === 'Skip' && action.leavesInventory === true;

/** Whether apply has to send the manifest. */
export const needsWrite = (action: ActionResult): boolean =>
  action.type === 'Unchanged' ? action.movesOwnership === true : isWrite(action);

/** An Error, or a manifest that cannot be applied for its owner: such a plan exits 3 and is never applied. */
export const blocksApply = (
  action: Pick<FlatResult, 'type' | 'reason'> & Pick<ActionFacts, 'source'>,
): boolean =>
  action.type === 'Error' ||
  (action.source !== undefined && hasReason(action, 'not-owned', 'owned-by-other'));
