// The entries of a pull-request comment: one action, or one change that many share.
import type { Change } from '../diff/changes.ts';
import { splitLines } from '../diff/hunks.ts';
import { blocksApply } from '../model/action.ts';
import type { Severity } from '../model/finding.ts';
import { describeId, isKind } from '../model/identity.ts';
import type { Json } from '../model/json.ts';
import { CRD } from '../model/kinds.ts';
import { describeSource } from '../model/object.ts';
import { count, shorten } from '../model/words.ts';
import type { ReportApp } from '../report/report.js';
import type { ReportAction } from '../report/report.ts';
import { notesOfApp, outcomeOfApp, type AppSection } from './apps.js';
import { changeLines } from './change-lines.ts';
import { needsAttention, type SharedChange } from './digest.ts';
import { code, diffBlock, folded, htmlCode, prose } from './markdown-text.ts';
import { describeAction } from './phrases.js';
import { notesOf, verbOf } from './phrases.ts';
import { printable } from './text.ts';
import { toYaml } from './yaml.ts';

const ICONS = { danger: '🔥', warning: '⚠️', info: 'ℹ️' };
const CAUSES = { change: '', drift: ' (drift)', both: ' (with drift)' };

const capitalised = (word: string): string => word.replace(/^./, (letter) => letter.toUpperCase());
const verbFor = (action: ReportAction): string =>
  action.renamedFrom ? 'Rename' : capitalised(verbOf(action));
const title = (action: ReportAction): string =>
  `**${verbFor(action)}** ${code(describeId(action))}${action.app ? ` of ${code(action.app)}` : ''}${CAUSES[action.cause ?? 'change']}`;

const remarksOf = (action: ReportAction, severities: readonly Severity[]): string[] => [
  ...(action.message ? [`${action.type === 'Error' ? '❌ ' : ''}${prose(action.message)}`] : []),
  ...(action.gates ?? []).map((message) => `⛔ ${prose(message)}`),
  ...action.findings
    .filter(({ severity }) => severities.includes(severity))
    .map(({ severity, message }) => `${ICONS[severity]} ${prose(message)}`),
];

export function attentionItem(action: ReportAction): string {
  const place = action.source && blocksApply(action) ? ` in ${code(describeSource(action.source))}` : '';
  return [
    `- ${title(action)}${place}`,
    ...remarksOf(action, ['danger', 'warning'])
      .slice(0, 6)
      .map((remark) => `  - ${remark}`),
  ].join('\n');
}

export const unplannedItem = ({ name, state, message = '', gates = [] }: ReportApp): string =>
  [
    `- **${capitalised(state)}** ${code(name)}`,
    `  - ${state === 'failed' ? '❌' : ICONS.warning} ${prose(message)}`,
    ...gates.map((gate) => `  - ⛔ ${prose(gate)}`),
  ].join('\n');

export const APP_TABLE_HEAD = '| App | Plan | Notes |\n|---|---|---|';

/** A `|` ends a cell even in a code span, so the name is HTML. */
export const appRow = (section: AppSection): string =>
  `| ${htmlCode(section.app.name)} | ${outcomeOfApp(section)} | ${notesOfApp(section).map(htmlCode).join(' ')} |`;

function fitted(lines: readonly string[], most: number): string[] {
  let size = 0;
  const shown = lines.filter((line) => (size += line.length + 1) <= most);
  return shown.length < lines.length
    ? [...shown, `… ${count(lines.length - shown.length, 'more line')} left out`]
    : shown;
}

/** `!` is how a diff block marks a changed line. */
const diffLines = (changes: readonly Change[]): string[] =>
  changes
    .flatMap((change) => changeLines(change, { width: 110, lines: 30 }))
    .map((line) => line.replace(/^~/, '!'));

function linesFor(action: ReportAction, changes: readonly Change[]): string[] {
  if (action.type === 'Create' && !action.renamedFrom)
    return splitLines(toYaml(action.updated ?? null)).map((line) => `+ ${printable(shorten(line, 200))}`);
  // A CRD's upgrade is mostly new wording, which would bury the fields.
  const isWording = ({ path }: Change): boolean => isKind(action, CRD) && path.endsWith('.description');
  const short = changes
    .filter((change) => !isWording(change))
    .map((change) => ({
      ...change,
      path: isKind(action, CRD)
        ? change.path.replace(/schema\.openAPIV3Schema\.|properties\./g, '')
        : change.path,
    }));
  return [
    ...(short.length < changes.length
      ? [`… ${count(changes.length - short.length, 'description')} reworded`]
      : []),
    ...diffLines(short),
  ];
}

/** What an update comes to, for its folded line: a new image says the most. */
function gistOf(changes: readonly Change[]): string {
  const image = changes.find(
    ({ path, before, after }) =>
      path.endsWith('.image') && typeof before === 'string' && typeof after === 'string',
  );
  const tail = (value: Json | undefined, separator: RegExp): string =>
    String(value).split(separator).at(-1) ?? '';
  const name = (value: Json | undefined): string => String(value).replace(/:[^:/]*$/, '');
  const step =
    image &&
    `${tail(image.before, /\//)} → ${tail(image.after, name(image.before) === name(image.after) ? /:/ : /\//)}`;
  const others = changes.length - (step ? 1 : 0);
  return [step && htmlCode(step), others > 0 && count(others, step ? 'more change' : 'change')]
    .filter(Boolean)
    .join(', ');
}

export function detailOf(action: ReportAction, changes: readonly Change[], most: number): string {
  const lines = fitted(linesFor(action, changes), most);
  const remarks = remarksOf(
    { ...action, ...(needsAttention(action) && { message: undefined, gates: undefined }) },
    ['info'],
  )
    .slice(0, 6)
    .map((remark) => `- ${remark}`);
  const notes = [
    action.app && htmlCode(action.app),
    gistOf(changes),
    action.renamedFrom && `was ${htmlCode(action.renamedFrom)}`,
    ...notesOf(action).map(htmlCode),
  ]
    .filter(Boolean)
    .join(' · ');
  const summary = `${verbFor(action)} <b>${htmlCode(describeId(action))}</b>${CAUSES[action.cause ?? 'change']}${notes && ` · ${notes}`}`;
  return folded(
    summary,
    [remarks.join('\n'), lines.length > 0 ? diffBlock(lines) : ''].filter(Boolean).join('\n\n'),
  );
}

export function sharedItem({ change, actions }: SharedChange): string {
  const lines = diffLines([change]);
  const [first = ''] = changeLines(change, { width: 160, lines: 1 });
  const names = actions.slice(0, 12).map((action) => `- ${code(describeAction(action))}`);
  const more = actions.length > names.length ? [`- and ${actions.length - names.length} more`] : [];
  return folded(
    `${count(actions.length, 'object')}: ${htmlCode(first.replace(/^~ |:$/g, ''))}`,
    [...(lines.length > 1 ? [diffBlock(fitted(lines, 1500)), ''] : []), ...names, ...more].join('\n'),
  );
}
