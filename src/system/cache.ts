import { cpSync, existsSync, mkdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

import { codeOf, fileError, MachineError } from '../model/errors.ts';
import { type Scratch, scratchDirectory } from './cleanup.ts';

export const cacheDirectory = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'kubeplan');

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
