// A git repository's files at a revision: from this repository, from a directory that --source gives, or fetched.
import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { shownFromHere } from './tree.ts';
import { lazily, remember } from '../model/collections.ts';
import { shorten, withoutCredentials } from '../model/words.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { realPath } from '../system/repository.ts';
import {
  type Checkout,
  fetchCached,
  FetchFailed,
  mappingOf,
  type OwnRepository,
  type SourceAccess,
} from './access.ts';
import { commitOf, exportTree, git, mustGit } from './git.ts';
import { canonicalUrl } from './url.ts';

/** A branch, tag, ref or commit; or the highest tag in a range. */
export type GitRevision = { readonly name: string } | { readonly range: string };

export const directoryCheckout = (root: string): Checkout => ({
  root,
  commit: lazily(async () => {
    const status = existsSync(join(root, '.git'))
      ? await git(root, ['--no-optional-locks', 'status', '--porcelain'])
      : undefined;
    return status?.ok && status.output === '' ? commitOf(root, 'HEAD') : undefined;
  }),
  show: shownFromHere(realPath(root)),
});

/** `baseRef` is what --base names. */
export function workTreeRepository(root: string, baseRef?: string): OwnRepository {
  const lines = async (...args: string[]): Promise<string[]> => {
    const { ok, output } = existsSync(join(root, '.git')) ? await git(root, args) : { ok: false, output: '' };
    return ok ? output.split('\n') : [];
  };
  return {
    root,
    checkout: directoryCheckout(root),
    remotes: lazily(async () =>
      (await lines('config', '--get-regexp', String.raw`^remote\..*\.url$`)).map((line) =>
        line.replace(/^\S+ /, ''),
      ),
    ),
    defaultBranches: lazily(async () => {
      const fullName = (ref: string): Promise<string[]> =>
        lines('rev-parse', '--symbolic-full-name', '--verify', '--quiet', '--end-of-options', ref);
      const refs = await Promise.all(
        ['origin/HEAD', ...(baseRef && baseRef !== 'HEAD' ? [baseRef] : [])].map(fullName),
      );
      const named = refs
        .flat()
        .flatMap((ref) => /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(ref)?.[1] ?? []);
      return named.length > 0 ? named : ['main', 'master'];
    }),
  };
}

export async function isOwnRepository(url: string, access: SourceAccess): Promise<boolean> {
  const mapped = mappingOf(access, url);
  if (mapped) return realPath(mapped.path) === realPath(access.own.checkout.root);
  return (await access.own.remotes()).some((remote) => canonicalUrl(remote) === canonicalUrl(url));
}

const exported = new Map<string, Promise<string>>();

/** Undefined if this clone lacks the revision. */
export async function ownCheckout(
  revision: GitRevision,
  { own }: SourceAccess,
): Promise<Checkout | undefined> {
  const branch = 'name' in revision ? revision.name.replace(/^refs\/heads\//, '') : undefined;
  if (branch !== undefined && ['', 'HEAD', ...(await own.defaultBranches())].includes(branch))
    return own.checkout;
  if (!existsSync(join(own.root, '.git'))) return undefined;
  const name =
    'range' in revision
      ? await tagInRange((await mustGit(own.root, ['tag', '--list'])).split('\n'), revision.range)
      : branch;
  const commit =
    name && ((await commitOf(own.root, `refs/remotes/origin/${name}`)) ?? (await commitOf(own.root, name)));
  if (!commit) return undefined;
  const root = await remember(exported, commit, async () => {
    const { path } = scratchDirectory('kubeplan-revision-');
    await exportTree(own.root, commit, path);
    return path;
  });
  return { root, commit: async () => commit, show: (path) => `${name}:${path}` };
}

const tagInRange = async (tags: readonly string[], range: string): Promise<string | undefined> =>
  (await import('./versions.ts')).highestMatch(tags, range);

/** No helper, token, key or `.netrc`. The way to the network stays. */
const withoutCredentialsEnv = lazily(async (): Promise<NodeJS.ProcessEnv> => {
  const { path: home } = scratchDirectory('kubeplan-home-');
  const { ok, output } = await git(home, [
    'config',
    '--get-regexp',
    String.raw`^http\.(proxy|sslcainfo|sslcapath)$`,
  ]);
  const settings = ok ? output.split('\n').map((line) => /^(\S+) (.*)/.exec(line) ?? []) : [];
  return {
    ...Object.fromEntries(
      Object.keys(process.env)
        .filter((key) => /^(?:GIT_(?:CONFIG|ASKPASS|SSL_(?:CERT|KEY))|SSH_ASKPASS|NETRC)/.test(key))
        .map((key) => [key, undefined]),
    ),
    ...Object.fromEntries(
      settings.flatMap(
        ([, key, value], index) =>
          [
            [`GIT_CONFIG_KEY_${index}`, key],
            [`GIT_CONFIG_VALUE_${index}`, value],
          ] as const,
      ),
    ),
    GIT_CONFIG_COUNT: String(settings.length),
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_ALLOW_PROTOCOL: 'http:https',
    HOME: home,
    XDG_CONFIG_HOME: home,
  };
});

async function fetchRevision(
  url: string,
  revision: GitRevision,
  directory: string,
  isAnonymous: boolean,
): Promise<string> {
  const clone = join(directory, '..', 'clone');
  // The URL has been checked, so only the user's own `insteadOf` can lead to a file.
  const env = {
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'http:https:ssh:file',
    ...(isAnonymous && (await withoutCredentialsEnv())),
  };
  const remote = async (...args: string[]): Promise<string> => {
    const { ok, output } = await git(clone, args, env);
    if (ok) return output;
    throw FetchFailed.from(output);
  };
  await mustGit(directory, ['init', '--quiet', clone]);
  const tags = async (): Promise<string[]> =>
    [...(await remote('ls-remote', '--tags', '--refs', '--', url)).matchAll(/refs\/tags\/(.*)/g)].map(
      ([, tag = '']) => tag,
    );
  const name = 'name' in revision ? revision.name || 'HEAD' : await tagInRange(await tags(), revision.range);
  if (!name) throw new FetchFailed('no tag is in the range');
  if (!/^\w[\w./@+-]*$/.test(name))
    throw new FetchFailed(`"${shorten(name, 80)}" is no branch, tag or commit`);
  const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules'];
  const commit = await remote(...fetch, '--depth=1', '--', url, name).then(
    () => commitOf(clone, 'FETCH_HEAD'),
    // Not every server gives out a commit by its name, and none by a short one.
    async (error: unknown) =>
      /^[\da-f]{7,64}$/.test(name)
        ? remote(...fetch, '--', url, '+refs/*:refs/source/*').then(() => commitOf(clone, name))
        : Promise.reject(error as Error),
  );
  if (!commit) throw new FetchFailed(`it has no commit ${name}`);
  await exportTree(clone, commit, directory);
  return commit;
}

export async function checkoutOf(
  url: string,
  revision: GitRevision,
  access: SourceAccess,
): Promise<Checkout> {
  const isOwn = await isOwnRepository(url, access);
  const mapped = isOwn ? undefined : mappingOf(access, url);
  const local = isOwn ? await ownCheckout(revision, access) : mapped && directoryCheckout(mapped.path);
  if (local) return local;
  const wanted = 'name' in revision ? revision.name : revision.range;
  const { directory, digest } = await fetchCached(access, {
    url,
    wanted: ['git', wanted],
    isPinned: /^[\da-f]{40,64}$/.test(wanted),
    fetch: (staging, isAnonymous) => fetchRevision(url, revision, staging, isAnonymous),
  });
  return {
    root: directory,
    commit: async () => digest,
    show: (path) => `${withoutCredentials(url)}//${path}`,
  };
}
