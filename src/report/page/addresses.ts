// The address after `#` of each view. An object's never starts with a slash.
import type { PageApp, PageData, PageObject } from '../formats/page-data.ts';

export type Item = PageApp | PageObject;

export const OVERVIEW = '#/';

export const isObject = (item: Item): item is PageObject => 'anchor' in item;

const pathOf = (item: Item): string => (isObject(item) ? item.anchor : `/app/${item.name}`);

/** A lone surrogate cannot be encoded. */
const wellFormed = (text: string): string => text.replace(/\p{Surrogate}/gu, '\ufffd');

export const addressOf = (item: Item): string =>
  `#${wellFormed(pathOf(item)).split('/').map(encodeURIComponent).join('/')}`;

/** Undefined if this report has nothing there. An address may be typed without its escapes. */
export const viewAt = ({ apps, objects }: PageData, hash: string): Item | 'overview' | undefined =>
  OVERVIEW.startsWith(hash)
    ? 'overview'
    : [...apps, ...objects].find((item) => `#${pathOf(item)}` === hash || addressOf(item) === hash);
