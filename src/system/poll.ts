// Notices changes to files by looking at them. Unlike fs.watch, that holds across renames, swapped links and mounts.

import { statSync } from 'node:fs';
import { codeOf, messageOf } from '../model/errors.ts';

const INTERVAL_MS = 200;
/** Looking may take up one part in this many of the time. */
const LEISURE = 20;

function stampOf(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() ? `${path} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : path;
  } catch (error) {
    return `${path} ${codeOf(error)}`;
  }
}

/** Differs whenever one of the files does. */
export const fingerprintOf = (paths: readonly string[]): string => paths.map(stampOf).join('\n');

/** Calls `onChange` once the listed files have changed and come to rest, for as long as the process runs. */
export function pollFiles(list: () => readonly string[], onChange: () => void): void {
  const look = (): string => {
    try {
      return fingerprintOf(list());
    } catch (error) {
      return messageOf(error);
    }
  };
  let reported = look();
  let seen = reported;
  const tick = (): void => {
    const [startedAt, now] = [performance.now(), look()];
    const leisurely = Math.max(INTERVAL_MS, LEISURE * (performance.now() - startedAt));
    setTimeout(tick, now === reported ? leisurely : INTERVAL_MS);
    if (now === seen && now !== reported) {
      reported = now;
      onChange();
    }
    seen = now;
  };
  setTimeout(tick, INTERVAL_MS);
}
