// Resolves a chart into the renderer's input.
import { apiVersionsOf, type Capabilities } from '../model/capabilities.ts';
import { UserError } from '../model/errors.ts';
import type { Resource } from '../model/identity.ts';
import { withoutCredentials } from '../model/words.ts';
import { readUnlessFile } from '../renderers/files/gather.ts';
import { apiVersionsIn, apiVersionsNamedIn, textsOfChart } from '../renderers/helm/chart-texts.ts';
import { type Chart, type ChartInput, type ChartValues, valueTexts } from '../renderers/helm/chart.ts';
import { checkedChart, localChart, publishedChart } from '../renderers/helm/gather.ts';
import { type ChartPaths, locateInput } from '../renderers/input-paths.ts';
import { inAddedRepository } from '../sources/chart-repositories.ts';
import type { App, ResolveContext } from './deployer.ts';

/** What a chart is told about the cluster: what that serves, and the kinds that other apps add. */
export async function capabilitiesFor(
  chart: Chart,
  values: ChartValues,
  context: ResolveContext,
): Promise<{ capabilities?: Capabilities; arriving: Resource[] }> {
  if (context.isOutline) return { arriving: [] };
  const named = apiVersionsNamedIn(await textsOfChart(chart.files));
  const texts = valueTexts(values).filter((text) => named.length > 0 || text.includes('APIVersions'));
  const arriving = context.arriving([...named, ...texts.flatMap(apiVersionsIn)]);
  const { version = '', apiVersions = [] } = (await context.capabilities()) ?? {};
  return { capabilities: { version, apiVersions: [...apiVersions, ...apiVersionsOf(arriving)] }, arriving };
}

async function chartAt(
  { path, remote }: ChartPaths,
  { input }: App,
  context: ResolveContext,
): Promise<Chart> {
  const { revision } = context.sources.own;
  if (remote) {
    const { repository, version } = remote;
    const place = repository
      ? { repository, name: path }
      : path.includes('://')
        ? { repository: path }
        : await inAddedRepository(path);
    return { ...(await publishedChart({ ...place, version }, context)), name: withoutCredentials(path) };
  }
  const location = locateInput(path, input, revision);
  if (location.tree.typeOf(location.path)) return localChart(location, context);
  throw new UserError(
    `there is no chart at ${path}. Pass --chart a directory, an archive, REPO/NAME or an oci:// URL.`,
  );
}

/** The chart of `--chart`, as `helm template` is given it. */
export async function resolveChart(
  paths: ChartPaths,
  app: App,
  context: ResolveContext,
): Promise<{ input: ChartInput; arriving: Resource[] }> {
  const { revision } = context.sources.own;
  const read = async (written: string): Promise<Buffer> => {
    const stream = readUnlessFile(written, revision);
    if (stream) return stream.content;
    const { tree, path } = locateInput(written, app.input, revision);
    return tree.read(path);
  };
  const chart = await checkedChart(
    await chartAt(paths, app, context),
    context,
    revision.isConfined && !paths.remote,
  );
  const { release, set, setString, setJson, setFile = [] } = paths;
  const values = {
    files: await Promise.all(paths.values.map(async (name) => ({ name, content: await read(name) }))),
    setFile: await Promise.all(setFile.map(async ({ key, path }) => ({ key, content: await read(path) }))),
    set,
    setString,
    setJson,
  };
  const { capabilities, arriving } = await capabilitiesFor(chart, values, context);
  const namespace = await context.namespace();
  return {
    input: { type: 'chart', chart, release, namespace, values, flags: ['--include-crds'], capabilities },
    arriving,
  };
}
