import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';

import { indexBy, remember } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { fileError, UserError } from '../../model/errors.ts';
import type { Notice } from '../../model/finding.ts';
import { InputBudget, readStream } from '../../model/limits.ts';
import type { Manifest } from '../../model/object.ts';
import { withoutCredentials } from '../../model/words.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { download } from '../../system/download.ts';
import { type FileList, findFiles } from './find.ts';
import { type LeavesOut, manifestsOf } from './objects.ts';

export const STDIN = '-';

export interface Manifests {
  readonly manifests: readonly Manifest[];
  /** Files in subdirectories that were not read for want of `-R`. */
  readonly leftOut: readonly string[];
  readonly notices: readonly Notice[];
}

export const parseManifests = (
  text: string,
  file: string,
  budget?: InputBudget,
  leavesOut?: LeavesOut,
): Manifest[] => manifestsOf(parseDocuments(text, file, budget), file, leavesOut);

/** How a deployer reads files. */
export interface FileReading {
  /** The files that one path stands for. */
  filesOf(path: string, recursive: boolean): FileList;
  readonly leavesOut: LeavesOut;
}

export const isUrl = (path: string): boolean => /^https?:\/\//.test(path) && !existsSync(path);

const nameOfFile = (file: string): string =>
  file === STDIN ? '<stdin>' : isUrl(file) ? withoutCredentials(file) : file;

/** A pipe can be read only once, and a watch loads its input again and again. */
const drained = new Map<string, Promise<Buffer>>();

/** Charges the budget at once, so that oversized input is refused before any of it is parsed. */
function openFile(file: string, budget: InputBudget): () => Promise<Buffer> {
  if (file === STDIN)
    return () => remember(drained, file, () => readStream(process.stdin, '<stdin>', budget));
  if (isUrl(file))
    return () =>
      remember(drained, file, async () => {
        const content = await download(file);
        budget.spendBytes(content.length, nameOfFile(file));
        return content;
      });
  const stats = statSync(file);
  if (!stats.isFile())
    return () => remember(drained, file, () => readStream(createReadStream(file), file, budget));
  budget.spendBytes(stats.size, file);
  return async () => readFileSync(file);
}

/** Reads files, directories and `-` (standard input). */
export async function loadFiles(
  paths: readonly string[],
  recursive: boolean,
  budget = new InputBudget(),
  { filesOf = findFiles, leavesOut }: Partial<FileReading> = {},
): Promise<Manifests> {
  const found = paths.map((path) =>
    path === STDIN || isUrl(path) ? { files: [path], leftOut: [] } : filesOf(path, recursive),
  );
  const files = indexBy(
    found.flatMap(({ files }) => files),
    (file) => resolve(file),
  );
  const opened = [...files.values()].map((file) => ({
    name: nameOfFile(file),
    read: openFile(file, budget),
  }));
  const manifests: Manifest[][] = [];
  for (const { name, read } of opened) {
    const bytes = await read().catch((error: unknown) => {
      throw error instanceof UserError ? error : fileError('read', name, error);
    });
    manifests.push(parseManifests(decodeText(bytes), name, budget, leavesOut));
  }
  return {
    manifests: manifests.flat(),
    notices: [],
    leftOut: found.flatMap(({ leftOut }) => leftOut).filter((file) => !files.has(resolve(file))),
  };
}
