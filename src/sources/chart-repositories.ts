// Fetches charts from HTTP repositories and OCI registries. Follows pkg/repo/index.go and
// pkg/downloader/chart_downloader.go of Helm 4.2.0. `helm pull` is not used, because nothing can keep it from following
// an index or a redirect to a loopback address.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import yaml from 'js-yaml';

import { oncePer, remember } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { decodeText } from '../model/encoding.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import { tryParseJson } from '../model/json-text.ts';
import { entriesOf, type Json, listAt, recordAt, textAt } from '../model/json.ts';
import { shorten, withoutCredentials } from '../model/words.ts';
import { download, FetchFailed } from '../system/download.ts';
import { mappingOf, notAvailable, type SourceAccess } from './access.ts';
import { unpack } from './archive.ts';
import { fetchedTree } from './directory.ts';
import { fetchCached, type FetchContext } from './fetch.ts';
import { addedRepositories } from './logins.ts';
import { highestTag, loginUrlOf, Registry } from './registry-client.ts';
import type { Location } from './revision.ts';
import { fromTop } from './tree.ts';
import { highestMatch, isRange } from './versions.ts';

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

/** An archive, or the directory that --source gives. */
export interface PulledChart extends Location {
  /** The OCI manifest's digest. */
  readonly digest?: string;
}

/** `REPO/NAME` as a URL and a name. */
export async function inAddedRepository(chart: string): Promise<ChartReference> {
  const [alias, ...rest] = chart.split('/');
  const repository = addedRepositories().find(({ name }) => name === alias)?.url;
  if (!repository)
    throw new UserError(
      `there is no chart at ${chart}, and Helm has no repository "${alias}". Check the path, pass --repo, or run "helm repo add".`,
    );
  return { repository, name: rest.join('/') };
}

interface IndexEntry {
  readonly version: string;
  readonly url: string | undefined;
  /** The archive's SHA-256. */
  readonly digest: string | undefined;
}

/** The versions of each chart, by its name. */
type Index = ReadonlyMap<string, readonly IndexEntry[]>;

/** Every scalar stays text, whatever its tag, so that the version 1.10 does not become 1.1. */
const AS_TEXT = yaml.FAILSAFE_SCHEMA.extend(new yaml.Type('', { kind: 'scalar', multi: true }));

function parseIndex(content: Buffer, url: string): Index {
  const text = decodeText(content);
  let index: Json | undefined;
  try {
    index =
      (/^\s*\{/.test(text) && tryParseJson(text)) ||
      (yaml.load(text, { schema: AS_TEXT, json: true }) as Json);
  } catch {
    // The parser's message would quote what the server sent.
  }
  if (!textAt(index, 'apiVersion')) throw new FetchFailed(url, 'its index.yaml is no index of charts');
  // By YAML's aliases, a small index can give one long list to any number of names.
  const entriesIn = oncePer((versions: readonly Json[]) =>
    versions.map((entry) => ({
      version: textAt(entry, 'version') ?? '',
      url: textAt(listAt(entry, 'urls')[0]),
      digest: textAt(entry, 'digest'),
    })),
  );
  return new Map(
    entriesOf(recordAt(index, 'entries')).map(([name, versions]) => [name, entriesIn(listAt(versions))]),
  );
}

/** A URL that is written relative to a repository. As in Helm, it keeps the repository's query. */
function resolveIn(repository: string, written: string): string {
  if (URL.canParse(written)) return written;
  const base = new URL(repository);
  base.pathname = base.pathname.replace(/\/*$/, '/');
  if (!URL.canParse(written, base.href))
    throw new FetchFailed(repository, 'its index has a chart without a valid URL');
  return Object.assign(new URL(written, base), { search: base.search }).href;
}

/** Downloads from a repository, with the login that `helm repo add` was given if the user's may be used. */
function downloaderFor(
  repository: string,
  { mayLogIn, isGuarded, mayReachPrivate, noteLogin }: FetchContext,
  isArchive: boolean,
): (url: string) => Promise<Buffer> {
  const directoryOf = (url: string): string => url.replace(/\/*$/, '/');
  const added = addedRepositories().find(({ url }) =>
    isArchive ? repository.startsWith(directoryOf(url)) : directoryOf(url) === directoryOf(repository),
  );
  const { authorization, tls } = added && mayLogIn ? added.login() : {};
  if (authorization ?? tls?.cert) noteLogin();
  return (url) => {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      throw new FetchFailed(repository, 'its index has a chart without an http(s) URL');
    // An index may keep its archives on any host.
    const isOwn =
      new URL(url).origin === new URL(repository).origin || (added?.passesCredentials && !isGuarded);
    return download(url, {
      mayReachPrivate,
      ...(isOwn ? { tls, headers: authorization ? { authorization } : {} } : { tls: { ca: tls?.ca } }),
    });
  };
}

const indexes = new Map<string, Promise<Index>>();
/** A large index takes seconds to parse, and the base and the branch each fetch it. */
const parsedIndexes = new Map<string, Index>();

const ARCHIVE = 'chart.tgz';

/** Keeps a chart's archive, unless it is cut short or holds no chart. */
async function keepArchive(archive: Buffer, url: string, directory: string): Promise<void> {
  const files = await unpack(archive, (path) => /^(?:\.\/)?[^/]+\/Chart\.yaml$/.test(path)).catch(() => []);
  if (files.length === 0) throw new FetchFailed(url, 'what it sent is no whole archive of a chart');
  writeFileSync(join(directory, ARCHIVE), archive);
}

interface ChartDetails {
  /** Of the archive, or in a registry of the manifest. */
  readonly digest: string;
}

async function fromRepository(
  { repository, name, version }: ChartReference,
  context: FetchContext<ChartDetails>,
): Promise<ChartDetails> {
  const get = downloaderFor(repository, context, !name);
  let url = repository;
  if (name) {
    const index = await remember(
      indexes,
      `${repository} ${context.mayLogIn} ${context.isGuarded}`,
      async () => {
        const content = await get(resolveIn(repository, 'index.yaml'));
        return remember(parsedIndexes, digestOf(content), () => parseIndex(content, repository));
      },
    );
    const entries = index.get(name) ?? [];
    const versions = entries.map((entry) => entry.version);
    const chosen = version && versions.includes(version) ? version : highestMatch(versions, version || '*');
    const entry = entries.find((each) => each.version === chosen);
    if (!entry?.url)
      throw new FetchFailed(
        repository,
        `it has no chart "${shorten(name, 80)}"${entries.length > 0 ? ` of the version "${shorten(version || '*', 80)}"` : ''}`,
      );
    if (context.cached && context.cached.digest === entry.digest) return context.cached;
    url = resolveIn(repository, entry.url);
    // Some repositories keep only their index, and their charts in a registry.
    if (url.startsWith('oci://'))
      return fromRegistry(
        { repository: url, version: entry.version },
        { ...context, mayLogIn: !context.isGuarded },
      );
  }
  const archive = await get(url);
  await keepArchive(archive, repository, context.directory);
  return { digest: createHash('sha256').update(archive).digest('hex') };
}

const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];
const isWholeVersion = (version: string): boolean => /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]*)?$/.test(version);

async function fromRegistry(
  reference: ChartReference,
  context: FetchContext<ChartDetails>,
): Promise<ChartDetails> {
  const { repository, name, plainHttp } = reference;
  const [, url = '', ownTag, ownDigest] =
    /^(oci:\/\/[^/]*\/?.*?)(?::([\w.+-]+))?(?:@(sha256:\w+))?$/s.exec(chartUrl(repository, name)) ?? [];
  const registry = new Registry({ url, plainHttp }, context);
  const version = ownTag ?? (reference.version || '*');
  const tagOf = async (): Promise<string> => {
    // A tag cannot hold a `+`, so Helm writes `_`.
    const tag = version.replaceAll('+', '_');
    if (ownTag || !(isRange(version) || /^v?\d+(?:\.\d+)?$/.test(version))) return tag;
    const tags = await registry.tags();
    return tags.includes(tag) ? tag : highestTag(tags, version, url);
  };
  const { digest, layers } = await registry.manifest(reference.digest ?? ownDigest ?? (await tagOf()));
  if (context.cached?.digest === digest) return context.cached;
  const layer = layers.find(({ mediaType }) => CHART_LAYERS.includes(mediaType)) ?? layers[0];
  await keepArchive(await registry.blob(layer), url, context.directory);
  return { digest };
}

const chartUrl = (repository: string, name: string | undefined): string =>
  [repository.replace(/\/+$/, ''), name].filter(Boolean).join('/');

/** `--source` may give the chart itself, or a directory with charts or their archives in it. */
export function mappedChart(
  { repository, name, version }: ChartReference,
  access: SourceAccess,
): PulledChart | undefined {
  const own = mappingOf(access, chartUrl(repository, name));
  if (own) return own.location;
  const [parent, chart] = name ? [repository, name] : [posix.dirname(repository), posix.basename(repository)];
  const { path: directory, location } = mappingOf(access, parent) ?? {};
  if (!location) return undefined;
  const { tree } = location;
  const found = [chart, `${chart}-${version}.tgz`, `charts/${chart}`, '.']
    .map((path) => posix.join(location.path, fromTop(path)))
    .find((path) => tree.typeOf(path.endsWith('.tgz') ? path : posix.join(path, 'Chart.yaml')));
  if (found) return { tree, path: found };
  throw new Unrendered(
    `--source gives ${directory} for ${withoutCredentials(parent)}, and that has no chart "${chart}".`,
    { code: 'source-unavailable' },
  );
}

export async function pullChart(reference: ChartReference, access: SourceAccess): Promise<PulledChart> {
  const mapped = mappedChart(reference, access);
  if (mapped) return mapped;
  const { repository, name = '', version = '', digest, plainHttp } = reference;
  const isOci = repository.startsWith('oci:');
  if (!/^(?:https?|oci):/.test(repository) || !URL.canParse(repository))
    throw notAvailable(repository, 'is no http(s) or oci URL');
  const { directory, details } = await fetchCached<ChartDetails>(access, {
    url: repository,
    loginUrl: loginUrlOf({ url: repository, plainHttp }),
    wanted: ['chart', name, digest ?? version],
    isPinned: digest !== undefined,
    // A version can be published again, so the repository is asked each time. That is rare enough to ride out an outage.
    outlastsOutage: !isOci && isWholeVersion(version),
    fetch: (context) => (isOci ? fromRegistry : fromRepository)(reference, context),
  });
  return {
    tree: fetchedTree(directory, repository),
    path: ARCHIVE,
    digest: isOci ? details.digest : undefined,
  };
}
