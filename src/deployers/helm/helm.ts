// `helm upgrade --install`. Its inventory is the manifest of the deployed revision.
import type { Cluster } from '../../cluster/cluster.ts';
import { addressIn, type InventoryName } from '../../cluster/inventory/name.ts';
import type { Address } from '../../cluster/paths.ts';
import { noticeIf } from '../../model/finding.ts';
import { qualifiedName } from '../../model/identity.ts';
import { isEmpty } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import type { Package } from '../../plan/rules.ts';
import { type Chart, valueFlags } from '../../renderers/helm/chart.ts';
import { helmVersion } from '../../renderers/helm/helm.ts';
import { withoutHooks } from '../../renderers/helm/output.ts';
import { loadInput } from '../../renderers/input.ts';
import { renderVariants } from '../../renderers/variants.ts';
import { type App, type Deployer, namespaceOf, type Site } from '../deployer.ts';
import { openChartOf, plainInputs, plainReading } from '../reading.ts';
import { namedIn, namespaceRefusal, releasePackage, seemsServerSide, withoutCrds } from './package.ts';
import { readRelease, refuseUnservedKinds } from './release.ts';
import { isFromCrds, NOTHING_RENDERED, type RenderedRelease, renderRelease } from './render.ts';

async function renderChartOf(app: App, given: Chart, address: Address, site: Site): Promise<RenderedRelease> {
  const chart = await openChartOf(app, given, site);
  const hasRecord = site.deployed === 'record';
  const cluster = hasRecord ? await site.cluster() : undefined;
  const release = cluster && (await readRelease(address, cluster.reader, 'apply'));
  if (cluster && release) await refuseUnservedKinds(release, address, cluster.mapper);
  const isUpgrade = release !== undefined || site.deployed === 'yes' || site.deployed === 'hidden';
  const { name, namespace } = address;
  const flags = given.reuseValues && hasRecord ? ['--reuse-values'] : [];
  const run = {
    chart,
    release: name,
    namespace,
    storageNamespace: namespace,
    values: given,
    flags,
    isUpgrade,
    installsCrds: !isUpgrade || !hasRecord,
    hasRecord,
    lacksValues: site.deployed === 'hidden' && (given.reuseValues === true || valueFlags(given).length === 0),
  };
  const rendered = await renderVariants((variant) => renderRelease(run, site, variant), {
    isPublic: namedIn(release?.manifests),
    reveals: app.overrides.showSecrets === true,
  });
  const hasCrds = [...chart.files.keys()].some((template) => isFromCrds({ template }));
  const notices = [
    ...noticeIf(
      isUpgrade && hasCrds,
      'helm-crds',
      "Helm does not upgrade the chart's crds/, so they are no part of the plan.",
    ),
    ...rendered.notices,
    ...noticeIf(
      release && !isEmpty(release.values) && valueFlags(given).length === 0,
      'helm-values',
      'No values were given, so those of the release are used, as helm upgrade does.',
    ),
  ];
  return { ...rendered, notices };
}

export const helm: Deployer = {
  inputsOf: plainInputs,
  async render(app, site) {
    const { chart, ...rest } = app.input;
    const { namespace, name } = addressIn(await namespaceOf(app, site), app.inventory as InventoryName);
    const address = { namespace, name };
    const files = await loadInput(rest, plainReading(app, site));
    const fromChart =
      chart && app.intent === 'apply' ? await renderChartOf(app, chart, address, site) : NOTHING_RENDERED;
    const given = withoutHooks(files.manifests);
    const rendered = {
      ...fromChart,
      manifests: [...given.manifests, ...fromChart.manifests],
      notices: [...fromChart.notices, ...given.notices],
    };
    // Manifests that were rendered elsewhere need no helm here.
    const appliesServerSide = await helmVersion().then(
      ({ major }) => major >= 4,
      () => true,
    );

    const packageOf = (
      deployed: readonly Manifest[] | undefined,
      wasServerSide: boolean,
      { mapper }: Cluster,
    ): Package => {
      const isServerSide = appliesServerSide && wasServerSide;
      const made = releasePackage(
        deployed ? withoutCrds(rendered) : rendered,
        { ...address, storage: address, deployed, isServerSide, updatesCrds: isServerSide },
        app,
        mapper,
      );
      const install = noticeIf(
        !deployed,
        'new-inventory',
        `There is no release ${qualifiedName(address)}, so this is the plan of an install.`,
      );
      return { ...made, notices: [...install, ...made.notices] };
    };
    return {
      app,
      manifests: rendered.manifests,
      leftOut: files.leftOut,
      notices: [],
      async readInventory(cluster) {
        const release = await readRelease(address, cluster.reader, app.intent);
        const read = packageOf(release?.manifests, release?.isServerSide ?? true, cluster);
        const refusal =
          read.refusal ??
          (release || app.intent === 'destroy' ? undefined : await namespaceRefusal(address, cluster));
        return { ...read, refusal, inventory: { ...read.inventory, revision: String(release?.revision) } };
      },
      assumeInventory: async (previous, cluster) =>
        packageOf(previous?.length ? previous : undefined, seemsServerSide(previous), cluster),
    };
  },
};
