// The files of a repository at one revision, as a deployer sees them. Paths in it are relative to its top, with `/`.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import { oncePer, remember, unique } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { fileError, UserError } from '../model/errors.ts';
import { compareText } from '../model/identity.ts';
import { leadsOut, leavesRepository, realPath } from '../system/repository.ts';
import { InputBudget } from '../model/limits.ts';

export interface Tree {
  /** Throws if there is something at the path that may not be read. */
  typeOf(path: string): 'file' | 'directory' | undefined;
  /** The names in a directory that are part of the tree, in order. */
  list(path: string): string[];
  read(path: string): Buffer;
  /** The path as the user knows it. */
  show(path: string): string;
}

/** A path that is written in `directory`; undefined if it leaves the tree. */
export function pathInTree(directory: string, entry: string): string | undefined {
  const path = posix.join(directory, entry).replace(/\/$/, '');
  return path.split('/')[0] === '..' || path.includes('\0') ? undefined : path || '.';
}

/** For a path that a deployer takes from the top of a source, and that `..` cannot leave. */
export const fromTop = (path: string): string => posix.join('/', path).replace(/^\/|\/$/g, '') || '.';

/** A link counts as its target if that is in the directory too. Without `followsLinks`, there are no links at all. */
export function directoryTree(
  given: string,
  show: (path: string) => string,
  { followsLinks = true } = {},
): Tree {
  const root = realPath(given);
  const types = new Map<string, ReturnType<Tree['typeOf']>>([['.', 'directory']]);
  const typeOf: Tree['typeOf'] = (path) =>
    remember(types, path, () => {
      if (typeOf(posix.dirname(path)) !== 'directory' || posix.basename(path).toLowerCase() === '.git')
        return undefined;
      const place = join(root, path);
      const own = posix.basename(path).length > 255 ? undefined : lstatSync(place, { throwIfNoEntry: false });
      if (own?.isSymbolicLink() && followsLinks && leavesRepository(root, place))
        throw leadsOut(`the link ${show(path)}`);
      const stats = own?.isSymbolicLink() && followsLinks && existsSync(place) ? statSync(place) : own;
      return stats?.isDirectory() ? 'directory' : stats?.isFile() ? 'file' : undefined;
    });
  const reading = <T>(path: string, read: (place: string) => T): T => {
    try {
      return read(join(root, path));
    } catch (error) {
      throw error instanceof UserError ? error : fileError('read', show(path), error);
    }
  };
  return {
    show,
    typeOf: (path) => reading(path, () => typeOf(path)),
    list: (path) =>
      reading(path, (place) =>
        readdirSync(place)
          .filter((name) => name !== '.git')
          .sort(compareText),
      ),
    read: (path) =>
      reading(path, (place) => {
        new InputBudget().spendBytes(statSync(place).size, show(path));
        return readFileSync(place);
      }),
  };
}

/** Paths of the work tree are shown from the current directory. */
export const shownFromHere =
  (root: string) =>
  (path: string): string =>
    relative('.', join(root, path)) || '.';

/** Links can form a circle. */
const DEEPEST = 64;

/** Every file in a directory and below it. A file stands for itself. */
export function* filesInTree(tree: Tree, path: string): Generator<string> {
  const type = tree.typeOf(path);
  if (type === 'file') yield path;
  if (type !== 'directory') return;
  if (path.split('/').length > DEEPEST)
    throw new UserError(
      `${tree.show(path)} is over ${DEEPEST} directories deep. Check for a link that forms a circle.`,
    );
  for (const name of tree.list(path)) yield* filesInTree(tree, posix.join(path, name));
}

/** Files by their path. */
export type Files = ReadonlyMap<string, Buffer>;

export const digestOfFiles = oncePer((files: Files): string =>
  digestOf(
    [...files]
      .sort(([a], [b]) => compareText(a, b))
      .map(([path, content]) => digestOf(path, content))
      .join(),
  ),
);

export function writeTree(directory: string, files: Files): void {
  for (const parent of unique([...files.keys()].map((path) => dirname(join(directory, path)))))
    mkdirSync(parent, { recursive: true });
  for (const [path, content] of files) writeFileSync(join(directory, path), content);
}

/** A tree that is only in memory. */
export function filesTree(files: Files, show: Tree['show']): Tree {
  const children = new Map<string, Set<string>>([['.', new Set()]]);
  for (const file of files.keys())
    for (let path = file; path !== '.'; path = posix.dirname(path))
      remember(children, posix.dirname(path), () => new Set()).add(posix.basename(path));
  return {
    show,
    typeOf: (path) => (files.has(path) ? 'file' : children.has(path) ? 'directory' : undefined),
    list: (path) => [...(children.get(path) ?? [])].sort(compareText),
    read: (path) => files.get(path) ?? Buffer.alloc(0),
  };
}
