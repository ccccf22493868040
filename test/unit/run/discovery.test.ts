import { describe, expect, it } from 'vitest';
import { intoClusters } from '../../../src/run/discovery/collisions.ts';
import { discover, shortNames } from '../../../src/run/discovery/discover.ts';
import { filesTree } from '../../../src/sources/tree.ts';
import { configMap, deployment, object } from '../../support/objects.ts';
import { yamlOf } from '../../support/repository.ts';
import { application, OWN_URL } from '../../support/run.ts';

const treeOf = (files) =>
  filesTree(new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])), String);
const found = (files, base = undefined, remotes = [OWN_URL]) =>
  discover(treeOf(files), base && treeOf(base), remotes);
const rootsOf = (...args) =>
  found(...args).apps.map(({ path, cluster }) => (cluster ? `${path} in ${cluster}` : path));

const kustomization = (name, path, source = 'flux-system') =>
  yamlOf(
    object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {
      metadata: { namespace: 'flux-system' },
      spec: { path, sourceRef: { kind: 'GitRepository', name: source } },
    }),
  );
const CLUTTER = {
  '.pre-commit-config.yaml': 'repos: []',
  'docs/broken.yaml': 'a: [',
  'skaffold.yaml': 'apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: {name: shop}',
  'ci/job.yaml': 'script: |\n  apiVersion: v1\n  kind: Pod\n  metadata: {name: a}',
  'node_modules/x/a.yaml': yamlOf(configMap('a')),
};
const WEB = {
  'apps/base/a.yaml': yamlOf(deployment('web')),
  'apps/base/kustomization.yaml': 'resources: [a.yaml]',
};
const OVERLAYS = {
  ...WEB,
  'apps/prod/kustomization.yaml': 'resources: [../base]',
  'apps/staging/kustomization.yaml': 'resources: [../base]',
};
const chart = (path, more = '') => ({
  [`${path}/Chart.yaml`]: `apiVersion: v2\nname: c\nversion: 1.0.0\n${more}`,
});
const bootstrapped = (name) => ({
  [`clusters/${name}/flux-system/sync.yaml`]: kustomization('flux-system', `./clusters/${name}`),
  [`clusters/${name}/apps.yaml`]: kustomization('apps', `./apps/${name}`),
});
const SYNC = { kind: 'OCIRepository', url: 'oci://registry.invalid/fleet', path: 'flux/cluster' };

describe('the roots', () => {
  it.each([
    [
      'clusters that Flux was bootstrapped into',
      { ...OVERLAYS, ...bootstrapped('prod'), ...bootstrapped('staging') },
      ['clusters/prod in prod', 'clusters/staging in staging'],
    ],
    [
      'a cluster beside them that has no sync file',
      {
        ...OVERLAYS,
        ...bootstrapped('prod'),
        'clusters/staging/apps.yaml': kustomization('apps', 'apps/staging'),
      },
      ['clusters/prod in prod', 'clusters/staging in staging'],
    ],
    [
      'a cluster with an app that is switched off',
      { ...OVERLAYS, ...bootstrapped('prod'), 'old/web/ks.yaml': kustomization('old', 'apps/base') },
      ['clusters/prod'],
    ],
    [
      "a FluxInstance that is a chart's values",
      {
        'flux/cluster/ks.yaml': kustomization('apps', 'apps'),
        'apps/flux.yaml': yamlOf(
          object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'flux', {
            spec: { values: { instance: { sync: SYNC } } },
          }),
        ),
      },
      ['flux/cluster'],
    ],
    [
      'Kustomizations that nothing deploys',
      {
        ...WEB,
        'flux/top.yaml': kustomization('top', 'middle'),
        'middle/ks.yaml': kustomization('web', 'apps/base'),
      },
      ['flux'],
    ],
    [
      "a Kustomization of another repository's top",
      {
        ...WEB,
        'flux/a.yaml': kustomization('web', 'apps/base'),
        'flux/b.yaml': kustomization('far', './', 'far'),
      },
      ['flux'],
    ],
    [
      'an app of apps',
      {
        ...WEB,
        'root/a.yaml': yamlOf(application('children')),
        'children/a.yaml': yamlOf(application('web', { path: 'apps/base' })),
      },
      ['root'],
    ],
    [
      'overlays that patch the path of one Application',
      {
        'root/base/a.yaml': yamlOf(application('all', { path: 'sets/dev' })),
        'root/base/kustomization.yaml': 'resources: [a.yaml]',
        'root/dev/kustomization.yaml': 'resources: [../base]',
        'root/prod/kustomization.yaml': 'resources: [../base]\npatches: [{path: p.yaml}]',
        'root/prod/p.yaml': '- op: replace\n  path: /spec/source/path\n  value: sets/prod',
        'sets/dev/a.yaml': yamlOf(application('web')),
        'sets/prod/a.yaml': yamlOf(application('web')),
      },
      ['root/dev in dev', 'root/prod in prod'],
    ],
    [
      'a chart that renders Applications',
      {
        ...WEB,
        ...chart('root'),
        'root/templates/a.yaml':
          'apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  source:\n    path: apps/{{ .name }}',
      },
      ['root'],
    ],
    [
      'Applications of other repositories, beside manifests',
      { ...WEB, 'argo/a.yaml': yamlOf(application('far', { repoURL: 'https://git.invalid/far' })) },
      ['apps/base', 'argo'],
    ],
    [
      'overlays, a chart and manifests',
      { ...OVERLAYS, ...chart('tools'), 'jobs/a.json': JSON.stringify(configMap('a')) },
      ['apps/prod in prod', 'jobs in prod', 'apps/staging in staging', 'tools in tools'],
    ],
    [
      'overlays in namespaces of their own',
      { ...OVERLAYS, 'apps/prod/kustomization.yaml': 'namespace: prod\nresources: [../base]' },
      ['apps/prod', 'apps/staging'],
    ],
    [
      'charts, less libraries and dependencies',
      {
        ...chart('a', 'dependencies: [{repository: "file://../b"}]'),
        ...chart('b'),
        ...chart('lib', 'type: library'),
        ...chart('a/charts/c'),
      },
      ['a'],
    ],
    [
      'a manifest that its kustomization does not list',
      { ...WEB, 'apps/base/old/a.yaml': yamlOf(configMap('a')) },
      ['apps/base'],
    ],
    ['a kpt package', { 'pkg/Kptfile': '', 'pkg/db/a.yaml': yamlOf(configMap('a')) }, ['pkg']],
    [
      'a file with a BOM and CRLF',
      { 'k8s/a.yaml': `\uFEFF${yamlOf(configMap('a')).replaceAll('\n', '\r\n')}` },
      ['k8s'],
    ],
  ])('of %s', (_, files, roots) => {
    expect(rootsOf({ ...CLUTTER, ...files })).toEqual(roots);
  });

  it('are missed in a repository without manifests', () => {
    expect(() => found(CLUTTER)).toThrow('found no');
  });

  it("are a chart's once for each values file", () => {
    const { apps } = found({
      ...chart('web'),
      'web/values-prod.yaml': '',
      'web/values-dev.yaml': '',
      'web/values.yaml': '',
    });
    expect(apps.map(({ name, cluster, input }) => [name, cluster, input.values])).toEqual([
      ['dev', 'dev', ['web/values-dev.yaml']],
      ['prod', 'prod', ['web/values-prod.yaml']],
    ]);
  });

  it('are single files where other files lie with them', () => {
    const { apps } = found({ 'k8s/a.yaml': yamlOf(configMap('a')), 'k8s/settings.yaml': 'a: 1' });
    expect(apps[0].input.filename).toEqual(['k8s/a.yaml']);
  });
});

describe('with a base', () => {
  it('keeps a root that the branch removes, or hides behind an Application', () => {
    const branch = {
      ...WEB,
      'argo/a.yaml': yamlOf(application('docs')),
      'docs/a.yaml': yamlOf(configMap('docs')),
    };
    expect(rootsOf(branch, { ...WEB, 'jobs/a.yaml': yamlOf(configMap('a')) })).toEqual([
      'apps/base',
      'argo',
      'jobs',
    ]);
  });

  it('says that a cluster whose directory goes is left as it is', () => {
    const branch = { ...OVERLAYS, ...bootstrapped('prod') };
    const { apps, notices } = found(branch, { ...branch, ...bootstrapped('staging') });
    expect([apps.length, notices.at(-1).message]).toEqual([
      1,
      expect.stringContaining('removes clusters/staging'),
    ]);
  });
});

describe('the source', () => {
  const withUrl = (repoURL) => ({
    ...WEB,
    'argo/a.yaml': yamlOf(application('web', { repoURL, path: 'apps/base' })),
  });
  const guesses = (...args) => found(...args).apps[0].ownSources.map(({ url }) => url);

  it('is not guessed where a remote names it', () => {
    expect(guesses(withUrl(OWN_URL))).toEqual([]);
  });

  it('is guessed in a fork, and the notice says how to settle that', () => {
    const { notices } = found(withUrl(OWN_URL), undefined, ['https://git.invalid/fork/fleet']);
    expect(notices.at(-1)).toEqual({
      code: 'guessed',
      message: expect.stringContaining(`{sources: {${OWN_URL}: .}}`),
    });
  });

  it("is the base's, so that a mistyped URL is not taken for this repository", () => {
    expect(guesses(withUrl('https://git.invalid/team/flet'), withUrl(OWN_URL))).toEqual([]);
  });
});

it('names each root by as little of its path as tells it apart', () => {
  const paths = [
    'clusters/prod/00',
    'clusters/dev/00',
    'web/overlays/prod',
    'db/overlays/prod',
    'api/k8s',
    'jobs',
    '',
  ];
  expect(shortNames(paths.map((path) => path.split('/').filter(Boolean)))).toEqual([
    'prod/00',
    'dev/00',
    'web/overlays/prod',
    'db/overlays/prod',
    'api/k8s',
    'jobs',
    'main',
  ]);
});

it('keeps the overlays of one environment in one cluster', () => {
  const roots = ['a dev', 'a prod', 'b prod', 'b test'].map((name) => ({
    name,
    environment: name.slice(2),
    claims: [name[0]],
  }));
  expect(intoClusters(roots).map((members) => members.map(({ name }) => name))).toEqual([
    ['a dev', 'b test'],
    ['a prod', 'b prod'],
  ]);
});
