// The output formats. A format's code and libraries are evaluated only when it is asked for.
import type { Report } from '../document.ts';
import { formatJson } from './json.ts';
import type { FormatOptions } from './style.ts';

type Formatter = (report: Report, options: FormatOptions) => string;

interface FormatEntry {
  load(): Promise<Formatter>;
  /** --show-secrets is refused for every format that does not say this. */
  readonly mayShowSecrets?: true;
  /** Its syntax has no place for the verdict, which then goes to stderr. */
  readonly lacksVerdict?: true;
}

const REGISTRY = {
  table: { load: async () => (await import('./table.ts')).formatTable, mayShowSecrets: true },
  diff: { load: async () => (await import('./unified.ts')).formatDiff, mayShowSecrets: true },
  json: { load: async () => (report) => formatJson(report, 2), mayShowSecrets: true },
  markdown: { load: async () => (await import('./markdown.ts')).formatMarkdown },
  sarif: { load: async () => (await import('./sarif.ts')).formatSarif },
  github: { load: async () => (await import('./github.ts')).formatGithub },
  gitlab: { load: async () => (await import('./gitlab.ts')).formatGitlab, lacksVerdict: true },
  krm: { load: async () => (await import('./krm.ts')).formatKrm, mayShowSecrets: true },
  yaml: { load: async () => (await import('./yaml.ts')).formatReportAsYaml, mayShowSecrets: true },
  name: {
    load: async () => (await import('./names.ts')).formatNames,
    mayShowSecrets: true,
    lacksVerdict: true,
  },
  html: { load: async () => (await import('./html.ts')).formatHtml },
} satisfies Record<string, FormatEntry>;

export type Format = keyof typeof REGISTRY;
export const FORMATS = Object.keys(REGISTRY) as readonly Format[];
/** The formats in which one plan can follow another. */
export const WATCH_FORMATS = ['table', 'diff', 'json'] as const;

const entryOf = (format: Format): FormatEntry => REGISTRY[format];

export const mayShowSecrets = (format: Format): boolean => entryOf(format).mayShowSecrets === true;
export const lacksVerdict = (format: Format): boolean => entryOf(format).lacksVerdict === true;

export const formatReport = async (report: Report, format: Format, options: FormatOptions): Promise<string> =>
  (await entryOf(format).load())(report, options);
