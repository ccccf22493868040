import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';

import { apiVersionsOf, type Capabilities } from '../model/capabilities.ts';
import { oncePer, unique } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { decodeText } from '../model/encoding.ts';
import { stringifyJson } from '../model/json-text.ts';
import { recordAt } from '../model/json.ts';
import { InputBudget } from '../model/limits.ts';
import type { Manifest } from '../model/object.ts';
import { findFiles } from '../renderers/files/find.ts';
import type { ChartFiles } from '../renderers/helm/chart-files.ts';
import { type Chart, type LocalChart, valueFlags } from '../renderers/helm/chart.ts';
import { withoutHooks } from '../renderers/helm/output.ts';
import { type Input, isEmptyInput, mapPaths, NO_INPUT, type Reading } from '../renderers/input.ts';
import type { Checkout } from '../sources/access.ts';
import { directoryCheckout } from '../sources/checkouts.ts';
import { digestOfFiles, directoryTree, type Files } from '../sources/tree.ts';
import { isWithin, realPath, repositoryOf } from '../system/repository.ts';
import { type App, type Inputs, namespaceOf, type Site } from './deployer.ts';

export async function openChartOf({ input }: App, chart: Chart, site: Site): Promise<LocalChart> {
  const root = input.untrusted
    ? input.root && isWithin(input.root, resolve(chart.path))
      ? input.root
      : repositoryOf(chart.path)
    : undefined;
  const { keptOffline, openChart } = await import('../renderers/helm/gather.ts');
  return keptOffline(await openChart(chart, site.sources, root), site.sources);
}

/** The API versions that a chart may ask `.Capabilities.APIVersions` about. */
export const apiVersionsNamedIn = oncePer((files: ChartFiles): string[] =>
  unique(
    [...files.values()]
      .filter((text) => text.includes('APIVersions'))
      .flatMap((text) =>
        [...text.matchAll(/"([a-z][a-z\d.-]*\/v\d\w*)(?:\/\w+)?"/g)].map(([, apiVersion = '']) => apiVersion),
      ),
  ),
);

/** The cluster's, with what other apps of the run add. */
export async function capabilitiesFor({ files }: LocalChart, site: Site): Promise<Capabilities> {
  const [{ version, apiVersions }, arriving] = await Promise.all([
    site.capabilities(),
    site.arriving(apiVersionsNamedIn(files)),
  ]);
  return { version, apiVersions: [...apiVersions, ...apiVersionsOf(arriving)] };
}

/** Files as kubectl reads them, and a chart as `helm template` renders it. */
export const plainReading = (app: App, site: Site): Reading => ({
  filesOf: findFiles,
  leavesOut: () => false,
  buildKustomization: (directory, budget) => buildInput(app, directory, budget, site),
  async renderChart(given, budget) {
    const { templateChart } = await import('../renderers/helm/helm.ts');
    const chart = await openChartOf(app, given, site);
    const run = {
      chart,
      release: given.release,
      namespace: await namespaceOf(app, site),
      values: given,
      flags: ['--include-crds'],
      // A root is read once to look for its own declaration, and again as an app. Nothing watches its files meanwhile.
      attempt: app.follow ? 'root' : undefined,
    };
    return {
      ...withoutHooks(await templateChart(run, await capabilitiesFor(chart, site), budget)),
      leftOut: [],
    };
  },
});

export const inputsFrom = (texts: readonly string[], ...files: readonly Files[]): Inputs => ({
  digest: digestOf(...texts, ...files.map(digestOfFiles)),
  texts: [...texts, ...files.flatMap(textsOfFiles)],
});

const textsOfFiles = oncePer((files: Files) => [
  [...files.values()].map((content) => decodeText(content)).join('\n'),
]);

/** The inputs of an app that the command line or the config describes. */
export async function plainInputs(
  { input, deployer, inventory, destination, overrides }: App,
  { sources }: Site,
): Promise<Inputs> {
  const { root } = sources.own.checkout;
  const inRepository = (path: string): string =>
    isWithin(root, resolve(path)) ? relative(root, path) : path;
  // What cannot be read here differs from anything.
  const content = (path: string): Buffer =>
    existsSync(path) && statSync(path).isFile() ? readFileSync(path) : Buffer.from(randomUUID());
  const files = new Map(
    (await import('../renderers/input-files.ts'))
      .inputFiles(input)()
      .map((path) => [inRepository(path), content(path)]),
  );
  const settings = {
    ...mapPaths(input, inRepository),
    root: undefined,
    deployer,
    inventory,
    destination,
    overrides: { ...overrides, allowEmpty: undefined },
  };
  return inputsFrom([stringifyJson(settings)], files);
}

/** Its remote bases are fetched by us, if anything is to be kept from kustomize: the network, or the user's credentials. */
async function buildInput(
  { input }: App,
  directory: string,
  budget: InputBudget,
  { sources }: Site,
): Promise<Manifest[]> {
  const { renderKustomization, hasRemoteEntries } = await import('../renderers/kustomize/kustomize.ts');
  if (!sources.isRestricted || !hasRemoteEntries(directory))
    return renderKustomization(directory, budget, input.untrusted);
  const [{ gatherKustomization, buildOnce, documentsIn, kustomizationFileIn }, { remoteBases }] =
    await Promise.all([import('../renderers/kustomize/gather.ts'), import('../sources/remote-bases.ts')]);
  const { checkout, directory: path } = placeOf(directory, input);
  const tree = directoryTree(checkout.root, checkout.show);
  const own = recordAt(documentsIn(tree, kustomizationFileIn(tree, path) ?? path)[0]?.value);
  return (
    await buildOnce(await gatherKustomization(tree, path, own, { flags: [], fetch: remoteBases(sources) }))
  ).documents.map(({ manifest }) => manifest);
}

/** The input's directory, if that is all of it. */
export function onlyDirectoryOf({ files, kustomization, chart }: Input): string | undefined {
  const [path, ...more] = [...files, ...(kustomization ? [kustomization] : [])];
  return path && more.length === 0 && !chart && existsSync(path) && statSync(path).isDirectory()
    ? path
    : undefined;
}

/** The repository that a directory of the input lies in, and its path there. Outside any, its `known` path tells how deep it is. */
export function placeOf(
  directory: string,
  { root: exported }: Input,
  known = '.',
): { checkout: Checkout; directory: string } {
  const real = realPath(directory);
  const implied = real.endsWith(sep + known) ? real.slice(0, -known.length - 1) : real;
  const root = exported && isWithin(exported, real) ? exported : (repositoryOf(real) ?? implied);
  const checkout =
    root === exported
      ? { ...directoryCheckout(root), show: (path: string) => join(root, path) }
      : directoryCheckout(root);
  return { checkout, directory: relative(root, real).replaceAll(sep, '/') || '.' };
}

/** The same, also for a chart that is given with no values of its own. */
export function directoryOfInput(input: Input): string | undefined {
  const { chart, ...rest } = input;
  if (!chart) return onlyDirectoryOf(input);
  return isEmptyInput(rest) && !chart.remote && valueFlags(chart).length === 0
    ? onlyDirectoryOf({ ...NO_INPUT, files: [chart.path] })
    : undefined;
}
