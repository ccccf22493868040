// Notices changes to files by looking at them. Unlike fs.watch, that holds across renames, swapped links and mounts.
import { lstatSync, readdirSync, type Stats, statSync } from 'node:fs';

import { remember } from '../model/collections.ts';
import { codeOf, messageOf } from '../model/errors.ts';

const INTERVAL_MS = 200;
/** Looking may take up one part in this many of the time. */
const LEISURE = 20;

function stampOf(path: string, isListed: boolean, stat: (path: string) => Stats = lstatSync): string {
  try {
    if (isListed) return readdirSync(path).join('/');
    const stats = stat(path);
    return stats.isDirectory() ? 'directory' : `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  } catch (error) {
    return codeOf(error) ?? 'unreadable';
  }
}

/** Watches just what a reading of the input has looked at, each path as it was before that. */
export class FileWatch {
  #seen = new Map<string, { readonly path: string; readonly isListed: boolean; readonly stamp: string }>();
  #reported = '';

  /** Starts a new reading. The result is to be told each path before it is read, or listed as a directory. */
  startReading(): (path: string, isListed: boolean) => void {
    const seen = (this.#seen = new Map());
    this.#reported = '';
    return (path, isListed) =>
      void remember(seen, `${isListed} ${path}`, () => ({ path, isListed, stamp: stampOf(path, isListed) }));
  }

  #changes(): string {
    return [...this.#seen.values()]
      .map(({ path, isListed, stamp }) => ({ path, stamp, now: stampOf(path, isListed) }))
      .flatMap(({ path, stamp, now }) => (now === stamp ? [] : `${path} ${now}`))
      .join('\n');
  }

  /** Calls `onChange` once files have changed and come to rest, for as long as the process runs. */
  poll(onChange: () => void): void {
    whenAtRest(
      () => this.#changes(),
      (changes) => changes !== this.#reported,
      (changes) => {
        this.#reported = changes;
        onChange();
      },
    );
  }
}

/** Keeps looking, and reports a sight that is news once it has stayed the same for a moment. */
function whenAtRest(
  look: () => string,
  isNews: (sight: string) => boolean,
  report: (sight: string) => void,
): void {
  let before: string | undefined;
  const tick = (): void => {
    const [startedAt, now] = [performance.now(), look()];
    const leisurely = Math.max(INTERVAL_MS, LEISURE * (performance.now() - startedAt));
    setTimeout(tick, isNews(now) ? INTERVAL_MS : leisurely);
    if (now === before && isNews(now)) report(now);
    before = now;
  };
  setTimeout(tick, INTERVAL_MS);
}

/** Differs whenever one of the files does. Links are followed. */
export const fingerprintOf = (paths: readonly string[]): string =>
  paths.map((path) => `${path} ${stampOf(path, false, statSync)}`).join('\n');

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
  whenAtRest(
    look,
    (sight) => sight !== reported,
    (sight) => {
      reported = sight;
      onChange();
    },
  );
}
