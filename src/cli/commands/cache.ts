import { existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { fileError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { count, formatNumber } from '../../model/words.ts';
import { RENDER_CACHE_LIMIT_BYTES, renderCacheDirectory } from '../../renderers/cache.ts';
import { printable } from '../../report/formats/text.ts';
import { sourceCache } from '../../sources/cache.ts';
import { cacheDirectory } from '../../system/cache.ts';
import { EXIT } from '../exit-codes.ts';
import type { FlagsOf } from '../flags.ts';
import { note, print } from '../terminal.ts';

export type Flags = FlagsOf<'cache'>;

interface Usage {
  readonly files: number;
  readonly bytes: number;
}

interface Part extends Usage {
  readonly name: string;
  readonly directory: string;
  readonly paths: readonly string[];
  readonly limitBytes?: number;
}

const sum = (all: readonly Usage[]): Usage => ({
  files: all.reduce((total, { files }) => total + files, 0),
  bytes: all.reduce((total, { bytes }) => total + bytes, 0),
});

const entriesIn = (directory: string): string[] =>
  existsSync(directory) ? readdirSync(directory).map((name) => join(directory, name)) : [];

function usageOf(path: string): Usage {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory()
    ? sum(entriesIn(path).map(usageOf))
    : { files: stats ? 1 : 0, bytes: stats?.size ?? 0 };
}

function partsOfCache(): Part[] {
  const top = cacheDirectory(process.env);
  const part = (name: string, directory: string, paths = [directory]): Part => ({
    name,
    directory,
    paths,
    ...sum(paths.map(usageOf)),
  });
  const data = [
    { ...part('renders', renderCacheDirectory()), limitBytes: RENDER_CACHE_LIMIT_BYTES },
    part('sources', sourceCache(false)),
    part('private-sources', sourceCache(true)),
    part('schemas', join(top, 'schemas')),
  ];
  const others = entriesIn(top).filter((path) => !data.some(({ directory }) => directory === path));
  return [...data, part('programs', top, others)];
}

const inMebibytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

const lineOf = ({ name, files, bytes, directory }: Part): string =>
  `${name.padEnd(16)}${formatNumber(files).padStart(7)}${inMebibytes(bytes).padStart(13)}  ${printable(directory)}\n`;

async function show(parts: readonly Part[], { output }: Flags): Promise<void> {
  if (output === 'json')
    return print(`${stringifyJson({ parts: parts.map((part) => ({ ...part, paths: undefined })) }, 2)}\n`);
  await print(
    `${'PART'.padEnd(16)}${'FILES'.padStart(7)}${'SIZE'.padStart(13)}  DIRECTORY\n${parts.map(lineOf).join('')}`,
  );
}

export async function run(action: 'show' | 'clear', flags: Flags): Promise<number> {
  let parts: Part[];
  try {
    parts = partsOfCache().filter(({ name }) => action === 'show' || name !== 'programs' || flags.programs);
    if (action === 'clear')
      for (const path of parts.flatMap(({ paths }) => paths))
        rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    throw fileError(action === 'show' ? 'read' : 'clear', cacheDirectory(process.env), error);
  }
  const { files, bytes } = sum(parts);
  if (action === 'show' || flags.output === 'json') await show(parts, flags);
  else note(`Removed ${count(files, 'file')}, ${inMebibytes(bytes)}.`);
  return EXIT.fine;
}
