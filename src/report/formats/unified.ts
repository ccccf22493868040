// `-o diff`: each object's YAML as a unified diff. What a diff cannot say stands in `#` lines.
import { describeId, type ObjectId } from '../../model/identity.ts';
import type { KubeObject } from '../../model/object.ts';
import { hunksBetween, splitLines } from '../../objects/diff/hunks.ts';
import type { Report, ReportAction } from '../document.ts';
import { isUnplanned, noticeTexts, sectionsByApp, tallyOfApp } from './apps.ts';
import { findingMessage, summaryLine, verbOf } from './phrases.ts';
import { type FormatOptions, type Palette, paletteOf } from './style.ts';
import { printable, withoutLogCommands } from './text.ts';
import { verdictLine } from './verdict-line.ts';
import { viewOf } from './view.ts';
import { toYaml } from './yaml.ts';

/** The name that `kubectl diff` gives an object's file. */
export const diffFileName = ({
  group,
  version,
  kind,
  namespace,
  name,
}: ObjectId & { readonly version: string }): string =>
  `${group && `${group}.`}${version}.${kind}.${namespace}.${name}`;

const linesOf = (object: KubeObject | undefined): string[] => (object ? splitLines(toYaml(object)) : []);

function sectionOf(action: ReportAction, palette: Palette, withHunks: boolean): string {
  const name = printable(diffFileName(action));
  const hunks = withHunks ? hunksBetween(linesOf(action.original), linesOf(action.updated), 3) : [];
  const title = `${verbOf(action)} ${action.phases ? `${action.phases.join('/')} hook ` : ''}${describeId(action)}${action.message ? ` (${action.reason}): ${action.message}` : ''}`;
  const remarks = [
    action.cause && action.cause !== 'change' ? `${title} (cause: ${action.cause})` : title,
    ...(action.gates ?? []).map((message) => `gate: ${message}`),
    ...(action.accepted ?? []).map((message) => `accepted: ${message}`),
    ...(action.alsoAtBase ? ['It also fails at the base.'] : []),
    ...action.findings.map((finding) => `${finding.severity} ${finding.code}: ${findingMessage(finding)}`),
  ];
  return [
    remarks.map((remark) => palette.dim(`# ${printable(remark)}`)),
    hunks.length > 0 ? [palette.bold(`--- live/${name}`), palette.bold(`+++ planned/${name}`)] : [],
    ...hunks.map(({ header, lines }) => [header, ...lines].map((line) => palette.line(printable(line)))),
  ]
    .flat()
    .join('\n');
}

export function formatDiff(report: Report, { colour, showUnchanged, detail, only }: FormatOptions): string {
  const view = viewOf(report, { only, detail: 'full' });
  const palette = paletteOf(colour);
  const remark = (line: string): string => palette.dim(`# ${printable(line)}`);
  const objects = (actions: readonly ReportAction[]): string[] =>
    actions
      .filter(({ type, findings }) => showUnchanged || type !== 'Unchanged' || findings.length > 0)
      .map((action) => sectionOf(action, palette, detail !== 'summary'));
  const apps = sectionsByApp(view).flatMap((section) => {
    const [{ name, message }, own] = [section.app, objects(section.actions)];
    return own.length > 0 || section.app.state === 'failed' || isUnplanned(section.app)
      ? [remark(`app ${name}: ${tallyOfApp(section)}${message ? `: ${message}` : ''}`), ...own]
      : [];
  });
  const opening = [
    verdictLine(report),
    ...report.incomplete.map(
      ({ code, app, path, message, accepted }) =>
        `${accepted ? 'accepted' : 'incomplete'} ${[code, app ?? path].filter(Boolean).join(' ')}: ${message}`,
    ),
  ].map(remark);
  const closing = [...noticeTexts(view), summaryLine(report)].map(remark);
  return withoutLogCommands(
    `${[...opening, ...(report.apps ? apps : objects(view.actions)), ...closing].join('\n')}\n`,
  );
}
