// The base revision's files, in a scratch directory.
import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';

import { UserError } from '../model/errors.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { isWithin, nearestDirectory, realPath } from '../system/repository.ts';
import { commitOf, exportTree, git, isShallow } from './git.ts';

export interface Revision {
  readonly ref: string;
  readonly commit: string;
  /** The top of the work tree. */
  readonly root: string;
  /** The directory that holds its files. */
  readonly tree: string;
  /** Where a path of the work tree is in this revision; undefined if it is not there. A path outside the repository stays. */
  locate(path: string): string | undefined;
  /** Text that names the scratch files, with their names as `REF:path`. */
  explain(text: string): string;
}

/** `near` is a path in the repository. */
export async function openRevision(ref: string, near: string): Promise<Revision> {
  const top = await git(nearestDirectory(realPath(near)), ['rev-parse', '--show-toplevel']);
  if (!top.ok) throw new UserError(`--base needs the input to be in a git repository: ${top.output}`);
  const root = realpathSync(top.output);

  const commit = await commitOf(root, ref);
  if (!commit) {
    const advice = (await isShallow(root))
      ? 'This is a shallow clone: run "git fetch --unshallow origin", or check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab).'
      : 'Fetch it, or check the spelling.';
    throw new UserError(`--base: the repository has no revision "${ref}". ${advice}`);
  }

  const tree = join(realPath(scratchDirectory('kubeplan-base-').path), 'tree');
  await exportTree(root, commit, tree);
  return {
    ref,
    commit,
    root,
    tree,
    locate(path) {
      // A link in the repository may lead elsewhere at the base, so the path is first taken as written.
      const inner = [resolve(path), realPath(path)].find((whole) => isWithin(root, whole));
      const place = inner === undefined ? path : join(tree, relative(root, inner));
      return existsSync(place) ? place : undefined;
    },
    explain: (text) => text.replaceAll(tree + sep, `${ref}:`).replaceAll(tree, `${ref}:.`),
  };
}
