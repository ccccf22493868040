// Makes text from objects safe to print, and fits it to a width.

/** Controls, and the invisible characters that reorder or break a line. */
// eslint-disable-next-line no-control-regex -- these are the characters to find
const UNPRINTABLE = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;

export const unicodeEscape = (char: string): string =>
  `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line that cannot move the cursor, set a colour or pass for two. */
export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (char) => (char === '\n' ? '\\n' : char === '\r' ? '\\r' : unicodeEscape(char)));

/** The same for text that keeps its line breaks. */
export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');

/** CI runners obey `::command` at the start of a log line, and `##[command]` anywhere in it. */
export const withoutLogCommands = (text: string): string =>
  text
    .replace(/^([^\S\n]*)::/gm, `$1${unicodeEscape(':')}:`)
    .replace(/##(?=(?:vso)?\[)/g, `#${unicodeEscape('#')}`);

/** The spaces at which a list of objects may break, so that a kind stays with its name. */
export const AFTER_A_COMMA = /(?<=,) | (?=and )/;

/** Breaks at spaces. A word longer than the width stays whole, so that names can be searched for. */
export function wrap(text: string, width: number, space: RegExp | ' ' = ' '): string[] {
  if (text.length <= width) return [text];
  const lines: string[] = [];
  for (const word of text.split(space)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

export const indent = (lines: readonly string[], spaces: number): string[] =>
  lines.map((line) => (line ? ' '.repeat(spaces) + line : line));
