// The renderer of Jsonnet. It runs the user's jsonnet on a scratch copy of the files that the program imports.
// Follows `findManifests` and `makeJsonnetVM` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { Unrendered, UserError } from '../model/errors.ts';
import { tryParseJson } from '../model/json-text.ts';
import { isList, textAt } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import { shorten } from '../model/words.ts';
import { type Files, type Tree, writeTree } from '../sources/tree.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { programFailure, programFor, runConfined } from './command.ts';
import { oncePerDigest } from './digest.ts';
import { manifestsOf } from './files/objects.ts';
import { gatherImports, type JsonnetProgram, MOST_STEPS_UP } from './jsonnet-imports.ts';

export interface JsonnetInput extends JsonnetProgram {
  readonly type: 'jsonnet';
  readonly files: Files;
  /** For each of those, the name that the user knows it by. */
  readonly names: ReadonlyMap<string, string>;
  readonly timeLimitMs?: number;
}

export function jsonnetInput(tree: Tree, program: JsonnetProgram, timeLimitMs?: number): JsonnetInput {
  const misnamed = program.variables.find(({ name }) => !/^[^=]+$/.test(name));
  if (misnamed)
    throw new UserError(`a Jsonnet variable cannot be named "${shorten(misnamed.name, 100)}". Rename it.`);
  const files = gatherImports(tree, program);
  const names = new Map([...files.keys()].map((path) => [path, tree.show(path)]));
  return { type: 'jsonnet', ...program, files, names, timeLimitMs };
}

/** The evaluators' own words for a kind of fault. None has a part that comes from a value. */
const FAULT =
  /couldn't open import|field does not exist|unknown variable|undefined external variable|missing argument|not bound in call|max stack frames exceeded|assertion failed|duplicate field|unexpected(?: type \w+)?|expected token|static error|division by zero|out of bounds/i;

function failure(entry: string, stderr: string, { files, names }: JsonnetInput): UserError {
  const isCode = (text: string): boolean => [...files.values()].some((content) => content.includes(text));
  const [first = ''] = stderr.split('\n');
  const member = /field does not exist: (\w+)/i.exec(first)?.[1];
  if (member && isCode(`std.${member}`))
    return new Unrendered(
      `${names.get(entry)} uses std.${member}, which this jsonnet lacks. Check the name, or install the go-jsonnet that Argo CD has.`,
    );
  const [, path = '', line] =
    [...stderr.matchAll(/([^\s:]+):\(?(\d+)/g)].find(([, each = '']) => names.has(each)) ?? [];
  const raised = first.replace(/^RUNTIME ERROR: /, '');
  const name = /(?:open import|not exist|variable|argument):? "?([\w./-]+)/i.exec(first)?.[1];
  const fault = isCode(raised) ? [raised] : [FAULT.exec(first)?.[0], name && isCode(name) && name];
  return programFailure(
    `jsonnet could not render ${names.get(entry)}`,
    stderr,
    [line && `${names.get(path)}:${line}`, ...fault].flatMap((part) => part || []),
  );
}

function manifestsIn(output: Buffer, file: string): Manifest[] {
  const result = tryParseJson(output.toString());
  const values = result === null ? [] : isList(result) ? result : [result];
  if (!values.every((value) => textAt(value, 'kind')))
    throw new UserError(
      `${file}: Argo CD takes one object or one flat array of objects from Jsonnet, each with a kind. Flatten the result.`,
    );
  return manifestsOf(
    values.map((value) => ({ value: value ?? null, line: 1, itemLines: [] })),
    file,
  );
}

export const renderJsonnet = oncePerDigest(async (input: JsonnetInput): Promise<Manifest[]> => {
  const { entries, searchPath, variables, files, names, timeLimitMs } = input;
  const program = await programFor(names.get(entries[0] ?? '') ?? '', 'jsonnet');
  const scratch = scratchDirectory('kubeplan-jsonnet-');
  // An import that is found in one directory may first be tried from another, where its `..` pass the repository's top.
  const parent = join(scratch.path, ...Array<string>(MOST_STEPS_UP).fill('_'));
  const [top, cwd] = [join(parent, 'top'), join(parent, 'empty')];
  const libraries = searchPath.map((directory) => join(top, directory));
  const evaluate = async (entry: string): Promise<Manifest[]> => {
    const words = [
      program,
      ...libraries.flatMap((directory) => ['--jpath', directory]),
      ...variables.flatMap(({ scope, name, value, isCode }) => [
        `--${scope}-${isCode ? 'code' : 'str'}`,
        `${name}=${value}`,
      ]),
      join(top, entry),
    ];
    const what = names.get(entry) ?? entry;
    const { code, stdout, stderr } = await runConfined(words, { cwd, what }, { timeLimitMs });
    if (code === 0) return manifestsIn(stdout, what);
    throw failure(entry, stderr.replaceAll(`${top}/`, ''), input);
  };
  try {
    for (const directory of [cwd, ...libraries]) mkdirSync(directory, { recursive: true });
    writeTree(top, files);
    return (await Promise.all(entries.map(evaluate))).flat();
  } finally {
    scratch.remove();
  }
});
