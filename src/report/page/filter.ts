// Which apps and objects the list shows, and in which order.
import { groupBy, oncePer } from '../../model/collections.ts';
import type { PageApp, PageData, PageObject } from '../formats/page-data.ts';
import type { Item } from './addresses.ts';

/** Each chosen chip narrows the list to its own kind, or widens it by that among the chips of its group. */
export interface Filter {
  readonly actions: readonly string[];
  readonly severities: readonly string[];
  readonly search: string;
}

export const NO_FILTER: Filter = { actions: [], severities: [], search: '' };

/** From, and up to. */
export type Range = readonly [number, number];

export const wordsOf = ({ search }: Filter): string[] => search.toLowerCase().split(/\s+/).filter(Boolean);

export const isFiltering = (filter: Filter): boolean =>
  filter.actions.length + filter.severities.length + wordsOf(filter).length > 0;

const MOST_MARKS = 50;

export function matchesIn(text: string, words: readonly string[]): Range[] {
  const lower = words.length > 0 ? text.toLowerCase() : '';
  return words.flatMap((word) => {
    const ranges: Range[] = [];
    for (
      let at = lower.indexOf(word);
      at >= 0 && ranges.length < MOST_MARKS;
      at = lower.indexOf(word, at + word.length)
    )
      ranges.push([at, at + word.length]);
    return ranges;
  });
}

const contentOf = oncePer(({ app, title, source, notes, remarks, manifest, before, after }: PageObject) =>
  [app, title, source, ...notes, ...remarks.map(({ text }) => text), manifest, before, after]
    .join('\n')
    .toLowerCase(),
);

const hasAll = (text: string, words: readonly string[]): boolean =>
  words.every((word) => text.includes(word));

const hasSeverity = ({ remarks }: Item, { severities }: Filter): boolean =>
  severities.length === 0 || remarks.some(({ level }) => severities.includes(level));

export const objectsFound = ({ objects }: PageData, filter: Filter): readonly PageObject[] => {
  const words = wordsOf(filter);
  return words.length > 0 ? objects.filter((object) => hasAll(contentOf(object), words)) : objects;
};

/** With no filter, an unchanged object is listed only if it has a warning, such as a workload that loses its ConfigMap. */
export function passingChips(
  found: readonly PageObject[],
  filter: Filter,
  showUnchanged: boolean,
): PageObject[] {
  const listsAll = showUnchanged || isFiltering(filter);
  return found.filter(
    (object) =>
      (filter.actions.length === 0 || filter.actions.includes(object.action)) &&
      hasSeverity(object, filter) &&
      (listsAll || object.action !== 'unchanged' || object.remarks.some(({ level }) => level !== 'info')),
  );
}

/** The apps that are listed for their own sake: those without a plan, and any whose name is searched for. */
export function appsFound({ apps }: PageData, filter: Filter): PageApp[] {
  const words = wordsOf(filter);
  const isFound = ({ name, isUnplanned, remarks }: PageApp): boolean =>
    isUnplanned
      ? hasAll([name, ...remarks.map(({ text }) => text)].join('\n').toLowerCase(), words)
      : words.length > 0 && hasAll(name.toLowerCase(), words);
  return filter.actions.length > 0 ? [] : apps.filter((app) => isFound(app) && hasSeverity(app, filter));
}

/** Each app with its objects under it. What the search finds by name comes first, so an app can stand twice. */
export function rowsOf(
  data: PageData,
  objects: readonly PageObject[],
  filter: Filter,
  collapsed: readonly string[],
): Item[] {
  const words = wordsOf(filter);
  const found = new Set(appsFound(data, filter));
  return [true, false].flatMap((byName): Item[] => {
    const belongs = (name: string): boolean => hasAll(name.toLowerCase(), words) === byName;
    const own = objects.filter(({ title }) => belongs(title));
    if (data.apps.length === 0) return own;
    const byApp = groupBy(own, ({ app }) => app);
    return data.apps
      .filter((app) => byApp.has(app.name) || (found.has(app) && belongs(app.name)))
      .flatMap((app) => [app, ...(collapsed.includes(app.name) ? [] : (byApp.get(app.name) ?? []))]);
  });
}
