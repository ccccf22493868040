// Finds the files that a Jsonnet program can read. Only a string literal may follow `import`, `importstr` and
// `importbin`, so that takes no evaluation. Follows internal/parser/lexer.go and imports.go of go-jsonnet 0.22.
import { posix } from 'node:path';

import { oncePer, remember } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { shorten } from '../model/words.ts';
import { type Files, pathInTree, type Tree } from '../sources/tree.ts';
import { leadsOut } from '../system/repository.ts';

export interface JsonnetImport {
  readonly path: string;
  /** The file is Jsonnet, with imports of its own. */
  readonly isCode: boolean;
  readonly line: number;
}

const COMMENT = String.raw`(?<comment>(?:#|//)[^\n]*|/\*[^]*?\*/)`;
const TOKEN = String.raw`${COMMENT}|(?<quote>@?["'])|(?<block>\|\|\|)|(?<word>[A-Za-z_]\w*)|\S`;
const ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** The string whose text begins at `start`, and where it ends. Undefined if it is not closed. */
function quotedAt(code: string, start: number, opening: string): { text: string; end: number } | undefined {
  const [quote = '', isVerbatim] = [opening.at(-1), opening.startsWith('@')];
  let end = start;
  while (code[end] !== quote || (isVerbatim && code[end + 1] === quote)) {
    if (end >= code.length) return undefined;
    end += code[end] === (isVerbatim ? quote : '\\') ? 2 : 1;
  }
  const written = code.slice(start, end);
  const text = isVerbatim
    ? written.replaceAll(quote + quote, quote)
    : written.replace(/\\(?:u([\dA-Fa-f]{4})|([^]))/g, (_, hex: string | undefined, letter: string) =>
        hex ? String.fromCharCode(parseInt(hex, 16)) : (ESCAPES[letter] ?? letter),
      );
  return { text, end: end + 1 };
}

/** A text block goes on for as long as its lines are empty or have the indentation of the first. */
function endOfBlock(code: string, start: number): number | undefined {
  const matchAt = (pattern: RegExp, index: number): RegExpExecArray | null =>
    Object.assign(pattern, { lastIndex: index }).exec(code);
  const [opening, indentation] = matchAt(/-?[ \t\r]*\n+(?=([ \t]+))/y, start) ?? [];
  if (!opening || !indentation) return undefined;
  let index = start + opening.length;
  while (code.startsWith(indentation, index) || code[index] === '\n') {
    index = code.indexOf('\n', index) + 1;
    if (index === 0) return undefined;
  }
  const [closing] = matchAt(/[ \t]*\|\|\|/y, index) ?? [];
  return closing ? index + closing.length : undefined;
}

/** What cannot be read is refused, since an import could hide in it. */
export function importsIn(code: string, file: string): JsonnetImport[] {
  const [tokens, imports] = [new RegExp(TOKEN, 'g'), [] as JsonnetImport[]];
  let keyword: string | undefined;
  for (let token; (token = tokens.exec(code));) {
    const [{ comment, quote, block, word } = {}, { index }] = [token.groups, token];
    if (comment) continue;
    const line = (): number => code.slice(0, index).split('\n').length;
    const string = quote ? quotedAt(code, tokens.lastIndex, quote) : undefined;
    const end = quote ? string?.end : block ? endOfBlock(code, tokens.lastIndex) : tokens.lastIndex;
    if (end === undefined)
      throw new UserError(
        `${file}:${line()}: this ${quote ? 'string' : 'text block'} is not closed. Close it.`,
      );
    if (keyword && !string)
      throw new UserError(`${file}:${line()}: only a path in quotes may follow "${keyword}". Write one.`);
    if (keyword && string) imports.push({ path: string.text, isCode: keyword === 'import', line: line() });
    keyword = word && /^import(?:str|bin)?$/.test(word) ? word : undefined;
    tokens.lastIndex = end;
  }
  return imports;
}

export interface JsonnetProgram {
  /** Paths in the tree. Each is evaluated by itself. */
  readonly entries: readonly string[];
  /** Directories of the tree. An import is tried beside its file, and then in these from the last one back. */
  readonly searchPath: readonly string[];
  readonly variables: readonly JsonnetVariable[];
}

export interface JsonnetVariable {
  /** An external variable, or a top-level argument. */
  readonly scope: 'ext' | 'tla';
  readonly name: string;
  readonly value: string;
  readonly isCode: boolean;
}

/** How many directories an import may go up. */
export const MOST_STEPS_UP = 24;

/** Many apps import the same libraries. */
const importsOf = oncePer<Buffer, Map<string, JsonnetImport[]>>(() => new Map());

/** The entries, and all that they import, by their paths in the tree. */
export function gatherImports(tree: Tree, { entries, searchPath, variables }: JsonnetProgram): Files {
  const [files, code] = [new Map<string, Buffer>(), new Set(entries)];
  function follow(imports: readonly JsonnetImport[], file: string, beside: readonly string[]): void {
    for (const { path, isCode, line } of imports) {
      const what = `${file}:${line}: the import "${shorten(path, 200)}"`;
      const stepsUp = path.split(/[\\/]/).filter((part) => part === '..').length;
      if (/^(?:[\\/]|[A-Za-z]:)/.test(path) || stepsUp > MOST_STEPS_UP) throw leadsOut(what);
      const places = [...beside, ...searchPath.toReversed()].map((directory) => pathInTree(directory, path));
      const found = places.find((place) => place && tree.typeOf(place) === 'file');
      if (found) files.set(found, tree.read(found));
      if (found && isCode) code.add(found);
      // An import that is never evaluated may be missing. But jsonnet would look for this one around its own libraries too.
      if (found || stepsUp === 0) continue;
      throw places[0] ? new UserError(`${what} does not exist. Check the path.`) : leadsOut(what);
    }
  }
  for (const { name, value } of variables.filter(({ isCode }) => isCode))
    follow(importsIn(value, `the variable ${name}`), `the variable ${name}`, []);
  for (const path of code) {
    const [content, file] = [tree.read(path), tree.show(path)];
    files.set(path, content);
    const imports = remember(importsOf(content), file, () => importsIn(content.toString(), file));
    follow(imports, file, [posix.dirname(path)]);
  }
  return files;
}
