// What the default output says below its table: each object's changes and findings, and what many have in common.
import { KNOWN_AFTER_APPLY } from '../../model/action.ts';
import type { Finding } from '../../model/finding.ts';
import { describeId } from '../../model/identity.ts';
import { fromPointer } from '../../model/json.ts';
import { describeSource } from '../../model/object.ts';
import { count, enumerate } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { splitLines } from '../../objects/diff/hunks.ts';
import type { ReportAction } from '../document.ts';
import { changeLines, type ShownChange } from './change-lines.ts';
import { crdLines, descriptionsIn } from './crd-summary.ts';
import { foldActions, type ObjectDetails, repeatedChangeLines } from './folding.ts';
import { describeAll, findingMessage } from './phrases.ts';
import { hasWarning, needsAttention } from './risk.ts';
import { type Palette, SIGNS } from './style.ts';
import { AFTER_A_COMMA, indent, printable, wrap } from './text.ts';
import { toYaml } from './yaml.ts';

const MOST_LINES_A_VALUE = 40;
/** The lines of changes that the objects of a plan share between them. */
const BUDGET = 120;
/** What an object keeps however large the plan is. */
const FEWEST_LINES = { ordinary: 2, workload: 20, grave: 200 };

interface Layout {
  readonly width: number;
  readonly palette: Palette;
  readonly folds: boolean;
}

export interface Details {
  of(action: ReportAction): string[];
  readonly repeated: readonly string[][];
  /** A sentence on what was folded, if anything was. */
  readonly folded?: string;
}

/** The most that each can have so that all fit the budget. What the short ones leave goes to the long ones. */
function fairShare(sizes: readonly number[], budget: number): number {
  let left = budget;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return Math.floor(share);
    left -= size;
  }
  return Infinity;
}

/** Whole changes, each a list of lines, while they fit. If not even the first does, its place is named. */
function fitted(changes: readonly (readonly string[])[], most: number): { lines: string[]; cut: number } {
  const total = changes.reduce((sum, { length }) => sum + length, 0);
  if (total <= most + 1) return { lines: changes.flat(), cut: 0 };
  let size = 0;
  const whole = changes.filter(({ length }) => (size += length) <= most);
  const lines = whole.flat();
  const place = changes[0]?.[0]?.slice(2).replace(/:$/, '');
  const rest =
    whole.length > 0
      ? count(changes.length - whole.length, 'more change')
      : `${count(changes.length, 'change')}, ${changes.length > 1 ? 'the first ' : ''}in ${place}`;
  return { lines: [...lines, `… ${rest}`], cut: total - lines.length };
}

const findingLines = (finding: Finding, room: number, palette: Palette): string[] =>
  wrap(printable(`${finding.severity} ${finding.code}: ${findingMessage(finding)}`), room - 2).map(
    (line, index) => palette.of(finding.severity, index === 0 ? line : `  ${line}`),
  );

function headingOf(action: ReportAction, { width, palette }: Layout): string[] {
  const title = `${SIGNS[action.type]} ${printable(describeId(action))}`;
  const source = action.source ? printable(describeSource(action.source)) : '';
  const heading = palette.bold(palette.of(action.type, title));
  if (!source) return [heading];
  return title.length + source.length + 2 <= width
    ? [`${heading}  ${palette.dim(source)}`]
    : [heading, `    ${palette.dim(source)}`];
}

function objectLines(
  action: ReportAction,
  { crd, findings }: ObjectDetails,
  changes: readonly string[],
  layout: Layout,
): string[] {
  const { palette } = layout;
  const room = layout.width - 4;
  const unknown = (action.type === 'Create' ? (action.unknown ?? []) : []).map((pointer) =>
    fromPointer(pointer).join('.'),
  );
  const body = [
    ...(action.message ? wrap(printable(action.message), room) : []),
    ...(action.gates ?? [])
      .flatMap((message) => wrap(printable(`gate: ${message}`), room))
      .map((line) => palette.of('danger', line)),
    ...(action.accepted ?? []).flatMap((message) => wrap(printable(`accepted: ${message}`), room)),
    ...(action.renamedFrom ? [palette.dim(`It succeeds ${printable(action.renamedFrom)}:`)] : []),
    ...(action.type === 'Error' && action.changes?.length
      ? [
          palette.dim(
            action.alsoAtBase
              ? 'The base fails alike. The branch changes:'
              : action.reason === 'conflict'
                ? 'Forcing would change:'
                : 'The manifest differs like this:',
          ),
        ]
      : []),
    ...[...changes, ...(crd ? crdLines(crd, room) : [])].map(palette.line),
    // A new hook runs at once, and is in no later plan, so the reader sees it whole.
    ...(action.phases && action.type === 'Create'
      ? splitLines(toYaml(action.updated ?? null))
          .slice(0, layout.folds ? FEWEST_LINES.grave : undefined)
          .map((line) => palette.line(`+ ${printable(line)}`))
      : []),
    ...(unknown.length > 0
      ? wrap(printable(`${KNOWN_AFTER_APPLY}: ${enumerate(unknown)}`), room).map(palette.dim)
      : []),
    ...findings.flatMap((finding) => findingLines(finding, room, palette)),
  ];
  return body.length > 0 ? [...headingOf(action, layout), ...indent(body, 4)] : [];
}

const fewestLinesOf = (action: ReportAction): number =>
  FEWEST_LINES[
    needsAttention(action)
      ? 'grave'
      : hasWarning(action) || podTemplateOf(action.updated)
        ? 'workload'
        : 'ordinary'
  ];

export function detailsOf(actions: readonly ReportAction[], layout: Layout): Details {
  const { width, palette, folds } = layout;
  const folding = foldActions(actions, folds);
  const limits = { width: width - 4, lines: folds ? MOST_LINES_A_VALUE : Infinity };
  const linesOf = (change: ShownChange): string[] => changeLines(change, limits);
  const whole = actions.map((action) => {
    const details = folding.ownDetailsOf(action);
    return { action, details, changes: details.changes.map(linesOf) };
  });
  const share = folds
    ? fairShare(
        whole.map(({ changes }) => changes.flat().length),
        BUDGET,
      )
    : Infinity;
  const shown = new Map(
    whole.map(({ action, details, changes }) => {
      const { lines, cut } = fitted(changes, Math.max(share, fewestLinesOf(action)));
      return [action, { cut, lines: objectLines(action, details, lines, layout) }];
    }),
  );

  const on = (sharing: readonly ReportAction[]): string[] =>
    indent(wrap(printable(`on ${describeAll(sharing, 6)}`), width - 4, AFTER_A_COMMA).map(palette.dim), 4);
  const repeats = [...folding.repeatedFindings, ...folding.repeatedChanges];
  const sum = (amounts: readonly number[]): number => amounts.reduce((total, amount) => total + amount, 0);
  const amounts = [
    [sum(repeats.map(({ actions: { length } }) => length - 1)), 'repeat'],
    [sum(whole.map(({ details: { crd } }) => (crd ? descriptionsIn(crd) : 0))), 'CRD description'],
    [sum([...shown.values()].map(({ cut }) => cut)), 'line of long diffs', 'lines of long diffs'],
  ] as const;
  const folded = amounts
    .filter(([amount]) => amount > 0)
    .map(([amount, one, many]) => count(amount, one, many));
  return {
    of: (action) => shown.get(action)?.lines ?? [],
    repeated: [
      folding.repeatedFindings.flatMap(({ item, actions: sharing }) => [
        ...findingLines(item, width, palette),
        ...on(sharing),
      ]),
      folding.repeatedChanges.flatMap((repeated) => [
        ...repeatedChangeLines(repeated, limits).map(palette.line),
        ...on(repeated.actions),
      ]),
    ],
    folded:
      folded.length > 0
        ? `Folded: ${enumerate(folded)}. --full shows everything, and --only KIND/NAME one object.`
        : undefined,
  };
}
