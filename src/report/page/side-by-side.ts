// An object's YAML before and after, in two columns.
import { gapsBetween } from '../../objects/diff/align.ts';
import { splitLines } from '../../objects/diff/hunks.ts';
import { button, element, inBatches } from './dom.ts';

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

/** The line, with the part marked that is not in the other one. */
function marked(line: string, other: string): (string | HTMLElement)[] {
  const most = Math.min(line.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && line[start] === other[start]) start++;
  while (end < most - start && line.at(-1 - end) === other.at(-1 - end)) end++;
  return [
    line.slice(0, start),
    element('mark', {}, [line.slice(start, line.length - end)]),
    line.slice(line.length - end),
  ];
}

export function sideBySide(beforeText = '', afterText = ''): HTMLElement {
  const [before, after] = [splitLines(beforeText), splitLines(afterText)];
  const cells = (
    index: number | undefined,
    line: string | undefined,
    other: string | undefined,
    change: string,
  ): HTMLElement[] => [
    element('span', { class: 'number' }, [index !== undefined && String(index + 1)]),
    element(
      'span',
      { class: line === undefined ? 'line absent' : `line ${change}` },
      change && line && other ? marked(line, other) : [line],
    ),
  ];
  function draw(row: DiffRow): HTMLElement {
    if (Array.isArray(row)) {
      const fold = button(
        `${row.length} unchanged lines`,
        () => fold.replaceWith(inBatches(row, BATCH, draw)),
        { class: 'fold' },
      );
      return fold;
    }
    const [old, fresh] = [before[row.left ?? -1], after[row.right ?? -1]];
    return element('div', { class: 'pair' }, [
      ...cells(row.left, old, fresh, row.differs ? 'removed' : ''),
      ...cells(row.right, fresh, old, row.differs ? 'added' : ''),
    ]);
  }
  const head = element(
    'div',
    { class: 'pair head' },
    ['', 'Before', '', 'After'].map((text) => element('span', {}, [text])),
  );
  return element('div', { class: 'diff' }, [head, inBatches(rowsOf(before, after), BATCH, draw)]);
}
