// The chart of a HelmRelease, as source-controller packages it.
import { unpack, withoutTopDirectory } from '../../sources/archive.ts';
import type { LocalChart } from '../../renderers/helm/chart.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { digestOfFiles, type Files, fromTop } from '../../sources/tree.ts';
import type { Variant } from '../../renderers/variants.ts';
import { decodeText } from '../../model/encoding.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, type ObjectId } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, type Json, mergeDeep, recordAt, textAt, textsAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { withoutCredentials } from '../../model/words.ts';
import { type ChartReference, mappedChart, pullChart } from '../../sources/chart-repositories.ts';
import { chartFrom, chartIn, filesOfChart, keptOffline } from '../../renderers/helm/gather.ts';
import { tagInRegistry } from '../../sources/registry.ts';
import type { App, Site } from '../deployer.ts';
import type { Controller } from './controllers.ts';
import { sourceIdOf } from './references.ts';
import { artifactFor, findSource, ociReferenceOf } from './sources.ts';

/** Where a chart is, which is known without fetching a published one. */
export interface ChartSource {
  /** What names a published chart. */
  readonly spec: Json;
  readonly name: string;
  /** Without `fetches`, a published chart has none. */
  open(
    fetches: boolean,
  ): Promise<{ readonly files: Files; readonly revision?: () => Promise<string | undefined> }>;
  /** Each of `valuesFiles`, if it exists. Otherwise they are among the chart's files. */
  readValues?(path: string): Buffer | undefined;
  readonly valuesFiles: readonly string[];
  readonly ignoresMissingValues: boolean;
}

function published(
  reference: () => Promise<ChartReference>,
  known: ChartReference,
  { sources }: Site,
  tracksDigest: boolean,
): Pick<ChartSource, 'name' | 'open'> {
  return {
    name: withoutCredentials([known.repository, known.name].filter(Boolean).join('/')),
    async open(fetches) {
      const pulled =
        mappedChart(known, sources) ?? (fetches ? await pullChart(await reference(), sources) : undefined);
      const digest = (pulled?.digest ?? known.digest)?.replace(/^\w+:/, '');
      return {
        files: pulled ? await filesOfChart(pulled, sources) : new Map(),
        revision: tracksDigest && digest ? async () => digest : undefined,
      };
    },
  };
}

async function inArtifact(
  id: ObjectId,
  path: string,
  app: App,
  site: Site,
  tracksRevision: boolean,
): Promise<Pick<ChartSource, 'name' | 'open' | 'readValues'>> {
  const { tree, revision } = await artifactFor(id, app, site);
  const filesAt = async (fetches: boolean): Promise<Files> =>
    tree.typeOf(path) === 'file'
      ? new Map(withoutTopDirectory(await unpack(tree.read(path))))
      : chartIn(tree, path, site.sources, { fetches });
  return {
    name: tree.show(path),
    open: async (fetches) => ({
      files: await filesAt(fetches),
      revision: tracksRevision ? revision : undefined,
    }),
    readValues: (file) => (tree.typeOf(fromTop(file)) === 'file' ? tree.read(fromTop(file)) : undefined),
  };
}

export async function chartSourceOf(
  release: KubeObject,
  app: App,
  site: Site,
  controller: Controller,
): Promise<ChartSource> {
  const reference = at(release, 'spec', 'chartRef');
  const referenced = reference ? sourceIdOf(release, reference) : undefined;
  const plain = { valuesFiles: [], ignoresMissingValues: false };
  if (referenced?.kind === 'ExternalArtifact') {
    const { tree } = await artifactFor(referenced, app, site);
    const directory = tree.typeOf('Chart.yaml') ? '.' : (tree.list('.')[0] ?? '.');
    return { ...plain, spec: null, ...(await inArtifact(referenced, directory, app, site, true)) };
  }
  if (referenced?.kind === 'OCIRepository') {
    const oci = ociReferenceOf(await findSource(referenced, site));
    const known = {
      repository: oci.url,
      version: oci.range ?? oci.tag ?? 'latest',
      digest: oci.digest,
      plainHttp: oci.plainHttp,
    };
    const exact = async (): Promise<ChartReference> =>
      oci.range && oci.filter && !oci.digest
        ? { ...known, version: await tagInRegistry(oci, site.sources) }
        : known;
    return {
      ...plain,
      spec: { ...oci },
      ...published(exact, known, site, controller.gate('DisableChartDigestTracking') !== true),
    };
  }

  const owner = referenced ? await findSource(referenced, site) : release;
  const spec = referenced ? recordAt(owner, 'spec') : recordAt(release, 'spec', 'chart', 'spec');
  const [id, chart] = [sourceIdOf(owner, spec.sourceRef), textAt(spec, 'chart')];
  if (!chart || !id.name)
    throw new UserError(`${describeId(idOf(release))} names no chart. Give it spec.chart or spec.chartRef.`);
  const values = {
    valuesFiles: textsAt(spec, 'valuesFiles'),
    ignoresMissingValues: spec.ignoreMissingValuesFiles === true,
  };
  if (id.kind !== 'HelmRepository')
    return {
      ...values,
      spec,
      ...(await inArtifact(id, fromTop(chart), app, site, spec.reconcileStrategy === 'Revision')),
    };
  const repository = await findSource(id, site);
  const known = {
    repository: textAt(repository, 'spec', 'url') ?? '',
    name: chart,
    version: String(spec.version ?? '*'),
    plainHttp: at(repository, 'spec', 'insecure') === true,
  };
  return { ...values, spec: [spec, known.repository], ...published(async () => known, known, site, false) };
}

/** `valuesFiles` take the place of the chart's own values. */
function defaultValuesOf(
  { valuesFiles, ignoresMissingValues, readValues, name }: ChartSource,
  files: Files,
): Buffer | undefined {
  if (valuesFiles.length === 0) return undefined;
  const layers = valuesFiles.map((path) => {
    const content = readValues ? readValues(path) : files.get(fromTop(path));
    if (!content && !ignoresMissingValues)
      throw new UserError(`${name}: there is no values file "${path}". Fix valuesFiles.`);
    return recordAt(content && parseDocuments(decodeText(content), path)[0]?.value);
  });
  return Buffer.from(stringifyJson(layers.reduce(mergeDeep)));
}

export interface PackagedChart {
  readonly chart: LocalChart;
  readonly name: string;
  readonly version: string;
}

/**
 * Flux adds the source's revision, and with `valuesFiles` the HelmChart's `generation`, to the chart's version. That shows
 * in labels and checksums. `deployedVersion` tells whether a commit of this repository is the one that is deployed.
 */
export async function packageChart(
  source: ChartSource,
  generation: number,
  deployedVersion: string | undefined,
  site: Site,
  variant: Variant,
): Promise<PackagedChart> {
  const { files, revision } = await source.open(true);
  const metadata = recordAt(
    parseDocuments(decodeText(files.get('Chart.yaml') ?? Buffer.alloc(0)), `${source.name}/Chart.yaml`)[0]
      ?.value,
  );
  const commit = (await revision?.())?.slice(0, 12);
  // What is deployed from this repository is the commit that merges the change, which does not exist yet.
  const isToCome =
    revision &&
    source.readValues &&
    (!commit ||
      (commit === (await site.sources.own.checkout.commit())?.slice(0, 12) &&
        !deployedVersion?.includes(commit)));
  const values = defaultValuesOf(source, files);
  const suffix = [isToCome ? variant.later(digestOfFiles(files)) : commit, values && generation]
    .filter(Boolean)
    .join('.');
  const own = String(metadata.version ?? '');
  const version = suffix ? `${own.replace(/\+.*/, '')}+${suffix}` : own;
  const edits = suffix
    ? [
        [
          'Chart.yaml',
          Buffer.from(stringifyJson({ ...metadata, version, appVersion: metadata.appVersion?.toString() })),
        ] as const,
        ...(values ? [['values.yaml', values] as const] : []),
      ]
    : [];
  return {
    chart: keptOffline(
      await chartFrom(edits.length > 0 ? new Map([...files, ...edits]) : files, source.name),
      site.sources,
    ),
    name: String(metadata.name ?? ''),
    version,
  };
}
