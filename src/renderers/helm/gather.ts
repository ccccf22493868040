// Makes a chart ready for Helm. What is missing is fetched into a scratch copy, so that the work tree is never written.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, parse, posix, relative, resolve, sep } from 'node:path';
import { unpack, withoutTopDirectory } from '../../sources/archive.ts';
import { type ChartFiles, readChartFiles } from './chart-files.ts';
import { schemaReferencesIn } from './chart-schemas.ts';
import type { Chart, LocalChart } from './chart.ts';
import { confineSchemas } from '../confinement.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import {
  digestOfFiles,
  directoryTree,
  type Files,
  filesInTree,
  pathInTree,
  shownFromHere,
  type Tree,
  writeTree,
} from '../../sources/tree.ts';
import { oncePer, remember } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { decodeText } from '../../model/encoding.ts';
import { UserError } from '../../model/errors.ts';
import { at, type Json, listAt, textAt } from '../../model/json.ts';
import { withoutCredentials } from '../../model/words.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { leadsOut, leavesRepository, realPath } from '../../system/repository.ts';
import type { SourceAccess } from '../../sources/access.ts';
import {
  type ChartReference,
  inAddedRepository,
  mappedChart,
  pullChart,
  type PulledChart,
} from '../../sources/chart-repositories.ts';

const yamlIn = (files: Files, path: string, show: (path: string) => string): Json | undefined => {
  const content = files.get(path);
  return content && parseDocuments(decodeText(content), show(path))[0]?.value;
};

const MOST_NESTED = 20;

const gathered = oncePer<Tree, Map<string, Promise<Files>>>(() => new Map());

/**
 * A chart's files by their path from its root, with the dependencies that `helm dependency build` would add. Without
 * `fetches`, those that are not on this machine are left out.
 */
export const chartIn = (
  tree: Tree,
  directory: string,
  access: SourceAccess,
  { fetches = true } = {},
): Promise<Files> =>
  remember(gathered(tree), `${fetches} ${directory}`, () => gatherChart(tree, directory, access, 0, fetches));

async function gatherChart(
  tree: Tree,
  directory: string,
  access: SourceAccess,
  depth: number,
  fetches = true,
): Promise<Files> {
  const show = (path: string): string => tree.show(posix.join(directory, path));
  if (tree.typeOf(posix.join(directory, 'Chart.yaml')) !== 'file')
    throw new UserError(`there is no chart at ${show('.')}: it has no Chart.yaml.`);
  if (depth > MOST_NESTED)
    throw new UserError(`${show('Chart.yaml')}: its dependencies form a circle. Remove one.`);
  const files = new Map(
    [...filesInTree(tree, directory)].map((path) => [posix.relative(directory, path), tree.read(path)]),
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

  for (const [index, dependency] of listed('Chart.yaml', 'requirements.yaml').entries()) {
    const [name = '', repository] = [textAt(dependency, 'name'), textAt(dependency, 'repository')];
    if (!repository || vendored.has(name)) continue;
    const pin = locked.filter(
      (each) => textAt(each, 'name') === name && textAt(each, 'repository') === repository,
    );
    const version = String(at(pin.length === 1 ? pin[0] : dependency, 'version') ?? '');
    const place = `charts/dependency-${digestOf(name, pin.length > 1 ? String(index) : version).slice(0, 8)}`;
    const add = (inner: Files): void =>
      inner.forEach((content, path) => files.set(`${place}/${path}`, content));
    if (repository.startsWith('file://')) {
      const path = repository.startsWith('file:///')
        ? undefined
        : pathInTree(directory, repository.slice('file://'.length));
      if (!path) throw leadsOut(`${show('Chart.yaml')}: the dependency "${name}"`);
      add(await gatherChart(tree, path, access, depth + 1, fetches));
    } else if (fetches || mappedChart({ repository, name, version }, access)) {
      const alias = /^(?:@|alias:)(.*)/.exec(repository)?.[1];
      const { path, root } = await pullChart(
        { ...(alias ? await inAddedRepository(`${alias}/${name}`) : { repository, name }), version },
        access,
      );
      if (statSync(path).isDirectory()) add(await gatherOwnChart(path, access, depth + 1, root));
      else files.set(`${place}.tgz`, readFileSync(path));
    }
  }
  return files;
}

/** For a directory that the user has named. Its `file://` dependencies and links may lie anywhere in `root`. */
function gatherOwnChart(
  path: string,
  access: SourceAccess,
  depth = 0,
  root = parse(resolve(path)).root,
): Promise<Files> {
  if (leavesRepository(realPath(root), path)) throw leadsOut(`the link ${path}`);
  return gatherChart(
    directoryTree(root, shownFromHere(realPath(root))),
    relative(realPath(root), realPath(path)).replaceAll(sep, '/') || '.',
    access,
    depth,
  );
}

const copies = new Map<string, Promise<Omit<LocalChart, 'name'>>>();

/** Equal files share one copy, which lasts as long as the process. */
export async function chartFrom(files: Files, name: string, isUntrusted = true): Promise<LocalChart> {
  const copy = await remember(copies, `${isUntrusted} ${digestOfFiles(files)}`, async () => {
    const { path } = scratchDirectory('kubeplan-chart-');
    writeTree(path, files);
    const texts = await readChartFiles(path);
    if (isUntrusted) confineSchemas({ name, files: texts });
    return { path, files: texts };
  });
  return { ...copy, name };
}

const refersToHost = oncePer((files: ChartFiles) =>
  schemaReferencesIn(files).some(({ leadsTo }) => leadsTo === 'host'),
);

/** With --offline, Helm may not fetch what the chart's schemas refer to. */
export const keptOffline = (chart: LocalChart, { offline }: SourceAccess): LocalChart =>
  offline && refersToHost(chart.files) ? { ...chart, skipsSchemas: true } : chart;

const opened = new Map<string, Promise<Files>>();

/** The files of an archive or a directory that `pullChart` gave. */
export const filesOfChart = ({ path, root }: PulledChart, access: SourceAccess): Promise<Files> =>
  remember(opened, path, async () => {
    if (!existsSync(path)) throw new UserError(`--source: there is no chart at ${path}.`);
    return statSync(path).isDirectory()
      ? gatherOwnChart(path, access, 0, root)
      : new Map(withoutTopDirectory(await unpack(readFileSync(path))));
  });

const referenceTo = async ({ path, remote }: Chart): Promise<ChartReference> => ({
  version: remote?.version,
  ...(remote?.repository
    ? { repository: remote.repository, name: path }
    : path.includes('://')
      ? { repository: path }
      : await inAddedRepository(path)),
});

/** The chart of an input. With a `repository`, it is untrusted and may read nothing outside that. */
export async function openChart(
  chart: Chart,
  access: SourceAccess,
  repository: string | undefined,
): Promise<LocalChart> {
  const name = chart.remote ? withoutCredentials(chart.path) : chart.path;
  const { path, root } = chart.remote
    ? await pullChart(await referenceTo(chart), access)
    : { path: chart.path, root: repository };
  if (!existsSync(path))
    throw new UserError(
      `there is no chart at ${path}. Pass --chart a directory, an archive, REPO/NAME or an oci:// URL.`,
    );
  if (!statSync(path).isDirectory()) return { path, name, files: await readChartFiles(path) };
  const files = await readChartFiles(path);
  const hasDependencies =
    /^dependencies:/m.test(files.get('Chart.yaml') ?? '') || existsSync(join(path, 'requirements.yaml'));
  // A template can read any file of its chart, and at the top of a repository that takes in `.git`.
  if (!root && !hasDependencies) return { path, name, files };
  return chartFrom(await gatherOwnChart(path, access, 0, root), name, root !== undefined);
}
