// One release of a helmfile. `helmfile sync` runs `helm upgrade --install` for it, so Helm's rules hold. A chart that
// helmfile hands on as it is gets rendered as any other; one that helmfile makes or edits is rendered by helmfile.
// Follows `flagsForUpgrade` and `PrepareChartify` in pkg/state of helmfile 1.5.2.
import { posix } from 'node:path';

import type { InventoryName } from '../../cluster/inventory/name.ts';
import type { Address } from '../../cluster/paths.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { at, isEqual, listAt, textAt } from '../../model/json.ts';
import { NAMESPACE } from '../../model/kinds.ts';
import type { Manifest } from '../../model/object.ts';
import { shorten } from '../../model/words.ts';
import type { CommandInput } from '../../renderers/command.ts';
import type { Chart } from '../../renderers/helm/chart.ts';
import { checkedChart, localChart, publishedChart } from '../../renderers/helm/gather.ts';
import { parseRendered, withHelmPhases } from '../../renderers/helm/output.ts';
import type { HelmfilePaths } from '../../renderers/input-paths.ts';
import { unavailable } from '../../renderers/unavailable.ts';
import { Variant } from '../../renderers/variants.ts';
import type { Location } from '../../sources/revision.ts';
import type { Tree } from '../../sources/tree.ts';
import { leadsOut } from '../../system/repository.ts';
import { capabilitiesFor } from '../chart-input.ts';
import type { Deployer, ResolveContext } from '../deployer.ts';
import { helm, type HelmJob, type HelmOutput, resolveRelease } from '../helm/helm.ts';
import { isFromCrds } from '../helm/render.ts';
import { buildHelmfile, type BuiltHelmfile, type Helmfile, templateRelease } from './evaluate.ts';
import { filesAround, helmfileOf } from './helmfile.ts';
import { asksStore, FROM_A_STORE, type StandIns, withStandIns } from './secret-stores.ts';
import {
  chartReferenceOf,
  editsChart,
  type HelmfileRelease,
  idOfRelease,
  pathNamedBy,
  valuesOf,
} from './state.ts';

interface HelmfileReleaseJob extends HelmJob {
  /** What `helmfile template` has printed. */
  readonly templated?: CommandInput;
  readonly createsNamespace?: boolean;
}

/** The release as this variant has it. */
async function releaseFor(
  file: Helmfile,
  id: string | undefined,
  variant: Variant,
): Promise<{ release: HelmfileRelease; built: BuiltHelmfile }> {
  const among = ({ releases }: BuiltHelmfile): HelmfileRelease => {
    const found = releases.find((each) => each.isInstalled && idOfRelease(each) === id);
    if (found) return found;
    throw new Unrendered('a value from a secret store decides whether it is installed.', {
      code: 'unknown-values',
    });
  };
  const built = await buildHelmfile(file, 'actual');
  const [actual, other] = [
    among(built),
    among(built.hasStandIns ? await buildHelmfile(file, 'other') : built),
  ];
  if (!isEqual(actual.spec, other.spec)) variant.unknown('', FROM_A_STORE, true);
  return { release: variant.name === 'other' ? other : actual, built };
}

/** Undefined if only helmfile can render the release. */
async function plainChartOf(
  release: HelmfileRelease,
  { tree }: Location,
  context: ResolveContext,
): Promise<Chart | undefined> {
  const setsFile = listAt(release.spec, 'set').some((entry) => at(entry, 'file'));
  if (editsChart(release) || (setsFile && (release.isPrepared || !release.file))) return undefined;
  const path = localPathOf(release, tree);
  const reference = chartReferenceOf(release);
  if (!path) return reference && publishedChart(reference, context);
  const isChart = tree.typeOf(path) === 'file' || tree.typeOf(posix.join(path, 'Chart.yaml'));
  return isChart && !release.isPrepared ? localChart({ tree, path }, context) : undefined;
}

function localPathOf(release: HelmfileRelease, tree: Tree): string | undefined {
  const path = pathNamedBy(release, textAt(release.spec, 'chart') ?? '');
  return path && tree.typeOf(path) ? path : undefined;
}

/** helmfile would read a chart outside the copy from the work tree for both revisions, or take its path for a repository's. */
function refuseMissingChart(release: HelmfileRelease, tree: Tree): void {
  const written = textAt(release.spec, 'chart') ?? '';
  if (!release.file || !/^\.{0,2}\//.test(written) || localPathOf(release, tree)) return;
  const what = `${tree.show(release.file)}: the chart "${shorten(written, 200)}"`;
  if (!pathNamedBy(release, written)) throw leadsOut(what);
  if (!release.isPrepared) throw new UserError(`${what} does not exist. Check the path.`);
}

async function resolveChartOf(
  release: HelmfileRelease,
  found: Chart,
  { address, tree }: { readonly address: Address; readonly tree: Tree },
  context: ResolveContext,
): Promise<Omit<HelmJob, 'address'>> {
  const { spec } = release;
  const chart = await checkedChart(found, context);
  const values = valuesOf(withStandIns(spec, context.variant), (written) => {
    const path = pathNamedBy(release, written);
    if (path) return tree.read(path);
    throw leadsOut(`${release.file}: the file "${shorten(written, 200)}"`);
  });
  const { capabilities, arriving } = await capabilitiesFor(chart, values, context);
  const flags = spec.skipSchemaValidation === true ? ['--skip-schema-validation'] : [];
  const input = {
    type: 'chart',
    chart,
    release: address.name,
    namespace: address.namespace,
    values,
    flags,
    capabilities,
  } as const;
  const resolved = await resolveRelease(
    { input, arriving },
    spec.reuseValues === true ? 'reuse' : 'reset',
    address,
    context,
  );
  return { ...resolved, inputs: resolved.release ? [resolved.release.input] : [] };
}

async function templatedBy(
  file: Helmfile,
  release: HelmfileRelease,
  { releases, hasStandIns }: BuiltHelmfile,
  { sources, variant, capabilities }: ResolveContext,
): Promise<CommandInput> {
  const { tree } = file.location;
  const path = localPathOf(release, tree);
  const isDirectory =
    path !== undefined && tree.typeOf(path) === 'directory' && !tree.typeOf(posix.join(path, 'Chart.yaml'));
  const isFetched = !path && !textAt(release.spec, 'chart')?.startsWith('.');
  const isTwin = (other: HelmfileRelease): boolean =>
    other.name === release.name && other.namespace === release.namespace && other.context !== release.context;
  if (sources.offline && isFetched)
    throw new Unrendered('helmfile has to fetch its chart, and --offline was given.', {
      code: 'source-unavailable',
    });
  if (asksStore(release.spec)) throw new Unrendered(FROM_A_STORE, { code: 'unknown-values' });
  if (releases.some(isTwin))
    throw new Unrendered(
      'helmfile renders it, and cannot select it apart from its namesake in another context. Give each context an environment.',
    );

  const options = { capabilities: await capabilities(), fetchesNothing: sources.offline || isDirectory };
  const textWith = (standIns: StandIns): Promise<string> =>
    templateRelease(file, release, { ...options, standIns });
  if (hasStandIns && (await textWith('actual')) !== (await textWith('other')))
    variant.unknown('', FROM_A_STORE, true);
  if (!isDirectory) variant.expectRandom();
  const output = Buffer.from(await textWith(variant.name === 'other' ? 'other' : 'actual'));
  return { type: 'command', name: `helmfile for ${release.name}`, output };
}

function manifestsOfTemplate({ name, output }: CommandInput): Manifest[] {
  const manifests = parseRendered(output.toString(), `the output of ${name}`);
  if (manifests.length === 0)
    throw new UserError(`${name} printed no objects. If the release should go, set installed: false.`);
  return manifests.map((manifest) =>
    isFromCrds(manifest) ? { ...manifest, implied: 'if-unclaimed' } : withHelmPhases(manifest),
  );
}

export const helmfileRelease: Deployer<HelmfileReleaseJob, HelmOutput> = {
  async resolve(app, context) {
    const { name, namespace = '' } = app.inventory as InventoryName;
    const [address, paths] = [{ namespace, name }, app.input.helmfile as HelmfilePaths];
    if (app.intent === 'destroy') return { inputs: [], address, notices: [] };
    const file = helmfileOf(app, paths, context.sources.own);
    const { tree, path } = file.location;
    const { release, built } = await releaseFor(file, paths.release, context.variant);
    const common = {
      address,
      createsNamespace: release.spec.createNamespace !== false,
      evaluatedIn: tree === file.revision.files ? posix.dirname(path) : undefined,
    };
    refuseMissingChart(release, tree);
    const chart = await plainChartOf(release, file.location, context);
    if (chart) return { ...common, ...(await resolveChartOf(release, chart, { address, tree }, context)) };
    const input = await templatedBy(file, release, built, context).catch((error: unknown) => {
      if (error instanceof Unrendered) return unavailable(error, filesAround(file.location));
      throw error;
    });
    return {
      ...common,
      inputs: [input],
      notices: [],
      templated: input.type === 'command' ? input : undefined,
    };
  },

  async render(job, context) {
    const { templated, createsNamespace, address } = job;
    const rendered = await helm.render(templated ? { ...job, inputs: [] } : job, context);
    const manifests = templated ? manifestsOfTemplate(templated) : rendered.manifests;
    const hasNamespace = manifests.some(
      ({ object }) => isKind(idOf(object), NAMESPACE) && object.metadata.name === address.namespace,
    );
    const metadata = { name: address.namespace, labels: { name: address.namespace } };
    const namespace: Manifest = {
      object: { apiVersion: 'v1', kind: NAMESPACE.kind, metadata },
      source: context.source,
      implied: 'if-absent',
    };
    return {
      ...rendered,
      createsNamespace,
      manifests: [...(createsNamespace && !hasNamespace ? [namespace] : []), ...manifests],
    };
  },

  packager: helm.packager,
};
