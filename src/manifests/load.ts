import { createReadStream, readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { indexBy, remember } from '../model/collections.ts';
import { decodeText } from '../model/encoding.ts';
import { fileError, UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import type { Manifest } from '../model/object.ts';
import { parseDocuments } from './documents.ts';
import { findFiles, isKptPackage } from './files.ts';
import { InputBudget } from './limits.ts';
import { manifestsOf } from './objects.ts';

export const STDIN = '-';

export interface Loaded {
  readonly manifests: readonly Manifest[];
  /** Files in subdirectories that were not read for want of `-R`. */
  readonly leftOut: readonly string[];
  readonly notices: readonly Notice[];
  /** For a chart's template, why Helm may render it otherwise. */
  readonly doubtAbout?: (template: string) => string | undefined;
}

export const parseManifests = (text: string, file: string, budget?: InputBudget): Manifest[] =>
  manifestsOf(parseDocuments(text, file, budget), file);

export async function readStream(
  stream: AsyncIterable<Buffer>,
  name: string,
  budget: InputBudget,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of stream) {
    budget.spendBytes(chunk.length, name);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A pipe can be read only once, and a watch loads its input again and again. */
const drained = new Map<string, Promise<Buffer>>();

/** Charges the budget at once, so that oversized input is refused before any of it is parsed. */
function openFile(file: string, budget: InputBudget): () => Promise<Buffer> {
  if (file === STDIN)
    return () => remember(drained, file, () => readStream(process.stdin, '<stdin>', budget));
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
  knowsKpt = true,
): Promise<Loaded> {
  const found = await Promise.all(
    paths.map(async (path) => {
      if (path === STDIN) return { files: [STDIN], leftOut: [] };
      return knowsKpt && isKptPackage(path)
        ? { files: (await import('../deployers/kpt/files.ts')).kptFiles(path), leftOut: [] }
        : findFiles(path, recursive);
    }),
  );
  const files = indexBy(
    found.flatMap(({ files }) => files),
    (file) => resolve(file),
  );
  const opened = [...files.values()].map((file) => ({
    name: file === STDIN ? '<stdin>' : file,
    read: openFile(file, budget),
  }));
  const manifests: Manifest[][] = [];
  for (const { name, read } of opened) {
    const bytes = await read().catch((error: unknown) => {
      throw error instanceof UserError ? error : fileError('read', name, error);
    });
    manifests.push(parseManifests(decodeText(bytes), name, budget));
  }
  return {
    manifests: manifests.flat(),
    notices: [],
    leftOut: found.flatMap(({ leftOut }) => leftOut).filter((file) => !files.has(resolve(file))),
  };
}
