// Makes text from manifests and servers inert in GitHub's and GitLab's Markdown.
import { shorten } from '../../model/words.ts';
import { printable } from './text.ts';

const longestRun = (text: string): number =>
  (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);

/** Nothing in a code span is markup, a mention or a link. */
export function code(text: string): string {
  const safe = printable(shorten(text, 300)) || ' ';
  const [fence, pad] = ['`'.repeat(longestRun(safe) + 1), safe.includes('`') ? ' ' : ''];
  return `${fence}${pad}${safe}${pad}${fence}`;
}

/** A word stays prose only if it is plainly a word. A backslash would not do: GitHub links `\@name` all the same. */
const PLAIN_WORD = /^[("']*(?!www\.)(?:[\p{L}\p{N}]+(?:[-./'=][\p{L}\p{N}]+)*|→)[)"',.:;?]*$/iu;

/** A word's own punctuation stays outside its code span. */
function wordAsCode(word: string): string {
  const [, lead = '', core = '', trail = ''] = /^([("]*)(.*?[^"),.:;])([")]*[,.:;]?[")]?)$/s.exec(word) ?? [];
  const isEnclosed = !core.includes('(') && !core.includes('"');
  if (isEnclosed) return core ? `${lead}${code(core)}${trail}` : code(word);
  const stop = /[,.:;]$/.exec(word)?.[0] ?? '';
  return code(word.slice(0, word.length - stop.length)) + stop;
}

export const prose = (text: string): string =>
  shorten(text, 800)
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => (PLAIN_WORD.test(word) ? word : wordAsCode(word)))
    .join(' ');

/** For a `<summary>`, where Markdown is not read. */
export const htmlCode = (text: string): string =>
  `<code>${printable(shorten(text, 300)).replace(/[&<>"`|@*_[\]\\]/g, (char) => `&#${char.charCodeAt(0)};`)}</code>`;

export function codeBlock(lines: readonly string[], language = ''): string {
  const body = lines.join('\n');
  const fence = '`'.repeat(Math.max(3, longestRun(body) + 1));
  return `${fence}${language}\n${body}\n${fence}`;
}

export const diffBlock = (lines: readonly string[]): string => codeBlock(lines, 'diff');

export const folded = (summary: string, body: string): string =>
  `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
