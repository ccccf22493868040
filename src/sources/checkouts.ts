// A git repository's files at a revision: from this repository, from a directory that --source gives, or fetched.
import { cpSync, existsSync } from 'node:fs';
import { basename, join } from 'node:path';

import { lazily, oncePer, remember } from '../model/collections.ts';
import { withoutCredentials } from '../model/words.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { leadsOut, leavesRepository, realPath } from '../system/repository.ts';
import { type Checkout, mappingOf, notAvailable, type OwnRepository, type SourceAccess } from './access.ts';
import { fetchCommit, type GitRevision, type Submodule, submoduleUrl } from './git-remote.ts';
import { commitOf, exportTree, git, mustGit } from './git.ts';
import { shownFromHere } from './tree.ts';
import { canonicalUrl } from './url.ts';
import { highestMatch } from './versions.ts';

export type { GitRevision };

export const directoryCheckout = (root: string): Checkout => ({
  root,
  commit: lazily(async () => {
    const status = existsSync(join(root, '.git'))
      ? await git(root, ['--no-optional-locks', 'status', '--porcelain'])
      : undefined;
    return status?.ok && status.output === '' ? commitOf(root, 'HEAD') : undefined;
  }),
  show: shownFromHere(realPath(root)),
});

/** `baseRef` is what --base names. */
export function workTreeRepository(root: string, baseRef?: string): OwnRepository {
  const lines = async (...args: string[]): Promise<string[]> => {
    const { ok, output } = existsSync(join(root, '.git')) ? await git(root, args) : { ok: false, output: '' };
    return ok ? output.split('\n') : [];
  };
  return {
    root,
    checkout: directoryCheckout(root),
    remotes: lazily(async () =>
      (await lines('config', '--get-regexp', String.raw`^remote\..*\.url$`)).map((line) =>
        line.replace(/^\S+ /, ''),
      ),
    ),
    defaultBranches: lazily(async () => {
      const fullName = (ref: string): Promise<string[]> =>
        lines('rev-parse', '--symbolic-full-name', '--verify', '--quiet', '--end-of-options', ref);
      const refs = await Promise.all(
        ['origin/HEAD', ...(baseRef && baseRef !== 'HEAD' ? [baseRef] : [])].map(fullName),
      );
      const named = refs
        .flat()
        .flatMap((ref) => /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(ref)?.[1] ?? []);
      return named.length > 0 ? named : ['main', 'master'];
    }),
  };
}

export async function isOwnRepository(url: string, access: SourceAccess): Promise<boolean> {
  const mapped = mappingOf(access, url);
  if (mapped) return realPath(mapped.path) === realPath(access.own.checkout.root);
  return (await access.own.remotes()).some((remote) => canonicalUrl(remote) === canonicalUrl(url));
}

const exported = new Map<string, Promise<string>>();

/** Undefined if this clone lacks the revision. */
export async function ownCheckout(
  revision: GitRevision,
  { own }: SourceAccess,
): Promise<Checkout | undefined> {
  const branch = 'name' in revision ? revision.name.replace(/^refs\/heads\//, '') : undefined;
  if (branch !== undefined && ['', 'HEAD', ...(await own.defaultBranches())].includes(branch))
    return own.checkout;
  if (!existsSync(join(own.root, '.git'))) return undefined;
  const name =
    'range' in revision
      ? highestMatch((await mustGit(own.root, ['tag', '--list'])).split('\n'), revision.range)
      : branch;
  const commit =
    name && ((await commitOf(own.root, `refs/remotes/origin/${name}`)) ?? (await commitOf(own.root, name)));
  if (!commit) return undefined;
  const root = await remember(exported, commit, async () => {
    const { path } = scratchDirectory('kubeplan-revision-');
    await exportTree(own.root, commit, path);
    return path;
  });
  return { root, commit: async () => commit, show: (path) => `${name}:${path}` };
}

const DEEPEST_SUBMODULE = 5;

/** Each submodule is fetched as a source of its own, since its URL decides which login it gets and where it is cached. */
async function addSubmodules(
  root: string,
  url: string,
  submodules: readonly Submodule[],
  access: SourceAccess,
  depth = 1,
): Promise<void> {
  if (submodules.length > 0 && depth > DEEPEST_SUBMODULE)
    throw notAvailable(url, `has submodules that are nested over ${DEEPEST_SUBMODULE} deep`);
  await Promise.all(
    submodules.map(async ({ path, url: written, commit }) => {
      const [place, source] = [join(root, path), submoduleUrl(url, written)];
      if (leavesRepository(realPath(root), place))
        throw leadsOut(`the submodule ${path} of ${withoutCredentials(url)}`);
      const mapped = mappingOf(access, source);
      if (mapped) return copyFiles(realPath(mapped.path), place);
      const { directory, details } = await fetchCommit(source, { name: commit }, access);
      copyFiles(directory, place);
      await addSubmodules(place, source, details.submodules, access, depth + 1);
    }),
  );
}

const copyFiles = (from: string, to: string): void =>
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter: (path) => basename(path) !== '.git' });

const assembledFor = oncePer<SourceAccess, Map<string, Promise<string>>>(() => new Map());

/** With `submodules`, those of a fetched repository are checked out too, at any depth. */
export async function checkoutOf(
  url: string,
  revision: GitRevision,
  access: SourceAccess,
  { submodules = false } = {},
): Promise<Checkout> {
  const isOwn = await isOwnRepository(url, access);
  const mapped = isOwn ? undefined : mappingOf(access, url);
  const local = isOwn ? await ownCheckout(revision, access) : mapped && directoryCheckout(mapped.path);
  if (local) return local;
  const { directory, details } = await fetchCommit(url, revision, access);
  const assemble = async (): Promise<string> => {
    const { path } = scratchDirectory('kubeplan-submodules-');
    copyFiles(directory, path);
    await addSubmodules(path, url, details.submodules, access);
    return path;
  };
  return {
    root:
      submodules && details.submodules.length > 0
        ? await remember(assembledFor(access), `${url} ${details.commit}`, assemble)
        : directory,
    commit: async () => details.commit,
    show: (path) => `${withoutCredentials(url)}//${path}`,
  };
}
