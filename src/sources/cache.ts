// Where fetched sources are kept. Files lie in a directory that is named after their digest, and a small record leads
// from each request to that. Both are renamed into place, so two runs can fill the cache at once.
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { digestOf } from '../model/digest.ts';
import { compareText } from '../model/identity.ts';
import { tryParseJson } from '../model/json-text.ts';
import { at, textAt, textsAt } from '../model/json.ts';
import { cacheDirectory, moveIntoPlace } from '../system/cache.ts';
import { writePrivateFile } from '../system/private-file.ts';

export interface CacheEntry<Details> {
  readonly directory: string;
  /** What the fetch found out besides the files, such as their commit. It is stored as JSON. */
  readonly details: Details;
  /** The origins that the fetch contacted and that have no public address. */
  readonly privateOrigins: readonly string[];
}

/**
 * What was fetched with a login lies beside the cache and not in it, so that no CI job that saves the cache hands it
 * to a fork.
 */
export const sourceCache = (withLogin: boolean): string =>
  join(`${cacheDirectory(process.env)}${withLogin ? '-private' : ''}`, 'sources');

function digestOfDirectory(directory: string): string {
  const parts = readdirSync(directory, { withFileTypes: true })
    .sort((a, b) => compareText(a.name, b.name))
    .map((entry) => {
      const path = join(directory, entry.name);
      if (entry.isDirectory()) return digestOf('directory', entry.name, digestOfDirectory(path));
      return entry.isSymbolicLink()
        ? digestOf('link', entry.name, readlinkSync(path))
        : digestOf('file', entry.name, readFileSync(path));
    });
  return digestOf(parts.join());
}

/** A file that was lost, cut or added would change the plan without a word. */
function isIntact(cache: string, digest: string): boolean {
  try {
    return digestOfDirectory(join(cache, digest)) === digest;
  } catch {
    return false;
  }
}

const recordFile = (cache: string, request: string): string => join(cache, `request-${request}.json`);

/** Undefined unless all of it is as it was written. */
export function readEntry<Details>(cache: string, request: string): CacheEntry<Details> | undefined {
  const file = recordFile(cache, request);
  const record = existsSync(file) ? tryParseJson(readFileSync(file, 'utf8')) : undefined;
  const [digest, details] = [textAt(record, 'files'), at(record, 'details')];
  if (!digest || details === undefined || !isIntact(cache, digest)) return undefined;
  return {
    directory: join(cache, digest),
    details: details as Details,
    privateOrigins: textsAt(record, 'privateOrigins'),
  };
}

/** Moves the entry's directory into the cache, in the place of a damaged copy if there is one. */
export function writeEntry<Details>(
  cache: string,
  request: string,
  entry: CacheEntry<Details>,
): CacheEntry<Details> {
  const { directory: staging, ...record } = entry;
  const files = digestOfDirectory(staging);
  const directory = join(cache, files);
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  if (existsSync(directory) && !isIntact(cache, files)) renameSync(directory, `${staging}-damaged`);
  moveIntoPlace(staging, directory);
  writePrivateFile(recordFile(cache, request), JSON.stringify({ files, ...record }));
  return { ...entry, directory };
}

export const forgetEntry = (cache: string, request: string): void =>
  rmSync(recordFile(cache, request), { force: true });
