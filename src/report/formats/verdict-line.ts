// The verdict in words, with which every format for people starts or ends.
import { unique } from '../../model/collections.ts';
import type { NoticeCode } from '../../model/finding.ts';
import { count, enumerate, formatNumber } from '../../model/words.ts';
import type { CheckedCounts, Report } from '../document.ts';
import { failsPlan, hasFailed, isEdited } from '../verdict.ts';

/** The notices that say that a part of the change was not looked at. */
const BLIND_SPOTS: Partial<Record<NoticeCode, string>> = {
  'inventory-unreadable': 'deletes that may be missing',
  'removals-unseen': 'deletes that may be missing',
  'impact-unknown': 'effects that could not be checked',
  'not-recursive': 'directories that were not read',
  'not-followed': 'apps that were not followed',
  'unread-files': 'changed files that no app reads',
};

const some = (amount: number, noun: string, plural?: string): string[] =>
  amount > 0 ? [count(amount, noun, plural)] : [];

function unplanned(incomplete: Report['incomplete']): string {
  const apps = unique(incomplete.flatMap(({ app }) => app ?? []));
  const others = incomplete.filter(({ app }) => app === undefined);
  return enumerate([...some(apps.length, 'app'), ...some(others.length, 'change')]);
}

/** What a reader of a passing plan still has to know. */
function caveatsOf({ actions, hooks, apps = [], incomplete, notices }: Report): string[] {
  const all = [...actions, ...hooks];
  const dangers = all.flatMap((action) =>
    action.findings.filter(
      ({ severity, alsoAtBase }) => severity === 'danger' && (!alsoAtBase || isEdited(action)),
    ),
  );
  const codes = unique([...notices, ...apps.flatMap((app) => app.notices)].map(({ code }) => code));
  return [
    ...some(dangers.length, 'danger'),
    ...some(all.filter(({ accepted }) => accepted).length, 'accepted change'),
    ...(incomplete.length > 0 ? [`${unplanned(incomplete)} not fully planned`] : []),
    ...some(
      all.filter((action) => action.alsoAtBase && isEdited(action)).length,
      'edited object that also fails at the base',
      'edited objects that also fail at the base',
    ),
    ...unique(codes.flatMap((code) => BLIND_SPOTS[code] ?? [])),
  ];
}

function headlineOf(report: Report): string {
  const { verdict, apps = [], incomplete } = report;
  const all = [...report.actions, ...report.hooks];
  switch (verdict) {
    case 'error':
      return `Failed: ${enumerate([
        ...some(all.filter(failsPlan).length, 'object').map((objects) => `${objects} cannot be applied`),
        ...some(apps.filter(hasFailed).length, 'app has an error', 'apps have errors'),
      ])}.`;
    case 'gate':
      return `Blocked: a gate stops ${enumerate([
        ...some(all.filter(({ gates }) => gates).length, 'object'),
        ...some(apps.filter(({ gates }) => gates).length, 'app'),
      ])}.`;
    case 'incomplete':
      return `Incomplete: ${unplanned(incomplete.filter(({ accepted }) => !accepted))} could not be fully planned.`;
    case 'pass': {
      const caveats = caveatsOf(report);
      return caveats.length > 0 ? `Passed, with ${enumerate(caveats)}.` : 'Passed.';
    }
  }
}

const shareChecked = ({ changed, byServer, bySchema }: CheckedCounts): string =>
  `A server checked ${formatNumber(byServer)} of ${count(changed, 'changed object')}${bySchema > 0 ? `, and a schema ${formatNumber(bySchema)}` : ''}.`;

/** It holds no text from a manifest, so it needs no escaping. */
export const verdictLine = (report: Report): string =>
  report.checked.changed > 0 ? `${headlineOf(report)} ${shareChecked(report.checked)}` : headlineOf(report);

/** Only such a plan gets a green mark: it passes, every change was checked, and none is a danger. */
export function isAllClear(report: Report): boolean {
  const { changed, byServer, bySchema } = report.checked;
  return report.verdict === 'pass' && byServer + bySchema === changed && caveatsOf(report).length === 0;
}

export const verdictLevel = (report: Report): 'danger' | 'warning' | 'success' =>
  report.verdict === 'error' || report.verdict === 'gate'
    ? 'danger'
    : isAllClear(report)
      ? 'success'
      : 'warning';
