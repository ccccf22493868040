import { type Gap, gapsBetween } from './align.ts';

export interface Hunk {
  /** `@@ -1,3 +1,4 @@` */
  readonly header: string;
  /** Each starts with a space, `-` or `+`. */
  readonly lines: readonly string[];
}

export const splitLines = (text: string): string[] =>
  text === '' ? [] : text.replace(/\n$/, '').split('\n');

const range = (start: number, length: number): string =>
  length === 1 ? `${start + 1}` : `${length === 0 ? start : start + 1},${length}`;

/** The hunks of a unified diff. */
export function hunksBetween(before: readonly string[], after: readonly string[], context: number): Hunk[] {
  const clusters: [Gap, ...Gap[]][] = [];
  for (const gap of gapsBetween(before, after)) {
    const cluster = clusters.at(-1);
    if (cluster && gap.beforeStart - (cluster.at(-1)?.beforeEnd ?? 0) <= 2 * context) cluster.push(gap);
    else clusters.push([gap]);
  }
  return clusters.map((gaps) => {
    const [first, last] = [gaps[0], gaps.at(-1) ?? gaps[0]];
    const [lead, trail] = [
      Math.min(context, first.beforeStart),
      Math.min(context, before.length - last.beforeEnd),
    ];
    const marked = (mark: string, lines: readonly string[], from: number, to: number): string[] =>
      lines.slice(from, to).map((line) => mark + line);
    const body = gaps.flatMap((gap, index) => [
      marked(' ', before, gaps[index - 1]?.beforeEnd ?? gap.beforeStart - lead, gap.beforeStart),
      marked('-', before, gap.beforeStart, gap.beforeEnd),
      marked('+', after, gap.afterStart, gap.afterEnd),
    ]);
    const from = range(first.beforeStart - lead, last.beforeEnd - first.beforeStart + lead + trail);
    const to = range(first.afterStart - lead, last.afterEnd - first.afterStart + lead + trail);
    return {
      header: `@@ -${from} +${to} @@`,
      lines: [...body, marked(' ', before, last.beforeEnd, last.beforeEnd + trail)].flat(),
    };
  });
}
