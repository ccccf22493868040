// The public JSON report, as schemas/report.schema.json describes it.
import {
  ACTION_TYPES,
  type ActionType,
  type ApplyOutcome,
  type ChangeCause,
  type FlatResult,
} from '../model/action.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId } from '../model/identity.ts';
import type { KubeObject, Source } from '../model/object.ts';
import type { AppOutcome, ChangedFile, ClusterInfo, Incomplete, InventoryInfo } from '../model/plan.ts';
import type { Change } from '../objects/diff/changes.ts';
import type { Operation } from '../objects/diff/patch.ts';
import type { TrippedGates } from './config/gates.ts';

export const REPORT_FORMAT_VERSION = 1;

export interface ReportAction extends ObjectId, FlatResult, TrippedGates {
  readonly app?: string;
  readonly outcome?: ApplyOutcome;
  readonly cause?: ChangeCause;
  readonly alsoAtBase?: true;
  /** Only a hook has them. */
  readonly phases?: readonly string[];
  /** For an Error that has no `updated`: what was sent, unless it may hold a hidden value. */
  readonly manifest?: KubeObject;
  readonly renamedFrom?: string;
  readonly redacted?: true;
  readonly version: string;
  readonly source?: Source;
  readonly patch?: readonly Operation[];
  readonly changes?: readonly Change[];
}

export type Summary = Readonly<Record<Lowercase<ActionType>, number>>;

export interface ReportApp extends AppOutcome, TrippedGates {
  readonly summary: Summary;
}

export interface ReportIncomplete extends Incomplete {
  /** By --accept or --allow-incomplete. */
  readonly accepted?: true;
}

/** The first that applies. */
export type Verdict = 'error' | 'gate' | 'incomplete' | 'pass';

/** Of the objects and hooks that change, how many a server dry-ran, and how many more were held to a schema. */
export interface CheckedCounts {
  readonly changed: number;
  readonly byServer: number;
  readonly bySchema: number;
}

export interface ReportImage {
  /** Null for an image that replaces none, as in a new workload. */
  readonly before: string | null;
  readonly after: string;
  readonly objects: readonly (ObjectId & { readonly app?: string })[];
}

export interface Report {
  readonly formatVersion: number;
  readonly verdict: Verdict;
  readonly checked: CheckedCounts;
  readonly incomplete: readonly ReportIncomplete[];
  /** From `check`: a line of the pull request's description can accept a change. */
  readonly acceptInDescription?: true;
  readonly cluster: ClusterInfo;
  readonly inventory: InventoryInfo | null;
  readonly notices: readonly Notice[];
  readonly summary: Summary;
  /** Only if there is more than one. */
  readonly apps?: readonly ReportApp[];
  /** Only with a base. */
  readonly files?: readonly ChangedFile[];
  readonly images: readonly ReportImage[];
  readonly actions: readonly ReportAction[];
  readonly hooks: readonly ReportAction[];
}

export const summarise = (actions: readonly Pick<FlatResult, 'type'>[]): Summary =>
  Object.fromEntries(
    ACTION_TYPES.map((type) => [type.toLowerCase(), actions.filter((action) => action.type === type).length]),
  ) as Summary;
