// The default output: what needs attention, the images that change, then the rest, and a summary.
import { describeId } from '../../model/identity.ts';
import { enumerate } from '../../model/words.ts';
import type { Report, ReportAction, ReportApp } from '../document.ts';
import { imageStep, replacedImagesIn } from '../images.ts';
import { hasFailed } from '../verdict.ts';
import {
  type AppSection,
  declarationsAmong,
  notesOfApp,
  noticeTexts,
  sectionsByApp,
  tallyOfApp,
  touchedApps,
} from './apps.ts';
import { layOut } from './columns.ts';
import { describeAll, isWorthListing, notesOf, summaryLine, verbOf, whereLine } from './phrases.ts';
import { byRisk, hasWarning, needsAttention } from './risk.ts';
import { type FormatOptions, type Palette, paletteOf, SIGNS } from './style.ts';
import { detailsOf } from './table-details.ts';
import { AFTER_A_COMMA, indent, printable, withoutLogCommands, wrap } from './text.ts';
import { verdictLevel, verdictLine } from './verdict-line.ts';
import { acceptedIn, gapsOf, oldFaultsOf, type SharedMessage, viewOf } from './view.ts';

/** Lines that stand together, with an empty line after them. */
type Block = readonly string[];

function actionTable(actions: readonly ReportAction[], width: number, palette: Palette): string[] {
  const cells = actions.map(
    (action) =>
      [
        `${SIGNS[action.type]} ${verbOf(action)}`,
        printable(describeId(action)),
        printable(notesOf(action).join(', ')),
      ] as const,
  );
  const widest = (column: 0 | 1 | 2): number =>
    cells.reduce((most, row) => Math.max(most, row[column].length), 0);
  const room = width - widest(0) - 4;
  const objectWidth = Math.min(widest(1), room - Math.min(widest(2), 20));
  const rows = cells.map(([verb, object, notes]) => [
    [verb],
    wrap(object, objectWidth),
    wrap(notes, room - objectWidth),
  ]);
  const [head = [], ...body] = layOut([[['  ACTION'], ['OBJECT'], [widest(2) > 0 ? 'NOTES' : '']], ...rows]);
  return [
    ...head.map(palette.dim),
    ...body.flatMap((lines, index) =>
      lines.map((line) => palette.of(actions[index]?.type ?? 'Unchanged', line)),
    ),
  ];
}

function imageLines(actions: readonly ReportAction[], width: number, palette: Palette): string[] {
  return replacedImagesIn(actions).flatMap((image) => {
    const [step, users] = [printable(imageStep(image)), printable(describeAll(image.actions, 12))];
    return step.length + users.length + 4 <= width
      ? [`${palette.line(`~ ${step}`)}  ${palette.dim(users)}`]
      : [palette.line(`~ ${step}`), ...indent(wrap(users, width - 4, AFTER_A_COMMA).map(palette.dim), 4)];
  });
}

function appTable(sections: readonly AppSection[], palette: Palette): string[] {
  const rows = sections.map((section) =>
    [section.app.name, tallyOfApp(section), notesOfApp(section).join(', ')].map((cell) => [printable(cell)]),
  );
  const hasNotes = rows.some(([, , notes]) => notes?.[0]);
  const [head = [], ...body] = layOut([[['APP'], ['PLAN'], [hasNotes ? 'NOTES' : '']], ...rows]);
  return rows.length > 0 ? [...head.map(palette.dim), ...body.flat()] : [];
}

function appHeading(
  { name, cluster, message, gates = [] }: ReportApp,
  report: Report,
  width: number,
  palette: Palette,
): Block {
  const where = cluster && cluster.context !== report.cluster.context ? ` in ${cluster.context}` : '';
  return [
    palette.bold(printable(`App ${name}${where}`)),
    ...[...(message?.split('\n') ?? []), ...gates.map((gate) => `gate: ${gate}`)].flatMap((line) =>
      wrap(printable(line), width),
    ),
  ];
}

export function formatTable(
  report: Report,
  { colour, width, showUnchanged, detail, only }: FormatOptions,
): string {
  const palette = paletteOf(colour);
  const wrapped = (text: string): string[] => wrap(printable(text), width);
  const view = viewOf(report, { only, detail });
  const listed = view.actions.filter((action) => showUnchanged || isWorthListing(action));
  const details = detailsOf(detail === 'summary' ? [] : listed, { width, palette, folds: detail !== 'full' });

  /** An unchanged object whose findings are all told with many others' needs no row. */
  const hasRow = (action: ReportAction): boolean =>
    showUnchanged || action.type !== 'Unchanged' || hasWarning(action) || details.of(action).length > 0;
  const objects = (actions: readonly ReportAction[]): Block[] =>
    actions.length > 0 ? [actionTable(actions, width, palette), ...actions.map(details.of)] : [];
  /** `isNamed` picks the apps that are named even with no object to list. */
  const byApp = (actions: readonly ReportAction[], isNamed: (app: ReportApp) => boolean): Block[] =>
    report.apps
      ? sectionsByApp({ ...view, actions })
          .filter((section) => section.actions.length > 0 || isNamed(section.app))
          .flatMap((section) => [
            appHeading(section.app, report, width, palette),
            ...objects(section.actions),
          ])
      : objects(actions);
  const titled = (title: string, blocks: readonly Block[]): Block[] =>
    blocks.some(({ length }) => length > 0) ? [[palette.bold(`── ${title}`)], ...blocks] : [];

  const messages = (shared: readonly SharedMessage[]): Block[] =>
    shared.map(({ subjects, message }) => [
      ...wrap(printable(enumerate(subjects, detail === 'full' ? Infinity : 3)), width, AFTER_A_COMMA)
        .filter(Boolean)
        .map(palette.bold),
      ...indent(
        message.split('\n').flatMap((line) => wrap(printable(line), width - 4)),
        4,
      ),
    ]);

  const body = (): Block[] => {
    const isNamed = (app: ReportApp): boolean => hasFailed(app) || (app.state === 'failed' && !!app.gates);
    const gaps = titled('Not planned', messages(gapsOf(report)));
    if (detail === 'summary') return [...byApp(byRisk(listed), isNamed), ...gaps];
    const declarations = declarationsAmong(view);
    const lead = [
      ...titled('Needs attention', byApp(byRisk(listed.filter(needsAttention)), isNamed)),
      ...gaps,
      ...titled('Images', [
        imageLines(
          listed.filter((action) => !declarations.has(action)),
          width,
          palette,
        ),
      ]),
    ];
    const rest = byApp(
      byRisk(listed.filter((action) => !needsAttention(action) && hasRow(action))),
      () => false,
    );
    return [
      ...lead,
      ...(lead.length > 0 ? titled('Changes', rest) : rest),
      ...titled('The same on many objects', details.repeated),
      ...titled('Also fails at the base', messages(oldFaultsOf(view))),
    ];
  };
  const sections = [
    wrapped(whereLine(report)).map(palette.dim),
    appTable(touchedApps(only ? viewOf(report, { detail }) : view), palette),
    ...body(),
    ...titled('Accepted', [acceptedIn(report).map(printable)]),
    details.folded ? wrapped(details.folded).map(palette.dim) : [],
    noticeTexts(view).flatMap((text) => wrapped(`Note: ${text}`)),
    [summaryLine(report), palette.bold(palette.of(verdictLevel(report), verdictLine(report)))],
  ];
  return withoutLogCommands(
    `${sections
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n')}\n`,
  );
}
