// Opens the work tree and the base revision, and says where each may get other sources from.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { lazily } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { existsAt } from '../renderers/input-paths.ts';
import type { SourceAccess, SourceMapping } from '../sources/access.ts';
import { ownRepository, type TargetOptions } from '../sources/own-repository.ts';
import { permissionsOfBranch, TRUSTED } from '../sources/permissions.ts';
import {
  type BaseRevision,
  cleanCommitOf,
  openRevisions,
  type Revision,
  type RevisionOptions,
  type Revisions,
} from '../sources/revision.ts';
import { subtree } from '../sources/tree.ts';
import { isWithin, realPath, repositoryOf } from '../system/repository.ts';

export interface RepositoryOptions extends Pick<RevisionOptions, 'isConfined' | 'base' | 'onAccess'> {
  /** A path of the input. */
  readonly near: string;
}

/** A base is a revision of the current directory's repository, wherever the input lies. Outside any, it is the input's. */
export async function openRepository({ near, ...options }: RepositoryOptions): Promise<Revisions> {
  const hasGit = (root: string | undefined): root is string =>
    root !== undefined && existsSync(join(root, '.git'));
  const [here, ofInput] = [repositoryOf('.'), repositoryOf(near)];
  const [first] = [here, ofInput].filter(hasGit);
  if (options.base && !first)
    throw new UserError(
      '--base needs a git repository, and neither the current directory nor the input is in one.',
    );
  // Another checkout can lie inside the repository, as when a job checks two out side by side.
  const root = options.base ? first : ofInput;
  return openRevisions({ ...options, root: root ?? realPath('.') });
}

export interface SourceOptions
  extends Partial<Pick<TargetOptions, 'given' | 'ofForge'>>, Pick<SourceAccess, 'whileFetching'> {
  readonly offline?: boolean;
  readonly mappings?: readonly { readonly url: string; readonly path: string }[];
  /** The work tree is a stranger's even if there is no base. */
  readonly isUntrusted?: boolean;
  /** The words of the command line. The branch may fetch what they name. */
  readonly commandLine?: readonly string[];
}

function mappingIn(revision: Revision, { url, path }: { url: string; path: string }): SourceMapping {
  const location = revision.locate(path, true);
  const isOwn = realPath(path) === revision.root;
  const checkout = isOwn
    ? revision
    : { files: subtree(location.tree, location.path), commit: lazily(() => cleanCommitOf(path)) };
  return { url, path, location, checkout };
}

export function sourcesOf({ workTree, base }: Revisions, options: SourceOptions = {}): RunSources {
  const { offline = false, mappings = [], given = [], ofForge, commandLine = [], whileFetching } = options;
  const own = ownRepository(workTree, { given, ofForge, base });
  const isUntrusted = base !== undefined || options.isUntrusted === true;
  const permissions = isUntrusted
    ? permissionsOfBranch(base && { root: base.root, commit: base.sha }, commandLine)
    : TRUSTED;
  const branch = {
    ...permissions,
    offline,
    whileFetching,
    own,
    mappings: mappings.map((each) => mappingIn(workTree, each)),
  };
  if (!base) return { branch, isUntrusted };
  // A directory that git does not track, such as a clone of the source, stands for it at both revisions.
  const isTracked = (path: string): boolean =>
    existsAt(base, path) || base.changed.some((file) => isWithin(realPath(path), join(base.root, file)));
  const atBase = mappings.map((each) => mappingIn(isTracked(each.path) ? base : workTree, each));
  return {
    branch,
    isUntrusted,
    base: {
      revision: base,
      sources: { ...TRUSTED, offline, whileFetching, own: { ...own, revision: base }, mappings: atBase },
    },
  };
}

export interface RunSources {
  readonly branch: SourceAccess;
  readonly base?: { readonly revision: BaseRevision; readonly sources: SourceAccess };
  /** The work tree is a branch under review. */
  readonly isUntrusted: boolean;
}
