// What may be fetched, as whom, and where it is kept.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';

import { remember, unique } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { Unrendered } from '../model/errors.ts';
import { shorten, withoutCredentials } from '../model/words.ts';
import { cacheDirectory, moveIntoPlace } from '../system/cache.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { writePrivateFile } from '../system/private-file.ts';
import { canonicalUrl, refuseUndialable } from './url.ts';

export interface SourceMapping {
  readonly url: string;
  readonly path: string;
  /** What its links and `file://` dependencies may lead to: its repository, or else itself. */
  readonly root: string;
}

export interface Checkout {
  readonly root: string;
  /** Undefined for a directory that is no repository, or that has changes. */
  commit(): Promise<string | undefined>;
  show(path: string): string;
}

/** The repository that kubeplan runs in. */
export interface OwnRepository {
  /** The top of the work tree. */
  readonly root: string;
  /** The work tree, or for the base its export. */
  readonly checkout: Checkout;
  remotes(): Promise<readonly string[]>;
  defaultBranches(): Promise<readonly string[]>;
}

export interface SourceAccess {
  readonly offline: boolean;
  /** Local directories that stand for URLs. */
  readonly mappings: readonly SourceMapping[];
  readonly own: OwnRepository;
  /** Something here limits what may be fetched, so no other program may fetch by itself. */
  readonly isRestricted: boolean;
  /** Whether the user's credentials may be used for this URL. A branch cannot borrow them for a source of its choice. */
  mayLogIn(url: string): Promise<boolean>;
}

export const mappingOf = ({ mappings }: SourceAccess, url: string): SourceMapping | undefined =>
  mappings.findLast((mapping) => canonicalUrl(mapping.url) === canonicalUrl(url));

export const notAvailable = (url: string, why: string): Unrendered =>
  new Unrendered(
    `${withoutCredentials(url)} ${why}. Pass --source ${withoutCredentials(url)}=PATH to use a local copy.`,
    { code: 'source-unavailable' },
  );

export interface Fetching {
  readonly url: string;
  /** What is asked of the source, such as a version or a branch. */
  readonly wanted: readonly string[];
  /** It always gives the same content, so that a cached copy needs no check. */
  readonly isPinned: boolean;
  /** Fills a new directory, and gives the commit or digest of what is in it. */
  fetch(directory: string, isAnonymous: boolean): Promise<string>;
}

export interface Fetched {
  readonly directory: string;
  readonly digest: string;
}

const onNetwork = pLimit(8);
const running = new Map<string, Promise<Fetched>>();

/**
 * Content is kept under its digest, and a small file leads from each request to that. Both are renamed into place, so
 * two runs can fill the cache at once. What was fetched with credentials is not given to a request that may not use them.
 */
export async function fetchCached(
  access: SourceAccess,
  { url, wanted, isPinned, fetch }: Fetching,
): Promise<Fetched> {
  refuseUndialable(url);
  const isAnonymous = !(await access.mayLogIn(url));
  const cache = join(cacheDirectory(process.env), 'sources');
  const pointerOf = (anonymous: boolean): string =>
    join(cache, `request-${digestOf(url, ...wanted, String(anonymous))}`);
  const contentOf = (digest: string): Fetched => ({ directory: join(cache, digestOf(digest)), digest });
  return remember(running, pointerOf(isAnonymous), async () => {
    const cached = unique([isAnonymous, true])
      .map(pointerOf)
      .filter((pointer) => existsSync(pointer))
      .map((pointer) => contentOf(readFileSync(pointer, 'utf8')))
      .find(({ directory }) => existsSync(directory));
    if (cached && (isPinned || access.offline)) return cached;
    if (access.offline) throw notAvailable(url, 'is not in the cache, and --offline was given');

    mkdirSync(cache, { recursive: true, mode: 0o700 });
    const scratch = scratchDirectory('fetch-', cache);
    try {
      const staging = join(scratch.path, 'files');
      mkdirSync(staging);
      const fetched = contentOf(await onNetwork(() => fetch(staging, isAnonymous)));
      moveIntoPlace(staging, fetched.directory);
      writePrivateFile(pointerOf(isAnonymous), fetched.digest);
      return fetched;
    } catch (error) {
      if (!(error instanceof FetchFailed)) throw error;
      throw notAvailable(
        url,
        `could not be fetched${isAnonymous ? ' without credentials, since the base does not name it' : ''}: ${error.message}`,
      );
    } finally {
      scratch.remove();
    }
  });
}

/** The message is the cause alone. */
export class FetchFailed extends Error {
  /** A program's last words, without the credentials that a URL in them may have. */
  static from(stderr: string): FetchFailed {
    const line = stderr.split('\n').find((each) => /^(?:fatal|error):/i.test(each)) ?? stderr;
    return new FetchFailed(
      shorten(
        line
          .replace(/^\w+: /, '')
          .replace(/(?<=:\/\/)[^\s/]*@/g, '')
          .replace(/\.?\s*$/, ''),
        300,
      ),
    );
  }
}
