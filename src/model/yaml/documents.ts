// Cuts a file into documents the way kubectl does: JSON values while they last, then YAML split at "---" lines.
import { oncePer } from '../collections.ts';
import { decodeText } from '../encoding.ts';
import { UserError } from '../errors.ts';
import { tryParseJson } from '../json-text.ts';
import { at, isList, type Json } from '../json.ts';
import { expandDocument } from './expand.ts';
import { InputBudget, MAX_DEPTH, SyntaxProblem, TOO_DEEP } from '../limits.ts';
import { itemLines, parseYamlDocument } from './parse.ts';

export interface Document {
  readonly value: Json;
  readonly line: number;
  /** For a List, the line of each item. */
  readonly itemLines: readonly number[];
}

function countLines(text: string): number {
  let lines = 0;
  for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) lines++;
  return lines;
}

/** Where the JSON object that opens at `start` closes, if it does. */
function endOfJson(text: string, start: number): number | undefined {
  let depth = 0;
  let quoted = false;
  for (let index = start; index < text.length; index++) {
    const char = text[index];
    if (quoted) {
      if (char === '\\') index++;
      else if (char === '"') quoted = false;
    } else if (char === '"') quoted = true;
    else if (char === '{' || char === '[') {
      if (++depth > MAX_DEPTH) throw new SyntaxProblem(TOO_DEEP, countLines(text.slice(start, index)));
    } else if ((char === '}' || char === ']') && --depth === 0) return index + 1;
  }
  return undefined;
}

/** How many lines of blanks and comments stand before a document's content. */
function leadingLines(text: string): number {
  const blank = /[ \t\r]*(?:#[^\n]*)?\n/y;
  let lines = 0;
  while (blank.test(text)) lines++;
  return lines;
}

export function parseDocuments(text: string, file: string, budget = new InputBudget()): Document[] {
  const documents: Document[] = [];
  let offset = 0;
  let line = 1;

  const advanceTo = (end: number): void => {
    line += countLines(text.slice(offset, end));
    offset = end;
  };
  const add = (value: Json, source: string): void => {
    if (value === null) return;
    const first = line + leadingLines(source);
    const lines = isList(at(value, 'items')) ? itemLines(source) : [];
    documents.push({
      value,
      line: first,
      itemLines: lines.map((item) => (item === undefined ? first : line + item)),
    });
  };
  const readJson = (): boolean => {
    const opening = /\s*\{/y;
    opening.lastIndex = offset;
    if (!opening.test(text)) return false;
    advanceTo(opening.lastIndex - 1);
    const source = text.slice(offset, endOfJson(text, offset) ?? offset);
    const value = tryParseJson(source);
    if (value === undefined) return false;
    add(expandDocument(value, budget, false), source);
    advanceTo(offset + source.length);
    return true;
  };
  const readYaml = (end: number): void => {
    const source = text.slice(offset, end);
    add(parseYamlDocument(source, budget), source);
    advanceTo(end);
  };

  try {
    while (readJson());
    const separator = /(?<![^\n])---([^\n]*)\n?/g;
    separator.lastIndex = offset;
    for (let found = separator.exec(text); found; found = separator.exec(text)) {
      readYaml(found.index);
      if (!/^\s*(?:#|$)/.test(found[1] ?? ''))
        throw new SyntaxProblem('only a comment may follow "---" on its line');
      advanceTo(separator.lastIndex);
    }
    readYaml(text.length);
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
    const isTemplate = /\{\{[-\s]*[.$a-z]/.test(text) && !error.message.includes('{{');
    const hint = isTemplate ? ' If this is a template, render it first.' : '';
    if (text.includes('\r') && !text.includes('\n'))
      throw new UserError(`${file}:1: its lines end in a carriage return alone. Save it with LF or CRLF.`);
    // The parser puts an unexpected end on a line after the last.
    const place = Math.min(
      line + (error.line || leadingLines(text.slice(offset))),
      countLines(text.trimEnd()) + 1,
    );
    throw new UserError(`${file}:${place}: ${error.message}.${hint}`);
  }
  return documents;
}

const parsed = oncePer<Uint8Array, { documents?: Document[] }>(() => ({}));

/** A file is parsed once, however many apps and revisions have it. */
export const documentsOf = (content: Uint8Array, file: string): Document[] =>
  (parsed(content).documents ??= parseDocuments(decodeText(content), file));
