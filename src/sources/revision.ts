// The work tree and the base revision. Whatever an app reads, it reads through one of these.
import { existsSync } from 'node:fs';
import { join, parse, posix, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { lazily, remember } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { compareText } from '../model/identity.ts';
import { refuseCommittedCache } from '../system/cache.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { isWithin, leavesRepository, realPath, repositoryOf } from '../system/repository.ts';
import {
  type DirectoryOptions,
  directoryStore,
  directoryTree,
  pathBelow,
  shownFromHere,
} from './directory.ts';
import { type CommitFiles, commitStore, readCommit, readIndex } from './git-files.ts';
import { commitOf, git, isShallow } from './git.ts';
import { ignoredAmong, ignoredAtBase, withFetchedCharts } from './ignored-files.ts';
import { watched } from './same-files.ts';
import { type FileStore, isUnder, pathFrom, type Tree, treeOf } from './tree.ts';

/** A repository's files at one revision. */
export interface Checkout {
  readonly files: Tree;
  /** Undefined for a directory that is no repository, or that has changes. */
  commit(): Promise<string | undefined>;
  /** For an OCI artifact, the media type of the layer that its files are from. */
  readonly layerType?: string;
}

/** A file or directory in a tree. */
export interface Location {
  readonly tree: Tree;
  readonly path: string;
}

export interface Revision extends Checkout {
  /** The top of the work tree. */
  readonly root: string;
  /** Its files may read nothing outside the repository, and nothing that git ignores. */
  readonly isConfined: boolean;
  /**
   * Where a path of this machine is at this revision. A path outside the repository is the same at all of them. One that
   * `isVouchedFor`, by the command line or by the base, may be read although git ignores it.
   */
  locate(path: string, isVouchedFor: boolean): Location;
}

export interface WorkTree extends Revision {
  /** Another commit of the repository, which is shown under `name`. */
  checkoutAt(commit: string, name: string): Promise<Checkout>;
}

export interface BaseRevision extends Revision {
  readonly ref: string;
  readonly sha: string;
  /** The files and submodules that the work tree adds, edits or removes, from the top of the repository. */
  readonly changed: readonly string[];
  /** The submodules among those that cannot be read at both revisions. */
  readonly unreadSubmodules: readonly string[];
  /** Whether all that has been looked at in this revision is the same in the work tree. */
  isSoFarLikeWorkTree(): boolean;
}

/** The file of this repository that some content was read from. */
export interface FileOrigin {
  readonly path: string;
  /** Set if it is from neither the work tree nor the base. */
  readonly revision?: string;
}

const origins = new WeakMap<Buffer, FileOrigin>();

/** A render job holds the very buffers that were read for it, so they tell which files its app reads. */
export const originOf = (content: Buffer): FileOrigin | undefined => origins.get(content);

function withOrigins(store: FileStore, revision?: string): FileStore {
  const contents = new Map<string, Buffer>();
  const read = (path: string): Buffer => {
    // Revisions share the buffers of equal files, and another revision's need an origin of their own.
    const content = revision ? store.read(path).subarray() : store.read(path);
    origins.set(content, { path, revision });
    return content;
  };
  return { ...store, read: (path) => remember(contents, path, () => read(path)) };
}

function isSameFile(path: string, a: FileStore, b: FileStore): boolean {
  const entry = a.entryAt(path);
  return (
    isDeepStrictEqual(entry, b.entryAt(path)) && (entry?.type !== 'file' || a.read(path).equals(b.read(path)))
  );
}

/** The tree shows this path, and those around it, as the user wrote it. */
const shownAs = (written: string, { tree, path }: Location): Location => ({
  path,
  tree: { ...tree, show: (other) => (other === path ? written : join(written, pathFrom(path, other))) },
});

async function commitNamed(root: string, ref: string): Promise<string> {
  const commit = await commitOf(root, ref);
  if (commit) return commit;
  const advice = (await isShallow(root))
    ? 'This is a shallow clone: run "git fetch --unshallow origin", or check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab).'
    : 'Fetch it, or check the spelling.';
  throw new UserError(`--base: the repository has no revision "${ref}". ${advice}`);
}

export interface RevisionOptions extends Pick<DirectoryOptions, 'onAccess'> {
  /** The top of the repository, or outside any the current directory. */
  readonly root: string;
  readonly isConfined: boolean;
  /** What --base names. */
  readonly base?: string;
}

export interface Revisions {
  readonly workTree: WorkTree;
  readonly base?: BaseRevision;
}

interface ExportedCommit {
  readonly sha: string;
  /** The directory with those of its files that differ from the work tree. */
  readonly scratch: string;
  readonly files: CommitFiles;
}

export async function openRevisions({
  root,
  isConfined,
  base: ref,
  onAccess,
}: RevisionOptions): Promise<Revisions> {
  const hasGit = existsSync(join(root, '.git'));
  const index = lazily(() => readIndex(root));
  const show = shownFromHere(root);
  const commitAt = async (sha: string): Promise<ExportedCommit> => {
    const scratch = scratchDirectory('kubeplan-base-').path;
    return { sha, scratch, files: await readCommit(root, sha, scratch, index()) };
  };
  const [exportedBase, { ignored = [], untracked = [], tracked = [], submodules = undefined } = {}] =
    await Promise.all([
      ref ? commitNamed(root, ref).then(commitAt) : undefined,
      isConfined && hasGit ? index() : undefined,
    ]);
  const sha = exportedBase?.sha;
  refuseCommittedCache(root, tracked);
  const whole = directoryStore(root, { onAccess, isIgnored: ignoredAmong(root, ignored) });
  const storeOf = ({ scratch, files: own }: ExportedCommit): { files: CommitFiles; store: FileStore } => {
    const files = withFetchedCharts(own, ignored, whole);
    return { files, store: commitStore(files, { root, scratch, workTree: whole }) };
  };
  const before = exportedBase && storeOf(exportedBase);
  const baseStore = before && watched(before.store);
  const baseFiles = baseStore && treeOf(withOrigins(baseStore), show, true);

  const mayUnignore = before?.files.exported
    .concat(before.files.added)
    .some((path) => path.endsWith('.gitignore'));
  const unignored = baseFiles && mayUnignore ? ignoredAtBase(untracked, baseFiles) : [];
  const isIgnored = ignoredAmong(root, [...ignored, ...unignored]);
  const store = unignored.length > 0 ? directoryStore(root, { onAccess, isIgnored }) : whole;
  const files = treeOf(withOrigins(store), show, true);

  const others = new Map<string, Tree>();
  const elsewhere = (top: string, place: string): Location => ({
    tree: remember(others, top, () => directoryTree(top, undefined, { onAccess })),
    path: pathBelow(top, place),
  });
  /** A link in the repository may lead elsewhere at another revision, so the path is first taken as written. */
  const pathIn = (top: string, written: string): string | undefined =>
    [resolve(written), realPath(written)].find((place) => isWithin(top, place));
  /** The top of a repository that lies inside this one, and is no submodule of it. */
  const innerRepositoryOf = (path: string): string | undefined =>
    path === '.'
      ? undefined
      : existsSync(join(root, path, '.git')) &&
          !submodules?.has(path) &&
          !leavesRepository(root, join(root, path))
        ? join(root, path)
        : innerRepositoryOf(posix.dirname(path));

  function locate(own: Tree, written: string, isVouchedFor: boolean): Location {
    const place = isConfined ? pathIn(root, written) : undefined;
    if (place === undefined) {
      const top = (isConfined && repositoryOf(written)) || parse(resolve(written)).root;
      return elsewhere(top, pathIn(top, written) ?? resolve(written));
    }
    const path = pathBelow(root, place);
    const inner = isVouchedFor && hasGit && innerRepositoryOf(path);
    if (inner) return elsewhere(inner, place);
    if (!isVouchedFor || own !== files || !isIgnored(path)) return { tree: own, path };
    const isOther = (other: string): boolean =>
      isIgnored(other) && !isUnder(other, path) && !isUnder(path, other);
    return { tree: directoryTree(root, undefined, { onAccess, isIgnored: isOther }), path };
  }
  const revisionOf = (own: Tree, commit: Checkout['commit']): Revision => ({
    root,
    isConfined,
    files: own,
    commit,
    locate: (written, isVouchedFor) => shownAs(written, locate(own, written, isVouchedFor)),
  });

  const commits = new Map<string, Promise<Checkout>>();
  const workTree: WorkTree = {
    ...revisionOf(
      files,
      lazily(() => cleanCommitOf(root)),
    ),
    checkoutAt: (commit, name) =>
      remember(commits, `${name} ${commit}`, async () => ({
        files: treeOf(
          withOrigins(storeOf(await commitAt(commit)).store, name),
          (path) => `${name}:${path}`,
          false,
        ),
        commit: async () => commit,
      })),
  };
  if (!ref || !sha || !before || !baseStore || !baseFiles) return { workTree };
  const { exported, added, movedSubmodules } = before.files;
  const changed = [
    ...exported.filter((path) => !isSameFile(path, before.store, store)),
    ...added.filter((path) => !isIgnored(path) && store.entryAt(path)),
    ...movedSubmodules.map(({ path }) => path),
  ];
  const unreadSubmodules = movedSubmodules.filter(({ isReadable }) => !isReadable).map(({ path }) => path);
  let hasToldCommit = false;
  return {
    workTree,
    base: {
      ...revisionOf(baseFiles, async () => ((hasToldCommit = true), sha)),
      isSoFarLikeWorkTree: () => !hasToldCommit && baseStore.isSoFarLike(store),
      ref,
      sha,
      changed: changed.sort(compareText),
      unreadSubmodules,
    },
  };
}

export const directoryCheckout = (root: string): Checkout => ({
  files: directoryTree(root),
  commit: lazily(() => cleanCommitOf(root)),
});

/** Undefined unless the directory is a repository with no changes. */
export async function cleanCommitOf(root: string): Promise<string | undefined> {
  const status = existsSync(join(root, '.git'))
    ? await git(root, ['--no-optional-locks', 'status', '--porcelain'])
    : undefined;
  return status?.ok && status.output === '' ? commitOf(root, 'HEAD') : undefined;
}
