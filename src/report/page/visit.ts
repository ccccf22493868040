// What the reader has done on one entry of the browser's history. It is kept there, so that Back and a reload restore it.
import { type Filter, NO_FILTER } from './filter.ts';

interface Visit {
  filter: Filter;
  collapsedApps: readonly string[];
  /** By a key of the view's choosing: how many items a long list shows, or 1 for an open fold. */
  opened: Record<string, number>;
  scroll: number;
  listScroll: number;
  /** The link by which the reader left, as its place among the view's links. */
  leftBy?: number;
}

export const visit: Visit = { filter: NO_FILTER, collapsedApps: [], opened: {}, scroll: 0, listScroll: 0 };

let address: string | undefined;

/** False between a change of the address and `loadVisit`, when `visit` is still that of the entry before. */
export const isVisitCurrent = (): boolean => address === location.hash;

export function saveVisit(changes: Partial<Visit> = {}): void {
  if (!isVisitCurrent()) return;
  history.replaceState(Object.assign(visit, changes), '');
}

/** A new entry keeps the filters of the one before. Returns whether the reader has been here already. */
export function loadVisit(): boolean {
  const stored = history.state as Visit | null;
  address = location.hash;
  Object.assign(visit, { opened: {}, scroll: 0, leftBy: undefined }, stored);
  return stored !== null;
}
