import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { moveIntoPlace } from '../../system/cache.ts';
import { scratchDirectory } from '../../system/cleanup.ts';

/** Fills a staging directory and renames it into place, so that the cache never holds half an install. */
export async function installAtomically(
  destination: string,
  fill: (staging: string) => Promise<void>,
): Promise<void> {
  mkdirSync(dirname(destination), { recursive: true });
  const scratch = scratchDirectory('install-', dirname(destination));
  try {
    await fill(join(scratch.path, 'files'));
    moveIntoPlace(join(scratch.path, 'files'), destination);
  } finally {
    scratch.remove();
  }
}
