import { cpSync, existsSync, mkdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';

import { codeOf, fileError, MachineError, UserError } from '../model/errors.ts';
import { type Scratch, scratchDirectory } from './cleanup.ts';
import { isWithin, realPath } from './repository.ts';

export const cacheDirectory = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'kubeplan');

/**
 * GitLab saves only caches that lie in the checkout. There a branch could commit renders, sources and programs of its own,
 * or a link that leads to them. `tracked` are the paths that git tracks below `root`.
 */
export function refuseCommittedCache(root: string, tracked: readonly string[]): void {
  const cache = resolve(cacheDirectory(process.env));
  const places = [cache, `${cache}-private`]
    .flatMap((place) => [place, realPath(place)])
    .filter((place) => isWithin(root, place))
    .map((place) => `${relative(root, place).replaceAll(sep, '/')}/`.toLowerCase());
  const overlaps = (path: string): boolean =>
    places.some((place) => place.startsWith(path) || path.startsWith(place));
  const found = places.length > 0 && tracked.find((path) => overlaps(`${path.toLowerCase()}/`));
  if (found)
    throw new UserError(
      `git tracks ${found}, where kubeplan has its cache. Remove it from the repository, or set XDG_CACHE_HOME to another directory.`,
    );
}

/** A scratch directory in a part of the cache, so that what is made in it can be renamed into place. */
export function cacheScratch(parent: string): Scratch {
  try {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    return scratchDirectory('kubeplan-fetch-', parent);
  } catch (error) {
    const cause = error instanceof MachineError ? error.cause : error;
    // Node's recursive mkdir says ENOENT whatever kept it from making a parent.
    const problem =
      codeOf(cause) === 'ENOENT'
        ? `cannot create the cache ${parent}`
        : fileError('write the cache in', parent, cause).message;
    throw new MachineError(`${problem}. Set XDG_CACHE_HOME to a directory that can be written.`, { cause });
  }
}

/** Another run may have put the same content there meanwhile. */
export function moveIntoPlace(staging: string, destination: string): void {
  try {
    renameSync(staging, destination);
  } catch (error) {
    if (existsSync(destination)) return;
    if (codeOf(error) !== 'EXDEV') throw error;
    // The cache may be a volume of its own. A copy beside the destination can be renamed.
    const scratch = cacheScratch(dirname(destination));
    try {
      cpSync(staging, join(scratch.path, 'files'), { recursive: true, verbatimSymlinks: true });
      moveIntoPlace(join(scratch.path, 'files'), destination);
    } finally {
      scratch.remove();
    }
  }
}
