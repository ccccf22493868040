// The public JSON report. Every output format is drawn from it, so nothing past here sees a Secret's value.
import { type Change, changesBetween } from '../objects/diff/changes.ts';
import { type Operation, patchBetween } from '../objects/diff/patch.ts';
import {
  type Action,
  ACTION_TYPES,
  type ActionType,
  type ChangeCause,
  type FlatResult,
  type ApplyOutcome,
} from '../model/action.ts';
import { groupBy } from '../model/collections.ts';
import type { Notice } from '../model/finding.ts';
import { describeId, type ObjectId } from '../model/identity.ts';
import { type Source, withMetadata } from '../model/object.ts';
import type { AppOutcome, ClusterInfo, InventoryInfo, Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import type { Pair } from '../objects/secrets/mask.ts';
import { isSecret, leavesOf, MASK } from '../objects/secrets/secret-values.ts';
import { type MaskOptions, maskPair, messageScrubber, withoutServerWords } from './masking.ts';
import { renamesAmong } from './renames.ts';

export const REPORT_FORMAT_VERSION = 1;

export interface ReportAction extends ObjectId, FlatResult {
  readonly app?: string;
  readonly outcome?: ApplyOutcome;
  readonly cause?: ChangeCause;
  readonly renamedFrom?: string;
  readonly gates?: readonly string[];
  readonly version: string;
  readonly source?: Source;
  readonly patch?: readonly Operation[];
  readonly changes?: readonly Change[];
}

export type Summary = Readonly<Record<Lowercase<ActionType>, number>>;

export interface ReportApp extends AppOutcome {
  readonly summary: Summary;
  readonly gates?: readonly string[];
}

export interface Report {
  readonly formatVersion: number;
  readonly cluster: ClusterInfo;
  readonly inventory: InventoryInfo | null;
  readonly notices: readonly Notice[];
  readonly summary: Summary;
  /** Only if there is more than one. */
  readonly apps?: readonly ReportApp[];
  readonly actions: readonly ReportAction[];
}

export interface ReportOptions extends MaskOptions {
  /** The messages of the gates that an unmasked action trips. */
  readonly gate?: (action: ObjectId & FlatResult) => readonly string[];
  readonly appGate?: (app: AppOutcome) => readonly string[];
}

const summarise = (actions: readonly Pick<FlatResult, 'type'>[]): Summary =>
  Object.fromEntries(
    ACTION_TYPES.map((type) => [type.toLowerCase(), actions.filter((action) => action.type === type).length]),
  ) as Summary;

/** An action of a plan, or of a report that was read back. */
type UnmaskedAction = ReportAction & Pick<Action, 'desired' | 'live' | 'hiddenValues' | 'unignored'>;

function differenceOf(
  action: UnmaskedAction,
  { original, updated }: Pair,
  predecessor: UnmaskedAction | undefined,
  masking: MaskOptions,
): Partial<ReportAction> {
  if (original && updated)
    return {
      patch: action.type === 'Update' ? patchBetween(original, updated) : undefined,
      changes: changesBetween(original, updated),
    };
  if (!predecessor?.original) return {};
  // A stored Secret is masked on each side alone, which no longer tells which keys differ.
  if (
    action.changes &&
    isSecret(updated) &&
    leavesOf(action.changes.map(({ before, after }) => [before ?? MASK, after ?? MASK])).every((value) =>
      value.startsWith(MASK),
    )
  ) {
    return { renamedFrom: predecessor.name, changes: action.changes };
  }
  const pair = maskPair(
    { ...action, hiddenValues: [action, predecessor].flatMap(({ hiddenValues = [] }) => hiddenValues) },
    { original: withMetadata(predecessor.original, { name: action.name }), updated: action.updated },
    masking,
  );
  return { renamedFrom: predecessor.name, changes: changesBetween(pair.original ?? {}, pair.updated ?? {}) };
}

/** The fields are named one by one: their order is part of the format, and nothing else may get in. */
function toReportAction(
  action: UnmaskedAction,
  predecessor: UnmaskedAction | undefined,
  reporting: ReportOptions,
): ReportAction {
  const {
    type,
    group,
    version,
    kind,
    namespace,
    name,
    source,
    verified,
    reason,
    unknown,
    conflicts,
    replace,
    cause,
    outcome,
  } = action;
  const { original, updated } = maskPair(action, action, reporting);
  const clean = messageScrubber(
    action,
    [action.desired, action.live, action.original, action.updated],
    reporting,
  );
  const gates = reporting.gate?.(
    action.unignored ? { ...action.unignored, group, kind, namespace, name } : action,
  );
  return {
    type,
    group,
    version,
    kind,
    namespace,
    name,
    app: action.app,
    source,
    verified,
    reason,
    message: action.message && clean(action.message),
    original,
    updated,
    ...differenceOf(action, { original, updated }, predecessor, reporting),
    unknown,
    conflicts,
    replace,
    cause,
    outcome,
    findings: action.findings.map((each) => ({ ...each, message: clean(each.message) })),
    gates: gates?.length ? gates : undefined,
  };
}

function toReportApps(
  apps: readonly AppOutcome[],
  actions: readonly ReportAction[],
  { appGate }: ReportOptions,
): ReportApp[] {
  const byApp = groupBy(actions, ({ app = '' }) => app);
  return apps.map((app) => {
    const { name, parent, deployer, state, message, source, cluster, inventory, notices } = app;
    const gates = appGate?.(app) ?? [];
    return {
      name,
      parent,
      deployer,
      state,
      message,
      source,
      cluster,
      inventory,
      summary: summarise(byApp.get(name) ?? []),
      notices,
      gates: gates.length > 0 ? gates : undefined,
    };
  });
}

/** Also for a report that was read back, which may have been made with --show-secrets. MaskOptions twice changes nothing. */
export function remask(
  {
    cluster,
    inventory,
    notices,
    apps,
    actions,
  }: Pick<Plan, 'cluster' | 'inventory' | 'notices' | 'apps'> & {
    readonly actions: readonly UnmaskedAction[];
  },
  reporting: ReportOptions,
): Report {
  const renames = renamesAmong(actions);
  const reported = actions.map((action) =>
    toReportAction(withoutServerWords(action, reporting), renames.get(action), reporting),
  );
  const unignored = actions.flatMap((action, index) =>
    action.unignored && reported[index]?.gates ? [`${describeId(action)} (${action.unignored.type})`] : [],
  );
  const remark: Notice = {
    code: 'ignore-not-gated',
    message: `Ignore rules hold back only kubeplan's own apply, so gates judge what the deployer will do: ${enumerate(unignored)}.`,
  };
  return {
    formatVersion: REPORT_FORMAT_VERSION,
    cluster,
    inventory,
    notices: unignored.length > 0 ? [...notices, remark] : notices,
    summary: summarise(actions),
    apps: apps && toReportApps(apps, reported, reporting),
    actions: reported,
  };
}

export const toReport = (plan: Plan, reporting: ReportOptions): Report =>
  remask(
    { ...plan, actions: plan.actions.map((action) => ({ ...action, ...action.id, ...action.execution })) },
    reporting,
  );
