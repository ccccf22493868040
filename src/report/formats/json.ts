import { stringifyJson } from '../../model/json-text.ts';
import { unicodeEscape } from './text.ts';

/** JSON that is also safe on a terminal and in a CI log. The escapes do not change its value. */
export const formatJson = (value: unknown, indent: number | undefined): string =>
  `${stringifyJson(value, indent).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?=#(?:vso)?\[)/g, unicodeEscape)}\n`;
