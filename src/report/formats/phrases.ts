// Wording that the output formats share.
import { blocksApply, isChange } from '../../model/action.ts';
import { groupBy, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { describeId, qualifiedName } from '../../model/identity.ts';
import type { AppState, ClusterInfo } from '../../model/plan.ts';
import { count, enumerate } from '../../model/words.ts';
import { type Report, type ReportAction, summarise } from '../document.ts';

export const verbOf = (action: ReportAction): string =>
  action.replace ? 'replace' : action.type.toLowerCase();

const isRefused = (action: ReportAction): boolean => action.type === 'Skip' && blocksApply(action);
const isUnreadable = ({ reason }: ReportAction): boolean => reason === 'unreadable';

/** The counts that are not zero, each as a phrase. */
export function tallyOf(all: readonly ReportAction[]): string[] {
  const actions = all.filter(({ phases }) => !phases);
  const hooks = all.filter(({ phases, type }) => phases && type !== 'Unchanged').length;
  const old = actions.filter(({ type, alsoAtBase }) => type === 'Error' && alsoAtBase).length;
  const { create, update, unchanged, delete: deletes, skip, error } = summarise(actions);
  const [refused, unreadable] = [actions.filter(isRefused).length, actions.filter(isUnreadable).length];
  const reasons = [
    refused > 0 && `${refused} for ownership, which blocks apply`,
    unreadable > 0 && `${unreadable} unreadable`,
  ].filter(Boolean);
  return [
    create > 0 && `${create} to create`,
    update > 0 && `${update} to update`,
    deletes > 0 && `${deletes} to delete`,
    unchanged > 0 && `${unchanged} unchanged`,
    skip > 0 && `${skip} skipped${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}`,
    error > 0 && `${count(error, 'error')}${old > 0 ? ` (${old} also at the base)` : ''}`,
    hooks > 0 && count(hooks, 'changed hook'),
  ].filter((part) => part !== false);
}

const mayLackDeletes = ({ notices, apps = [] }: Report): boolean =>
  [...notices, ...apps.flatMap((app) => app.notices)].some(({ code }) => code === 'inventory-unreadable');

/** Whether some object or app could not be planned, so that more may change than is listed. */
const hidesSomething = (report: Report): boolean =>
  report.incomplete.length > 0 ||
  mayLackDeletes(report) ||
  report.actions.some((action) => blocksApply(action) || isUnreadable(action)) ||
  (report.apps ?? []).some(({ state }) => state === 'unrendered' || state === 'failed');

/** It says "No changes" only if nothing is hidden from the plan. */
export function summaryLine(report: Report): string {
  const { actions, hooks, apps = [] } = report;
  const inState = (state: AppState): number => apps.filter((app) => app.state === state).length;
  const unchecked = apps.filter(({ state, message }) => state === 'untouched' && message).length;
  const states = (['planned', 'untouched', 'unrendered', 'failed'] as const)
    .filter(inState)
    .map(
      (state) =>
        `${inState(state)} ${state}${state === 'untouched' && unchecked > 0 ? ` (${unchecked} not rendered)` : ''}`,
    );
  const ofApps = states.length > 0 ? ` Apps: ${states.join(', ')}.` : '';
  const tally = tallyOf([...actions, ...hooks]).join(', ');
  return !actions.some(isChange) && hooks.every(({ type }) => type === 'Unchanged') && !hidesSomething(report)
    ? `No changes${tally && `: ${tally}`}.${ofApps}`
    : `Plan: ${tally || 'incomplete'}${mayLackDeletes(report) ? '; deletes may be missing' : ''}.${ofApps}`;
}

export function whereLine({
  cluster,
  inventory,
  apps,
}: Pick<Report, 'cluster' | 'inventory' | 'apps'>): string {
  if (apps) {
    const clusters = unique([cluster, ...apps.flatMap((app) => app.cluster ?? [])].map(nameOfCluster));
    return `${clusters.length > 1 ? 'Clusters' : 'Cluster'} ${enumerate(clusters)}`;
  }
  const where = `Cluster ${nameOfCluster(cluster)}`;
  return inventory
    ? `${where}, inventory ${inventory.type === 'configmap' ? '' : `${inventory.type}:`}${qualifiedName(inventory)}`
    : where;
}

const nameOfCluster = ({ context, server, version }: ClusterInfo): string =>
  `${context || server} (${version})`;

/** The object, after its app if the run has several. */
export const describeAction = (action: ReportAction): string =>
  action.app ? `${action.app}: ${describeId(action)}` : describeId(action);

/** A few objects by name, and many by kind: "6 objects: Service ×4 and Role ×2". */
export function describeAll(actions: readonly ReportAction[], mostNamed: number): string {
  if (actions.length <= mostNamed) return enumerate(actions.map(describeAction), mostNamed);
  const kinds = [...groupBy(actions, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  const ofKinds = kinds.map(([kind, { length }]) => `${kind} ×${length}`);
  return `${count(actions.length, 'object')}: ${enumerate(ofKinds, 2)}${ofKinds.length > 3 ? ' kinds' : ''}`;
}

const VERIFIED_NOTES = {
  server: undefined,
  replica: undefined,
  local: undefined,
  'stand-in': 'stand-in',
  schema: 'by schema',
  none: 'unverified',
};

const CAUSE_NOTES = { change: undefined, drift: 'drift', both: 'with drift' };

/** A few words on what is special about an action. */
export function notesOf(action: ReportAction): string[] {
  const codes = action.findings.filter(({ code }) => code !== 'exported-metadata').map(({ code }) => code);
  return [
    ...new Set([
      action.outcome,
      action.phases && `${action.phases.join('/')} hook`,
      action.gates && 'gate',
      action.accepted && 'accepted',
      action.reason ?? VERIFIED_NOTES[action.verified],
      action.alsoAtBase ? 'also at the base' : action.cause && CAUSE_NOTES[action.cause],
      ...codes,
    ]),
  ].filter((note) => note !== undefined);
}

export const findingMessage = ({ message, alsoAtBase }: Finding): string =>
  alsoAtBase ? `${message} The base has this too.` : message;

/** An Unchanged object is listed only on request, or if there is something to say about it. */
export const isWorthListing = (action: ReportAction): boolean =>
  action.type !== 'Unchanged' ||
  action.gates !== undefined ||
  action.accepted !== undefined ||
  action.findings.some(({ code }) => code !== 'exported-metadata');
