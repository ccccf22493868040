import { resolve } from 'node:path';
import type { Cluster } from '../cluster/cluster.ts';
import type { Chart, LocalChart } from '../manifests/chart.ts';
import { findFiles } from '../manifests/files.ts';
import { withoutHooks } from '../manifests/helm-output.ts';
import type { Capabilities } from '../manifests/helm.ts';
import type { Reading } from '../manifests/input.ts';
import { unique } from '../model/collections.ts';
import { apiVersionOf, type Resource } from '../model/identity.ts';
import { isWithin, repositoryOf } from '../system/repository.ts';
import { type App, namespaceOf, type Site } from './deployer.ts';

export const apiVersionsOf = (resources: readonly Omit<Resource, 'plural' | 'namespaced'>[]): string[] =>
  unique(
    resources.flatMap((resource) => [apiVersionOf(resource), `${apiVersionOf(resource)}/${resource.kind}`]),
  );

export const capabilitiesOf = ({ info, mapper }: Cluster): Capabilities => ({
  version: info.version,
  apiVersions: unique([
    ...mapper.versions.map(apiVersionOf),
    ...apiVersionsOf(mapper.versions.flatMap(({ resources }) => resources)),
  ]),
});

export async function openChartOf({ input }: App, chart: Chart, site: Site): Promise<LocalChart> {
  const root = input.untrusted
    ? input.root && isWithin(input.root, resolve(chart.path))
      ? input.root
      : repositoryOf(chart.path)
    : undefined;
  return (await import('../sources/charts.ts')).openChart(chart, site.sources, root);
}

/** Files as kubectl reads them, and a chart as `helm template` renders it. */
export const plainReading = (app: App, site: Site): Reading => ({
  filesOf: findFiles,
  leavesOut: () => false,
  async renderChart(given, budget) {
    const { templateChart } = await import('../manifests/helm.ts');
    const chart = await openChartOf(app, given, site);
    const run = {
      chart,
      release: given.release,
      namespace: await namespaceOf(app, site),
      values: given,
      flags: ['--include-crds'],
    };
    return { ...withoutHooks(await templateChart(run, await site.capabilities(), budget)), leftOut: [] };
  },
});
