// Collects a chart's files, with the dependencies that `helm dependency build` would add. The work tree is never written.
// Follows pkg/downloader/manager.go and pkg/ignore/rules.go of Helm 4.2.
import { posix } from 'node:path';

import { oncePer, remember } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { decodeText } from '../../model/encoding.ts';
import { fileError, orUserError, UserError } from '../../model/errors.ts';
import { globMatcher } from '../../model/glob.ts';
import { at, type Json, listAt, textAt } from '../../model/json.ts';
import { shorten, withoutCredentials } from '../../model/words.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import type { SourceAccess } from '../../sources/access.ts';
import {
  type ChartReference,
  inAddedRepository,
  mappedChart,
  pullChart,
} from '../../sources/chart-repositories.ts';
import { withRemoteSchemas } from '../../sources/remote-schemas.ts';
import type { Location } from '../../sources/revision.ts';
import { type Files, filesInTree, pathFrom, pathInTree, type Tree } from '../../sources/tree.ts';
import { leadsOut } from '../../system/repository.ts';
import { schemaReferencesIn } from './chart-schemas.ts';
import { textsOfChart, unpackChart } from './chart-texts.ts';
import type { Chart } from './chart.ts';

export interface ChartFetching {
  readonly sources: SourceAccess;
  /** Only what is on this machine is gathered. */
  readonly isOutline: boolean;
}

const yamlIn = (files: Files, path: string, show: (path: string) => string): Json | undefined => {
  const content = files.get(path);
  return content && parseDocuments(decodeText(content), show(path))[0]?.value;
};

/** What Helm surely leaves out. It gets the .helmignore too, and is left to judge rules that are negated. */
function helmIgnoreIn({ tree, path: chart }: Location): (path: string) => boolean {
  const file = posix.join(chart, '.helmignore');
  const lines =
    tree.typeOf(file) === 'file'
      ? decodeText(tree.read(file))
          .split('\n')
          .map((line) => line.trim())
      : [];
  if (lines.some((line) => line.startsWith('!'))) return () => false;
  const rules = lines
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => ({
      matches: globMatcher(line.replace(/^\/|\/$/g, '')),
      isAnchored: line.slice(0, -1).includes('/'),
      isForDirectories: line.endsWith('/'),
    }));
  return (path) =>
    path !== file &&
    rules.some(
      ({ matches, isAnchored, isForDirectories }) =>
        matches(isAnchored ? pathFrom(chart, path) : posix.basename(path)) &&
        (!isForDirectories || tree.typeOf(path) === 'directory'),
    );
}

const MOST_NESTED = 20;

async function gatherDirectory(location: Location, fetching: ChartFetching, depth: number): Promise<Files> {
  const { tree, path: directory } = location;
  const show = (path: string): string => tree.show(posix.join(directory, path));
  if (tree.typeOf(posix.join(directory, 'Chart.yaml')) !== 'file')
    throw new UserError(`there is no chart at ${show('.')}: it has no Chart.yaml.`);
  if (depth > MOST_NESTED)
    throw new UserError(`${show('Chart.yaml')}: its dependencies form a circle. Remove one.`);
  const files = new Map(
    [...filesInTree(tree, directory, helmIgnoreIn(location))].map((path) => [
      pathFrom(directory, path),
      tree.read(path),
    ]),
  );
  const listed = (...names: string[]): Json[] =>
    names.flatMap((name) => listAt(yamlIn(files, name, show), 'dependencies'));
  const locked = listed('Chart.lock', 'requirements.lock');
  const vendored = new Set(
    [...files.keys()].flatMap((path) =>
      /^charts\/[^/]+\/Chart\.yaml$/.test(path)
        ? textAt(yamlIn(files, path, show), 'name')
        : /^charts\/([^/]+?)(?:-v?\d+\.\d[^/]*)?\.tgz$/.exec(path)?.[1],
    ),
  );

  async function dependencyAt(
    repository: string,
    name: string,
    version: string,
  ): Promise<Location | undefined> {
    if (repository.startsWith('file://')) {
      const written = repository.slice('file://'.length);
      const path = written.startsWith('/') ? undefined : pathInTree(tree.realPath(directory), written);
      if (path) return { tree, path };
      throw leadsOut(`${show('Chart.yaml')}: the dependency "${name}"`);
    }
    if (fetching.isOutline) return mappedChart({ repository, name, version }, fetching.sources);
    const alias = /^(?:@|alias:)(.*)/.exec(repository)?.[1];
    const reference = alias ? await inAddedRepository(`${alias}/${name}`) : { repository, name };
    return pullChart({ ...reference, version }, fetching.sources);
  }

  for (const [index, dependency] of listed('Chart.yaml', 'requirements.yaml').entries()) {
    const [name = '', repository] = [textAt(dependency, 'name'), textAt(dependency, 'repository')];
    if (!repository || vendored.has(name)) continue;
    const pin = locked.filter(
      (each) => textAt(each, 'name') === name && textAt(each, 'repository') === repository,
    );
    const version = String(at(pin.length === 1 ? pin[0] : dependency, 'version') ?? '');
    const place = `charts/dependency-${digestOf(name, pin.length > 1 ? String(index) : version).slice(0, 8)}`;
    const found = await dependencyAt(repository, name, version);
    if (found?.tree.typeOf(found.path) === 'file') files.set(`${place}.tgz`, found.tree.read(found.path));
    else if (found)
      for (const [path, content] of await gatherDirectory(found, fetching, depth + 1))
        files.set(`${place}/${path}`, content);
  }
  return files;
}

const gathered = oncePer<SourceAccess, (tree: Tree) => Map<string, Promise<Files>>>(() =>
  oncePer(() => new Map()),
);

/** The files of a chart's directory or archive, by their path from its root. Many releases can share one chart. */
export const gatherChart = (location: Location, fetching: ChartFetching): Promise<Files> => {
  const { tree, path } = location;
  return remember(gathered(fetching.sources)(tree), `${fetching.isOutline} ${path}`, async () =>
    tree.typeOf(path) === 'file'
      ? unpackChart(tree.read(path)).catch((error: unknown) => {
          throw error instanceof UserError ? error : fileError('unpack', tree.show(path), error);
        })
      : gatherDirectory(location, fetching, 0),
  );
};

/** Helm follows the references in a chart's schemas, to files and to other hosts. */
export async function checkedChart(
  chart: Chart,
  { sources, isOutline }: ChartFetching,
  isConfined = true,
): Promise<Chart> {
  if (isOutline) return chart;
  const references = schemaReferencesIn(await textsOfChart(chart.files));
  const local = isConfined && references.find(({ leadsTo }) => leadsTo === 'file');
  if (local) throw leadsOut(`${chart.name}/${local.file}: the reference "${shorten(local.reference, 200)}"`);
  if (!references.some(({ leadsTo }) => leadsTo === 'host')) return chart;
  // Helm would fetch those with no regard for --offline, or for the addresses that a branch may reach.
  const files = await orUserError(withRemoteSchemas(chart.files, sources));
  if (!(files instanceof UserError)) return { ...chart, files };
  if (sources.offline) return { ...chart, skipsSchemas: true };
  throw files;
}

export const localChart = async (location: Location, fetching: ChartFetching): Promise<Chart> => ({
  name: location.tree.show(location.path),
  files: await gatherChart(location, fetching),
  isLocal: location.tree.isLocal && location.tree.typeOf(location.path) === 'directory',
});

/** `digest` is that of an OCI manifest. */
export async function publishedChart(
  reference: ChartReference,
  fetching: ChartFetching,
): Promise<Chart & { readonly digest?: string }> {
  const { sources, isOutline } = fetching;
  const pulled = isOutline ? mappedChart(reference, sources) : await pullChart(reference, sources);
  return {
    name: withoutCredentials([reference.repository, reference.name].filter(Boolean).join('/')),
    files: pulled ? await gatherChart(pulled, fetching) : new Map(),
    reference,
    isLocal: false,
    digest: pulled?.digest,
  };
}
