// The release that a HelmRelease asks for: its chart, its values, and what Helm renders of them.
// Follows internal/controller/helmrelease_controller.go of helm-controller 1.5.5.
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isEqual, type JsonObject, listAt, mergeDeep, numberAt, textAt } from '../../model/json.ts';
import { CRD, NAMESPACE } from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { hasWord } from '../../model/words.ts';
import { textsOfChart } from '../../renderers/helm/chart-texts.ts';
import type { ChartInput } from '../../renderers/helm/chart.ts';
import { capabilitiesFor } from '../chart-input.ts';
import {
  type App,
  declarationOf,
  type RenderContext,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import {
  isFromCrds,
  recordOf,
  type ReleaseJob,
  type RenderedRelease,
  renderRelease,
} from '../helm/render.ts';
import { type Controller, refuseForeignSource } from './controllers.ts';
import { postRendered, postRenderStrategyOf } from './post-render.ts';
import { readReferences, sourceIdOf } from './references.ts';
import { packageChart } from './release-chart.ts';
import type { Deployed } from './release-package.ts';
import {
  forceRequestOf,
  releaseNamesOf,
  type ReleaseRecord,
  releaseSettingsOf,
  stepFor,
  storageFor,
} from './release-state.ts';
import { valuesOf } from './release-values.ts';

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
export interface WantedRelease {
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

export async function resolveWanted(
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

export async function renderWanted(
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
