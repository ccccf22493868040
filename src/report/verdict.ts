// Whether a plan passes, and how much of it was checked.
import { blocksApply, hasReason, isChange, type Verified } from '../model/action.ts';
import { groupBy, unique } from '../model/collections.ts';
import type { CheckedCounts, Report, ReportAction, ReportApp, Verdict } from './document.ts';

/** What a sandbox refuses at the base too says more about the sandbox than about the branch. */
export const failsPlan = (action: ReportAction): boolean =>
  (blocksApply(action) && !action.alsoAtBase) || action.outcome === 'failed';

export const hasFailed = ({ state, alsoAtBase }: ReportApp): boolean => state === 'failed' && !alsoAtBase;

export function verdictOf({
  actions,
  hooks,
  apps = [],
  incomplete,
}: Pick<Report, 'actions' | 'hooks' | 'apps' | 'incomplete'>): Verdict {
  if ([...actions, ...hooks].some(failsPlan) || apps.some(hasFailed)) return 'error';
  if ([...actions, ...hooks, ...apps].some(({ gates }) => gates)) return 'gate';
  return incomplete.some(({ accepted }) => !accepted) ? 'incomplete' : 'pass';
}

/** Whether the manifests, or with a base the branch, set out to change the object. A hook that goes deletes nothing. */
export const isEdited = (action: ReportAction): boolean =>
  action.cause !== 'drift' &&
  !(action.phases && action.type === 'Delete') &&
  (isChange(action) || blocksApply(action) || hasReason(action, 'unreadable'));

export function checkedCountsOf(actions: readonly ReportAction[]): CheckedCounts {
  const changed = actions.filter(isEdited);
  // The server may never have seen the edit of an object that it refuses for an older reason.
  const amount = (...ways: Verified[]): number =>
    changed.filter(({ verified, alsoAtBase }) => ways.includes(verified) && !alsoAtBase).length;
  return {
    changed: changed.length,
    byServer: amount('server', 'replica', 'stand-in'),
    bySchema: amount('schema'),
  };
}

const MOST_OBJECTS_NAMED = 10;

/** The patterns for --accept that would let all pass that can be accepted. Past ten objects, an app stands for its own. */
export function patternsToAccept({ actions, hooks, apps = [], incomplete }: Report): string[] {
  const stopped = [...actions, ...hooks].filter(
    (action) => action.gates && !action.denied && action.type !== 'Error',
  );
  const patternOf = ({ kind, namespace, name }: ReportAction): string =>
    [kind, namespace, name].filter(Boolean).join('/');
  return unique([
    ...[...groupBy(stopped, ({ app = '' }) => app)].flatMap(([app, own]) =>
      app && own.length > MOST_OBJECTS_NAMED ? [app] : own.map(patternOf),
    ),
    ...apps.filter(({ gates, state }) => gates && state === 'unrendered').map(({ name }) => name),
    ...incomplete.flatMap(({ app, path, accepted }) => (accepted ? [] : (app ?? path ?? []))),
  ]);
}
