// Reads what `-f` names: files and directories of a revision, standard input, pipes and URLs.
import { createReadStream, existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';

import { remember } from '../../model/collections.ts';
import { fileError, UserError } from '../../model/errors.ts';
import { InputBudget, readStream } from '../../model/limits.ts';
import type { Manifest } from '../../model/object.ts';
import { withoutCredentials } from '../../model/words.ts';
import type { Location, Revision } from '../../sources/revision.ts';
import type { Files } from '../../sources/tree.ts';
import { isWithin } from '../../system/repository.ts';
import { type InputPaths, isUrl, locateInput, STDIN } from '../input-paths.ts';
import { type FileList, findFiles } from './find.ts';
import { renderFiles } from './load.ts';

/** A pipe can be read only once, and a watch reads its input again and again. */
const drained = new Map<string, Promise<Buffer>>();

async function drain(path: string, name: string): Promise<Buffer> {
  if (isUrl(path)) return (await import('../../system/download.ts')).download(path);
  return readStream(path === STDIN ? process.stdin : createReadStream(path), name, new InputBudget()).catch(
    (error: unknown) => Promise.reject(error instanceof UserError ? error : fileError('read', name, error)),
  );
}

/** Undefined for a regular file or a directory. A pipe in a branch's repository would only be a link to one. */
export function readUnlessFile(
  path: string,
  { isConfined, root }: Revision,
): { name: string; content: Promise<Buffer> } | undefined {
  const name = path === STDIN ? '<stdin>' : isUrl(path) ? withoutCredentials(path) : path;
  const mayBePipe = existsSync(path) && !(isConfined && isWithin(root, resolve(path)));
  const isStream =
    path === STDIN || isUrl(path) || (mayBePipe && !statSync(path).isFile() && !statSync(path).isDirectory());
  return isStream ? { name, content: remember(drained, path, () => drain(path, name)) } : undefined;
}

/** By the names that the user knows them by. */
export interface GatheredFiles {
  readonly files: Files;
  /** Files in subdirectories that were not read for want of `-R`. */
  readonly leftOut: readonly string[];
  /** Those that the package's own rules leave out. */
  readonly ignored: Files;
}

export async function gatherFiles(
  paths: InputPaths,
  revision: Revision,
  find: (location: Location, recursive: boolean) => FileList = findFiles,
): Promise<GatheredFiles> {
  const [files, ignored, budget] = [new Map<string, Buffer>(), new Map<string, Buffer>(), new InputBudget()];
  const [taken, leftOut] = [new Set<string>(), [] as string[]];
  const take = (name: string, content: Buffer): void => {
    if (taken.has(resolve(name))) return;
    budget.spendBytes(content.length, name);
    taken.add(resolve(name));
    files.set(name, content);
  };
  for (const written of paths.files) {
    const stream = readUnlessFile(written, revision);
    if (stream) {
      take(stream.name, await stream.content);
      continue;
    }
    const location = locateInput(written, paths, revision);
    const [{ tree }, found] = [location, find(location, paths.recursive)];
    for (const path of found.files) take(tree.show(path), tree.read(path));
    for (const path of found.ignored ?? []) ignored.set(tree.show(path), tree.read(path));
    leftOut.push(...(found.leftOut ?? []).map(tree.show));
  }
  return { files, ignored, leftOut: leftOut.filter((name) => !taken.has(resolve(name))) };
}

/** The manifests in files and directories that are no app's, such as those of --assume. */
export async function loadFiles(
  paths: readonly string[],
  revision: Revision,
  isFromBranch = false,
): Promise<Manifest[]> {
  const { files } = await gatherFiles({ files: paths, recursive: true, isFromBranch }, revision);
  return renderFiles({ type: 'files', files, passesOver: 'local-config' });
}
