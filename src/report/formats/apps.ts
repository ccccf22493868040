// What the formats say about the apps of a run that has several.
import { groupBy, unique } from '../../model/collections.ts';
import { enumerate } from '../../model/words.ts';
import type { Report, ReportAction, ReportApp } from '../document.ts';
import { hasFailed, isEdited } from '../verdict.ts';
import { isWorthListing, tallyOf } from './phrases.ts';
import { needsAttention, RISK_OF_A_DELETE, riskOf } from './risk.ts';

export interface AppSection {
  readonly app: ReportApp;
  /** In the report's order. */
  readonly actions: readonly ReportAction[];
}

/** Every app with its actions, in the order in which they are deployed. */
export function sectionsByApp({ apps = [], actions }: Report): AppSection[] {
  const byApp = groupBy(actions, ({ app = '' }) => app);
  return apps.map((app) => ({ app, actions: byApp.get(app.name) ?? [] }));
}

export const isUnplanned = (app: ReportApp): boolean =>
  hasFailed(app) || app.state === 'unrendered' || app.gates !== undefined;

const isWorthAMention = ({ app, actions }: AppSection): boolean =>
  isUnplanned(app) || actions.some(isWorthListing);

/** An app that could not be rendered may hide anything, so it comes after only what is known to be grave. */
function riskOfApp({ app, actions }: AppSection): number {
  if (hasFailed(app) || app.gates) return -1;
  if (app.state === 'unrendered') return RISK_OF_A_DELETE + 0.5;
  return actions.filter(isWorthListing).reduce((least, action) => Math.min(least, riskOf(action)), Infinity);
}

/** The apps that have something to show, the riskiest first. */
export const touchedApps = (report: Report): AppSection[] =>
  sectionsByApp(report)
    .filter(isWorthAMention)
    .map((section) => ({ section, risk: riskOfApp(section) }))
    .sort((a, b) => a.risk - b.risk)
    .map(({ section }) => section);

/** Such as "2 to update, 1 to delete", or why there is no plan. */
export const tallyOfApp = ({ app, actions }: AppSection): string =>
  app.state === 'planned'
    ? tallyOf(actions.filter(({ type }) => type !== 'Unchanged')).join(', ') || 'no changes'
    : app.state;

/** The codes of an app's dangers and warnings, and "gate" if one stops it. */
export function notesOfApp({ app, actions }: AppSection): string[] {
  const findings = actions.flatMap((action) => action.findings);
  return unique([
    ...([app, ...actions].some(({ gates }) => gates) ? ['gate'] : []),
    ...([app, ...actions].some(({ accepted }) => accepted) ? ['accepted'] : []),
    ...['danger', 'warning'].flatMap((level) =>
      findings.filter(({ severity }) => severity === level).map(({ code }) => code),
    ),
  ]);
}

/** The run's notices, then the apps'. What several apps have in common is told once. */
export function noticeTexts({ notices, apps = [] }: Report): string[] {
  const byMessage = groupBy(
    apps.flatMap(({ name, notices: own }) => own.map(({ message }) => ({ name, message }))),
    ({ message }) => message,
  );
  return [
    ...notices.map(({ message }) => message),
    ...[...byMessage].map(
      ([message, same]) =>
        `${enumerate(
          same.map(({ name }) => name),
          2,
        )}: ${message}`,
    ),
  ];
}

/** Tells the objects, such as a HelmRelease, that declare one of these apps. Such an app is named KIND/NAMESPACE/NAME. */
export function declaresOneOf(apps: readonly ReportApp[]): (action: ReportAction) => boolean {
  const keys = new Set(apps.map(({ parent, name }) => `${parent} ${name.slice(name.lastIndexOf(':') + 1)}`));
  return ({ app, kind, namespace, name }) => keys.has(`${app} ${kind.toLowerCase()}/${namespace}/${name}`);
}

/** The updates of objects that declare an app whose own changes are listed. */
export function declarationsAmong(report: Report): Set<ReportAction> {
  const changed = sectionsByApp(report).filter(({ actions }) => actions.some(isEdited));
  const isDeclaration = declaresOneOf(changed.map(({ app }) => app));
  return new Set(
    report.actions.filter(
      (action) => action.type === 'Update' && !needsAttention(action) && isDeclaration(action),
    ),
  );
}
