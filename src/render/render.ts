import type { Report } from '../report/report.ts';
import { renderJson } from './json.ts';
import type { RenderOptions } from './style.ts';

export const FORMATS = ['table', 'diff', 'json'] as const;
export type Format = (typeof FORMATS)[number];

/** A format's code and libraries are loaded only when it is asked for. */
export async function render(report: Report, format: Format, options: RenderOptions): Promise<string> {
  switch (format) {
    case 'table':
      return (await import('./table.ts')).renderTable(report, options);
    case 'diff':
      return (await import('./unified.ts')).renderDiff(report, options);
    case 'json':
      return renderJson(report, 2);
  }
}
