// A pull-request comment: the verdict, what needs attention, and then the diffs, folded.
import { blocksApply } from '../model/action.ts';
import { groupBy } from '../model/collections.ts';
import { isKind } from '../model/identity.ts';
import { CRD } from '../model/kinds.ts';
import type { AppState } from '../model/plan.js';
import { count, enumerate } from '../model/words.ts';
import { podTemplateOf } from '../model/workloads.ts';
import type { Report, ReportAction } from '../report/report.ts';
import { noticeTexts, touchedApps } from './apps.js';
import { digestOfReport, needsAttention } from './digest.ts';
import { APP_TABLE_HEAD, appRow, unplannedItem } from './markdown-items.js';
import { attentionItem, detailOf, sharedItem } from './markdown-items.ts';
import { code, folded, prose } from './markdown-text.ts';
import { summaryLine, whereLine } from './phrases.ts';
import { withoutLogCommands } from './text.ts';

/** GitHub takes 65,536 characters. The rest is for the closing note and the comment's marker. */
const BUDGET = 64_500;
const MOST_LISTED = 25;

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

interface Section {
  readonly heading: string;
  readonly items: readonly (() => string)[];
  /** A long list of the unremarkable is itself folded. */
  readonly isMinor?: boolean;
  readonly most?: number;
  /** The items are the rows of a table with this head. */
  readonly head?: string;
}

function sectionsOf(report: Report): Section[] {
  const { ranked, shared, ownChanges } = digestOfReport(report);
  const hasDetail = (action: ReportAction): boolean =>
    action.type === 'Create' ||
    ownChanges(action).length > 0 ||
    action.findings.some(({ severity }) => severity === 'info') ||
    (action.type === 'Skip' && !needsAttention(action));
  const kindOf = (action: ReportAction): string =>
    action.cause === 'drift'
      ? 'drift'
      : action.type === 'Create' && !action.renamedFrom
        ? 'new'
        : isKind(action, CRD)
          ? 'crd'
          : action.type === 'Skip' || action.type === 'Unchanged'
            ? 'same'
            : podTemplateOf(action.updated) ||
                needsAttention(action) ||
                action.changes?.some(({ path }) => path.endsWith('.image'))
              ? 'main'
              : 'other';
  const apps = touchedApps(report);
  const places = new Map(apps.map(({ app }, place) => [app.name, place]));
  const placeOf = ({ app = '' }: ReportAction): number => places.get(app) ?? 0;
  const groups = groupBy(
    ranked.filter(hasDetail).sort((a, b) => placeOf(a) - placeOf(b)),
    kindOf,
  );
  const unplanned = (state: AppState): Section['items'] =>
    apps
      .filter(({ app }) => app.state === state)
      .map(
        ({ app }) =>
          () =>
            unplannedItem(app),
      );
  // No object's diff crowds out the others'.
  const share = Math.max(400, Math.min(6000, BUDGET / 2 / [...groups.values()].flat().length));
  const details = (...names: string[]): Section['items'] =>
    names
      .flatMap((name) => groups.get(name) ?? [])
      .map(
        (action) => () =>
          detailOf(action, ownChanges(action), names.includes('main') ? Math.max(share, 3000) : share),
      );
  const isSmall = details('main', 'other').length <= 10;
  return [
    {
      heading: 'Apps',
      head: APP_TABLE_HEAD,
      most: 2 * MOST_LISTED,
      items: apps.map((section) => () => appRow(section)),
    },
    {
      heading: 'Needs attention',
      most: 4 * MOST_LISTED,
      items: [
        ...unplanned('failed'),
        ...ranked.filter(needsAttention).map((action) => () => attentionItem(action)),
      ],
    },
    { heading: 'Not rendered', isMinor: true, most: MOST_LISTED, items: unplanned('unrendered') },
    { heading: 'Changes', items: isSmall ? details('main', 'other') : details('main') },
    {
      heading: 'The same change on many objects',
      isMinor: true,
      most: MOST_LISTED,
      items: shared.map((each) => () => sharedItem(each)),
    },
    { heading: 'New objects', isMinor: true, items: details('new') },
    { heading: 'Other changes', isMinor: true, items: isSmall ? [] : details('other') },
    { heading: 'CRD changes', isMinor: true, items: details('crd') },
    { heading: 'Left as they are', isMinor: true, items: details('same') },
    { heading: 'Drift, not from this branch', isMinor: true, items: details('drift') },
  ].filter(({ items }) => items.length > 0);
}

export function renderMarkdown(report: Report): string {
  const texts = noticeTexts(report);
  const notices = withoutLogCommands(
    texts
      .slice(0, 8)
      .map((text) => `> ${prose(text)}`)
      .join('\n>\n'),
  );
  const blocks = [`### ${summaryLine(report)}`, `${verdictOf(report)} ${prose(whereLine(report))}.`].map(
    withoutLogCommands,
  );
  const leftOut: string[] = texts.length > 8 ? [count(texts.length - 8, 'note')] : [];
  const sections = sectionsOf(report);
  let room = BUDGET - [...blocks, notices].join('\n\n').length;
  for (const [index, { heading, items, isMinor, most, head }] of sections.entries()) {
    // Each later section keeps a share, so that one of many small diffs cannot push out a whole topic.
    let own = room - 200 - Math.min(room / 2, 4000 * (sections.length - 1 - index));
    const shown: string[] = [];
    for (const item of items.slice(0, most)) {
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
  // The table of apps comes before them.
  if (notices) blocks.splice(sections[0]?.head ? 3 : 2, 0, notices);
  if (leftOut.length > 0)
    blocks.push(
      `**Left out to fit a comment:** ${enumerate(leftOut, 10)}. The JSON report has everything: ${code('kubeplan show REPORT -o diff')}.`,
    );
  return `${blocks.join('\n\n')}\n`;
}
