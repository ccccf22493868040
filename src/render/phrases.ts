// Wording that the output formats share.
import { blocksApply } from '../model/action.ts';
import { qualifiedName } from '../model/identity.ts';
import { count } from '../model/words.ts';
import type { Report, ReportAction } from '../report/report.ts';

export const verbOf = (action: ReportAction): string =>
  action.replace ? 'replace' : action.type.toLowerCase();

export function summaryLine({ summary, actions }: Report): string {
  const { create, update, unchanged, delete: deletes, skip, error } = summary;
  const refused = actions.filter((action) => action.type === 'Skip' && blocksApply(action)).length;
  const unreadable = actions.filter(({ reason }) => reason === 'unreadable').length;
  const reasons = [
    refused > 0 && `${refused} for ownership, which blocks apply`,
    unreadable > 0 && `${unreadable} unreadable`,
  ].filter(Boolean);
  const parts = [
    create > 0 && `${create} to create`,
    update > 0 && `${update} to update`,
    deletes > 0 && `${deletes} to delete`,
    unchanged > 0 && `${unchanged} unchanged`,
    skip > 0 && `${skip} skipped${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}`,
    error > 0 && count(error, 'error'),
  ].filter(Boolean);
  if (create + update + deletes + error + refused + unreadable > 0) return `Plan: ${parts.join(', ')}.`;
  return parts.length > 0 ? `No changes: ${parts.join(', ')}.` : 'No changes.';
}

export function whereLine({ cluster, inventory }: Report): string {
  const where = `Cluster ${cluster.context || cluster.server} (${cluster.version})`;
  return inventory
    ? `${where}, inventory ${inventory.type === 'configmap' ? '' : `${inventory.type}:`}${qualifiedName(inventory)}`
    : where;
}

const VERIFIED_NOTES = {
  server: undefined,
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
      action.gates && 'gate',
      action.reason ?? VERIFIED_NOTES[action.verified],
      action.cause && CAUSE_NOTES[action.cause],
      ...codes,
    ]),
  ].filter((note) => note !== undefined);
}

/** An Unchanged object is listed only on request, or if there is something to say about it. */
export const isWorthListing = (action: ReportAction): boolean =>
  action.type !== 'Unchanged' ||
  action.gates !== undefined ||
  action.findings.some(({ code }) => code !== 'exported-metadata');
