// Writes a tree to a scratch directory, for a program that reads and writes what it likes.
import { constants, copyFileSync, cpSync, lstatSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';

import { fileError, UserError } from '../model/errors.ts';
import { formatNumber } from '../model/words.ts';
import type { BaseRevision, Revision } from './revision.ts';
import { isUnder, pathFrom, type Tree } from './tree.ts';

const MOST_FILES = 500_000;

/** Undefined for a link that leads out of the tree or in a circle. A copy does without it. */
function targetOf(tree: Tree, link: string): string | undefined {
  try {
    return pathFrom(posix.dirname(link), tree.realPath(link));
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** Files stay executable, and links stay inside the copy. Gives the paths of the files. */
export function copyTree(tree: Tree, to: string): string[] {
  const files: string[] = [];
  function copyFile(path: string): void {
    if (files.push(path) > MOST_FILES)
      throw new UserError(
        `${tree.show('.')} has over ${formatNumber(MOST_FILES)} files, which is the limit for a copy. Run kubeplan in a smaller repository.`,
      );
    const place = tree.placeOf?.(path);
    try {
      if (place) copyFileSync(place, join(to, path), constants.COPYFILE_FICLONE);
      else writeFileSync(join(to, path), tree.read(path));
    } catch (error) {
      throw fileError('copy', tree.show(path), error);
    }
  }
  function copy(path: string): void {
    if (tree.isLink(path)) {
      const target = targetOf(tree, path);
      if (target) symlinkSync(target, join(to, path));
    } else if (tree.typeOf(path) === 'file') copyFile(path);
    else if (tree.typeOf(path) === 'directory') {
      mkdirSync(join(to, path), { recursive: true });
      for (const name of tree.list(path)) copy(posix.join(path, name));
    }
  }
  copy('.');
  return files;
}

/** Where package managers install a generator's libraries, and the files that say which. */
const LIBRARIES: Readonly<Record<string, readonly string[]>> = {
  node_modules: ['package.json', 'package-lock.json', 'yarn.lock', 'pnpm-lock.yaml'],
  vendor: ['jsonnetfile.json', 'jsonnetfile.lock.json', 'go.mod', 'go.sum'],
};

/**
 * Adds the libraries that are installed in the work tree, which git ignores. The base gets them only if the branch does
 * not change which they are, since an upgrade would otherwise seem to change nothing.
 */
export function copyLibraries(
  revision: Revision | BaseRevision,
  files: readonly string[],
  directory: string,
  to: string,
): void {
  const changed = 'changed' in revision ? revision.changed : [];
  for (const [name, [list = '', ...locks]] of Object.entries(LIBRARIES))
    for (const parent of new Set(
      files.filter((file) => [list, ...locks].includes(posix.basename(file))).map(posix.dirname),
    )) {
      const path = posix.join(parent, name);
      const isWanted =
        (isUnder(parent, directory) || isUnder(directory, parent)) &&
        !lstatSync(join(to, path), { throwIfNoEntry: false }) &&
        lstatSync(join(revision.root, path), { throwIfNoEntry: false })?.isDirectory() &&
        !changed.some(
          (file) => isUnder(path, file) || [list, ...locks].some((each) => file === posix.join(parent, each)),
        );
      if (isWanted)
        cpSync(join(revision.root, path), join(to, path), {
          recursive: true,
          verbatimSymlinks: true,
          mode: constants.COPYFILE_FICLONE,
        });
    }
}
