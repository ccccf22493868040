// Pulls charts from HTTP repositories and OCI registries with the user's own `helm`, so that its logins and proxies work.
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join, posix } from 'node:path';

import { lazily, remember } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import { tryParseJson } from '../model/json-text.ts';
import { type Json, listAt, textAt } from '../model/json.ts';
import { withoutCredentials } from '../model/words.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { type Finished, runProgram } from '../system/program.ts';
import { fetchCached, FetchFailed, mappingOf, notAvailable, type SourceAccess } from './access.ts';
import { fromTop } from './tree.ts';
import { isOnLoopback } from './url.ts';

export interface ChartReference {
  /** An `http(s)` repository, or an `oci://` one. Without a `name`, the URL of the chart itself. */
  readonly repository: string;
  readonly name?: string;
  /** A version or a range. */
  readonly version?: string;
  /** An OCI manifest's, which wins over the version. */
  readonly digest?: string;
  /** The registry speaks no TLS. */
  readonly plainHttp?: boolean;
}

export interface PulledChart {
  /** An archive, or the directory that --source gives. */
  readonly path: string;
  /** For a directory, all that it may read. */
  readonly root?: string;
  /** The OCI manifest's digest. */
  readonly digest?: string;
}

async function helm(args: readonly string[], env: NodeJS.ProcessEnv): Promise<Finished> {
  // Helm takes a chart's name for a directory if there is one.
  return runProgram('helm', args, { cwd: emptyDirectory(), env: { ...process.env, ...env } });
}

const emptyDirectory = lazily(() => scratchDirectory('kubeplan-helm-').path);

/** The repositories that the user has added, whose entries hold their logins. */
const addedRepositories = lazily(async (): Promise<readonly Json[]> =>
  listAt(tryParseJson((await helm(['repo', 'list', '--output=json'], {})).stdout.toString())),
);

/** `REPO/NAME` as a URL and a name. */
export async function inAddedRepository(chart: string): Promise<ChartReference> {
  const [alias, ...rest] = chart.split('/');
  const repository = textAt(
    (await addedRepositories()).find((each) => textAt(each, 'name') === alias),
    'url',
  );
  if (!repository)
    throw new UserError(
      `there is no chart at ${chart}, and Helm has no repository "${alias}". Check the path, pass --repo, or run "helm repo add".`,
    );
  return { repository, name: rest.join('/') };
}

const indexes = new Map<string, Promise<{ readonly alias: string; readonly env: NodeJS.ProcessEnv }>>();

/** Fetches a repository's index, once a run, into a directory of our own. */
const openRepository = (
  url: string,
  isAnonymous: boolean,
): Promise<{ alias: string; env: NodeJS.ProcessEnv }> =>
  remember(indexes, `${url} ${isAnonymous}`, async () => {
    const { path } = scratchDirectory('kubeplan-index-');
    const sameUrl = (each: Json): boolean =>
      textAt(each, 'url')?.replace(/\/+$/, '') === url.replace(/\/+$/, '');
    const added = isAnonymous ? undefined : textAt((await addedRepositories()).find(sameUrl), 'name');
    const env = {
      HELM_REPOSITORY_CACHE: path,
      ...(!added && { HELM_REPOSITORY_CONFIG: join(path, 'repositories.yaml') }),
    };
    const { code, stderr } = await helm(
      added ? ['repo', 'update', '--', added] : ['repo', 'add', '--', 'source', url],
      env,
    );
    if (code !== 0) throw FetchFailed.from(stderr);
    return { alias: added ?? 'source', env };
  });

const withoutLogins = (): NodeJS.ProcessEnv => ({
  HELM_REGISTRY_CONFIG: join(emptyDirectory(), 'registry.json'),
  HELM_REPOSITORY_CONFIG: join(emptyDirectory(), 'repositories.yaml'),
  DOCKER_CONFIG: emptyDirectory(),
});

const ARCHIVE = 'chart.tgz';

async function pull(
  { repository, name, version, digest, plainHttp }: ChartReference,
  directory: string,
  isAnonymous: boolean,
): Promise<string> {
  const isOci = repository.startsWith('oci:');
  // Helm takes --version for a range, which a tag such as "latest" is not.
  const isTag = isOci && /^(?!v\d|x$)[a-z][\w.-]*$/i.test(version ?? '');
  const index = name && !isOci ? await openRepository(repository, isAnonymous) : undefined;
  const chart =
    [index?.alias ?? repository.replace(/\/+$/, ''), name].filter(Boolean).join('/') +
    (digest ? `@${digest}` : isTag ? `:${version}` : '');
  const attempt = (...flags: string[]): Promise<Finished> =>
    helm(
      [
        'pull',
        `--destination=${directory}`,
        ...(version && !digest && !isTag ? [`--version=${version}`] : []),
        ...flags,
        '--',
        chart,
      ],
      {
        ...(isAnonymous && withoutLogins()),
        ...index?.env,
        // Helm 4 keeps the charts that it has pulled, with whatever login.
        HELM_CONTENT_CACHE: join(directory, '..', 'content'),
      },
    );
  const first = await attempt(...(plainHttp ? ['--plain-http'] : []));
  const needsPlain = isOci && isOnLoopback(repository) && first.stderr.includes('server gave HTTP response');
  const { code, stdout, stderr } = needsPlain ? await attempt('--plain-http') : first;
  const [file] = readdirSync(directory);
  if (code !== 0 || !file) throw FetchFailed.from(stderr);
  renameSync(join(directory, file), join(directory, ARCHIVE));
  return (
    /^Digest: (\S+)/m.exec(`${stdout.toString()}\n${stderr}`)?.[1] ??
    digestOf(readFileSync(join(directory, ARCHIVE)))
  );
}

/** `--source` may give the chart itself, or a directory with charts or their archives in it. */
export function mappedChart(
  { repository, name, version }: ChartReference,
  access: SourceAccess,
): PulledChart | undefined {
  const own = mappingOf(access, [repository.replace(/\/+$/, ''), name].filter(Boolean).join('/'));
  if (own) return own;
  const [parent, chart] = name ? [repository, name] : [posix.dirname(repository), posix.basename(repository)];
  const { path: directory, root } = mappingOf(access, parent) ?? {};
  if (!directory) return undefined;
  const candidates = [chart, `${chart}-${version}.tgz`, join('charts', chart)].map((path) =>
    join(directory, fromTop(path)),
  );
  const found = [...candidates, directory].find((path) =>
    existsSync(path.endsWith('.tgz') ? path : join(path, 'Chart.yaml')),
  );
  if (found) return { path: found, root };
  throw new Unrendered(
    `--source gives ${directory} for ${withoutCredentials(parent)}, and that has no chart "${chart}".`,
    { code: 'source-unavailable' },
  );
}

export async function pullChart(reference: ChartReference, access: SourceAccess): Promise<PulledChart> {
  const mapped = mappedChart(reference, access);
  if (mapped) return mapped;
  const { repository, name = '', version = '', digest } = reference;
  const isOci = repository.startsWith('oci:');
  if (!/^(?:https?|oci):/.test(repository)) throw notAvailable(repository, 'is no http(s) or oci URL');
  const fetched = await fetchCached(access, {
    url: repository,
    wanted: ['chart', name, digest ?? version],
    // A repository's published version does not change, and a registry's tag may.
    isPinned: isOci ? digest !== undefined : /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]*)?$/.test(version),
    fetch: (directory, isAnonymous) => pull(reference, directory, isAnonymous),
  });
  return { path: join(fetched.directory, ARCHIVE), digest: isOci ? fetched.digest : undefined };
}
