// A git repository's files at a revision: from this repository, from a directory that --source gives, or fetched.
import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';

import { oncePer, remember } from '../model/collections.ts';
import { withoutCredentials } from '../model/words.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { leadsOut, leavesRepository, realPath } from '../system/repository.ts';
import { mappingOf, notAvailable, type SourceAccess } from './access.ts';
import { fetchedTree } from './directory.ts';
import { fetchCommit, type Submodule, submoduleUrl } from './git-remote.ts';
import type { GitRevision } from './git.ts';
import type { Checkout } from './revision.ts';
import { canonicalUrl } from './url.ts';

export async function isOwnRepository(url: string, access: SourceAccess): Promise<boolean> {
  const mapped = mappingOf(access, url);
  if (mapped) return mapped.checkout === access.own.revision;
  return (await access.own.remotes()).some((remote) => canonicalUrl(remote) === canonicalUrl(url));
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
  const local = isOwn ? await access.own.checkoutAt(revision) : mapped?.checkout;
  if (local) return local;
  const { directory, details } = await fetchCommit(url, revision, access);
  const assemble = async (): Promise<string> => {
    const { path } = scratchDirectory('kubeplan-submodules-');
    copyFiles(directory, path);
    await addSubmodules(path, url, details.submodules, access);
    return path;
  };
  const root =
    submodules && details.submodules.length > 0
      ? await remember(assembledFor(access), `${url} ${details.commit}`, assemble)
      : directory;
  return { files: fetchedTree(root, url), commit: async () => details.commit };
}
