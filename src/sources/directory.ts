// A directory of this machine as a tree. It is the only place where an app's files are read from disk.
import { lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, posix, relative, sep } from 'node:path';

import { remember } from '../model/collections.ts';
import { InputBudget, MAX_INPUT_BYTES } from '../model/limits.ts';
import { withoutCredentials } from '../model/words.ts';
import { isWithin, realPath } from '../system/repository.ts';
import { type FileStore, pathOfEntry, type StoredEntry, type Tree, treeOf } from './tree.ts';

const LONGEST_NAME = 255;

export interface DirectoryOptions {
  readonly isIgnored?: (path: string) => boolean;
  /** Told each path on this machine before it is looked at, and whether as a list of names. */
  readonly onAccess?: (place: string, isListed: boolean) => void;
}

/** `root` is the directory that absolute links have to stay in. */
export function entryOnDisk(place: string, root: string): StoredEntry | undefined {
  const stats =
    basename(place).length > LONGEST_NAME ? undefined : lstatSync(place, { throwIfNoEntry: false });
  if (!stats?.isSymbolicLink())
    return stats?.isDirectory() ? { type: 'directory' } : stats?.isFile() ? { type: 'file' } : undefined;
  const target = readlinkSync(place);
  if (!isAbsolute(target)) return { type: 'link', target };
  const inside = [target, realPath(target)].find((each) => isWithin(root, each));
  return { type: 'link', target: inside && `/${pathBelow(root, inside)}` };
}

export function readWithinLimit(place: string): Buffer {
  const { size } = statSync(place);
  if (size > MAX_INPUT_BYTES) new InputBudget().spendBytes(size, relative('.', place));
  return readFileSync(place);
}

/** `.git` is no part of it, since it can hold credentials. Each file is read once. */
export function directoryStore(root: string, { isIgnored, onAccess }: DirectoryOptions = {}): FileStore {
  const [entries, contents] = [new Map<string, StoredEntry | undefined>(), new Map<string, Buffer>()];
  const isGits = (path: string): boolean => posix.basename(path).toLowerCase() === '.git';
  // A tree's paths need no normalising, which is most of what `join` costs.
  const prefix = join(root, sep);
  const placeOf = (path: string): string => (path === '.' || sep !== '/' ? join(root, path) : prefix + path);
  return {
    entryAt: (path) =>
      remember(entries, path, () => {
        onAccess?.(placeOf(path), false);
        const entry = isGits(path) ? undefined : entryOnDisk(placeOf(path), root);
        return entry && isIgnored?.(path) ? { type: 'ignored' } : entry;
      }),
    list(directory) {
      onAccess?.(placeOf(directory), true);
      return readdirSync(placeOf(directory)).filter(
        (name) => !isGits(name) && !isIgnored?.(pathOfEntry(directory, name)),
      );
    },
    read: (path) => remember(contents, path, () => readWithinLimit(placeOf(path))),
    placeOf,
  };
}

/** With forward slashes, as a tree has it. */
export const pathBelow = (root: string, place: string): string =>
  relative(root, place).replaceAll(sep, '/') || '.';

/** Paths of this machine are shown from the current directory. */
export function shownFromHere(root: string): Tree['show'] {
  const isHere = relative('.', root) === '' && sep === '/';
  return (path) => (isHere ? path : relative('.', join(root, path)) || '.');
}

/** Without `show`, it is a directory that the user knows by its path. */
export function directoryTree(given: string, show?: Tree['show'], options?: DirectoryOptions): Tree {
  const root = realPath(given);
  return treeOf(directoryStore(root, options), show ?? shownFromHere(root), !show);
}

const fetched = new Map<string, Tree>();

/** A directory of the cache, which holds what was fetched from a URL. Apps that share it share what has been read. */
export const fetchedTree = (directory: string, url: string): Tree =>
  remember(fetched, `${url} ${directory}`, () =>
    directoryTree(directory, (path) => `${withoutCredentials(url)}//${path}`),
  );
