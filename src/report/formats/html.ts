// `-o html`: one page that holds its data, its script and its style. The script is in ../page.
import { createHash } from 'node:crypto';
import { script, style } from 'kubeplan:page';

import { indexBy, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { describeId, kindKey } from '../../model/identity.ts';
import { describeSource, type KubeObject } from '../../model/object.ts';
import type { TrippedGates } from '../config/gates.ts';
import type { Report, ReportAction } from '../document.ts';
import { imageStep, replacedImagesIn } from '../images.ts';
import { failsPlan, hasFailed, isEdited } from '../verdict.ts';
import {
  type AppSection,
  declarationsAmong,
  isUnplanned,
  noticeTexts,
  sectionsByApp,
  tallyOfApp,
  touchedApps,
} from './apps.ts';
import { changeLines, type ShownChange } from './change-lines.ts';
import { schemaChangesOf } from './crd-summary.ts';
import { foldActions, type ObjectDetails, repeatedChangeLines } from './folding.ts';
import type { PageApp, PageData, PageMessage, PageObject, PageRemark } from './page-data.ts';
import { findingMessage, notesOf, summaryLine, verbOf, whereLine } from './phrases.ts';
import { byRisk, needsAttention } from './risk.ts';
import { type FormatOptions, SIGNS } from './style.ts';
import { printable, printableLines, unicodeEscape } from './text.ts';
import { verdictLevel, verdictLine } from './verdict-line.ts';
import { acceptedIn, gapsOf, oldFaultsOf, type SharedMessage, viewOf } from './view.ts';
import { toYaml } from './yaml.ts';

type PageOptions = Pick<FormatOptions, 'only' | 'showUnchanged'>;

const WIDTH = 140;

const linesOf = (change: ShownChange): string[] => changeLines(change, { width: WIDTH, lines: Infinity });
const yamlOf = (object: KubeObject | undefined): string | undefined =>
  object && printableLines(toYaml(object));
const remark = (level: PageRemark['level'], label: string, text: string): PageRemark => ({
  level,
  label,
  text: printableLines(text),
});
const gateRemarks = ({ gates = [], accepted = [] }: TrippedGates): PageRemark[] => [
  ...gates.map((gate) => remark('danger', 'gate', gate)),
  ...accepted.map((gate) => remark('warning', 'accepted', gate)),
];

function toPageObject(action: ReportAction, { changes, crd }: ObjectDetails): PageObject {
  const { app = '', kind, namespace, name, reason = 'note', message, phases } = action;
  const isEditedFault = action.alsoAtBase && isEdited(action);
  const isFolded = (finding: Finding): boolean => finding.alsoAtBase === true && !isEdited(action);
  return {
    anchor: printable([app, phases?.join('+'), kindKey(action), namespace, name].filter(Boolean).join('/')),
    app: printable(app),
    title: printable(describeId(action)),
    name: printable(name),
    place: printable(namespace ? `${kind} in ${namespace}` : kind),
    action: action.type.toLowerCase(),
    verb: verbOf(action),
    sign: SIGNS[action.type],
    needsAttention: needsAttention({
      ...action,
      findings: action.findings.filter((each) => !isFolded(each)),
    }),
    isOldFault: action.alsoAtBase === true && !isEditedFault && !action.gates,
    source: action.source && printable(describeSource(action.source)),
    notes: notesOf(action).map(printable),
    remarks: [
      ...(message
        ? [remark(failsPlan(action) ? 'danger' : isEditedFault ? 'warning' : 'info', reason, message)]
        : []),
      ...gateRemarks(action),
      ...action.findings.map((each) =>
        remark(isFolded(each) ? 'info' : each.severity, each.code, findingMessage(each)),
      ),
    ],
    changes: changes.flatMap(linesOf),
    schema:
      crd &&
      schemaChangesOf(crd).map(({ heading, fields }) => ({
        heading: printable(heading),
        fields: fields.map(printable),
      })),
    manifest: yamlOf(action.manifest),
    before: yamlOf(action.original),
    after: yamlOf(action.updated),
  };
}

function toPageApp(section: AppSection): PageApp {
  const { app } = section;
  const level = hasFailed(app) ? 'danger' : app.state === 'unrendered' ? 'warning' : 'info';
  return {
    name: printable(app.name),
    outcome: tallyOfApp(section),
    hasFailed: app.state === 'failed' && isUnplanned(app),
    isUnplanned: isUnplanned(app),
    source: app.source && printable(describeSource(app.source)),
    remarks: [...(app.message ? [remark(level, app.state, app.message)] : []), ...gateRemarks(app)],
  };
}

/** Two hooks, or two objects that collide, can have one name. */
function withOwnAnchors(objects: readonly PageObject[]): PageObject[] {
  const seen = new Map<string, number>();
  return objects.map((object) => {
    const earlier = seen.get(object.anchor) ?? 0;
    seen.set(object.anchor, earlier + 1);
    return earlier > 0 ? { ...object, anchor: `${object.anchor}/${earlier + 1}` } : object;
  });
}

const toPageMessage = ({ subjects, message }: SharedMessage): PageMessage => ({
  subjects: subjects.map(printable),
  message: printableLines(message),
});

export function toPageData(report: Report, { only, showUnchanged }: PageOptions): PageData {
  const [view, folded] = [viewOf(report, { only, detail: 'full' }), viewOf(report, { only })];
  const isOld = (action: ReportAction): number => Number(action.alsoAtBase === true && !isEdited(action));
  const ranked = byRisk(view.actions).sort((a, b) => isOld(a) - isOld(b));
  const folding = foldActions(ranked, true);
  const places = new Map(ranked.map((action, place) => [action, place]));
  const placesOf = (actions: readonly ReportAction[]): number[] =>
    actions.flatMap((action) => places.get(action) ?? []);
  const whole = viewOf(report, { detail: 'full' });
  const sections = indexBy(sectionsByApp(whole), ({ app }) => app.name);
  const riskiest = touchedApps({ ...whole, actions: whole.actions.filter((action) => !isOld(action)) });
  const declarations = declarationsAmong(view);
  return {
    verdict: verdictLine(report),
    level: verdictLevel(report),
    summary: summaryLine(report),
    where: printable(whereLine(report)),
    gaps: gapsOf(report).map(toPageMessage),
    oldFaults: oldFaultsOf(folded).map(toPageMessage),
    accepted: acceptedIn(report).map(printable),
    notices: unique(noticeTexts(folded).map(printable)),
    showUnchanged,
    apps: unique([...riskiest.flatMap(({ app }) => sections.get(app.name) ?? []), ...sections.values()]).map(
      toPageApp,
    ),
    objects: withOwnAnchors(ranked.map((action) => toPageObject(action, folding.wholeOf(action)))),
    images: replacedImagesIn(ranked.filter((action) => !declarations.has(action))).map((image) => ({
      lines: [`~ ${printable(imageStep(image))}`],
      objects: placesOf(image.actions),
    })),
    repeated: folding.repeatedChanges.map((repeated) => ({
      lines: repeatedChangeLines(repeated, { width: WIDTH, lines: Infinity }),
      objects: placesOf(repeated.actions),
    })),
  };
}

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

export function formatHtml(report: Report, options: PageOptions): string {
  // With no `<` in it, the data cannot end its element. With no `#`, it holds no command for a CI log.
  const data = JSON.stringify(toPageData(report, options)).replace(/[<#]/g, unicodeEscape);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src ${hashOf(script)}; style-src ${hashOf(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>kubeplan</title>
<style>${style}</style>
</head>
<body>
<noscript>${verdictLine(report)} ${summaryLine(report)} The objects are shown only with JavaScript on.</noscript>
<script id="plan" type="application/json">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}
