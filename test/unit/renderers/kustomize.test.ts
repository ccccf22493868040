import { describe, expect, it } from 'vitest';
import { UNKEPT } from '../../../src/renderers/cache.ts';
import { buildKustomization } from '../../../src/renderers/kustomize/build.ts';
import { gatherKustomization } from '../../../src/renderers/kustomize/gather.ts';
import { withHelmCharts } from '../../../src/renderers/kustomize/helm-charts.ts';
import { TRUSTED } from '../../../src/sources/permissions.ts';
import { filesTree } from '../../../src/sources/tree.ts';
import { needsPrograms } from '../../support/apps.ts';
import { configMap } from '../../support/objects.ts';

needsPrograms('helm', 'kustomize');

const treeOf = (files) =>
  filesTree(new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])), String);
const chartAt = (path, color) => ({
  [`${path}/Chart.yaml`]: '{apiVersion: v2, name: c, version: 1.0.0}',
  [`${path}/values.yaml`]: `color: ${color}`,
  [`${path}/templates/a.yaml`]: JSON.stringify(configMap('{{ .Values.color }}')),
});
const generator = (fields) =>
  JSON.stringify({
    apiVersion: 'builtin',
    kind: 'HelmChartInflationGenerator',
    metadata: { name: 'c' },
    name: 'c',
    releaseName: 'web',
    ...fields,
  });
const CHART = { name: 'c', releaseName: 'web' };

async function namesBuiltFrom(kustomization, more = {}) {
  const tree = treeOf({
    'app/kustomization.yaml': JSON.stringify(kustomization),
    ...chartAt('app/charts/c', 'grey'),
    ...chartAt('shared/c', 'blue'),
    ...more,
  });
  const remote = treeOf({
    'install.yaml': JSON.stringify(configMap('remote')),
    'base/kustomization.yaml': JSON.stringify({ helmCharts: [CHART] }),
    ...chartAt('base/charts/c', 'white'),
  });
  const published = { tree: treeOf(chartAt('c', 'green')), path: 'c' };
  const sources = {
    ...TRUSTED,
    offline: true,
    mappings: [{ url: 'https://charts.invalid/c', location: published }],
  };
  const fetch = async ({ entry }) => ({ tree: remote, path: entry.split('/').at(-1) });
  const gathered = await gatherKustomization({ tree, path: 'app' }, { flags: [], fetch });
  const built = await buildKustomization(
    await withHelmCharts(gathered, tree, { sources, isOutline: false }),
    UNKEPT,
  );
  return built.map(({ manifest }) => manifest.object.metadata.name).join(' ');
}

it('builds a remote file under the default load restrictor', async () =>
  expect(await namesBuiltFrom({ resources: ['https://files.invalid/install.yaml'] })).toBe('remote'));

describe('a chart', () => {
  it.each([
    [{ helmCharts: [{ ...CHART, valuesFile: 'red.yaml' }] }, { 'app/red.yaml': 'color: red' }, 'red'],
    [
      { helmGlobals: { chartHome: '../shared' }, helmCharts: [{ ...CHART, valuesFile: 'red.yaml' }] },
      { 'app/red.yaml': '{}' },
      'blue',
    ],
    [{ helmCharts: [{ ...CHART, repo: 'https://charts.invalid', version: '1.0.0' }] }, {}, 'green'],
    [{ helmChartInflationGenerator: [{ chartName: 'c', releaseName: 'web' }] }, {}, 'grey'],
    [
      { generators: ['chart.yaml'] },
      { 'app/chart.yaml': generator({ valuesInline: { color: 'red' } }) },
      'red',
    ],
    [{ generators: [generator({ repo: 'https://charts.invalid', version: '1.0.0' })] }, {}, 'green'],
    [{ resources: ['https://git.invalid/base'] }, {}, 'white'],
  ])('is inflated from %j', async (kustomization, more, expected) =>
    expect(await namesBuiltFrom(kustomization, more)).toBe(expected),
  );

  it.each([
    [{ helmCharts: [{ ...CHART, releaseName: '--debug' }] }, 'no plain word'],
    [{ generators: [generator({ version: '--debug' })] }, 'no plain word'],
    [{ generators: [generator({ Name: 'd' })] }, 'two values'],
    [{ generators: [generator({ configHome: 'helm' })] }, 'configHome'],
    [{ helmCharts: [{ name: 'gone' }] }, 'no chart at app/charts/gone'],
  ])('is refused in %j', (kustomization, message) =>
    expect(namesBuiltFrom(kustomization)).rejects.toThrow(message),
  );
});
