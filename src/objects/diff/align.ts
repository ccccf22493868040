import { diffArrays } from 'diff';

/** A stretch that differs: `before[beforeStart, beforeEnd)` gives way to `after[afterStart, afterEnd)`. */
export interface Gap {
  readonly beforeStart: number;
  readonly beforeEnd: number;
  readonly afterStart: number;
  readonly afterEnd: number;
}

/** Myers' search is quadratic in the number of edits, so it is cut off here. */
const MOST_EDITS = 1000;

type Match = readonly [before: number, after: number];

/** A longest common subsequence, or undefined if finding it would cost too much. */
function exactMatches(before: readonly string[], after: readonly string[]): Match[] | undefined {
  // What only one side has cannot match. Leaving it out makes a total rewrite cost nothing.
  const shared = (items: readonly string[], other: ReadonlySet<string>): number[] =>
    [...items.keys()].filter((index) => other.has(items[index] ?? ''));
  const [left, right] = [shared(before, new Set(after)), shared(after, new Set(before))];
  const parts = diffArrays(
    left.map((index) => before[index]),
    right.map((index) => after[index]),
    { maxEditLength: MOST_EDITS },
  );
  if (!parts) return undefined;
  const matches: Match[] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of parts) {
    if (!added && !removed)
      for (let step = 0; step < count; step++) matches.push([left[i + step] ?? 0, right[j + step] ?? 0]);
    if (!added) i += count;
    if (!removed) j += count;
  }
  return matches;
}

/** The differing stretches of two sequences. Past the cut-off the answer is still right, but not the shortest. */
export function gapsBetween(before: readonly string[], after: readonly string[]): Gap[] {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [left, right] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const matches = left.length > 0 && right.length > 0 ? (exactMatches(left, right) ?? []) : [];
  const gaps: Gap[] = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...matches, [left.length, right.length] as const]) {
    if (nextI > i || nextJ > j)
      gaps.push({
        beforeStart: head + i,
        beforeEnd: head + nextI,
        afterStart: head + j,
        afterEnd: head + nextJ,
      });
    [i, j] = [nextI + 1, nextJ + 1];
  }
  return gaps;
}
