// Makes the report from a plan. Every output format is drawn from it, so nothing past here sees a Secret's value.
import type { Action } from '../model/action.ts';
import { groupBy } from '../model/collections.ts';
import { noticeIf } from '../model/finding.ts';
import { describeId } from '../model/identity.ts';
import { withMetadata } from '../model/object.ts';
import type { AppOutcome, Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { changesBetween } from '../objects/diff/changes.ts';
import { isLike } from '../objects/diff/field-rules.ts';
import { patchBetween } from '../objects/diff/patch.ts';
import type { Pair } from '../objects/secrets/mask.ts';
import { isSecret, leavesOf, MASK } from '../objects/secrets/secret-values.ts';
import { type Gates, gatesOfAction, gatesOfApp } from './config/gates.ts';
import {
  type Report,
  REPORT_FORMAT_VERSION,
  type ReportAction,
  type ReportApp,
  type ReportIncomplete,
  summarise,
} from './document.ts';
import { reportImagesOf } from './images.ts';
import {
  type MaskOptions,
  maskPair,
  messageScrubber,
  refusedManifestOf,
  withoutServerWords,
} from './masking.ts';
import { namesApp } from './object-pattern.ts';
import { renamesAmong } from './renames.ts';
import { checkedCountsOf, verdictOf } from './verdict.ts';

export interface ReportOptions extends MaskOptions {
  readonly gates?: Gates;
  readonly accept?: readonly string[];
  readonly allowIncomplete?: boolean;
  readonly acceptInDescription?: boolean;
}

const NO_GATES: Gates = { failOn: [], deny: [] };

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
    manifest: refusedManifestOf(action, reporting),
    ...differenceOf(action, { original, updated }, predecessor, reporting),
    unknown,
    conflicts,
    replace,
    cause,
    alsoAtBase: action.alsoAtBase,
    phases: action.phases,
    outcome,
    redacted: action.redacted,
    findings: action.findings.map((each) => ({ ...each, message: clean(each.message) })),
    ...gatesOfAction(reporting.gates ?? NO_GATES, reporting.accept ?? [], action),
  };
}

function toReportApps(
  apps: readonly AppOutcome[],
  actions: readonly ReportAction[],
  { gates = NO_GATES, accept = [] }: ReportOptions,
): ReportApp[] {
  const byApp = groupBy(actions, ({ app = '' }) => app);
  return apps.map((app) => {
    const { name, parent, deployer, state, message, alsoAtBase, source, cluster, inventory, notices } = app;
    return {
      name,
      parent,
      deployer,
      state,
      message,
      alsoAtBase,
      source,
      cluster,
      inventory,
      summary: summarise(byApp.get(name) ?? []),
      notices,
      ...gatesOfApp(gates, accept, app),
    };
  });
}

function toReportIncomplete(
  { code, app, path, message, accepted }: ReportIncomplete,
  { accept = [], allowIncomplete }: ReportOptions,
): ReportIncomplete {
  const isNamed = (pattern: string): boolean =>
    pattern === '*' || namesApp(pattern, app) || (path !== undefined && isLike(path, pattern));
  return {
    code,
    app,
    path,
    message,
    accepted: accepted || allowIncomplete || accept.some(isNamed) || undefined,
  };
}

/** A plan with flat actions, or a report that was read back. */
export interface UnmaskedReport extends Pick<Plan, 'cluster' | 'inventory' | 'notices' | 'apps' | 'files'> {
  readonly incomplete?: readonly ReportIncomplete[];
  readonly acceptInDescription?: true;
  readonly actions: readonly UnmaskedAction[];
  readonly hooks?: readonly UnmaskedAction[];
}

/** No unrendered app may pass, also in a report from before verdicts, which tells of one only by its state. */
function incompleteIn({ incomplete = [], apps = [] }: UnmaskedReport): ReportIncomplete[] {
  const named = new Set(incomplete.map(({ app }) => app));
  return [
    ...incomplete,
    ...apps
      .filter(({ name, state }) => state === 'unrendered' && !named.has(name))
      .map(({ name, message = '' }) => ({ code: 'unrendered' as const, app: name, message })),
  ];
}

/** Also for a report that was read back, which may have been made with --show-secrets. Masking twice changes nothing. */
export function remask(given: UnmaskedReport, options: ReportOptions): Report {
  const { cluster, inventory, notices, files } = given;
  const masked = (list: readonly UnmaskedAction[]): ReportAction[] => {
    const renames = renamesAmong(list);
    return list.map((action) =>
      toReportAction(withoutServerWords(action, options), renames.get(action), options),
    );
  };
  const [actions, hooks] = [masked(given.actions), masked(given.hooks ?? [])];
  const apps = given.apps && toReportApps(given.apps, actions, options);
  const incomplete = incompleteIn(given).map((each) => toReportIncomplete(each, options));
  const unignored = given.actions.flatMap((action, index) =>
    action.unignored && actions[index]?.gates ? [`${describeId(action)} (${action.unignored.type})`] : [],
  );
  const message = `Ignore rules hold back only kubeplan's own apply, so gates judge what the deployer will do: ${enumerate(unignored)}.`;
  return {
    formatVersion: REPORT_FORMAT_VERSION,
    verdict: verdictOf({ actions, hooks, apps, incomplete }),
    checked: checkedCountsOf([...actions, ...hooks]),
    incomplete,
    acceptInDescription: options.acceptInDescription || given.acceptInDescription,
    cluster,
    inventory,
    notices: [...notices, ...noticeIf(unignored.length > 0, 'ignore-not-gated', message)],
    summary: summarise(actions),
    apps,
    files: files?.map(({ path, apps: readers }) => ({ path, apps: readers })),
    images: reportImagesOf([...actions, ...hooks]),
    actions,
    hooks,
  };
}

const flattened = (action: Action): UnmaskedAction => ({ ...action, ...action.id, ...action.execution });

export const toReport = (plan: Plan, options: ReportOptions): Report =>
  remask({ ...plan, actions: plan.actions.map(flattened), hooks: plan.hooks?.map(flattened) }, options);
