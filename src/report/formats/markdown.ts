// A pull-request comment: the verdict, what needs attention, and then the diffs, folded.
import { count, enumerate, shorten } from '../../model/words.ts';
import type { Report } from '../document.ts';
import { patternsToAccept } from '../verdict.ts';
import { noticeTexts } from './apps.ts';
import { sectionsOf } from './markdown-sections.ts';
import { code, codeBlock, folded, prose } from './markdown-text.ts';
import { summaryLine, whereLine } from './phrases.ts';
import type { DetailOptions } from './style.ts';
import { printable, withoutLogCommands } from './text.ts';
import { isAllClear, verdictLine } from './verdict-line.ts';
import { viewOf } from './view.ts';

/** GitHub takes 65,536 characters. The rest is for the closing note, and for `check`'s marker and footer. */
const BUDGET = 64_000;
const MOST_NOTICES = 8;

export interface CommentOptions extends DetailOptions {
  /** The address of the HTML report, for a comment that cannot hold everything. */
  readonly reportUrl?: string;
  /** In characters, where it is not GitHub's. */
  readonly budget?: number;
}

export const ACCEPT_PREFIX = 'kubeplan-accept:';

const markOf = (report: Report): string =>
  ({ error: '❌', gate: '⛔', incomplete: '⚠️', pass: isAllClear(report) ? '✅' : '⚠️' })[report.verdict];

function driftNote({ actions }: Report): string {
  const drifted = actions.filter(({ cause, alsoAtBase }) => cause === 'drift' && !alsoAtBase).length;
  return drifted > 0
    ? ` ${count(drifted, 'action')} ${drifted === 1 ? 'is' : 'are'} drift that was there before this branch.`
    : '';
}

function acceptOffer(report: Report): string[] {
  const lines = patternsToAccept(report)
    .slice(0, 30)
    .map((pattern) => `${ACCEPT_PREFIX} ${printable(shorten(pattern, 400))}`);
  return lines.length > 0
    ? [`If this is meant, add to the description and run the check again:\n\n${codeBlock(lines)}`]
    : [];
}

export function formatMarkdown(report: Report, options: CommentOptions = {}): string {
  const isWhole = options.detail === 'full';
  const view = viewOf(report, options);
  const texts = noticeTexts(view);
  const mostNotices = isWhole ? Infinity : MOST_NOTICES;
  const notices = withoutLogCommands(
    texts
      .slice(0, mostNotices)
      .map((text) => `> ${prose(text)}`)
      .join('\n>\n'),
  );
  const blocks = [
    `### ${markOf(report)} ${verdictLine(report)}`,
    `**${summaryLine(report)}**${driftNote(report)} ${prose(whereLine(report))}.`,
    ...(report.acceptInDescription ? acceptOffer(report) : []),
  ].map(withoutLogCommands);
  let isCut = false;
  const leftOut: string[] = texts.length > mostNotices ? [count(texts.length - mostNotices, 'note')] : [];
  const budget = isWhole ? Infinity : (options.budget ?? BUDGET);
  const sections = sectionsOf(report, view, options, budget).filter(({ items }) => items.length > 0);
  let room = budget - [...blocks, notices].join('\n\n').length;
  for (const [
    index,
    { heading, items, isMinor, isAlwaysFolded, isGrave, most, head },
  ] of sections.entries()) {
    // Each later section keeps a share, so that one of many small diffs cannot push out a whole topic.
    let own = room - 200 - (isGrave ? 0 : Math.min(room / 2, 4000 * (sections.length - 1 - index)));
    const shown: string[] = [];
    for (const item of isWhole ? items : items.slice(0, most)) {
      const made = own > 200 ? item() : undefined;
      const text = made && withoutLogCommands(made.text);
      if (text === undefined || text.length + 2 > own) continue;
      isCut ||= made?.isCut === true;
      shown.push(text);
      own -= text.length + 2;
    }
    if (shown.length < items.length) leftOut.push(`${items.length - shown.length} under "${heading}"`);
    if (shown.length === 0) continue;
    const body = head ? [head, ...shown].join('\n') : shown.join(shown[0]?.startsWith('-') ? '\n' : '\n\n');
    const block =
      isAlwaysFolded || (isMinor && items.length > 5)
        ? `#### ${heading}\n\n${folded(`Show ${shown.length}`, `<blockquote>\n\n${body}\n\n</blockquote>`)}`
        : `#### ${heading}\n\n${body}`;
    blocks.push(block);
    room -= block.length + 2;
  }
  if (notices) blocks.push(notices);
  const whole = options.reportUrl
    ? `[The HTML report](${options.reportUrl}) has everything.`
    : `The HTML report has everything: ${code('-o html')}.`;
  if (leftOut.length > 0) blocks.push(`**Left out to fit a comment:** ${enumerate(leftOut, 10)}. ${whole}`);
  else if (isCut) blocks.push(`Long diffs are cut short. ${whole}`);
  return `${blocks.join('\n\n')}\n`;
}
