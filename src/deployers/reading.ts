import type { Cluster } from '../cluster/cluster.ts';
import { findFiles } from '../manifests/files.ts';
import type { Capabilities } from '../manifests/helm.ts';
import type { Reading } from '../manifests/input.ts';
import { apiVersionOf } from '../model/identity.ts';
import { type App, namespaceOf, type Site } from './deployer.ts';

export const capabilitiesOf = ({ info, mapper }: Cluster, namespace: string): Capabilities => ({
  namespace,
  version: info.version,
  apiVersions: mapper.versions.flatMap((entry) => [
    apiVersionOf(entry),
    ...entry.resources.map(({ kind }) => `${apiVersionOf(entry)}/${kind}`),
  ]),
});

/** Files as kubectl reads them, and a chart as `helm template` renders it. */
export const plainReading = (app: App, site: Site): Reading => ({
  filesOf: findFiles,
  leavesOut: () => false,
  renderChart: async (chart, budget) =>
    (await import('../manifests/helm.ts')).renderChart(
      chart,
      capabilitiesOf(await site.cluster(), await namespaceOf(app, site)),
      budget,
    ),
});
