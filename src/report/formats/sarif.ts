import { unique } from '../../model/collections.ts';
import { VERSION } from '../../model/version.ts';
import { ERROR_MEANINGS, FINDING_MEANINGS, INCOMPLETE_MEANINGS, SKIP_MEANINGS } from '../code-meanings.ts';
import type { Report } from '../document.ts';
import { annotationsOf } from './annotations.ts';
import { noticeTexts } from './apps.ts';
import { formatJson } from './json.ts';
import type { FormatOptions } from './style.ts';
import { printable } from './text.ts';
import { verdictLine } from './verdict-line.ts';

const MEANINGS: Readonly<Record<string, string>> = {
  ...INCOMPLETE_MEANINGS,
  ...ERROR_MEANINGS,
  ...SKIP_MEANINGS,
  ...FINDING_MEANINGS,
};

/** They lead to other pages of the manual. */
const withoutLinks = (markdown: string): string => markdown.replace(/\[([^\]]*)\]\([^)]*\)/g, '$1');

const uriOf = (file: string): string =>
  file
    .split('/')
    .map((part) => encodeURIComponent(Buffer.from(part).toString()))
    .join('/');

/** SARIF reads `[text](target)` in a message as a link, and `{0}` as a placeholder. */
const asText = (message: string): string =>
  printable(message)
    .replace(/\[([^\]]*)\](?=\()/g, '\\[$1\\]')
    .replace(/\{(\d+)\}/g, '{{$1}}');

export function formatSarif(report: Report, { files }: Pick<FormatOptions, 'files'> = {}): string {
  const remarks = annotationsOf(report, files);
  const results = remarks.map(({ rule, level, message, subject, source }) => {
    const physicalLocation = source && {
      artifactLocation: { uri: uriOf(source.file) },
      region: { startLine: source.line },
    };
    const logicalLocations = [{ name: subject.name, fullyQualifiedName: subject.key, kind: 'resource' }];
    return {
      ruleId: rule,
      level,
      message: { text: asText(message) },
      locations: [{ physicalLocation, logicalLocations }],
    };
  });
  const driver = {
    name: 'kubeplan',
    version: VERSION,
    rules: unique(remarks.map(({ rule }) => rule)).map((id) => ({
      id,
      shortDescription: { text: `kubeplan: ${id}` },
      help: MEANINGS[id] && { text: withoutLinks(MEANINGS[id]) },
    })),
  };
  const toolExecutionNotifications = [verdictLine(report), ...noticeTexts(report)].map((message) => ({
    level: 'note',
    message: { text: asText(message) },
  }));
  const run = {
    properties: { verdict: report.verdict },
    tool: { driver },
    invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
    results,
  };
  return formatJson(
    { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] },
    2,
  );
}
