// An object's YAML before and after, in two columns. On a narrow screen style.css makes one of them.
import { gapsBetween } from '../../objects/diff/align.ts';
import { splitLines } from '../../objects/diff/hunks.ts';
import { element } from './dom.ts';
import type { Range } from './filter.ts';
import { fold, inBatches } from './folds.ts';
import { hasMatch, marked } from './marks.ts';

const CONTEXT = 3;
const BATCH = 400;

/** The indices of the lines that stand side by side. */
interface Pair {
  readonly left?: number;
  readonly right?: number;
  readonly differs: boolean;
}

/** A list is a run of equal lines, folded. */
type DiffRow = Pair | Pair[];

function rowsOf(before: readonly string[], after: readonly string[]): DiffRow[] {
  let [left, right] = [0, 0];
  const equalUpTo = (end: number): DiffRow[] => {
    const [lead, trail] = [left === 0 && right === 0 ? 0 : CONTEXT, end === before.length ? 0 : CONTEXT];
    const run = Array.from({ length: end - left }, () => ({ left: left++, right: right++, differs: false }));
    return run.length <= lead + trail + 1
      ? run
      : [...run.slice(0, lead), run.slice(lead, run.length - trail), ...run.slice(run.length - trail)];
  };
  const rows = gapsBetween(before, after).flatMap(({ beforeStart, beforeEnd, afterEnd }) => [
    ...equalUpTo(beforeStart),
    ...Array.from({ length: Math.max(beforeEnd - left, afterEnd - right) }, () => ({
      left: left < beforeEnd ? left++ : undefined,
      right: right < afterEnd ? right++ : undefined,
      differs: true,
    })),
  ]);
  return [...rows, ...equalUpTo(before.length)];
}

/** The part of the line that is not in the other one. */
function changedPart(line: string, other: string): Range {
  const most = Math.min(line.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && line[start] === other[start]) start++;
  while (end < most - start && line.at(-1 - end) === other.at(-1 - end)) end++;
  return [start, line.length - end];
}

function sideView(
  index: number | undefined,
  line: string | undefined,
  other: string | undefined,
  change: string,
): HTMLElement {
  if (index === undefined || line === undefined) return element('div', { class: 'side absent' });
  return element('div', { class: `side ${change}` }, [
    element('span', { class: 'number' }, [String(index + 1)]),
    element(
      'span',
      { class: 'line' },
      marked(
        line,
        (change === 'added' || change === 'removed') && other ? changedPart(line, other) : undefined,
      ),
    ),
  ]);
}

export function sideBySide(beforeText = '', afterText = ''): HTMLElement {
  const [before, after] = [splitLines(beforeText), splitLines(afterText)];
  function draw(row: DiffRow, key: string): HTMLElement {
    if (Array.isArray(row)) {
      const isSearched = row.some(({ left = -1 }) => hasMatch(before[left] ?? ''));
      return fold(
        key,
        [`${row.length} unchanged lines`],
        (inner) => inBatches(inner, row, BATCH, draw),
        'fold',
        isSearched,
      );
    }
    const [old, fresh] = [before[row.left ?? -1], after[row.right ?? -1]];
    return element('div', { class: 'pair' }, [
      sideView(row.left, old, fresh, row.differs ? 'removed' : ''),
      sideView(row.right, fresh, old, row.differs ? 'added' : 'same'),
    ]);
  }
  const head = element(
    'div',
    { class: 'pair head' },
    ['Before', 'After'].map((text) => element('span', {}, [text])),
  );
  const hasOneSide = before.length === 0 || after.length === 0;
  return element('div', { class: hasOneSide ? 'diff single' : 'diff' }, [
    head,
    inBatches('diff', rowsOf(before, after), BATCH, draw),
  ]);
}
