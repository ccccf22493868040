import { describe, expect, it } from 'vitest';
import { parseDocuments } from '../../../../src/model/yaml/documents.ts';
import {
  application,
  argoConfig,
  argoSecret,
  placed,
  rendered,
  repoURL,
  resolved,
  server,
} from '../../../support/argo-apps.ts';
import { annotated, configMap, stream, withMeta } from '../../../support/objects.ts';

const fileOf = (...names) => stream(names.map((name) => configMap(name)));
const CHART = { 'shop/Chart.yaml': '{apiVersion: v2, name: shop, version: 1.0.0}' };
const inputOf = async (spec, world) => (await resolved(application(spec), world)).inputs[0];

describe('a directory', () => {
  const files = {
    'shop/a.yaml': fileOf('a'),
    'shop/b.json': fileOf('b'),
    'shop/notes.txt': fileOf('text'),
    'shop/values.yaml': 'replicas: 2',
    'shop/skipped.yaml': `# +argocd:skip-file-rendering\n${fileOf('skipped')}`,
    'shop/deep/c.yml': fileOf('c'),
  };
  const namesWith = async (directory, more = {}) =>
    (await rendered(application({ source: { directory } }), { files: { ...files, ...more } })).names;

  it.each([
    [{}, ['a', 'b']],
    [{ recurse: true }, ['a', 'b', 'c']],
    [{ recurse: true, include: '{*.yml,*.json}' }, ['b', 'c']],
    [{ recurse: true, exclude: 'deep/*' }, ['a', 'b']],
  ])('with %j has %j', async (directory, names) => expect(await namesWith(directory)).toEqual(names));

  it('fails on a nested kustomization only if that has a kind', async () => {
    const nested = (text) => namesWith({ recurse: true }, { 'shop/deep/kustomization.yaml': text });
    expect(await nested('resources: [c.yml]')).toEqual(['a', 'b', 'c']);
    await expect(nested('kind: Kustomization\nresources: [c.yml]')).rejects.toThrow(
      'shop/deep/kustomization.yaml: Argo CD takes',
    );
  });

  it('keeps the last of two manifests, makes its namespace, and says that a person syncs', async () => {
    const { objects, notices } = await rendered(
      application({ syncPolicy: { syncOptions: ['CreateNamespace=true'] } }),
      { files: { 'shop/a.yaml': fileOf('a'), 'shop/b.yaml': stream([configMap('a', { b: '2' })]) } },
    );
    expect(objects).toMatchObject([{ kind: 'Namespace', metadata: { name: 'shop' } }, { data: { b: '2' } }]);
    expect(notices.map(({ code }) => code)).toEqual(['manual-sync', 'repeated-object']);
  });

  it.each([
    [{ 'argocd.argoproj.io/hook': 'PreSync, PostSync' }, [['PreSync', 'PostSync']]],
    [{ 'helm.sh/hook': 'pre-install,pre-upgrade' }, [['PreSync']]],
    [{ 'helm.sh/hook': 'crd-install' }, [undefined]],
    [{ 'helm.sh/hook': 'test' }, []],
  ])('gives an object with %j the phases %j', async (annotations, phases) => {
    const { manifests } = await rendered(application(), {
      files: { 'shop/a.yaml': stream([annotated(configMap('a'), annotations)]) },
    });
    expect(manifests.map((manifest) => manifest.phases)).toEqual(phases);
  });
});

describe('a chart', () => {
  const files = {
    ...CHART,
    'shop/a.yaml': 'a',
    'shop/env/b.yaml': 'b',
    'shop/env/c.yaml': 'c',
    'top.yaml': 'top',
  };

  it.each([
    [{ valueFiles: ['a.yaml', '/top.yaml'], values: 'inline' }, ['a', 'top', 'inline']],
    [{ valueFiles: ['env/*.yaml', 'a.yaml'] }, ['b', 'c', 'a']],
    [{ valueFiles: ['env/*.yaml', 'env/b.yaml'] }, ['c', 'b']],
    [{ valueFiles: ['env/c.yaml', 'env/*.yaml', './env/c.yaml'] }, ['c', 'b']],
    [
      { valueFiles: ['gone.yaml'], ignoreMissingValueFiles: true, values: 'x', valuesObject: { a: 1 } },
      ['{"a":1}'],
    ],
  ])('with %j reads %j', async (helm, expected) =>
    expect(
      (await inputOf({ source: { helm } }, { files })).values.files.map(({ content }) => String(content)),
    ).toEqual(expected),
  );

  it.each([
    [{ valueFiles: ['gone.yaml'] }, 'there is no values file "gone.yaml"'],
    [{ valueFiles: ['../../out.yaml'] }, 'the values file "../../out.yaml"'],
    [{ fileParameters: [{ name: 'a,b', path: 'a.yaml' }] }, 'has "," or "="'],
  ])('with %j is refused', (helm, message) =>
    expect(inputOf({ source: { helm } }, { files })).rejects.toThrow(message),
  );

  it("gets its parameters, with Argo CD's variables and the Image Updater's file", async () => {
    const parameters = [
      { name: 'a', value: '$ARGOCD_APP_NAME,${ARGOCD_APP_NAMESPACE}$HOME$$' },
      { name: 'b', value: '{1,2}', forceString: true },
    ];
    const helm = {
      parameters,
      fileParameters: [{ name: 'c', path: 'a.yaml' }],
      skipCrds: true,
      skipTests: true,
      kubeVersion: '1.30',
    };
    expect(
      await inputOf(
        { source: { helm } },
        { files: { ...files, 'shop/.argocd-source-shop.yaml': 'helm: {releaseName: web}' } },
      ),
    ).toMatchObject({
      release: 'web',
      namespace: 'shop',
      flags: ['--skip-tests'],
      values: {
        set: ['a=shop\\,shop$'],
        setString: ['b={1,2}'],
        setFile: [{ key: 'c', content: Buffer.from('a') }],
      },
      capabilities: { version: '1.30', apiVersions: ['v1', 'policy/v1'] },
    });
  });

  it('is the artifact that an oci:// URL names, whatever its `chart` says', async () => {
    const source = {
      repoURL: 'oci://registry.invalid/web',
      path: '.',
      chart: 'other',
      targetRevision: '1.0.0',
    };
    const { chart } = await inputOf(
      { source },
      { mappings: { [source.repoURL]: { 'Chart.yaml': 'name: web' } } },
    );
    expect(String(chart.files.get('Chart.yaml'))).toBe('name: web');
  });

  const withValuesFrom = (targetRevision, refs, valueFiles = ['$values/top.yaml']) => ({
    sources: [
      { repoURL, targetRevision, path: 'shop', helm: { valueFiles } },
      ...refs.map((ref) => ({ repoURL, targetRevision: 'main', ref: 'values', ...ref })),
    ],
  });
  const [OTHER, tags] = ['https://git.invalid/other', { v1: { commit: 'one' } }];
  it.each([
    [withValuesFrom('main', [{}]), undefined, 'top'],
    [withValuesFrom('HEAD', [{}]), undefined, 'top'],
    [withValuesFrom('v1', [{}]), 'one', 'top'],
    [withValuesFrom('v1', [{ repoURL: OTHER }]), undefined, 'other'],
    [withValuesFrom('v1', [{}]), 'two', 'at both "v1" and "main"'],
    [withValuesFrom('v1', [{}]), undefined, 'at both "v1" and "main"'],
    [
      withValuesFrom(
        'main',
        [{ repoURL: OTHER }, { repoURL: OTHER, ref: 'old', targetRevision: 'v0' }],
        ['$values/top.yaml', '$old/top.yaml'],
      ),
      undefined,
      'at both "main" and "v0"',
    ],
    [withValuesFrom('main', [{ ref: 'value' }]), undefined, 'no source has that ref'],
  ])('takes values from another source, or is refused: %#', async (spec, commit, expected) => {
    const input = inputOf(spec, { files, commit, tags, mappings: { [OTHER]: { 'top.yaml': 'other' } } });
    expect(
      await input.then(
        ({ values }) => `read ${values.files[0].content}`,
        ({ message }) => message,
      ),
    ).toMatch(expected.includes(' ') ? expected : `read ${expected}`);
  });
});

describe('a kustomization', () => {
  const kustomizationWith = async (own, kustomize) => {
    const { files } = await inputOf(
      { source: { kustomize } },
      { files: { 'shop/kustomization.yaml': JSON.stringify(own) } },
    );
    return parseDocuments(String(files.get('shop/kustomization.yaml')), 'it')[0].value;
  };

  it.each([
    [{ namePrefix: 'a-', namespace: 'n' }, { namePrefix: 'b-' }, { namePrefix: 'b-', namespace: 'n' }],
    [{}, { images: ['app=other:2'] }, { images: [{ name: 'app', newName: 'other', newTag: '2' }] }],
    [
      { images: [{ name: 'app', newName: 'own', newTag: '1' }] },
      { images: ['app=*:2'] },
      { images: [{ name: 'app', newName: 'own', newTag: '2' }] },
    ],
    [
      { replicas: [{ name: 'web', count: 1 }] },
      { replicas: [{ name: 'web', count: '3' }] },
      { replicas: [{ name: 'web', count: 3 }] },
    ],
    [{}, { commonLabels: { a: '$ARGOCD_APP_NAME' } }, { commonLabels: { a: 'shop' } }],
    [
      {},
      { commonLabels: { a: 'b' }, labelWithoutSelector: true },
      { labels: [{ pairs: { a: 'b' }, includeTemplates: false }] },
    ],
    [{ namespace: 'n' }, { components: ['gone'], ignoreMissingComponents: true }, { namespace: 'n' }],
  ])('%j is edited by %j', async (own, kustomize, expected) =>
    expect(await kustomizationWith(own, kustomize)).toEqual(expected),
  );

  it('keeps its own labels unless it is forced', () =>
    expect(kustomizationWith({ commonLabels: { a: '1' } }, { commonLabels: { a: '2' } })).rejects.toThrow(
      'forceCommonLabels',
    ));

  const INFLATING = {
    'shop/kustomization.yaml': 'helmCharts: [{name: web}]',
    'shop/charts/web/Chart.yaml': 'name: web',
  };
  it.each([
    [
      '--enable-helm',
      {},
      [
        '--enable-helm',
        '--helm-kube-version=v1.34.0',
        '--helm-api-versions=v1',
        '--helm-api-versions=policy/v1',
      ],
    ],
    [
      '--enable-helm',
      { kubeVersion: '1.30', apiVersions: ['a/v1'] },
      ['--enable-helm', '--helm-kube-version=1.30', '--helm-api-versions=a/v1'],
    ],
    ['--load-restrictor LoadRestrictionsNone --enable-exec', {}, ['--load-restrictor=LoadRestrictionsNone']],
  ])('with the buildOptions %s and %j gets %j', async (options, kustomize, flags) => {
    const objects = [argoConfig({ 'kustomize.buildOptions': options })];
    expect((await inputOf({ source: { kustomize } }, { files: INFLATING, objects })).flags).toEqual(flags);
  });
});

describe('a field of the live Application', () => {
  const [parameters, releaseName] = [[{ name: 'a', value: 'live' }], 'live'];
  const applied = (source) => ({
    annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ spec: { source } }) },
  });
  const owning = (manager, operation) => ({
    managedFields: [
      { manager, operation, fieldsV1: { 'f:spec': { 'f:source': { 'f:helm': { 'f:releaseName': {} } } } } },
    ],
  });

  it.each([
    ['only the live one has it', applied({}), {}, { parameters, releaseName }],
    ['the manifest has it too', applied({}), { helm: { parameters: [] } }, { parameters: [], releaseName }],
    [
      'the manifest drops it',
      applied({ helm: { releaseName } }),
      { helm: { skipCrds: true } },
      { parameters, skipCrds: true },
    ],
    ['the manifest drops the map around it', applied({ helm: { releaseName } }), {}, undefined],
    ['a server-side apply drops it', owning('kubectl', 'Apply'), {}, { parameters }],
    ['another program has set it', owning('argocd-server', 'Update'), {}, { parameters, releaseName }],
    ['a set writes the spec', { ownerReferences: [{ kind: 'ApplicationSet' }] }, {}, undefined],
  ])('is as after the apply, where %s', async (_, metadata, source, expected) => {
    const live = [withMeta(application({ source: { helm: { parameters, releaseName } } }), metadata)];
    expect(
      (await resolved(application({ source }), { files: CHART, live })).application.spec.source.helm,
    ).toEqual(expected);
  });
});

it.each([
  [{ server }, undefined],
  [{ name: 'here' }, undefined],
  [{ name: 'far' }, { name: 'far', server: 'https://far.invalid' }],
  [{ server: 'https://new.invalid' }, { server: 'https://new.invalid' }],
])('places the destination %j in the cluster %j', async (destination, cluster) => {
  const objects = [
    argoSecret('cluster', { name: 'here', server }),
    argoSecret('cluster', { name: 'far', server: 'https://far.invalid' }),
  ];
  const placement = await placed(application({ destination }), { objects });
  expect(placement.destination.cluster).toEqual(cluster);
  expect(placement.paths).toMatchObject([{ path: 'shop', isOwn: true, revision: { name: 'main' } }]);
});
