import { describe, expect, it } from 'vitest';
import { forceRequestOf, releaseNamesOf, stepFor } from '../../../../src/deployers/flux/release-state.ts';
import { assignmentsIn } from '../../../../src/deployers/flux/release-values.ts';
import {
  declared,
  fluxObject,
  followed,
  kustomization,
  needsPrograms,
  OWN_SOURCE,
  storedRelease,
} from '../../../support/apps.ts';
import { startChartServer } from '../../../support/chart-server.ts';
import {
  annotated,
  configMap,
  crd,
  deployment,
  inNamespace,
  namespace,
  podSpec,
  role,
  secret,
} from '../../../support/objects.ts';
import { isolateHome } from '../../../support/sources.ts';

needsPrograms('helm', 'kustomize');

const TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}, version: {{ .Chart.Version | quote }}}`;
const CHART = {
  'chart/Chart.yaml': '{apiVersion: v2, name: app, version: v1.0.0}',
  'chart/values.yaml': 'color: grey',
  'chart/templates/a.yaml': TEMPLATE,
};
const release = (spec = {}, chart = {}) =>
  fluxObject(
    'HelmRelease',
    'web',
    { chart: { spec: { chart: './chart', sourceRef: OWN_SOURCE, ...chart } }, ...spec },
    { metadata: { namespace: 'shop' } },
  );
const rendered = (declaration, { files = {}, ...world } = {}) =>
  declared(declaration, { files: { ...CHART, ...files }, ...world });

it.each([
  ['web', { a: 'web' }],
  ['', { a: '' }],
  ['12', { a: 12 }],
  ['012', { a: '012' }],
  ['TRUE', { a: true }],
  ['"12"', { a: '12' }],
  ['x\\,y', { a: 'x,y' }],
  ['x,', { a: 'x' }],
  ['x,b.c=1', { a: 'x', 'b.c': 1 }],
  ['{x,2},b=null', { a: ['x', 2], b: null }],
  ['x,y', undefined],
  ["'x,y'", undefined],
  ['{x', undefined],
  ['{"k":1}\n', undefined],
])('reads %j for the targetPath "a" as %j', (content, expected) => {
  const assignments = assignmentsIn('a', content);
  expect(assignments && Object.fromEntries(assignments)).toEqual(expected);
});

it.each([
  [{}, 'web shop shop'],
  [{ targetNamespace: 'store' }, 'store-web store shop'],
  [{ releaseName: 'site', storageNamespace: 'helm' }, 'site shop helm'],
])('names the release of %j: %s', (spec, expected) =>
  expect(Object.values(releaseNamesOf(release(spec))).join(' ')).toBe(expected),
);

it.each([
  [undefined, undefined, 'then', 'nothing'],
  ['then', 'then', 'then', 'nothing'],
  ['now', 'then', 'then', 'nothing'],
  ['now', 'now', 'then', 'upgrade'],
])(
  'with forceAt %s and requestedAt %s, after a force at %s, does %s',
  (forceAt, requestedAt, forcedAt, expected) => {
    const wanted = annotated(release(), {
      'reconcile.fluxcd.io/forceAt': forceAt,
      'reconcile.fluxcd.io/requestedAt': requestedAt,
    });
    expect(stepFor({ forcedAt: forceRequestOf(wanted) }, { forcedAt }, wanted)).toBe(expected);
  },
);

describe('the render', () => {
  const assumed = inNamespace(
    'shop',
    configMap('more', { 'values.yaml': '{color: red, size: 1}', port: '80', hosts: 'a,b' }),
  );
  const from = (rest = {}) => ({ valuesFrom: [{ kind: 'ConfigMap', name: 'more', ...rest }] });

  it.each([
    [{ ...from(), values: { size: 2 } }, {}, { color: 'red', size: 2 }, 'v1.0.0'],
    [
      from({ valuesKey: 'port', targetPath: 'ports[0].number' }),
      {},
      { color: 'grey', ports: [{ number: 80 }] },
      'v1.0.0',
    ],
    [
      from({ valuesKey: 'hosts', targetPath: 'hosts', literal: true }),
      {},
      { color: 'grey', hosts: 'a,b' },
      'v1.0.0',
    ],
    [{}, { valuesFiles: ['prod.yaml'] }, { stage: 'prod' }, '1.0.0+1'],
    [{}, { valuesFiles: ['values.yaml'] }, { color: 'grey' }, 'v1.0.0'],
  ])('of %j with %j has the values %j and the version %s', async (spec, chart, values, version) => {
    const { objects } = await rendered(release(spec, chart), {
      assumed,
      files: { 'prod.yaml': 'stage: prod' },
    });
    expect(objects[0].data).toEqual({ values: JSON.stringify(values), version });
  });

  it.each([
    [from({ valuesKey: 'hosts', targetPath: 'hosts' }), {}, 'helm --set'],
    [from({ valuesKey: 'gone' }), {}, 'does not exist'],
    [{}, { valuesFiles: ['gone.yaml'] }, 'Fix valuesFiles'],
  ])('of %j with %j fails', (spec, chart, message) =>
    expect(rendered(release(spec, chart), { assumed })).rejects.toThrow(message),
  );

  it("hides a Secret's values, and leaves all unverified without them", async () => {
    const declaration = release(from({ kind: 'Secret' }));
    const known = await rendered(declaration, {
      assumed: inNamespace('shop', secret('more', { 'values.yaml': 'color: hunter2' })),
    });
    expect(known.manifests[0].hiddenFields).toEqual([['data', 'values']]);
    expect((await rendered(declaration)).manifests[0].unverifiedReason).toContain('Secret shop/more');
  });

  it('goes through the post-renderers, and has only the CRDs of crds/', async () => {
    const patches = [
      { target: { kind: 'ConfigMap' }, patch: '[{"op": "replace", "path": "/data", "value": {"a": "b"}}]' },
    ];
    const files = {
      'chart/crds/all.yaml': [crd('example.com', 'Widget'), role('reader', [], 'ClusterRole')],
    };
    expect(
      (await rendered(release({ postRenderers: [{ kustomize: { patches } }] }), { files })).objects,
    ).toMatchObject([
      { kind: 'CustomResourceDefinition' },
      { data: { a: 'b' }, metadata: { labels: { 'helm.toolkit.fluxcd.io/name': 'web' } } },
    ]);
  });

  it.each([
    [{}, 1],
    [{ install: { disableHooks: true } }, 0],
  ])('with %j has %d hooks', async (spec, count) => {
    const files = {
      'chart/templates/hook.yaml': [annotated(configMap('hook'), { 'helm.sh/hook': 'pre-install' })],
    };
    expect((await rendered(release(spec), { files })).hooks).toHaveLength(count);
  });

  it.each([
    ['1.5.5', {}, undefined],
    ['1.6.0', {}, 'blue'],
    ['1.6.0', { postRenderStrategy: 'separate' }, 'blue'],
    ['1.6.0', { postRenderStrategy: 'nohooks' }, undefined],
  ])('of helm-controller %s with %j gives a hook the label %s', async (version, spec, expected) => {
    const files = {
      'chart/templates/hook.yaml': [annotated(configMap('hook'), { 'helm.sh/hook': 'pre-install' })],
    };
    const controller = deployment('helm-controller', podSpec({ image: `helm-controller:v${version}` }));
    const declaration = release({ ...spec, commonMetadata: { labels: { team: 'blue' } } });
    const { hooks } = await rendered(declaration, { files, assumed: inNamespace('flux-system', controller) });
    expect(hooks[0].object.metadata.labels?.team).toBe(expected);
  });

  it('verifies nothing under a name that an unknown variable gives', async () => {
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'facts' }] };
    const files = {
      ...CHART,
      'cluster/a.yaml': [kustomization({ postBuild })],
      'shop/a.yaml': [release({ releaseName: '${name:=web}' })],
    };
    const { app } = await followed('cluster', { files });
    expect(app('helmrelease/shop/web').manifests[0].unverifiedReason).toContain(
      'name or namespace is not known',
    );
  });

  it("adds an OCI chart's digest to its version, and refuses a tag of another version", async () => {
    isolateHome();
    const server = await startChartServer();
    const digest = await server.publish('app', '1.2.0', { 'templates/a.yaml': TEMPLATE });
    for (const tag of ['stable', '1.3.0'])
      server.files.set(`/v2/charts/app/manifests/${tag}`, server.files.get('/v2/charts/app/manifests/1.2.0'));
    const versionAt = async (tag) => {
      const assumed = inNamespace(
        'shop',
        fluxObject('OCIRepository', 'app', { url: `${server.oci}/app`, insecure: true, ref: { tag } }),
      );
      const declaration = release({ chart: undefined, chartRef: { kind: 'OCIRepository', name: 'app' } });
      return (await rendered(declaration, { assumed, offline: false })).objects[0].data.version;
    };
    expect(await versionAt('stable')).toBe(`1.2.0+${digest.slice(7, 19)}`);
    await expect(versionAt('1.3.0')).rejects.toThrow('refuses a tag');
  });
});

describe('a release that is deployed', () => {
  const old = configMap('old');
  const live = [
    namespace('shop'),
    release(),
    old,
    storedRelease('web', [old], { config: { size: 1 }, version: 'v1.0.0' }),
  ];

  it.each([
    [{ values: { size: 1 } }, 'apply', ['old Unchanged', 'not-upgraded']],
    [{ values: { size: 2 } }, 'apply', ['web Create', 'old Delete']],
    [{}, 'destroy', ['old Delete']],
    [{ suspend: true }, 'destroy', ['old Skip prune-disabled']],
  ])('with %j, on %s, plans %j', async (spec, intent, expected) =>
    expect(await (await rendered(release(spec), { live, intent })).plan()).toEqual(expected),
  );

  it.each([
    [false, { color: 'red' }],
    [true, { color: 'red', size: 1 }],
  ])('with preserveValues %s is upgraded with %j', async (preserveValues, expected) => {
    const { objects } = await rendered(release({ values: { color: 'red' }, upgrade: { preserveValues } }), {
      live,
    });
    expect(JSON.parse(objects[0].data.values)).toEqual(expected);
  });

  it('is uninstalled first when its name changes', async () => {
    const app = await rendered(release({ releaseName: 'site' }), { live });
    expect(await app.readInventory(app.cluster)).toMatchObject({
      notices: [{ code: 'reinstall' }],
      predecessor: { inventory: { members: [{ name: 'old' }] } },
    });
  });
});
