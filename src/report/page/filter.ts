// Which objects the tree lists.
import { groupBy, oncePer } from '../../model/collections.ts';
import type { PageApp, PageData, PageObject } from '../formats/page-data.ts';

export interface Filter {
  readonly actions: ReadonlySet<string>;
  /** With none chosen, the severity does not matter. */
  readonly severities: ReadonlySet<string>;
  readonly search: string;
}

export type Row =
  { readonly app: PageApp; readonly object?: never } | { readonly object: PageObject; readonly app?: never };

const searchTextOf = oncePer(({ app, title, source, notes, remarks, before, after }: PageObject) =>
  [app, title, source, ...notes, ...remarks.map(({ text }) => text), before, after].join('\n').toLowerCase(),
);

/** An unchanged object with a finding, such as a workload that loses its ConfigMap, is listed with the changes. */
const isListedAnyway = ({ action, remarks }: PageObject): boolean =>
  action === 'unchanged' && remarks.some(({ level }) => level !== 'info');

export function objectsPassing(
  objects: readonly PageObject[],
  { actions, severities, search }: Filter,
): PageObject[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return objects.filter(
    (object) =>
      (actions.has(object.action) || (actions.has('update') && isListedAnyway(object))) &&
      (severities.size === 0 || object.remarks.some(({ level }) => severities.has(level))) &&
      words.every((word) => searchTextOf(object).includes(word)),
  );
}

/** Each app with its objects under it, unless it is collapsed. An app that has no plan is always listed. */
export function rowsOf(
  { apps }: PageData,
  objects: readonly PageObject[],
  collapsed: ReadonlySet<string>,
): Row[] {
  if (apps.length === 0) return objects.map((object) => ({ object }));
  const byApp = groupBy(objects, ({ app }) => app);
  return apps
    .filter(({ name, remarks }) => byApp.has(name) || remarks.length > 0)
    .flatMap((app) => [
      { app },
      ...(collapsed.has(app.name) ? [] : (byApp.get(app.name) ?? [])).map((object) => ({ object })),
    ]);
}
