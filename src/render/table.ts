// The default output: a table of actions, then the details of each, then a summary.
import { KNOWN_AFTER_APPLY } from '../model/action.ts';
import { describeId } from '../model/identity.ts';
import { fromPointer } from '../model/json.ts';
import { describeSource } from '../model/object.ts';
import { count, enumerate } from '../model/words.ts';
import type { ReportApp } from '../report/report.js';
import type { Report, ReportAction } from '../report/report.ts';
import {
  isWorthAMention,
  notesOfApp,
  noticeTexts,
  outcomeOfApp,
  sectionsByApp,
  touchedApps,
  type AppSection,
} from './apps.js';
import { changeLines } from './change-lines.ts';
import { layOut } from './columns.ts';
import { isWorthListing, notesOf, summaryLine, verbOf, whereLine } from './phrases.ts';
import { paletteOf, SIGNS, type Palette, type RenderOptions } from './style.ts';
import { indent, printable, withoutLogCommands, wrap } from './text.ts';

const MOST_CHANGES = 60;
const MOST_LINES_A_VALUE = 40;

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

function detailsOf(action: ReportAction, width: number, palette: Palette): string[] {
  const room = width - 4;
  const changes = action.changes ?? [];
  const hidden = changes.length - MOST_CHANGES;
  const body = [
    ...(action.message ? wrap(printable(action.message), room) : []),
    ...(action.gates ?? [])
      .flatMap((message) => wrap(printable(`gate: ${message}`), room))
      .map((line) => palette.of('danger', line)),
    ...(action.renamedFrom ? [palette.dim(`It succeeds ${printable(action.renamedFrom)}:`)] : []),
    ...(action.type === 'Error' && changes.length > 0
      ? [
          palette.dim(
            action.reason === 'conflict' ? 'Forcing would change:' : 'The manifest differs like this:',
          ),
        ]
      : []),
    ...changes
      .slice(0, MOST_CHANGES)
      .flatMap((change) => changeLines(change, { width: room, lines: MOST_LINES_A_VALUE }))
      .map(palette.line),
    ...(hidden > 0 ? [palette.dim(`… ${count(hidden, 'more change')}; -o diff shows them all`)] : []),
    ...(action.type === 'Create' && action.unknown
      ? wrap(
          printable(
            `${KNOWN_AFTER_APPLY}: ${enumerate(action.unknown.map((pointer) => fromPointer(pointer).join('.')))}`,
          ),
          room,
        ).map(palette.dim)
      : []),
    ...action.findings.flatMap(({ severity, code, message }) =>
      wrap(printable(`${severity} ${code}: ${message}`), room - 2).map((line, index) =>
        palette.of(severity, index === 0 ? line : `  ${line}`),
      ),
    ),
  ];
  if (body.length === 0) return [];
  const [title, source] = [
    `${SIGNS[action.type]} ${printable(describeId(action))}`,
    action.source ? printable(describeSource(action.source)) : '',
  ];
  const heading = palette.bold(palette.of(action.type, title));
  const top = !source
    ? [heading]
    : title.length + source.length + 2 <= width
      ? [`${heading}  ${palette.dim(source)}`]
      : [heading, `    ${palette.dim(source)}`];
  return [...top, ...indent(body, 4)];
}

function appTable(sections: readonly AppSection[], palette: Palette): string[] {
  const rows = sections.map((section) =>
    [section.app.name, outcomeOfApp(section), notesOfApp(section).join(', ')].map((cell) => [
      printable(cell),
    ]),
  );
  const hasNotes = rows.some(([, , notes]) => notes?.[0]);
  const [head = [], ...body] = layOut([[['APP'], ['PLAN'], [hasNotes ? 'NOTES' : '']], ...rows]);
  return rows.length > 0 ? [...head.map(palette.dim), ...body.flat()] : [];
}

export function renderTable(report: Report, { colour, width, showUnchanged }: RenderOptions): string {
  const palette = paletteOf(colour);
  const wrapped = (text: string): string[] => wrap(printable(text), width);
  const objects = (all: readonly ReportAction[]): string[][] => {
    const actions = all.filter((action) => showUnchanged || isWorthListing(action));
    return [
      actions.length > 0 ? actionTable(actions, width, palette) : [],
      ...actions.map((action) => detailsOf(action, width, palette)),
    ];
  };
  const heading = ({ name, cluster, message, gates = [] }: ReportApp): string[] => [
    palette.bold(
      printable(
        `App ${name}${cluster && cluster.context !== report.cluster.context ? ` in ${cluster.context}` : ''}`,
      ),
    ),
    ...[...(message?.split('\n') ?? []), ...gates.map((gate) => `gate: ${gate}`)].flatMap(wrapped),
  ];
  const sections = [
    wrapped(whereLine(report)).map(palette.dim),
    appTable(touchedApps(report), palette),
    ...(report.apps ? [] : objects(report.actions)),
    ...sectionsByApp(report)
      .filter((section) => isWorthAMention(section) || (showUnchanged && section.actions.length > 0))
      .flatMap(({ app, actions }) => [heading(app), ...objects(actions)]),
    noticeTexts(report).flatMap((text) => wrapped(`Note: ${text}`)),
    [palette.bold(summaryLine(report))],
  ];
  return withoutLogCommands(
    `${sections
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n')}\n`,
  );
}
