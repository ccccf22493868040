// What a branch under review may do when it fetches: whose logins it may use, and which private addresses it may reach.
// Both follow from the URLs that the base and the command line name, which the branch cannot change.
import { groupBy, lazily, remember } from '../model/collections.ts';
import type { PrivateAddressRule } from '../system/addresses.ts';
import { git } from './git.ts';
import { parseRemoteBase, type SourceAddress, sourceAddressOf } from './url.ts';

export interface SourcePermissions {
  /** Whether the user's credentials may be used for this URL. */
  mayLogIn(url: string): Promise<boolean>;
  /** Undefined if any address may be reached. */
  readonly mayReachPrivate: PrivateAddressRule | undefined;
}

/** For the base, and for a work tree that is the user's own. */
export const TRUSTED: SourcePermissions = { mayLogIn: async () => true, mayReachPrivate: undefined };

/** The URLs that one word may stand for. */
function urlsFor(word: string, mayLackPath: boolean): string[] {
  // A remote base has a path and a ref after its repository.
  if (/^(?:git::)?\w+:\/\/|^[\w.-]+@|^github\.com[/:]/i.test(word)) return [word, parseRemoteBase(word).url];
  // Argo CD names a registry of charts without a scheme.
  return /^[\w.-]+(?::\d+)?\//.test(word) || mayLackPath ? [`oci://${word}`] : [];
}

/** The addresses in a YAML or JSON text. Comments name none, unless `withComments`. */
export function addressesIn(text: string, withComments = false): SourceAddress[] {
  // A login may cross the network unencrypted only if the file that names the registry says that it has no TLS.
  const hasPlainRegistry = /\binsecure(?:OCIForceHttp)?"?:\s*"?true/.test(text);
  return text
    .split('\n')
    .map((line) => (withComments ? line : line.replace(/(?:^|\s)#.*/s, '')))
    .flatMap((line) =>
      [...line.matchAll(/(?:\/\/\[[\da-f:.]+\]|[^\s"',[\]{}])+/gi)].flatMap(({ 0: word, index }) =>
        // A generator's file may be `KEY=URL`.
        urlsFor(
          word.replace(/^[\w.-]+=/, ''),
          /repoURL["':\s]+$/.test(line.slice(Math.max(0, index - 20), index)),
        ),
      ),
    )
    .flatMap((url) => (hasPlainRegistry ? [url, url.replace(/^oci:/, 'http:')] : [url]))
    .flatMap((url) => sourceAddressOf(url) ?? []);
}

const NAMING_FILES = [
  '*.yaml',
  '*.yml',
  '*.json',
  '*Kustomization',
  '*Chart.lock',
  '*requirements.lock',
  '*.gitmodules',
];

interface Base {
  readonly root: string;
  readonly commit: string;
}

/** Reads only the lines that have the host, so that a large repository costs one search for each host. */
async function addressesAtBase({ root, commit }: Base, host: string): Promise<SourceAddress[]> {
  const search = ['grep', '-z', '-I', '-i', '-F', '--no-line-number', '--no-column', '--no-color'];
  const { ok, output } = await git(root, [
    ...search,
    '-e',
    host,
    '-e',
    'insecure',
    commit,
    '--',
    ...NAMING_FILES,
  ]);
  const lines = ok ? output.split('\n').map((line) => line.split('\0')) : [];
  return [...groupBy(lines, ([file = '']) => file)].flatMap(([file, found]) =>
    addressesIn(found.map(([, text]) => text).join('\n'), file.endsWith('.kubeplan.yaml')),
  );
}

async function addressesOnCommandLine(words: readonly string[]): Promise<SourceAddress[]> {
  const { addedRepositories } = await import('./logins.ts');
  const values = words.map((word) => word.replace(/^--[\w-]+=/, ''));
  // `--chart REPO/NAME` names the repository that the user has added to Helm.
  const added = addedRepositories().filter(({ name }) =>
    values.some((value) => value.startsWith(`${name}/`)),
  );
  return [...values.flatMap((value) => value.split(/[,=]/)), ...added.map(({ url }) => url)].flatMap(
    (value) => sourceAddressOf(value) ?? [],
  );
}

/** The clone's own remotes were set by whoever made it. Its forge often hands out a registry's tokens too. */
async function addressesOfRemotes({ root }: Base): Promise<SourceAddress[]> {
  const { ok, output } = await git(root, ['config', '--get-regexp', String.raw`^remote\..*\.url$`]);
  return ok ? output.split('\n').flatMap((line) => sourceAddressOf(line.replace(/^\S+ /, '')) ?? []) : [];
}

/** Without a base, as with --untrusted alone, only the command line names anything. */
export function permissionsOfBranch(
  base: Base | undefined,
  commandLine: readonly string[],
): SourcePermissions {
  const given = lazily(() => addressesOnCommandLine(commandLine));
  const remotes = lazily(async () => (base ? addressesOfRemotes(base) : []));
  const byHost = new Map<string, Promise<SourceAddress[]>>();
  const namedLike = async (
    { host, port }: SourceAddress,
    more: SourceAddress[] = [],
  ): Promise<SourceAddress[]> =>
    [
      ...(await given()),
      ...more,
      ...(base ? await remember(byHost, host, () => addressesAtBase(base, host)) : []),
    ].filter((named) => named.host === host && named.port === port);
  return {
    async mayLogIn(url) {
      const wanted = sourceAddressOf(url);
      return (
        wanted !== undefined &&
        (await namedLike(wanted)).some(({ scheme, path }) => scheme === wanted.scheme && path === wanted.path)
      );
    },
    async mayReachPrivate(url) {
      const wanted = sourceAddressOf(url.href);
      return wanted !== undefined && (await namedLike(wanted, await remotes())).length > 0;
    },
  };
}
