// `helm upgrade --install`. Its inventory is the manifest of the deployed revision.
// Follows pkg/action/upgrade.go and install.go of Helm 3.19 and 4.2.
import type { Cluster } from '../../cluster/cluster.ts';
import { addressIn, type InventoryName } from '../../cluster/inventory/name.ts';
import type { Address } from '../../cluster/paths.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { idOf, qualifiedName } from '../../model/identity.ts';
import { isEmpty } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { valueTexts } from '../../renderers/helm/chart.ts';
import { helmVersion } from '../../renderers/helm/helm.ts';
import { withHelmPhases } from '../../renderers/helm/output.ts';
import { renderAll } from '../../renderers/input.ts';
import { resolveChart } from '../chart-input.ts';
import type { Deployer, RenderJob, ResolveContext } from '../deployer.ts';
import { resolvePaths } from '../plain-input.ts';
import { namespaceRefusal, releasePackage, seemsServerSide, withoutCrds } from './package.ts';
import { readRelease, refuseUnservedKinds } from './release.ts';
import {
  isFromCrds,
  NOTHING_RENDERED,
  recordOf,
  type ReleaseJob,
  type RenderedRelease,
  renderRelease,
} from './render.ts';

export interface HelmJob extends RenderJob {
  readonly address: Address;
  readonly release?: ReleaseJob;
  readonly notices: readonly Notice[];
}

export interface HelmOutput extends RenderedRelease {
  /** As with `--create-namespace`. */
  readonly createsNamespace?: boolean;
  readonly appliesServerSide: boolean;
}

/** `oldValues` is `--reuse-values` or `--reset-values`. With neither, Helm reuses the release's only if it is given none. */
export async function resolveRelease(
  { input, arriving }: Pick<ReleaseJob, 'input' | 'arriving'>,
  oldValues: 'reuse' | 'reset' | undefined,
  address: Address,
  context: ResolveContext,
): Promise<Pick<HelmJob, 'release' | 'notices' | 'members'>> {
  const { deployed, isOutline, variant } = context;
  const hasRecord = deployed === 'record';
  const cluster = hasRecord && !isOutline ? await context.cluster() : undefined;
  const last = cluster && (await readRelease(address, cluster.reader, 'apply'));
  if (cluster && last) await refuseUnservedKinds(last, address, cluster.mapper);
  const isUpgrade = last !== undefined || deployed === 'yes' || deployed === 'hidden';
  const hasValues = valueTexts(input.values).length > 0 || oldValues === 'reset';
  const flags = [
    ...input.flags.filter((flag) => flag !== '--include-crds'),
    ...(oldValues && hasRecord ? [`--${oldValues}-values`] : []),
  ];
  const release = {
    input: { ...input, release: address.name, namespace: address.namespace, flags, attempt: variant.name },
    arriving,
    storageNamespace: address.namespace,
    isUpgrade,
    installsCrds: !isUpgrade || !hasRecord,
    record: recordOf(context),
    lacksValues: deployed === 'hidden' && (oldValues === 'reuse' || !hasValues),
  };
  const hasCrds = [...input.chart.files.keys()].some((template) => isFromCrds({ template }));
  const notices = [
    ...noticeIf(
      isUpgrade && hasCrds,
      'helm-crds',
      "Helm does not upgrade the chart's crds/, so they are no part of the plan.",
    ),
    ...noticeIf(
      last && !isEmpty(last.values) && !hasValues,
      'helm-values',
      'No values were given, so those of the release are used, as helm upgrade does.',
    ),
  ];
  return { release, notices, members: last?.manifests.map(({ object }) => idOf(object)) };
}

export const helm: Deployer<HelmJob, HelmOutput> = {
  async resolve(app, context) {
    const { chart, ...rest } = app.input;
    const { inputs, ...files } = await resolvePaths({ ...app, input: rest }, context);
    const { namespace, name } = addressIn(await context.namespace(), app.inventory as InventoryName);
    const address = { namespace, name };
    const resolved =
      chart && app.intent === 'apply'
        ? await resolveRelease(
            await resolveChart(chart, app, context),
            chart.reuseValues ? 'reuse' : undefined,
            address,
            context,
          )
        : { notices: [] };
    return {
      ...files,
      ...resolved,
      address,
      inputs: [...inputs, ...('release' in resolved && resolved.release ? [resolved.release.input] : [])],
    };
  },

  async render({ inputs, release, notices }, context) {
    const given = await renderAll(
      inputs.filter((input) => input !== release?.input),
      context,
    );
    const fromChart = release ? await renderRelease(release, context) : NOTHING_RENDERED;
    return {
      ...fromChart,
      manifests: [...given.map(withHelmPhases), ...fromChart.manifests],
      notices,
      // Manifests that were rendered elsewhere need no helm here.
      appliesServerSide: await helmVersion().then(
        ({ major }) => major >= 4,
        () => true,
      ),
    };
  },

  packager(app, { address }, rendered) {
    const packageOf = (
      deployed: readonly Manifest[] | undefined,
      wasServerSide: boolean,
      { mapper }: Cluster,
    ): Package => {
      const isServerSide = rendered.appliesServerSide && wasServerSide;
      const made = releasePackage(
        deployed ? withoutCrds(rendered) : rendered,
        { ...address, storage: address, deployed, isServerSide, updatesCrds: isServerSide },
        app,
        mapper,
      );
      const message = `There is no release ${qualifiedName(address)}, so this is the plan of an install.`;
      return { ...made, notices: noticeIf(!deployed && app.intent === 'apply', 'new-inventory', message) };
    };
    return {
      async readInventory(cluster) {
        const release = await readRelease(address, cluster.reader, app.intent);
        const read = packageOf(release?.manifests, release?.isServerSide ?? true, cluster);
        const refusal =
          read.refusal ??
          (release || rendered.createsNamespace || app.intent === 'destroy'
            ? undefined
            : await namespaceRefusal(address, cluster));
        const inventory = { ...read.inventory, revision: String(release?.revision) };
        return { ...read, refusal, inventory, previousHooks: release?.hooks ?? [] };
      },
      assumeInventory: async (previous, cluster) =>
        packageOf(previous?.length ? previous : undefined, seemsServerSide(previous), cluster),
    };
  },
};
