// The entries of a pull-request comment: one action, or one change that many share.
import { blocksApply } from '../../model/action.ts';
import type { Finding } from '../../model/finding.ts';
import { describeId } from '../../model/identity.ts';
import { describeSource } from '../../model/object.ts';
import { count, enumerate, shorten } from '../../model/words.ts';
import { splitLines } from '../../objects/diff/hunks.ts';
import type { ReportAction, ReportApp } from '../document.ts';
import { type ImageChange, imageStep } from '../images.ts';
import { type AppSection, notesOfApp, tallyOfApp } from './apps.ts';
import { changeLines, type ShownChange, standsForMore } from './change-lines.ts';
import { crdLines } from './crd-summary.ts';
import { type ObjectDetails, type Repeated, repeatedChangeLines } from './folding.ts';
import { code, diffBlock, folded, htmlCode, prose } from './markdown-text.ts';
import { describeAction, findingMessage, notesOf, verbOf } from './phrases.ts';
import { needsAttention } from './risk.ts';
import { printable } from './text.ts';
import type { SharedMessage } from './view.ts';
import { toYaml } from './yaml.ts';

const ICONS = { danger: '🔥', warning: '⚠️', info: 'ℹ️' };
const CAUSES = { change: '', drift: ' (drift)', both: ' (with drift)' };

const capitalised = (word: string): string => word.replace(/^./, (letter) => letter.toUpperCase());
const verbFor = (action: ReportAction): string =>
  action.renamedFrom ? 'Rename' : capitalised(verbOf(action));
const causeOf = ({ cause = 'change', alsoAtBase }: ReportAction): string =>
  alsoAtBase ? ' (also fails at the base)' : CAUSES[cause];
const title = (action: ReportAction): string =>
  `**${verbFor(action)}** ${action.phases ? 'the hook ' : ''}${code(describeId(action))}${action.app ? ` of ${code(action.app)}` : ''}${causeOf(action)}`;

const findingText = (finding: Finding): string =>
  `${ICONS[finding.severity]} ${prose(findingMessage(finding))}`;

/** Why the action is an Error or a Skip, and the gates that it trips. */
const reasonsOf = (action: ReportAction): string[] => [
  ...(action.message
    ? [
        `${action.type !== 'Error' ? '' : `${action.alsoAtBase ? ICONS.warning : '❌'} `}${prose(action.message)}`,
      ]
    : []),
  ...(action.gates ?? []).map((message) => `⛔ ${prose(message)}`),
  ...(action.accepted ?? []).map((message) => `Accepted: ${prose(message)}`),
];

/** At most six, but every danger. */
function findingTexts(findings: readonly Finding[]): string[] {
  const dangers = findings.filter(({ severity }) => severity === 'danger');
  const others = findings.filter(({ severity }) => severity !== 'danger');
  const room = Math.max(0, 6 - dangers.length);
  return [
    ...[...dangers, ...others.slice(0, room)].map(findingText),
    ...(others.length > room ? [`and ${count(others.length - room, 'more finding')}`] : []),
  ];
}

export function attentionItem(action: ReportAction, findings: readonly Finding[]): string {
  const place = action.source && blocksApply(action) ? ` in ${code(describeSource(action.source))}` : '';
  const remarks = [
    ...(needsAttention(action) ? reasonsOf(action) : []),
    ...findingTexts(findings.filter(({ severity }) => severity !== 'info')),
  ];
  return [`- ${title(action)}${place}`, ...remarks.map((remark) => `  - ${remark}`)].join('\n');
}

export const ACTION_TABLE_HEAD = '| Action | Object | Notes |\n|---|---|---|';

export const actionRow = (action: ReportAction): string =>
  `| ${verbFor(action)} | ${htmlCode(describeAction(action))} | ${notesOf(action).map(htmlCode).join(' ')} |`;

/** The first few objects, each made inert by `quote`. */
const someOf = (
  actions: readonly ReportAction[],
  most: number,
  quote: (text: string) => string,
): string[] => [
  ...actions.slice(0, most).map((action) => quote(describeAction(action))),
  ...(actions.length > most ? [`and ${actions.length - most} more`] : []),
];

export const IMAGE_TABLE_HEAD = '| Image | In |\n|---|---|';

export const imageRow = (image: ImageChange): string =>
  `| ${htmlCode(imageStep(image))} | ${someOf(image.actions, 6, htmlCode).join('<br>')} |`;

export const failedAppItem = ({ name, message = '', gates = [] }: ReportApp): string =>
  [
    `- **Failed** ${code(name)}`,
    `  - ❌ ${prose(message)}`,
    ...gates.map((gate) => `  - ⛔ ${prose(gate)}`),
  ].join('\n');

export const sharedMessageItem = ({ subjects, message }: SharedMessage): string =>
  `- ${enumerate(subjects.map(code), 3) || 'The plan'}\n  - ${ICONS.warning} ${prose(message)}`;

export const APP_TABLE_HEAD = '| App | Plan | Notes |\n|---|---|---|';

/** A `|` ends a cell even in a code span, so the name is HTML. */
export const appRow = (section: AppSection): string =>
  `| ${htmlCode(section.app.name)} | ${tallyOfApp(section)} | ${notesOfApp(section).map(htmlCode).join(' ')} |`;

function fitted(lines: readonly string[], most: number): string[] {
  let size = 0;
  const shown = lines.filter((line) => (size += line.length + 1) <= most);
  return shown.length < lines.length
    ? [...shown, `… ${count(lines.length - shown.length, 'more line')} left out`]
    : shown;
}

/** `!` is how a diff block marks a changed line. */
const asDiff = (lines: readonly string[]): string[] => lines.map((line) => line.replace(/^~/, '!'));

const WIDTH = 110;

function linesFor(action: ReportAction, { changes, crd }: ObjectDetails, isWhole: boolean): string[] {
  if (action.type === 'Create' && !action.renamedFrom)
    return splitLines(toYaml(action.updated ?? null)).map(
      (line) => `+ ${printable(isWhole ? line : shorten(line, 200))}`,
    );
  return asDiff([
    ...(crd ? crdLines(crd, WIDTH) : []),
    ...changes.flatMap((change) => changeLines(change, { width: WIDTH, lines: isWhole ? Infinity : 30 })),
  ]);
}

export interface CommentItem {
  readonly text: string;
  /** It has a diff that leaves lines out. */
  readonly isCut?: boolean;
}

/** `most` is the room for its diff, in characters. */
export function detailOf(action: ReportAction, details: ObjectDetails, most: number): CommentItem {
  const { changes, findings, crd } = details;
  const lines = fitted(linesFor(action, details, most === Infinity), most);
  const remarks = [
    ...(needsAttention(action) ? [] : reasonsOf(action)),
    ...findingTexts(findings.filter(({ severity }) => severity === 'info')),
  ].map((remark) => `- ${remark}`);
  const notes = [
    action.app && htmlCode(action.app),
    crd && 'schema',
    changes.length > 0 && count(changes.length, 'change'),
    action.renamedFrom && `was ${htmlCode(action.renamedFrom)}`,
    ...notesOf(action).map(htmlCode),
  ]
    .filter(Boolean)
    .join(' · ');
  const summary = `${verbFor(action)} <b>${htmlCode(describeId(action))}</b>${action.alsoAtBase ? '' : causeOf(action)}${notes && ` · ${notes}`}`;
  return {
    text: folded(
      summary,
      [remarks.join('\n'), lines.length > 0 ? diffBlock(lines) : ''].filter(Boolean).join('\n\n'),
    ),
    isCut: lines.some(standsForMore),
  };
}

export function repeatedChangeItem(repeated: Repeated<ShownChange>): string {
  const { actions } = repeated;
  const lines = asDiff(repeatedChangeLines(repeated, { width: WIDTH, lines: 30 }));
  const [first = ''] = repeatedChangeLines(repeated, { width: 160, lines: 1 });
  return folded(
    `${count(actions.length, 'object')}: ${htmlCode(first.replace(/^~ |:$/g, ''))}`,
    [
      ...(lines.length > 1 ? [diffBlock(fitted(lines, 1500)), ''] : []),
      ...someOf(actions, 12, code).map((name) => `- ${name}`),
    ].join('\n'),
  );
}

export const repeatedFindingItem = ({ item, actions }: Repeated<Finding>): string =>
  `- ${findingText(item)}\n  - On ${someOf(actions, 6, code).join(', ')}`;
