// `-o html`: one page that holds its data, its script and its style. The script is in src/page.
import { createHash } from 'node:crypto';
import { script, style } from 'kubeplan:page';

import { blocksApply } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { describeId, kindKey } from '../../model/identity.ts';
import { describeSource, type KubeObject } from '../../model/object.ts';
import type { Report, ReportAction } from '../document.ts';
import { imageStep, replacedImagesIn } from '../images.ts';
import { type AppSection, isUnplanned, noticeTexts, sectionsByApp, tallyOfApp, touchedApps } from './apps.ts';
import { changeLines, type ShownChange } from './change-lines.ts';
import { crdLines } from './crd-summary.ts';
import { foldActions, type ObjectDetails, repeatedChangeLines } from './folding.ts';
import type { PageApp, PageData, PageObject, PageRemark } from './page-data.ts';
import { notesOf, summaryLine, verbOf, whereLine } from './phrases.ts';
import { byRisk, needsAttention } from './risk.ts';
import { type FormatOptions, SIGNS } from './style.ts';
import { printable, printableLines, unicodeEscape } from './text.ts';
import { verdictLine } from './verdict-line.ts';
import { viewOf } from './view.ts';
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
const gateRemarks = (gates: readonly string[] = []): PageRemark[] =>
  gates.map((gate) => remark('danger', 'gate', gate));

function toPageObject(action: ReportAction, { changes, crd }: ObjectDetails): PageObject {
  const { app = '', namespace, name, reason = 'note', message } = action;
  return {
    anchor: printable([app, kindKey(action), namespace, name].filter(Boolean).join('/')),
    app: printable(app),
    title: printable(describeId(action)),
    action: action.type.toLowerCase(),
    verb: verbOf(action),
    sign: SIGNS[action.type],
    needsAttention: needsAttention(action),
    source: action.source && printable(describeSource(action.source)),
    notes: notesOf(action).map(printable),
    remarks: [
      ...(message ? [remark(blocksApply(action) ? 'danger' : 'info', reason, message)] : []),
      ...gateRemarks(action.gates),
      ...action.findings.map((finding) => remark(finding.severity, finding.code, finding.message)),
    ],
    changes: [...(crd ? crdLines(crd, WIDTH) : []), ...changes.flatMap(linesOf)],
    before: yamlOf(action.original),
    after: yamlOf(action.updated),
  };
}

function toPageApp(section: AppSection): PageApp {
  const { name, state, message, gates } = section.app;
  return {
    name: printable(name),
    outcome: tallyOfApp(section),
    remarks: [
      ...(message && isUnplanned(section.app)
        ? [remark(state === 'failed' ? 'danger' : 'warning', state, message)]
        : []),
      ...gateRemarks(gates),
    ],
  };
}

function toPageData(report: Report, { only, showUnchanged }: PageOptions): PageData {
  const view = viewOf(report, { only, detail: 'full' });
  const ranked = byRisk(view.actions);
  const folding = foldActions(ranked, true);
  const places = new Map(ranked.map((action, place) => [action, place]));
  const placesOf = (actions: readonly ReportAction[]): number[] =>
    actions.flatMap((action) => places.get(action) ?? []);
  const sections = new Map(
    [...touchedApps(report), ...sectionsByApp(report)].map((section) => [section.app.name, section]),
  );
  return {
    summary: `${verdictLine(report)} ${summaryLine(report)}`,
    where: printable(whereLine(report)),
    notices: unique(noticeTexts(view).map(printable)),
    showUnchanged,
    apps: [...sections.values()].map(toPageApp),
    objects: ranked.map((action) => toPageObject(action, folding.wholeOf(action))),
    images: replacedImagesIn(ranked).map((image) => ({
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
<noscript>${summaryLine(report)} The objects are shown only with JavaScript on.</noscript>
<script id="plan" type="application/json">${data}</script>
<script>${script}</script>
</body>
</html>
`;
}
