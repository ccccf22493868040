// Field-level changes as lines of text. The first character of each is `+`, `-`, `~`, `…` or a space.
import { isList, type Json } from '../../model/json.ts';
import { count, enumerate } from '../../model/words.ts';
import type { Change } from '../../objects/diff/changes.ts';
import { hunksBetween, splitLines } from '../../objects/diff/hunks.ts';
import { commonKey } from '../../objects/diff/list-keys.ts';
import { printable } from './text.ts';
import { toYaml } from './yaml.ts';

export interface ShownChange extends Change {
  /** How many items of a list change in this way. The path then has `[*]`. */
  readonly places?: number;
}

export interface LineLimits {
  readonly width: number;
  /** The most lines for one value. With no limit, long lines stay whole too. */
  readonly lines: number;
}

/** A `…` alone only parts two hunks. */
export const standsForMore = (line: string): boolean => line.startsWith('…') && line.length > 1;

const LONGEST_LINE = 240;

/** A long line is cut to the part around `focus`. */
function excerpt(line: string, focus = 0): string {
  if (line.length <= LONGEST_LINE) return printable(line);
  const start = Math.max(0, Math.min(focus - 40, line.length - LONGEST_LINE));
  return `${start > 0 ? '…' : ''}${printable(line.slice(start, start + LONGEST_LINE))}${start + LONGEST_LINE < line.length ? '…' : ''}`;
}

function firstDifference(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return index;
}

const valueLines = (value: Json | undefined): string[] =>
  value === undefined ? [] : splitLines(toYaml(value));
const isText = (value: Json | undefined): value is string =>
  typeof value === 'string' && value.includes('\n');
/** A mask reads better without the quotes that YAML gives it. */
const unquoted = (line: string): string => line.replace(/^"(\*\*\*(?: \(\w+\))?)"$/, '$1');

function capped(lines: readonly string[], most: number, focus = 0): string[] {
  const shown = lines
    .slice(0, lines.length > most + 1 ? most : undefined)
    .map(
      (line) =>
        `${line[0]}   ${most === Infinity ? printable(line.slice(1)) : excerpt(line.slice(1), focus)}`.trimEnd() ||
        ' ',
    );
  return shown.length < lines.length
    ? [...shown, `…   ${count(lines.length - shown.length, 'more line')}`]
    : shown;
}

/** A final line break is shown only when it is what changes. */
function textDiff(before: string, after: string): string[] {
  const split = (text: string): string[] =>
    before.endsWith('\n') === after.endsWith('\n') || text.endsWith('\n')
      ? splitLines(text)
      : [...splitLines(text), '\\ no line break at the end'];
  return hunksBetween(split(before), split(after), 2).flatMap(({ lines }, index) =>
    index === 0 ? lines : ['…', ...lines],
  );
}

function orderOf(list: Json | undefined, other: Json | undefined): string {
  const key = isList(list) && isList(other) ? commonKey(list, other) : undefined;
  return isList(list) && key
    ? enumerate(
        list.map((item) => key(item).replace(/^\w+=/, '')),
        12,
      )
    : '';
}

export function changeLines(
  { path: rawPath, before, after, reordered, places }: ShownChange,
  room: LineLimits,
): string[] {
  const path = `${printable(rawPath)}${places ? ` (${places} places)` : ''}`;
  if (reordered)
    return [
      `~ ${path}: the order changes`,
      ...capped([`-${orderOf(before, after)}`, `+${orderOf(after, before)}`], 2),
    ];
  const sign = before === undefined ? '+' : after === undefined ? '-' : '~';
  if (typeof before === 'string' && typeof after === 'string' && (isText(before) || isText(after)))
    return [`~ ${path}:`, ...capped(textDiff(before, after), room.lines)];
  const [old, fresh] = [valueLines(before).map(unquoted), valueLines(after).map(unquoted)];
  const isShort =
    [before, after].every(
      (value) => typeof value !== 'object' || value === null || Object.keys(value).length === 0,
    ) &&
    old.length < 2 &&
    fresh.length < 2;
  const inline = isShort ? `${sign} ${path}: ${printable([...old, ...fresh].join(' → '))}` : undefined;
  if (inline && inline.length <= room.width) return [inline];
  const focus = sign === '~' && isShort ? firstDifference(old[0] ?? '', fresh[0] ?? '') : 0;
  return [
    `${sign} ${path}:`,
    ...capped(
      old.map((line) => `-${line}`),
      room.lines,
      focus,
    ),
    ...capped(
      fresh.map((line) => `+${line}`),
      room.lines,
      focus,
    ),
  ];
}
