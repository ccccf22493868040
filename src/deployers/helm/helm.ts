// A Helm release: its inventory is the manifest of the deployed revision.
import type { Cluster } from '../../cluster/cluster.ts';
import { addressIn, type InventoryName } from '../../inventory/name.ts';
import { readChartFiles } from '../../manifests/chart-files.ts';
import { parseRendered, withoutHooks } from '../../manifests/helm-output.ts';
import { renderChart } from '../../manifests/helm.ts';
import { loadInput } from '../../manifests/input.ts';
import { indexBy } from '../../model/collections.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf, keyOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import type { Package } from '../../plan/rules.ts';
import { type Deployer, namespaceOf } from '../deployer.ts';
import { capabilitiesOf, plainReading } from '../reading.ts';
import { readRelease, storageOf } from './release.ts';
import { helmRules } from './rules.ts';
import { unpredictableAmong } from './unpredictable-templates.ts';

/** Helm creates these on install if they are missing. They are no part of the release, and never upgraded. */
const isFromCrds = ({ template = '' }: Manifest): boolean => /^(?:charts\/[^/]+\/)*crds\//.test(template);

export const helm: Deployer = {
  async render(app, site) {
    const { chart } = app.input;
    const address = addressIn(await namespaceOf(app, site), app.inventory as InventoryName);
    const { type, namespace, name } = address;
    const loaded = await loadInput(app.input, {
      ...plainReading(app, site),
      async renderChart(given, budget) {
        const cluster = await site.cluster();
        const deployed = site.deployed === 'record' ? await readRelease(address, cluster.reader) : undefined;
        const release = {
          name,
          exists: deployed !== undefined || site.deployed === 'yes',
          values: deployed?.values ?? {},
        };
        return renderChart(given, { ...capabilitiesOf(cluster, namespace), release }, budget);
      },
    });
    const reasonFor = unpredictableAmong(chart ? await readChartFiles(chart.path) : new Map());
    const { manifests, notices } = withoutHooks(loaded.manifests);

    const packageOf = (
      deployed: readonly Manifest[] | undefined,
      isServerSide: boolean,
      { mapper }: Cluster,
    ): Package => {
      const idIn = (object: KubeObject): ObjectId => {
        const id = idOf(object);
        return {
          ...id,
          namespace: mapper.preferred(id)?.namespaced === false ? '' : id.namespace || namespace,
        };
      };
      const byKey = indexBy(deployed ?? [], ({ object }) => keyOf(idIn(object)));
      const deployedAs = (object: KubeObject): Manifest | undefined => byKey.get(keyOf(idIn(object)));
      const crds = new Set(manifests.filter(isFromCrds).map(({ object }) => keyOf(idIn(object))));
      const facts = {
        namespace,
        name,
        isServerSide,
        deployedAs,
        isFromCrds: (object: KubeObject) => crds.has(keyOf(idIn(object))),
      };
      return {
        manifests: manifests
          .filter((manifest) => !deployed || !isFromCrds(manifest))
          .map((manifest) => ({ ...manifest, unverifiedReason: reasonFor(manifest.template ?? '') })),
        namespace,
        inventory: {
          info: { type, namespace, name, id: qualifiedName(address) },
          members: [...byKey.values()].map(({ object }) => idIn(object)),
          sources: [storageOf(address)],
        },
        rules: {
          ...helmRules(facts, app),
          unverifiedPrune: (live) => reasonFor(deployedAs(live)?.template ?? ''),
        },
        notices: [
          ...noticeIf(
            !deployed,
            'new-inventory',
            `There is no release ${qualifiedName(address)}, so this is the plan of an install.`,
          ),
          ...noticeIf(
            deployed && crds.size > 0,
            'helm-crds',
            `Helm does not upgrade the chart's crds/, so ${count(crds.size, 'object')} there ${crds.size === 1 ? 'is' : 'are'} no part of the plan.`,
          ),
          ...notices,
        ],
      };
    };
    return {
      ...loaded,
      app,
      async readInventory(cluster) {
        const release = await readRelease(address, cluster.reader);
        const deployed =
          release && parseRendered(release.manifest, `the manifest of the Helm release ${name}`);
        const read = packageOf(deployed, release?.isServerSide ?? true, cluster);
        return { ...read, inventory: { ...read.inventory, revision: String(release?.revision) } };
      },
      assumeInventory: async (previous, cluster) =>
        packageOf(previous?.length ? previous.filter((each) => !isFromCrds(each)) : undefined, true, cluster),
    };
  },
};
