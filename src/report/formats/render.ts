import { parseJson, stringifyJson } from '../../model/json-text.ts';
import type { Report } from '../report.ts';
import { renderJson } from './json.ts';
import type { RenderOptions } from './style.ts';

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
export async function render(report: Report, format: Format, options: RenderOptions): Promise<string> {
  switch (format) {
    case 'table':
      return (await import('./table.ts')).renderTable(report, options);
    case 'diff':
      return (await import('./unified.ts')).renderDiff(report, options);
    case 'markdown':
      return (await import('./markdown.ts')).renderMarkdown(report, options);
    case 'html':
      return (await import('./html.ts')).renderHtml(report, options);
    case 'name':
      return (await import('./names.ts')).renderNames(report, options);
    case 'yaml':
      return (await import('./yaml.ts')).renderYaml(parseJson(stringifyJson(report)));
    case 'sarif':
      return renderJson((await import('./sarif.ts')).toSarif(report, options.files), 2);
    case 'github':
      return (await import('./github.ts')).renderGithub(report, options.files);
    case 'krm':
      return (await import('./krm.ts')).renderKrm(report);
    case 'json':
      return renderJson(report, 2);
  }
}
