// The path that every fetch takes: the permissions, --offline, the cache, and what a failure is called.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';

import { remember } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { codeOf } from '../model/errors.ts';
import { addressesOf, isPublicAddress, type PrivateAddressRule } from '../system/addresses.ts';
import { cacheDirectory, cacheScratch } from '../system/cache.ts';
import { diskFault } from '../system/disk.ts';
import { FetchFailed } from '../system/download.ts';
import { notAvailable, type SourceAccess } from './access.ts';
import { type CacheEntry, forgetEntry, readEntry, sourceCache, writeEntry } from './cache.ts';
import { refuseUnfetchable } from './url.ts';

export interface FetchContext<Details = unknown> {
  /** An empty directory, for the files. Its parent is for scratch files. */
  readonly directory: string;
  readonly mayLogIn: boolean;
  /** A stranger chose the source. */
  readonly isGuarded: boolean;
  /** Every request must be made with this. */
  readonly mayReachPrivate: PrivateAddressRule;
  /** Of the copy in the cache. A fetch that finds it current returns this very object, and writes no files. */
  readonly cached: Details | undefined;
  /** A fetch calls this if it sends a credential. */
  readonly noteLogin: () => void;
}

export interface FetchRequest<Details> {
  readonly url: string;
  /** What the base must name for a login to be used, if not `url`. */
  readonly loginUrl?: string;
  /** What is asked of the source, such as a version or a branch. */
  readonly wanted: readonly string[];
  /** It always gives the same content, so the source is not asked about a cached copy. */
  readonly isPinned: boolean;
  /** A cached copy will do while the source is down. */
  readonly outlastsOutage?: boolean;
  fetch(context: FetchContext<Details>): Promise<Details>;
}

const onNetwork = pLimit(8);

/** A branch is given nothing from the cache that it could not have fetched itself. */
async function mayUse(
  { mayReachPrivate }: SourceAccess,
  { privateOrigins }: CacheEntry<unknown>,
): Promise<boolean> {
  const answers = await Promise.all(
    privateOrigins.map(async (origin) => mayReachPrivate?.(new URL(origin)) ?? true),
  );
  return answers.every(Boolean);
}

async function privateAmong(origins: Iterable<string>): Promise<string[]> {
  const found = await Promise.all(
    [...origins].map(async (origin) => {
      const addresses = await addressesOf(new URL(origin)).catch(() => []);
      return addresses.some(({ address }) => !isPublicAddress(address)) ? [origin] : [];
    }),
  );
  return found.flat();
}

async function fetchOrReuse<Details>(
  access: SourceAccess,
  { url, wanted, isPinned, outlastsOutage, fetch }: FetchRequest<Details>,
  mayLogIn: boolean,
): Promise<CacheEntry<Details>> {
  const request = digestOf(url, ...wanted);
  // A URL that holds its own password or token needs no login of the user's, but what it gives is as private.
  const holdsLogin = /^https?:\/\/(?:[^/]*@|.*\?)/i.test(url);
  const stored =
    (mayLogIn || holdsLogin ? readEntry<Details>(sourceCache(true), request) : undefined) ??
    readEntry<Details>(sourceCache(false), request);
  const cached = stored && (await mayUse(access, stored)) ? stored : undefined;
  if (cached && (isPinned || access.offline)) return cached;
  if (access.offline) throw notAvailable(url, 'is not in the cache, and --offline was given');

  // The files are fetched on the private side, so that those of a killed run are not saved with the cache.
  const scratch = cacheScratch(sourceCache(true));
  try {
    const [directory, contacted] = [join(scratch.path, 'files'), new Set<string>()];
    let usedLogin = holdsLogin;
    mkdirSync(directory);
    const context: FetchContext<Details> = {
      directory,
      mayLogIn,
      isGuarded: access.mayReachPrivate !== undefined,
      cached: cached?.details,
      noteLogin: () => void (usedLogin = true),
      async mayReachPrivate(target) {
        contacted.add(target.origin);
        return access.mayReachPrivate?.(target) ?? true;
      },
    };
    const start = (): Promise<Details> => fetch(context);
    const details = await onNetwork(() => access.whileFetching?.(start) ?? start());
    if (cached && details && details === cached.details) return cached;
    if (mayLogIn) forgetEntry(sourceCache(!usedLogin), request);
    return writeEntry(sourceCache(usedLogin), request, {
      directory,
      details,
      privateOrigins: await privateAmong(contacted),
    });
  } catch (error) {
    if (cached && outlastsOutage && error instanceof FetchFailed && error.isTransient) return cached;
    throw error;
  } finally {
    scratch.remove();
  }
}

const fetches = new Map<string, Promise<CacheEntry<unknown>>>();

/** Each request is made once a run. The base and the branch share the answer if both may have it, so that they see one commit. */
export async function fetchCached<Details>(
  access: SourceAccess,
  request: FetchRequest<Details>,
): Promise<CacheEntry<Details>> {
  const { url, loginUrl = url, wanted } = request;
  refuseUnfetchable(url);
  const mayLogIn = await access.mayLogIn(loginUrl);
  const keyFor = (isGuarded: boolean): string => digestOf(url, ...wanted, `${mayLogIn} ${isGuarded}`);
  const isGuarded = access.mayReachPrivate !== undefined;
  const ofOtherSide = fetches.get(keyFor(!isGuarded));
  try {
    return (await remember(fetches, keyFor(isGuarded), async () => {
      const shared = await ofOtherSide?.catch((error: unknown) => {
        if (error instanceof FetchFailed && error.isTransient) throw error;
      });
      return shared && (await mayUse(access, shared)) ? shared : fetchOrReuse(access, request, mayLogIn);
    })) as CacheEntry<Details>;
  } catch (error) {
    const fault = diskFault(error, cacheDirectory(process.env));
    if (fault) throw fault;
    // An archive can hold names that this file system does not take.
    const reason = error instanceof FetchFailed ? error.reason : codeOf(error);
    if (!reason) throw error;
    throw notAvailable(
      url,
      `could not be fetched${mayLogIn ? '' : ' without credentials, since the base does not name it'}: ${reason}`,
    );
  }
}
