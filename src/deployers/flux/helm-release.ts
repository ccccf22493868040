// A Flux HelmRelease. The user's own `helm` renders it, and its inventory is Helm's record.
// Follows internal/controller/helmrelease_controller.go of helm-controller 1.5.5.
import type { Cluster } from '../../cluster/cluster.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isEqual, type JsonObject, listAt, mergeDeep, numberAt, textAt } from '../../model/json.ts';
import { CRD, NAMESPACE } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { hasWord } from '../../model/words.ts';
import type { Package } from '../../plan/rules.ts';
import { textsOfChart } from '../../renderers/helm/chart-texts.ts';
import type { ChartInput } from '../../renderers/helm/chart.ts';
import { fromTop } from '../../sources/tree.ts';
import { capabilitiesFor } from '../chart-input.ts';
import {
  type App,
  declarationOf,
  type Deployer,
  liveDeclaration,
  type RenderContext,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import { seemsServerSide } from '../helm/package.ts';
import { readRelease } from '../helm/release.ts';
import {
  isFromCrds,
  NOTHING_RENDERED,
  recordOf,
  type ReleaseJob,
  type RenderedRelease,
  renderRelease,
} from '../helm/render.ts';
import { type Controller, findController, refuseForeignSource } from './controllers.ts';
import { serviceAccountFor, staysSuspended } from './package.ts';
import { postRendered, postRenderStrategyOf } from './post-render.ts';
import { placementOf, readReferences, sourceIdOf } from './references.ts';
import { helmChartOf, packageChart } from './release-chart.ts';
import {
  type Deployed,
  helmReleasePackage,
  type ReleaseContext,
  uninstallPackage,
} from './release-package.ts';
import {
  applyDefaultOf,
  forceRequestOf,
  releasedNamesOf,
  type ReleaseNames,
  releaseNamesOf,
  type ReleaseRecord,
  releaseSettingsOf,
  stepFor,
  storageFor,
  usesServerSide,
} from './release-state.ts';
import { valuesOf } from './release-values.ts';
import { pathsInSource } from './sources.ts';

async function readDeployed(
  names: ReleaseNames,
  live: KubeObject | undefined,
  intent: App['intent'],
  context: ResolveContext,
): Promise<Deployed | undefined> {
  const release = await readRelease(storageFor(names), (await context.cluster()).reader, intent);
  if (!release) return undefined;
  // The controller upgrades a release that it did not write, or whose last revision failed.
  const settings = live && release.isDeployed ? releaseSettingsOf(live) : null;
  return {
    ...release,
    record: {
      names,
      chart: release.chart.name,
      version: release.chart.version,
      values: release.values,
      settings,
      forcedAt: textAt(live, 'status', 'lastHandledForceAt') ?? forceRequestOf(live),
    },
  };
}

/** The HelmChart's generation, which counts the edits of the HelmRelease's `spec.chart`. */
async function generationFor(
  release: KubeObject,
  live: KubeObject | undefined,
  context: ResolveContext,
): Promise<number> {
  const { namespace, name } = idOf(release);
  const source = sourceIdOf(release, at(release, 'spec', 'chart', 'spec', 'sourceRef'));
  const chart = foundValue(
    await context.live.get({ ...source, kind: 'HelmChart', name: `${namespace}-${name}` }),
  );
  const keys = ['chart', 'version', 'valuesFiles'];
  const isEdited =
    chart &&
    keys.some(
      (key) =>
        !isEqual(
          at(release, 'spec', 'chart', 'spec', key) ?? at(live, 'spec', 'chart', 'spec', key),
          at(live, 'spec', 'chart', 'spec', key),
        ),
    );
  return (numberAt(chart, 'metadata', 'generation') ?? 1) + Number(isEdited === true);
}

/** `install.createNamespace` counts only with a `targetNamespace`. */
function impliedNamespace({ object, source }: Manifest): Manifest[] {
  const name =
    at(object, 'spec', 'install', 'createNamespace') === true
      ? textAt(object, 'spec', 'targetNamespace')
      : undefined;
  return name
    ? [
        {
          object: { apiVersion: 'v1', kind: NAMESPACE.kind, metadata: { name, labels: { name } } },
          source,
          implied: 'if-absent',
        },
      ]
    : [];
}

/** What the controller would install or upgrade to. */
interface WantedRelease {
  /** The HelmRelease, as this variant has it. */
  readonly object: KubeObject;
  /** That of its HelmChart, so that an edit there touches it. */
  readonly chartSpec: JsonObject | undefined;
  readonly job: ReleaseJob;
  readonly record: ReleaseRecord;
  /** Why a whole document of values is missing. */
  readonly gap?: string;
  /** Why the release's name or namespace is only a stand-in. */
  readonly nameGap?: string;
  /** From 1.5.5 on, the controller passes over the other kinds in a chart's `crds/`. */
  readonly appliesOnlyCrds: boolean;
  readonly postRenderStrategy: string;
}

/** A variable that is not known can stand in the release's name or in one of its namespaces. */
function nameGapOf({ object, variants, unverifiedReason }: Manifest): string | undefined {
  return variants?.other && !isEqual(releaseNamesOf(variants.other), releaseNamesOf(object))
    ? `The release's name or namespace is not known. ${unverifiedReason ?? ''}`.trim()
    : undefined;
}

interface HelmReleaseJob
  extends RenderJob, Pick<ReleaseContext, 'applyDefault' | 'serviceAccount' | 'staysSuspended'> {
  /** Absent if the HelmRelease is removed. */
  readonly wanted?: WantedRelease;
  /** The names that it is deployed under. */
  readonly names: ReleaseNames;
  readonly deployed?: Deployed;
  readonly isRecordHidden: boolean;
}

async function resolveWanted(
  app: App,
  context: ResolveContext,
  { live, deployed, controller }: { live?: KubeObject; deployed?: Deployed; controller: Controller },
): Promise<RenderJob & { wanted: WantedRelease }> {
  const { variant } = context;
  const release = variant.read(declarationOf(app));
  const reference = at(release, 'spec', 'chartRef') ?? at(release, 'spec', 'chart', 'spec', 'sourceRef');
  refuseForeignSource(release, sourceIdOf(release, reference), controller);
  const history = {
    deployedVersion: deployed?.record.version,
    generation: () => generationFor(release, live, context),
  };
  const references = await readReferences(listAt(release, 'spec', 'valuesFrom'), release, context);
  const { chart, name, version, lacksDigest, spec, consulted } = await packageChart(release, app, context, {
    ...history,
    controller,
  });
  const texts = context.isOutline ? [] : [...(await textsOfChart(chart.files)).values()];
  const { values, gap } = valuesOf(release, references, variant, (key) =>
    texts.some((text) => hasWord(text, key)),
  );
  const nameGap = nameGapOf(declarationOf(app));
  // A stand-in must not pass for a new name, which would uninstall the release.
  const names = (nameGap && deployed?.record.names) || releaseNamesOf(declarationOf(app).object);
  // A chart without its digest is taken for the one that is deployed, if its version is.
  const isDeployedVersion =
    lacksDigest && deployed?.record.version.startsWith(`${version.replace(/^v/, '')}+`);
  const record = {
    names,
    chart: name,
    version: (isDeployedVersion && deployed?.record.version) || version,
    values,
    settings: releaseSettingsOf(release),
    forcedAt: forceRequestOf(release),
  };

  const isReinstall = deployed !== undefined && stepFor(record, deployed.record, release) === 'reinstall';
  const preserves = at(release, 'spec', 'upgrade', 'preserveValues') === true && !isReinstall;
  const given = preserves ? mergeDeep(deployed?.record.values ?? {}, values) : values;
  // Helm's dry-run would take a release that is about to be uninstalled for one to upgrade.
  const isReplaced = isReinstall && isEqual(storageFor(names), storageFor(deployed.record.names));
  const recordState = isReplaced ? 'none' : recordOf(context);
  const chartValues = { files: [{ name: 'its values', content: Buffer.from(stringifyJson(given)) }] };
  const { capabilities, arriving } = await capabilitiesFor(chart, chartValues, context);
  const skipsSchema =
    at(release, 'spec', deployed ? 'upgrade' : 'install', 'disableSchemaValidation') === true;
  const input: ChartInput = {
    type: 'chart',
    chart,
    release: names.name,
    namespace: names.namespace,
    values: chartValues,
    flags: [
      ...(recordState === 'readable' ? ['--reset-values'] : []),
      ...(skipsSchema ? ['--skip-schema-validation'] : []),
    ],
    capabilities,
    attempt: variant.name,
  };
  const job: ReleaseJob = {
    input,
    arriving,
    storageNamespace: names.storageNamespace,
    lacksValues: preserves && context.deployed === 'hidden',
    isUpgrade:
      context.deployed === 'yes' || context.deployed === 'hidden' || (deployed !== undefined && !isReinstall),
    installsCrds: true,
    record: recordState,
  };
  const shaping = [names, at(release, 'spec', 'postRenderers') ?? null];
  const wanted = {
    object: release,
    chartSpec: spec,
    job,
    record,
    gap,
    nameGap,
    appliesOnlyCrds: controller.isAtLeast(1, 5, 5),
    postRenderStrategy: postRenderStrategyOf(release, controller),
  };
  return { inputs: [input], values: shaping, consulted, wanted };
}

async function renderWanted(
  { object, job, gap, nameGap, appliesOnlyCrds, postRenderStrategy }: WantedRelease,
  context: RenderContext,
): Promise<RenderedRelease> {
  const rendered = await orUserError(renderRelease(job, context));
  if (rendered instanceof UserError)
    throw gap ? new Unrendered(`${gap} ${rendered.message}`, { code: 'unknown-values' }) : rendered;
  const runsHooks = at(object, 'spec', job.isUpgrade ? 'upgrade' : 'install', 'disableHooks') !== true;
  const isApplied = (manifest: Manifest): boolean =>
    manifest.phases
      ? runsHooks
      : !appliesOnlyCrds || !isFromCrds(manifest) || isKind(idOf(manifest.object), CRD);
  const manifests = (await postRendered(rendered.manifests, object, postRenderStrategy))
    .filter(isApplied)
    .map((manifest) => ({
      ...manifest,
      source: job.input.chart.isLocal ? manifest.source : context.source,
      unverifiedReason: gap ?? nameGap ?? manifest.unverifiedReason,
    }));
  return {
    ...rendered,
    manifests: [...impliedNamespace({ object, source: context.source }), ...manifests],
    notices: noticeIf(gap, 'unknown-values', gap ?? ''),
    // What another app brings is not there yet for Helm's dry-run to find, and its faults show on the objects.
    refusal: rendered.refusal?.withSecrets ? undefined : rendered.refusal,
  };
}

export const fluxHelm: Deployer<HelmReleaseJob, RenderedRelease> = {
  async place(app, context) {
    const { object } = declarationOf(app);
    const helmChart = at(object, 'spec', 'chartRef') ? undefined : await helmChartOf(object, context);
    const paths =
      helmChart && helmChart.source.kind !== 'HelmRepository'
        ? await pathsInSource(
            helmChart.source,
            [fromTop(textAt(helmChart.spec, 'chart') ?? '')],
            app,
            context,
          )
        : [];
    return { ...placementOf(object, releaseNamesOf(object).namespace), paths };
  },

  async resolve(app, context) {
    const { object } = declarationOf(app);
    const [live, controller] = await Promise.all([
      liveDeclaration(app, context),
      findController('helm-controller', context),
    ]);
    const names = live ? releasedNamesOf(live) : releaseNamesOf(object);
    const hasRecord = context.deployed === 'record' && !context.isOutline;
    const deployed = hasRecord ? await readDeployed(names, live, app.intent, context) : undefined;
    return {
      ...(app.intent === 'apply'
        ? await resolveWanted(app, context, { live, deployed, controller })
        : { inputs: [] }),
      names,
      deployed,
      members: deployed?.manifests.map((manifest) => idOf(manifest.object)),
      isRecordHidden: context.deployed === 'hidden',
      applyDefault: applyDefaultOf(controller),
      serviceAccount: serviceAccountFor(object, controller),
      staysSuspended: staysSuspended(object, live),
    };
  },

  render: async ({ wanted }, context) => (wanted ? renderWanted(wanted, context) : NOTHING_RENDERED),

  packager(
    app,
    { wanted, names, deployed, isRecordHidden, applyDefault, serviceAccount, staysSuspended },
    output,
  ) {
    const declaration = declarationOf(app);
    const rendered = wanted && { ...output, record: wanted.record, gap: wanted.gap };
    const packageOf = (before: Deployed | undefined, { mapper }: Cluster, release = rendered): Package => {
      const context = { declaration, applyDefault, serviceAccount, staysSuspended, mapper };
      return release ? helmReleasePackage(release, before, context) : uninstallPackage(before, context, true);
    };
    return {
      readInventory: async (cluster) => packageOf(deployed, cluster),
      async assumeInventory(previous, cluster, base) {
        if (isRecordHidden) {
          // Whether the controller has anything to do is not known, so this is the plan of an upgrade.
          const record = { chart: '', version: '', values: {}, ...wanted?.record, names, settings: null };
          const before = previous?.length
            ? { record, manifests: previous, isServerSide: seemsServerSide(previous) }
            : undefined;
          return packageOf(before, cluster);
        }
        const manifests = base?.manifests.filter(({ implied }) => !implied) ?? [];
        const isServerSide = usesServerSide(declaration.object, applyDefault, undefined);
        const before = base?.record && { record: base.record as ReleaseRecord, manifests, isServerSide };
        // Both revisions lack the same values, so what leaves here is likely to leave in fact.
        const unverifiedReasonOf = (path: string): string | undefined =>
          rendered?.gap ?? output.unverifiedReasonOf(path);
        return packageOf(before, cluster, rendered && { ...rendered, gap: undefined, unverifiedReasonOf });
      },
    };
  },
};
