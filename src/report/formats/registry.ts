import { parseJson, stringifyJson } from '../../model/json-text.ts';
import type { Report } from '../report.ts';
import { formatJson } from './json.ts';
import type { FormatOptions } from './style.ts';

export const FORMATS = [
  'table',
  'diff',
  'json',
  'markdown',
  'sarif',
  'github',
  'krm',
  'yaml',
  'name',
  'html',
] as const;
/** The formats in which one plan can follow another. */
export const WATCH_FORMATS = ['table', 'diff', 'json'] as const;
export type Format = (typeof FORMATS)[number];

/** A format's code and libraries are evaluated only when it is asked for. */
export async function formatReport(report: Report, format: Format, options: FormatOptions): Promise<string> {
  switch (format) {
    case 'table':
      return (await import('./table.ts')).formatTable(report, options);
    case 'diff':
      return (await import('./unified.ts')).formatDiff(report, options);
    case 'markdown':
      return (await import('./markdown.ts')).formatMarkdown(report, options);
    case 'html':
      return (await import('./html.ts')).formatHtml(report, options);
    case 'name':
      return (await import('./names.ts')).formatNames(report, options);
    case 'yaml':
      return (await import('./yaml.ts')).formatYaml(parseJson(stringifyJson(report)));
    case 'sarif':
      return formatJson((await import('./sarif.ts')).toSarif(report, options.files), 2);
    case 'github':
      return (await import('./github.ts')).formatGithub(report, options.files);
    case 'krm':
      return (await import('./krm.ts')).formatKrm(report);
    case 'json':
      return formatJson(report, 2);
  }
}
