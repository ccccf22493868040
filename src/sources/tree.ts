// A set of files, such as a repository at one revision. Paths in it are relative to its top, with `/`.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';

import { remember, unique } from '../model/collections.ts';
import { fileError, UserError } from '../model/errors.ts';
import { compareText } from '../model/identity.ts';
import { leadsOut } from '../system/repository.ts';

export interface Tree {
  /** A link counts as its target. Throws if that lies outside the tree. */
  typeOf(path: string): 'file' | 'directory' | undefined;
  /** The path with its links resolved, as far as it exists. */
  realPath(path: string): string;
  isLink(path: string): boolean;
  /** Whether something is there that git ignores, and that is therefore no part of the tree. */
  isIgnored(path: string): boolean;
  /** The names in a directory, in order. */
  list(path: string): string[];
  read(path: string): Buffer;
  /** Where a file lies on this machine, if it does. */
  placeOf?(path: string): string | undefined;
  /** The path as the user knows it. */
  show(path: string): string;
  /** What `show` gives are paths on this machine, which an editor or an annotation can point to. */
  readonly isLocal: boolean;
}

export type StoredEntry =
  | { readonly type: 'file' | 'directory' | 'ignored' }
  /** An absolute `target` counts from the top of the store. Undefined if it names a place outside. */
  | { readonly type: 'link'; readonly target: string | undefined };

/** Where a tree's files are kept. It is asked only about paths that have no link among their parents. */
export interface FileStore {
  entryAt(path: string): StoredEntry | undefined;
  list(directory: string): readonly string[];
  read(file: string): Buffer;
  placeOf?(file: string): string | undefined;
}

/** A path that is written in `directory`; undefined if it leaves the tree. */
export function pathInTree(directory: string, entry: string): string | undefined {
  const path = posix.join(directory, entry).replace(/\/$/, '');
  return path.split('/')[0] === '..' || path.includes('\0') ? undefined : path || '.';
}

/** As `posix.join` for a path of the tree and a name in it. That takes its time to normalise, and is called for every file. */
export const pathOfEntry = (directory: string, name: string): string =>
  /^\.{0,2}$/.test(name) ? posix.join(directory, name) : directory === '.' ? name : `${directory}/${name}`;

/** For a path that a deployer takes from the top of a source, and that `..` cannot leave. */
export const fromTop = (path: string): string => posix.join('/', path).replace(/^\/|\/$/g, '') || '.';

/** How `path` is written from within `directory`. */
export const pathFrom = (directory: string, path: string): string =>
  posix.relative(`/${directory}`, `/${path}`) || '.';

export const isUnder = (directory: string, path: string): boolean =>
  directory === '.' || path === directory || path.startsWith(`${directory}/`);

const MOST_LINKS = 40;

interface Resolved {
  readonly path: string;
  readonly type: 'file' | 'directory' | 'ignored' | undefined;
}

/** Links are resolved here and not by the operating system, so that none can lead to a file that the store does not offer. */
export function treeOf(store: FileStore, show: Tree['show'], isLocal: boolean): Tree {
  const known = new Map<string, Resolved>([['.', { path: '.', type: 'directory' }]]);
  const attempt = <T>(path: string, read: () => T): T => {
    try {
      return read();
    } catch (error) {
      throw error instanceof UserError ? error : fileError('read', show(path), error);
    }
  };
  const entryIn = (parent: Resolved, path: string): StoredEntry | undefined =>
    parent.type === 'directory'
      ? attempt(path, () => store.entryAt(pathOfEntry(parent.path, posix.basename(path))))
      : parent.type === 'ignored'
        ? { type: 'ignored' }
        : undefined;

  function follow(path: string, hops: number): Resolved {
    return remember(known, path, () => {
      const parent = follow(posix.dirname(path), hops);
      const entry = entryIn(parent, path);
      if (entry?.type !== 'link')
        return { path: pathOfEntry(parent.path, posix.basename(path)), type: entry?.type };
      if (hops > MOST_LINKS) throw new UserError(`cannot read ${show(path)}: its symbolic links form a loop`);
      const { target: written } = entry;
      const target = written?.startsWith('/')
        ? fromTop(written)
        : written && pathInTree(parent.path, written);
      if (!target || target.toLowerCase().split('/').includes('.git'))
        throw leadsOut(`the link ${show(path)}`);
      return follow(target, hops + 1);
    });
  }

  function existing(path: string, wanted: 'file' | 'directory'): string {
    const { path: real, type } = follow(path, 0);
    if (type === wanted) return real;
    if (type === 'ignored') throw ignoredByGit(show(path));
    const problem = !type ? 'no such file or directory' : `it is ${wanted === 'file' ? 'a' : 'no'} directory`;
    throw new UserError(`cannot read ${show(path)}: ${problem}`);
  }

  const listings = new Map<string, string[]>();
  return {
    show,
    isLocal,
    typeOf(path) {
      const { type } = follow(path, 0);
      return type === 'ignored' ? undefined : type;
    },
    realPath: (path) => follow(path, 0).path,
    placeOf: (path) => store.placeOf?.(existing(path, 'file')),
    isLink: (path) => path !== '.' && entryIn(follow(posix.dirname(path), 0), path)?.type === 'link',
    isIgnored: (path) => follow(path, 0).type === 'ignored',
    list: (path) =>
      remember(listings, existing(path, 'directory'), () =>
        attempt(path, () => store.list(follow(path, 0).path).toSorted(compareText)),
      ),
    read(path) {
      const real = existing(path, 'file');
      return attempt(path, () => store.read(real));
    },
  };
}

export const ignoredByGit = (what: string): UserError =>
  new UserError(`${what} is ignored by git, so it is no part of the repository. Commit it, or name another.`);

/** Links can form a circle. */
const DEEPEST = 64;

/** Every file in a directory and below it, but for what `isSkipped`. A file stands for itself. */
export function* filesInTree(
  tree: Tree,
  path: string,
  isSkipped: (path: string) => boolean = () => false,
): Generator<string> {
  const type = tree.typeOf(path);
  if (type === 'file') yield path;
  if (type !== 'directory') return;
  if (path.split('/').length > DEEPEST)
    throw new UserError(
      `${tree.show(path)} is over ${DEEPEST} directories deep. Check for a link that forms a circle.`,
    );
  for (const entry of tree.list(path).map((name) => pathOfEntry(path, name)))
    if (!isSkipped(entry)) yield* filesInTree(tree, entry, isSkipped);
}

/** Files by their path. */
export type Files = ReadonlyMap<string, Buffer>;

/** The files below a directory, by their path in the tree. */
export const readFiles = (tree: Tree, directory: string): Files =>
  new Map([...filesInTree(tree, directory)].map((path) => [path, tree.read(path)]));

export function writeTree(directory: string, files: Files): void {
  for (const parent of unique([...files.keys()].map((path) => dirname(join(directory, path)))))
    mkdirSync(parent, { recursive: true });
  for (const [path, content] of files) writeFileSync(join(directory, path), content);
}

/** The names in each directory that these files lie in. */
export function directoriesOf(files: Iterable<string>): Map<string, Set<string>> {
  const children = new Map<string, Set<string>>([['.', new Set()]]);
  for (const file of files)
    for (let path = file, isNew = true; isNew && path !== '.'; path = posix.dirname(path)) {
      isNew = !children.has(posix.dirname(path));
      remember(children, posix.dirname(path), () => new Set()).add(posix.basename(path));
    }
  return children;
}

/** A tree that is only in memory. `links` lead from a path to another, both from the top. */
export function filesTree(
  files: Files,
  show: Tree['show'],
  links: ReadonlyMap<string, string> = new Map(),
): Tree {
  const children = directoriesOf([...files.keys(), ...links.keys()]);
  const entryAt = (path: string): StoredEntry | undefined =>
    links.has(path)
      ? { type: 'link', target: `/${links.get(path)}` }
      : files.has(path)
        ? { type: 'file' }
        : children.get(path) && { type: 'directory' };
  return treeOf(
    { entryAt, list: (path) => [...(children.get(path) ?? [])], read: (path) => files.get(path) as Buffer },
    show,
    false,
  );
}

export const NO_FILES: Tree = filesTree(new Map(), String);

/** A directory of a tree as a tree of its own. */
export function subtree(tree: Tree, top: string): Tree {
  if (top === '.') return tree;
  const whole = (path: string): string => posix.join(top, path);
  return {
    isLocal: tree.isLocal,
    typeOf: (path) => tree.typeOf(whole(path)),
    isLink: (path) => path !== '.' && tree.isLink(whole(path)),
    isIgnored: (path) => tree.isIgnored(whole(path)),
    list: (path) => tree.list(whole(path)),
    read: (path) => tree.read(whole(path)),
    placeOf: (path) => tree.placeOf?.(whole(path)),
    show: (path) => tree.show(whole(path)),
    realPath(path) {
      const [root, real] = [tree.realPath(top), tree.realPath(whole(path))];
      if (isUnder(root, real)) return pathFrom(root, real);
      throw leadsOut(`the link ${tree.show(whole(path))}`);
    },
  };
}
