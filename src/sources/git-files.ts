// What git knows of the work tree: which files it ignores, and how a commit differs from it.
import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';

import { remember, unique } from '../model/collections.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { entryOnDisk, readWithinLimit } from './directory.ts';
import { commitOf, mustGit } from './git.ts';
import { directoriesOf, type FileStore } from './tree.ts';

const records = async (repository: string, args: readonly string[]): Promise<string[]> =>
  (await mustGit(repository, args)).split('\0').filter(Boolean);

const isCheckedOut = (repository: string, submodule: string): boolean =>
  existsSync(join(repository, submodule, '.git'));

export interface WorkTreeIndex {
  /** With those of the submodules that are checked out. A directory that is ignored whole stands for all in it. */
  readonly ignored: readonly string[];
  /** The files that git would add. */
  readonly untracked: readonly string[];
  /** With its links and submodules. */
  readonly tracked: readonly string[];
  /** The commit that the index has for each submodule. */
  readonly submodules: ReadonlyMap<string, string>;
  /** Tracked files whose changes git was told not to look for, as by a sparse checkout. */
  readonly unwatched: readonly string[];
}

export async function readIndex(repository: string): Promise<WorkTreeIndex> {
  const others = ['ls-files', '-z', '--others', '--exclude-standard'];
  const [ignored, listed] = await Promise.all([
    records(repository, [...others, '--ignored', '--directory']),
    records(repository, [...others, '--stage', '-v']),
  ]);
  const isOther = (record: string): boolean => record.startsWith('? ');
  const untracked = listed.filter(isOther).map((record) => record.slice(2));
  const tracked = listed
    .filter((record) => !isOther(record))
    .map((record) => {
      const [, tag, mode, object = '', path = ''] = /^(\S) (\d+) (\w+) \d\t(.*)$/s.exec(record) ?? [];
      return { tag, mode, object, path };
    });
  const submodules = tracked.filter(({ mode }) => mode === GITLINK);
  const inner = await Promise.all(
    submodules
      .filter(({ path }) => isCheckedOut(repository, path))
      .map(async ({ path }) =>
        (await readIndex(join(repository, path))).ignored.map((each) => `${path}/${each}`),
      ),
  );
  return {
    ignored: [...ignored.map((path) => path.replace(/\/$/, '')), ...inner.flat()],
    // A repository inside this one is listed as a directory, and is no part of it.
    untracked: untracked.filter((path) => !path.endsWith('/')),
    tracked: tracked.map(({ path }) => path),
    submodules: new Map(submodules.map(({ path, object }) => [path, object])),
    unwatched: tracked.filter(({ tag }) => tag !== 'H').map(({ path }) => path),
  };
}

const GITLINK = '160000';

/** A commit, told by how it differs from the work tree. Paths count from the top of the outermost repository. */
export interface CommitFiles {
  readonly paths: readonly string[];
  /** Those of them that may differ from the work tree's. They have been written to the scratch directory. */
  readonly exported: readonly string[];
  /** The files that only the work tree has. */
  readonly added: readonly string[];
  /** The submodules that cannot be read at this commit, and so are empty directories. */
  readonly emptySubmodules: readonly string[];
  /** The submodules that the work tree has at another commit, and whether both of those can be read. */
  readonly movedSubmodules: readonly { readonly path: string; readonly isReadable: boolean }[];
}

/** Arguments of a program are limited in size. */
const PATHS_AT_ONCE = 500;

/** Git applies its filters and line endings, so that equal content gives the work tree's bytes. */
async function exportFiles(
  repository: string,
  commit: string,
  paths: readonly string[],
  to: string,
): Promise<void> {
  if (paths.length === 0) return;
  const scratch = scratchDirectory('kubeplan-index-');
  const env = { GIT_INDEX_FILE: join(scratch.path, 'index') };
  const whole = ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false'];
  await mustGit(repository, [...whole, 'read-tree', commit], env);
  for (let start = 0; start < paths.length; start += PATHS_AT_ONCE) {
    const some = paths.slice(start, start + PATHS_AT_ONCE);
    await mustGit(repository, [...whole, 'checkout-index', `--prefix=${to}${sep}`, '--', ...some], env);
  }
  scratch.remove();
}

const within = (directory: string, files: CommitFiles): CommitFiles => {
  const inside = (path: string): string => `${directory}/${path}`;
  return {
    paths: files.paths.map(inside),
    exported: files.exported.map(inside),
    added: files.added.map(inside),
    emptySubmodules: files.emptySubmodules.map(inside),
    movedSubmodules: files.movedSubmodules.map((each) => ({ ...each, path: inside(each.path) })),
  };
};

/** Writes to `scratch` only the files that differ from the work tree. Neither the work tree nor the index is touched. */
export async function readCommit(
  repository: string,
  commit: string,
  scratch: string,
  knownIndex?: Promise<WorkTreeIndex>,
): Promise<CommitFiles> {
  const [listing, differing, { untracked, submodules, unwatched }] = await Promise.all([
    records(repository, ['ls-tree', '-r', '-z', '--full-tree', commit]),
    records(repository, ['diff-index', '-z', '--name-only', '--ignore-submodules=all', commit, '--']),
    knownIndex ?? readIndex(repository),
  ]);
  const entries = listing.map((record) => {
    const [, mode, object = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? [];
    return { mode, object, path };
  });
  const paths = new Set(entries.filter(({ mode }) => mode !== GITLINK).map(({ path }) => path));
  const pinned = new Map(
    entries.filter(({ mode }) => mode === GITLINK).map(({ path, object }) => [path, object]),
  );
  const suspects = unique([...differing, ...untracked, ...unwatched]);
  const exported = suspects.filter((path) => paths.has(path));

  const readSubmodule = async (path: string): Promise<CommitFiles> => {
    const [place, old, staged] = [join(repository, path), pinned.get(path), submodules.get(path)];
    const [head, known] = isCheckedOut(repository, path)
      ? await Promise.all([commitOf(place, 'HEAD'), old && commitOf(place, old)])
      : [];
    // After a branch is switched, a submodule stays at the old commit until it is updated.
    const isReadable = head !== undefined && head !== old && (!old || known !== undefined);
    const moved = staged !== old || (head !== undefined && head !== old) ? [{ path, isReadable }] : [];
    const inner = known ? within(path, await readCommit(place, known, join(scratch, path))) : undefined;
    return inner
      ? { ...inner, movedSubmodules: [...moved, ...inner.movedSubmodules] }
      : { paths: [], exported: [], added: [], emptySubmodules: old ? [path] : [], movedSubmodules: moved };
  };
  const [inner] = await Promise.all([
    Promise.all(unique([...pinned.keys(), ...submodules.keys()]).map(readSubmodule)),
    exportFiles(repository, commit, exported, scratch),
  ]);
  return {
    paths: [...paths, ...inner.flatMap((each) => each.paths)],
    exported: [...exported, ...inner.flatMap((each) => each.exported)],
    added: [...suspects.filter((path) => !paths.has(path)), ...inner.flatMap((each) => each.added)],
    emptySubmodules: inner.flatMap((each) => each.emptySubmodules),
    movedSubmodules: inner.flatMap((each) => each.movedSubmodules),
  };
}

/** The commit's files: those that differ from `scratch`, and the others from the work tree's store. */
export function commitStore(
  { paths, exported, emptySubmodules }: CommitFiles,
  {
    root,
    scratch,
    workTree,
  }: { readonly root: string; readonly scratch: string; readonly workTree: FileStore },
): FileStore {
  const [files, own, contents] = [new Set(paths), new Set(exported), new Map<string, Buffer>()];
  const children = directoriesOf([...paths, ...emptySubmodules]);
  return {
    entryAt: (path) =>
      own.has(path)
        ? entryOnDisk(join(scratch, path), root)
        : files.has(path)
          ? workTree.entryAt(path)
          : children.has(path) || emptySubmodules.includes(path)
            ? { type: 'directory' }
            : undefined,
    list: (directory) => [...(children.get(directory) ?? [])],
    read: (path) =>
      own.has(path)
        ? remember(contents, path, () => readWithinLimit(join(scratch, path)))
        : workTree.read(path),
    placeOf: (path) => (own.has(path) ? join(scratch, path) : workTree.placeOf?.(path)),
  };
}
