import { existsSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const cacheDirectory = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'kubeplan');

/** Another run may have put the same content there meanwhile. */
export function moveIntoPlace(staging: string, destination: string): void {
  try {
    renameSync(staging, destination);
  } catch (error) {
    if (!existsSync(destination)) throw error;
  }
}
