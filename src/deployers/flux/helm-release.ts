// A Flux HelmRelease. The user's own `helm` renders it, and its inventory is Helm's record.
// Follows internal/controller/helmrelease_controller.go of helm-controller 1.5.5.
import type { Cluster } from '../../cluster/cluster.ts';
import { idOf } from '../../model/identity.ts';
import { at, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { fromTop } from '../../sources/tree.ts';
import {
  type App,
  declarationOf,
  type Deployer,
  liveDeclaration,
  type RenderJob,
  type ResolveContext,
} from '../deployer.ts';
import { seemsServerSide } from '../helm/package.ts';
import { readRelease } from '../helm/release.ts';
import { NOTHING_RENDERED, type RenderedRelease } from '../helm/render.ts';
import { findController } from './controllers.ts';
import { serviceAccountFor, staysSuspended } from './package.ts';
import { placementOf } from './references.ts';
import { helmChartOf } from './release-chart.ts';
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
  storageFor,
  usesServerSide,
} from './release-state.ts';
import { renderWanted, resolveWanted, type WantedRelease } from './release-wanted.ts';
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

interface HelmReleaseJob
  extends RenderJob, Pick<ReleaseContext, 'applyDefault' | 'serviceAccount' | 'staysSuspended'> {
  /** Absent if the HelmRelease is removed. */
  readonly wanted?: WantedRelease;
  /** The names that it is deployed under. */
  readonly names: ReleaseNames;
  readonly deployed?: Deployed;
  readonly isRecordHidden: boolean;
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
