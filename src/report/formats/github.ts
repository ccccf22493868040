// GitHub's workflow commands, which become annotations on the pull request's files.
import type { Source } from '../../model/object.ts';
import type { Report } from '../document.ts';
import { annotationsOf } from './annotations.ts';
import { noticeTexts } from './apps.ts';
import { summaryLine } from './phrases.ts';
import type { FormatOptions } from './style.ts';
import { printable, withoutLogCommands } from './text.ts';
import { verdictLine } from './verdict-line.ts';

const percent = (char: string): string =>
  `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
const data = (text: string): string => withoutLogCommands(printable(text)).replace(/%/g, percent);
const property = (text: string): string => data(text).replace(/[:,]/g, percent);

export function annotation(level: string, title: string, message: string, place?: Source): string {
  return `::${level} ${place ? `file=${property(place.file)},line=${place.line},` : ''}title=${property(title)}::${data(message)}\n`;
}

export function formatGithub(report: Report, { files }: Pick<FormatOptions, 'files'> = {}): string {
  const remarks = annotationsOf(report, files).map(({ rule, level, message, source }) =>
    annotation(level === 'note' ? 'notice' : level, `kubeplan: ${rule}`, message, source),
  );
  return [
    `${verdictLine(report)}\n`,
    ...noticeTexts(report).map((message) => annotation('notice', 'kubeplan', message)),
    ...remarks,
    `${summaryLine(report)}\n`,
  ].join('');
}
