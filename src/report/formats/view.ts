// What a format for people lists. The summary, the gates and the exit code see the whole report.
import { groupBy, unique } from '../../model/collections.ts';
import { noticeIf } from '../../model/finding.ts';
import type { ObjectId } from '../../model/identity.ts';
import { count } from '../../model/words.ts';
import type { Report, ReportAction } from '../document.ts';
import { namesObject } from '../object-pattern.ts';
import { isEdited } from '../verdict.ts';
import { declaresOneOf } from './apps.ts';
import { withClustersJoined } from './clusters.ts';
import { describeAction, isWorthListing } from './phrases.ts';
import { needsAttention } from './risk.ts';
import type { DetailOptions } from './style.ts';

export interface ReportView extends Report {
  /** With the hooks that change. */
  readonly actions: readonly ReportAction[];
  /** The Errors and findings that the base has too, on objects that the branch does not edit. */
  readonly alsoAtBase: readonly ReportAction[];
}

function withOnly(report: Report, patterns: readonly string[]): Report {
  const isShown = (id: ObjectId): boolean => patterns.some((pattern) => namesObject(pattern, id));
  const actions = report.actions.filter(isShown);
  const hidden = report.actions.filter((action) => isWorthListing(action) && !isShown(action));
  const grave = hidden.filter(needsAttention).length;
  const message = [
    actions.length === 0 && '--only matches no object; it takes KIND/NAME, with * for any text.',
    hidden.length > 0 &&
      `--only hides ${count(hidden.length, 'object')}${grave > 0 ? `, ${grave} with an error, a deletion or a danger` : ''}.`,
  ]
    .filter(Boolean)
    .join(' ');
  return { ...report, actions, notices: [...report.notices, ...noticeIf(message, 'only', message)] };
}

/** Splits an action into what is shown in full, and what is folded because the base has it too. */
function splitByBase(action: ReportAction): { own: ReportAction[]; old: ReportAction[] } {
  if (isEdited(action) || action.gates) return { own: [action], old: [] };
  if (action.alsoAtBase) return { own: [], old: [action] };
  const old = action.findings.filter(({ alsoAtBase }) => alsoAtBase);
  if (old.length === 0) return { own: [action], old: [] };
  return {
    own: [{ ...action, findings: action.findings.filter(({ alsoAtBase }) => !alsoAtBase) }],
    old: [
      { ...action, message: undefined, findings: old.filter(({ severity }) => severity !== 'info') },
    ].filter(({ findings }) => findings.length > 0),
  };
}

function withoutIdleNotes(action: ReportAction): ReportAction {
  const findings = action.findings.filter(
    ({ code }) => code !== 'unverified' && code !== 'exported-metadata',
  );
  return findings.length === action.findings.length ? action : { ...action, findings };
}

export function viewOf(report: Report, { only, detail }: DetailOptions): ReportView {
  const folds = detail !== 'full';
  const hasBase = report.files !== undefined || report.actions.some(({ cause }) => cause);
  const all = [...report.actions, ...report.hooks.filter(isWorthListing)];
  const declaresGap = declaresOneOf(report.apps?.filter(({ state }) => state === 'unrendered') ?? []);
  // That an object is unverified is no news if the branch leaves it alone, or if its app is listed as not planned.
  const isNoNews = (action: ReportAction): boolean => (hasBase && !isEdited(action)) || declaresGap(action);
  const whole = {
    ...report,
    actions: all.map((action) => (folds && isNoNews(action) ? withoutIdleNotes(action) : action)),
  };
  const narrowed = only ? withOnly(whole, only) : whole;
  if (!folds) return { ...narrowed, alsoAtBase: [] };
  const parts = narrowed.actions.map(splitByBase);
  return withClustersJoined({
    ...narrowed,
    apps: report.apps?.map((app) => (app.state === 'untouched' ? { ...app, notices: [] } : app)),
    actions: parts.flatMap(({ own }) => own),
    alsoAtBase: parts.flatMap(({ old }) => old),
  });
}

/** A message, and the objects, apps or files of which it is said. */
export interface SharedMessage {
  readonly subjects: readonly string[];
  readonly message: string;
}

const byMessage = (all: readonly { subject: string; message: string }[]): SharedMessage[] =>
  [...groupBy(all, ({ message }) => message)].map(([message, same]) => ({
    subjects: unique(same.map(({ subject }) => subject)).filter(Boolean),
    message,
  }));

/** What should have been planned and was not. One missing source can stand behind dozens of apps. */
export const gapsOf = ({ incomplete }: Report): SharedMessage[] =>
  byMessage(incomplete.map(({ app, path, message }) => ({ subject: app ?? path ?? '', message })));

/** The objects, apps and files that pass only because they were accepted. */
export const acceptedIn = ({ actions, hooks, apps = [], incomplete }: Report): string[] =>
  unique([
    ...[...actions, ...hooks].filter(({ accepted }) => accepted).map(describeAction),
    ...apps.filter(({ accepted }) => accepted).map(({ name }) => name),
    ...incomplete.filter(({ accepted }) => accepted).map(({ app, path, code }) => app ?? path ?? code),
  ]);

/** The Errors, failed apps and findings that are folded under "Also fails at the base". */
export const oldFaultsOf = ({ apps = [], alsoAtBase }: ReportView): SharedMessage[] =>
  byMessage([
    ...apps
      .filter((app) => app.alsoAtBase && !app.gates)
      .map(({ name, message = '' }) => ({ subject: name, message })),
    ...alsoAtBase.flatMap((action) =>
      [action.message ?? [], action.findings.map(({ message }) => message)]
        .flat()
        .map((message) => ({ subject: describeAction(action), message })),
    ),
  ]);
