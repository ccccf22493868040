// Fetches one commit of another git repository with the user's own `git`.
import { devNull } from 'node:os';
import { join, posix } from 'node:path';

import { lazily } from '../model/collections.ts';
import { shorten } from '../model/words.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { proxyFor } from '../system/connections.ts';
import { FetchFailed, fetchLimits, isBusy, permittedAddresses, request } from '../system/download.ts';
import { LimitExceeded } from '../system/program.ts';
import type { SourceAccess } from './access.ts';
import type { CacheEntry } from './cache.ts';
import { fetchCached, type FetchContext } from './fetch.ts';
import { commitOf, exportTree, git, type GitRevision, mustGit } from './git.ts';
import { highestMatch } from './versions.ts';

export interface Submodule {
  readonly path: string;
  /** As .gitmodules has it. */
  readonly url: string;
  readonly commit: string;
}

export interface FetchedCommit {
  readonly commit: string;
  readonly submodules: readonly Submodule[];
}

/** A submodule's URL may be relative to its parent's. */
export function submoduleUrl(parent: string, written: string): string {
  if (!/^\.\.?\//.test(written)) return written;
  const [, host = '', path = ''] = /^(\w+:\/\/[^/]+\/|[^:]+:)(.*)$/s.exec(parent) ?? [];
  return host + posix.join('/', path, written).slice(1);
}

const emptyHome = lazily(() => scratchDirectory('kubeplan-home-').path);

/** No helper, token, key or `.netrc`. The user's proxy and certificate authorities stay. */
const anonymous = lazily(async (): Promise<{ env: NodeJS.ProcessEnv; settings: string[] }> => {
  const home = emptyHome();
  const { ok, output } = await git(home, [
    'config',
    '--get-regexp',
    String.raw`^http\.(.*\.)?(proxy|sslcainfo|sslcapath)$`,
  ]);
  const logins = Object.keys(process.env).filter((key) =>
    /^(?:GIT_(?:CONFIG|ASKPASS|SSL_(?:CERT|KEY))|SSH_ASKPASS|NETRC|CURL_HOME)/.test(key),
  );
  return {
    settings: ok ? output.split('\n').map((line) => line.replace(' ', '=')) : [],
    env: {
      ...Object.fromEntries(logins.map((key) => [key, undefined])),
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_ALLOW_PROTOCOL: 'http:https',
      HOME: home,
      XDG_CONFIG_HOME: home,
    },
  };
});

/** git's last words, without the credentials that a URL in them may have. */
function reasonIn(stderr: string): string {
  const line = stderr.split('\n').find((each) => /^(?:fatal|error):/i.test(each)) ?? stderr;
  return shorten(
    line
      .replace(/^\w+: /, '')
      .replace(/(?<=:\/\/)[^\s/]*@/g, '')
      .replace(/\.?\s*$/, ''),
    300,
  );
}

const isWeb = (url: string): boolean => /^https?:/i.test(url);

/** Keeps git to the addresses that were judged. It must follow no redirect, which would lead past them. */
async function guardSettings(url: URL, { isGuarded, mayReachPrivate }: FetchContext): Promise<string[]> {
  const hasProxy =
    proxyFor(url) !== undefined || (await anonymous()).settings.some((each) => /\.proxy=./.test(each));
  const addresses = await permittedAddresses(url, mayReachPrivate, hasProxy);
  if (!isGuarded) return [];
  const pinned = addresses?.map(({ address, family }) => (family === 6 ? `[${address}]` : address));
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  return [
    // A setting for the URL wins over a general one, so both are given.
    'http.followRedirects=false',
    `http.${url.origin}${url.pathname.replaceAll('=', '%3D')}.followRedirects=false`,
    ...(pinned && !url.hostname.startsWith('[')
      ? [`http.curloptResolve=${url.hostname}:${port}:${pinned.join()}`]
      : []),
  ];
}

interface Attempt {
  readonly url: string;
  readonly withLogin: boolean;
  /** The user's own `insteadOf` leads elsewhere, which no branch can choose. */
  readonly isRewritten?: boolean;
}

async function fetchInto(
  clone: string,
  { url, withLogin, isRewritten }: Attempt,
  revision: GitRevision,
  context: FetchContext,
): Promise<string> {
  // The URL has been checked, so only the user's own `insteadOf` can lead to a file.
  const { env, settings } = withLogin
    ? { env: { GIT_ALLOW_PROTOCOL: 'http:https:ssh:file' }, settings: [] }
    : await anonymous();
  const guard = isWeb(url) && !isRewritten ? await guardSettings(new URL(url), context) : [];
  const { timeLimitMs, stallLimitMs } = fetchLimits();
  const stall = ['http.lowSpeedLimit=1', `http.lowSpeedTime=${stallLimitMs / 1000}`];
  const remote = async (...args: string[]): Promise<string> => {
    const startedAt = Date.now();
    const { ok, output } = await git(
      clone,
      [
        ...[...settings, ...guard, ...stall, 'gc.auto=0', 'maintenance.auto=false'].flatMap((each) => [
          '-c',
          each,
        ]),
        ...args,
      ],
      { GIT_TERMINAL_PROMPT: '0', ...env },
      // ssh may have to ask for a key's passphrase.
      { timeLimitMs, inherit: !isWeb(url) && process.stdin.isTTY ? [] : undefined },
    ).catch((error: unknown) => {
      throw error instanceof LimitExceeded ? new FetchFailed(url, error.message, true) : error;
    });
    if (ok) return output;
    // After so long a wait, another way of asking is not worth a second one.
    throw new FetchFailed(url, reasonIn(output), Date.now() - startedAt >= stallLimitMs);
  };
  const tags = async (): Promise<string[]> =>
    [...(await remote('ls-remote', '--tags', '--refs', '--', url)).matchAll(/refs\/tags\/(.*)/g)].map(
      ([, tag = '']) => tag,
    );
  const name = 'name' in revision ? revision.name || 'HEAD' : highestMatch(await tags(), revision.range);
  if (!name) throw new FetchFailed(url, 'no tag is in the range');
  const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules'];
  const commit = await remote(...fetch, '--depth=1', '--', url, name).then(
    () => commitOf(clone, 'FETCH_HEAD'),
    // Not every server gives out a commit by its name, and none by a short one.
    async (error: unknown) =>
      /^[\da-f]{7,64}$/.test(name) && isWorthAnotherTry(error)
        ? remote(...fetch, '--', url, '+refs/*:refs/source/*').then(() => commitOf(clone, name))
        : Promise.reject(error as Error),
  );
  if (!commit) throw new FetchFailed(url, `it has no commit ${name}`);
  return commit;
}

const isWorthAnotherTry = (error: unknown): boolean => error instanceof FetchFailed && !error.isTransient;

const REFS = '/info/refs?service=git-upload-pack';

/**
 * After git has failed, asks the server with our own client, which waits out a 429 or 5xx and judges each redirect.
 * Gives the URL at which the repository answers, and whether it does so to anyone.
 */
async function probe(
  url: string,
  { mayReachPrivate }: FetchContext,
): Promise<{ url: string; isOpen: boolean; isDown: boolean }> {
  const reply = await request(url.replace(/\/+$/, '') + REFS, { mayReachPrivate }).catch((error: unknown) => {
    // git may have a way to the server that we lack, such as a client certificate.
    if (error instanceof FetchFailed && error.isTransient) return undefined;
    throw error;
  });
  const moved = reply?.url.endsWith(REFS) && reply.url.slice(0, -REFS.length);
  return { url: moved || url, isOpen: reply?.ok === true, isDown: isBusy(reply?.status ?? 0) };
}

/** Over http(s) it asks anonymously first, so that only what needs a login is kept out of the shared cache. */
async function fetchWithLeastRights(
  clone: string,
  written: string,
  revision: GitRevision,
  context: FetchContext,
): Promise<string> {
  const attempt = (how: Attempt): Promise<string> => {
    if (how.withLogin) context.noteLogin();
    return fetchInto(clone, how, revision, context);
  };
  const isRewritten =
    context.mayLogIn && (await mustGit(clone, ['ls-remote', '--get-url', '--', written])) !== written;
  if (isRewritten || (context.mayLogIn && !isWeb(written)))
    return attempt({ url: written, withLogin: true, isRewritten });
  if (!isWeb(written) || !URL.canParse(written))
    throw new FetchFailed(written, 'only an http(s) URL can be fetched so');
  // git is given the URL as we have parsed it, so that it cannot take another part for the host.
  const url = new URL(written);
  try {
    return await attempt({ url: url.href, withLogin: false });
  } catch (error) {
    if (!isWorthAnotherTry(error)) throw error;
    const found = await probe(url.href, context);
    if (found.isOpen) return attempt({ url: found.url, withLogin: false });
    // A login follows a redirect to another server only if the user chose the URL.
    const isSameServer = new URL(found.url).origin === url.origin;
    if (!context.mayLogIn || found.isDown) throw error;
    return attempt({ url: isSameServer && context.isGuarded ? found.url : url.href, withLogin: true });
  }
}

async function submodulesOf(clone: string, commit: string): Promise<Submodule[]> {
  const config = await git(clone, [
    'config',
    '--no-includes',
    '-z',
    '--blob',
    `${commit}:.gitmodules`,
    '--list',
  ]);
  if (!config.ok) return [];
  const settings = new Map(
    config.output.split('\0').map((entry) => entry.split('\n', 2) as [string, string]),
  );
  const urls = new Map(
    [...settings]
      .filter(([key]) => key.endsWith('.path'))
      .map(([key, path]) => [path, settings.get(key.replace(/path$/, 'url'))]),
  );
  return (await mustGit(clone, ['ls-tree', '-r', '-z', commit])).split('\0').flatMap((entry) => {
    const [, pinned, path = ''] = /^160000 commit (\S+)\t(.*)$/s.exec(entry) ?? [];
    const url = urls.get(path);
    return pinned && url ? [{ path, url, commit: pinned }] : [];
  });
}

export function fetchCommit(
  url: string,
  revision: GitRevision,
  access: SourceAccess,
): Promise<CacheEntry<FetchedCommit>> {
  const wanted = 'name' in revision ? revision.name : revision.range;
  return fetchCached<FetchedCommit>(access, {
    url,
    wanted: ['git', 'name' in revision ? 'name' : 'range', wanted],
    isPinned: /^[\da-f]{40,64}$/.test(wanted),
    async fetch(context) {
      if ('name' in revision && !/^(?:\w[\w./@+-]*)?$/.test(wanted))
        throw new FetchFailed(url, `"${shorten(wanted, 80)}" is no branch, tag or commit`);
      const clone = join(context.directory, '..', 'clone');
      await mustGit(context.directory, ['init', '--quiet', '--template=', clone]);
      const commit = await fetchWithLeastRights(clone, url, revision, context);
      if (context.cached?.commit === commit) return context.cached;
      // The repository's .gitattributes could otherwise run the user's filters, such as git-lfs with a URL of its choice.
      await exportTree(clone, commit, context.directory, (await anonymous()).env);
      return { commit, submodules: await submodulesOf(clone, commit) };
    },
  });
}
