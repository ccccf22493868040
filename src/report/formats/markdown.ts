// A pull-request comment: the verdict, what needs attention, and then the diffs, folded.
import { blocksApply } from '../../model/action.ts';
import { count, enumerate } from '../../model/words.ts';
import type { Report } from '../report.ts';
import { noticeTexts } from './apps.ts';
import { sectionsOf } from './markdown-sections.ts';
import { code, folded, prose } from './markdown-text.ts';
import { summaryLine, whereLine } from './phrases.ts';
import { narrowed } from './selection.ts';
import type { DetailOptions } from './style.ts';
import { withoutLogCommands } from './text.ts';

/** GitHub takes 65,536 characters. The rest is for the closing note, and the action's marker and footer. */
const BUDGET = 64_000;
const MOST_NOTICES = 8;
/** The line that ends a diff which goes on. */
const CUT_SHORT = /^… +[\d,]+ more line/m;

export interface CommentOptions extends DetailOptions {
  /** The address of the HTML report, for a comment that cannot hold everything. */
  readonly reportUrl?: string;
}

function verdictOf({ actions, apps = [] }: Report): string {
  const [failed, unrendered] = [
    apps.filter(({ state }) => state === 'failed').length,
    apps.filter(({ state }) => state === 'unrendered').length,
  ];
  const [blocked, gated] = [actions.filter(blocksApply).length, actions.filter(({ gates }) => gates).length];
  const drifted = actions.filter(({ cause }) => cause === 'drift').length;
  return [
    blocked > 0 && `❌ **${count(blocked, 'object')} cannot be applied.**`,
    gated > 0 && `⛔ **A gate stops ${count(gated, 'object')}.**`,
    failed > 0 && `❌ **${count(failed, 'app')} failed.**`,
    unrendered > 0 &&
      `${apps.some(({ gates }) => gates) ? '⛔' : '⚠️'} **${count(unrendered, 'app')} could not be rendered.**`,
    blocked + gated + failed + unrendered === 0 && '✅ No errors.',
    drifted > 0 &&
      `${count(drifted, 'action')} ${drifted === 1 ? 'is' : 'are'} drift that was there before this branch.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function formatMarkdown(report: Report, options: CommentOptions = {}): string {
  const isWhole = options.detail === 'full';
  const view = narrowed(report, options.only);
  const texts = noticeTexts(view);
  const mostNotices = isWhole ? Infinity : MOST_NOTICES;
  const notices = withoutLogCommands(
    texts
      .slice(0, mostNotices)
      .map((text) => `> ${prose(text)}`)
      .join('\n>\n'),
  );
  const blocks = [`### ${summaryLine(report)}`, `${verdictOf(report)} ${prose(whereLine(report))}.`].map(
    withoutLogCommands,
  );
  const leftOut: string[] = texts.length > mostNotices ? [count(texts.length - mostNotices, 'note')] : [];
  const budget = isWhole ? Infinity : BUDGET;
  const sections = sectionsOf(report, view.actions, options, budget).filter(({ items }) => items.length > 0);
  let room = budget - [...blocks, notices].join('\n\n').length;
  for (const [index, { heading, items, isMinor, isGrave, most, head }] of sections.entries()) {
    // Each later section keeps a share, so that one of many small diffs cannot push out a whole topic.
    let own = room - 200 - (isGrave ? 0 : Math.min(room / 2, 4000 * (sections.length - 1 - index)));
    const shown: string[] = [];
    for (const item of isWhole ? items : items.slice(0, most)) {
      const text = own > 200 ? withoutLogCommands(item()) : undefined;
      if (text === undefined || text.length + 2 > own) continue;
      shown.push(text);
      own -= text.length + 2;
    }
    if (shown.length < items.length) leftOut.push(`${items.length - shown.length} under "${heading}"`);
    if (shown.length === 0) continue;
    const body = head ? [head, ...shown].join('\n') : shown.join(shown[0]?.startsWith('-') ? '\n' : '\n\n');
    const block =
      isMinor && items.length > 5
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
  else if (blocks.some((block) => CUT_SHORT.test(block))) blocks.push(`Long diffs are cut short. ${whole}`);
  return `${blocks.join('\n\n')}\n`;
}
