// The chart of a HelmRelease, as source-controller packages it.
// Follows internal/helm/chart/builder_local.go and builder_remote.go of source-controller 1.8.5, and
// `mutateChartWithSourceRevision` of helm-controller 1.5.5.
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, type ObjectId } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, type JsonObject, mergeDeep, recordAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { documentsOf } from '../../model/yaml/documents.ts';
import { digestOfData } from '../../renderers/digest.ts';
import type { Chart } from '../../renderers/helm/chart.ts';
import { checkedChart, localChart, publishedChart } from '../../renderers/helm/gather.ts';
import { mappedChart } from '../../sources/chart-repositories.ts';
import { tagInRegistry } from '../../sources/registry.ts';
import { type Files, filesTree, fromTop, type Tree } from '../../sources/tree.ts';
import type { App, ObjectFinder, ResolveContext } from '../deployer.ts';
import type { Controller } from './controllers.ts';
import { sourceIdOf } from './references.ts';
import { valuesFilesIn } from './release-state.ts';
import { artifactFor, findSource, ociReferenceOf } from './sources.ts';

/** A chart as its source has it. */
interface SourceChart {
  readonly chart: Chart;
  /** The source's commit or digest, if Flux adds that to the chart's version. It is undefined if it is yet to be made. */
  readonly revision?: () => Promise<string | undefined>;
  /** The artifact that it lies in, which has its `valuesFiles` too. A published chart has those among its own files. */
  readonly artifact?: Tree;
  /** The HelmChart's. */
  readonly spec?: JsonObject;
  /** The OCIRepository's tag that it was fetched by. */
  readonly tag?: string;
}

/** A version as Masterminds/semver prints it, without its build metadata. Undefined if it is none. */
function plainVersion(text: string): string | undefined {
  const [, major, minor = 0, patch = 0, prerelease = ''] =
    /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(-[\da-zA-Z.-]+)?(?:[+_][\da-zA-Z.-]+)?$/.exec(text) ?? [];
  return major && [major, minor, patch].map(Number).join('.') + prerelease;
}

async function inArtifact(
  id: ObjectId,
  path: string | undefined,
  app: App,
  context: ResolveContext,
): Promise<SourceChart> {
  const { tree, revision } = await artifactFor(id, app, context);
  const directory = path ?? (tree.typeOf('Chart.yaml') ? '.' : (tree.list('.')[0] ?? '.'));
  return { chart: await localChart({ tree, path: directory }, context), artifact: tree, revision };
}

async function inRegistry(
  source: KubeObject,
  context: ResolveContext,
  tracksDigest: boolean,
): Promise<SourceChart> {
  const oci = ociReferenceOf(source);
  const reference = {
    repository: oci.url,
    version: oci.range ?? oci.tag ?? 'latest',
    digest: oci.digest,
    plainHttp: oci.plainHttp,
  };
  const isFiltered =
    oci.range && oci.filter && !oci.digest && !context.isOutline && !mappedChart(reference, context.sources);
  const version = isFiltered ? await tagInRegistry(oci, context.sources) : reference.version;
  const { digest = oci.digest, ...chart } = await publishedChart({ ...reference, version }, context);
  const revision = tracksDigest && digest ? async () => digest.replace(/^\w+:/, '') : undefined;
  const isTagged = digest && !oci.digest && (isFiltered || !oci.range);
  return { chart, revision, spec: { semverFilter: oci.filter }, tag: isTagged ? version : undefined };
}

/** The spec of the release's HelmChart, and the source that it names. Undefined for a `chartRef` of another kind. */
export async function helmChartOf(
  release: KubeObject,
  finder: ObjectFinder,
): Promise<{ spec: JsonObject; source: ObjectId } | undefined> {
  const reference = at(release, 'spec', 'chartRef');
  if (reference && textAt(reference, 'kind') !== 'HelmChart') return undefined;
  const owner = reference ? await findSource(sourceIdOf(release, reference), finder) : release;
  const spec = reference ? recordAt(owner, 'spec') : recordAt(release, 'spec', 'chart', 'spec');
  return { spec, source: sourceIdOf(owner, spec.sourceRef) };
}

async function sourceChartOf(
  release: KubeObject,
  app: App,
  context: ResolveContext,
  controller: Controller,
): Promise<SourceChart> {
  const helmChart = await helmChartOf(release, context);
  if (!helmChart) {
    const id = sourceIdOf(release, at(release, 'spec', 'chartRef'));
    return id.kind === 'ExternalArtifact'
      ? inArtifact(id, undefined, app, context)
      : inRegistry(
          await findSource(id, context),
          context,
          controller.gate('DisableChartDigestTracking') !== true,
        );
  }
  const { spec, source } = helmChart;
  const name = textAt(spec, 'chart');
  if (!name || !source.name)
    throw new UserError(`${describeId(idOf(release))} names no chart. Give it spec.chart or spec.chartRef.`);
  if (source.kind !== 'HelmRepository') {
    const found = await inArtifact(source, fromTop(name), app, context);
    return { ...found, spec, revision: spec.reconcileStrategy === 'Revision' ? found.revision : undefined };
  }
  const repository = await findSource(source, context);
  const reference = {
    repository: textAt(repository, 'spec', 'url') ?? '',
    name,
    version: String(spec.version ?? '*'),
    plainHttp: at(repository, 'spec', 'insecure') === true,
  };
  return { chart: await publishedChart(reference, context), spec };
}

/** The content of `valuesFiles`, which take the place of the chart's own values. */
function valuesFilesOf({ chart, artifact, spec }: SourceChart): Files {
  const found = valuesFilesIn(spec).flatMap((path) => {
    const tree = artifact ?? filesTree(chart.files, String);
    if (tree.typeOf(fromTop(path)) === 'file') return [[path, tree.read(fromTop(path))] as const];
    // An outline lacks the files of a published chart.
    if (spec?.ignoreMissingValuesFiles === true || chart.files.size === 0) return [];
    throw new UserError(`${chart.name}: there is no values file "${path}". Fix valuesFiles.`);
  });
  return new Map(found);
}

export interface PackagedChart {
  readonly chart: Chart;
  readonly name: string;
  readonly version: string;
  /** It is published, and --source gives a directory for it, which has no digest. */
  readonly lacksDigest: boolean;
  readonly spec: JsonObject | undefined;
  /** The files that it was made from, before Flux edited any. */
  readonly consulted: readonly Buffer[];
}

export interface ChartHistory {
  /** Tells whether a commit of this repository is the one that is deployed. */
  readonly deployedVersion: string | undefined;
  generation(): Promise<number>;
}

/** Flux adds the source's revision, and with `valuesFiles` the HelmChart's generation, to the version. That shows in labels and checksums. */
export async function packageChart(
  release: KubeObject,
  app: App,
  context: ResolveContext,
  { controller, deployedVersion, generation }: ChartHistory & { readonly controller: Controller },
): Promise<PackagedChart> {
  const source = await sourceChartOf(release, app, context, controller);
  const { chart, revision, artifact, spec } = source;
  const yamlIn = (content: Buffer, name: string): JsonObject =>
    recordAt(documentsOf(content, name)[0]?.value);
  const written = chart.files.get('Chart.yaml') ?? Buffer.alloc(0);
  const metadata = yamlIn(written, `${chart.name}/Chart.yaml`);
  const commit = (await revision?.())?.slice(0, 12);
  // What is deployed from this repository is the commit that merges the change, which does not exist yet.
  const isToCome =
    revision &&
    artifact &&
    (!commit ||
      (commit === (await context.sources.own.revision.commit())?.slice(0, 12) &&
        !deployedVersion?.includes(commit)));
  const [layers, hasValuesFiles] = [valuesFilesOf(source), valuesFilesIn(spec).length > 0];
  const suffix = [
    isToCome ? context.variant.later(digestOfData(chart.files)) : commit,
    hasValuesFiles && (await generation()),
  ]
    .filter(Boolean)
    .join('.');
  const own = String(metadata.version ?? '');
  const tagged = plainVersion(source.tag ?? '');
  if (tagged && tagged !== plainVersion(own))
    throw new UserError(
      `${chart.name}: the tag ${source.tag} has the chart's version ${own}, and Flux refuses a tag that names another. Use another tag, or a digest.`,
    );
  const version = suffix ? `${plainVersion(own) ?? own}+${suffix}` : own;
  const files = suffix ? new Map(chart.files) : undefined;
  files?.set(
    'Chart.yaml',
    Buffer.from(stringifyJson({ ...metadata, version, appVersion: metadata.appVersion?.toString() })),
  );
  if (hasValuesFiles)
    files?.set(
      'values.yaml',
      Buffer.from(
        stringifyJson([...layers].map(([name, content]) => yamlIn(content, name)).reduce(mergeDeep, {})),
      ),
    );
  return {
    chart: await checkedChart({ ...chart, files: files ?? chart.files }, context),
    name: String(metadata.name ?? ''),
    version,
    lacksDigest: !artifact && !version.includes('+'),
    spec,
    consulted: [written, ...layers.values()],
  };
}
