import { describe, expect, it } from 'vitest';
import {
  fluxInstanceInValues,
  fluxInstancesAmong,
} from '../../../../src/deployers/flux-operator/instance.ts';
import { findController } from '../../../../src/deployers/flux/controllers.ts';
import { asManifest } from '../../../../src/model/identity.ts';
import { foundOrAbsent } from '../../../../src/model/lookup.ts';
import { fluxObject, followed, kustomization, needsPrograms } from '../../../support/apps.ts';
import { configMap, deployment, inNamespace, podSpec } from '../../../support/objects.ts';

needsPrograms('kustomize');

const SYNC = {
  kind: 'GitRepository',
  url: 'https://git.invalid/fleet',
  ref: 'refs/heads/main',
  path: 'cluster',
};
const instance = (spec = {}) => fluxObject('FluxInstance', 'flux', { sync: SYNC, ...spec });
const patched = (...patches) => ({
  kustomize: { patches: patches.map(([target, patch]) => ({ target, patch: JSON.stringify(patch) })) },
});
const adding = (path, value) => [{ op: 'add', path, value }];
const syncOf = (...objects) => fluxInstancesAmong(objects.map(asManifest))[0]?.sync;

describe("an instance's sync", () => {
  it.each([
    [{}, { url: SYNC.url, ref: { name: 'refs/heads/main' }, interval: '1m' }],
    [
      { kind: 'OCIRepository', ref: 'v1', pullSecret: 'login' },
      { ref: { tag: 'v1' }, secretRef: { name: 'login' } },
    ],
    [
      { kind: 'Bucket', ref: 'fleet' },
      { endpoint: SYNC.url, bucketName: 'fleet' },
    ],
  ])('with %j has the source %j', (sync, spec) =>
    expect(syncOf(instance({ sync: { ...SYNC, ...sync } })).source.object.spec).toMatchObject(spec),
  );

  it.each([
    [{}, { metadata: { name: 'flux-system' }, spec: { path: 'cluster', prune: true } }],
    [
      { sync: { ...SYNC, name: 'fleet' } },
      { metadata: { name: 'fleet' }, spec: { sourceRef: { name: 'fleet' } } },
    ],
    [{ cluster: { multitenant: true } }, { spec: { serviceAccountName: 'kustomize-controller' } }],
    [
      patched([{ kind: 'Kustomization', name: 'flux-.*' }, adding('/spec/force', true)]),
      { spec: { force: true } },
    ],
    [
      patched(
        [{ name: 'flux' }, adding('/spec/prune', false)],
        [{ labelSelector: 'a=b' }, adding('/spec/prune', false)],
      ),
      { spec: { prune: true } },
    ],
    [
      patched([
        undefined,
        { kind: 'Kustomization', metadata: { name: 'flux-system' }, spec: { prune: false } },
      ]),
      { spec: { path: 'cluster', prune: false } },
    ],
    [
      patched([{ kind: 'Kustomization' }, { metadata: { name: 'any' }, spec: { wait: true } }]),
      { metadata: { name: 'flux-system' }, spec: { wait: true } },
    ],
  ])('has a Kustomization: %#', (spec, expected) =>
    expect(syncOf(instance(spec)).kustomization.object).toMatchObject(expected),
  );

  it("is found in a chart's values, wherever those are", () => {
    const values = { instance: { sync: { url: SYNC.url, path: 'cluster' } } };
    const release = (spec) => fluxObject('HelmRelease', 'flux', spec);
    const [inMap] = inNamespace(
      'flux-system',
      configMap('values', { 'values.yaml': JSON.stringify(values) }),
    );
    expect(
      [
        syncOf(release({ values })),
        syncOf(release({ valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }), inMap),
        fluxInstanceInValues(values, { file: 'values.yaml', line: 1 }).sync,
      ].map((sync) => sync.source.object),
    ).toEqual(Array(3).fill(syncOf(instance()).source.object));
    expect(fluxInstancesAmong([asManifest(release({ values: { instance: { replicas: 2 } } }))])).toEqual([]);
  });
});

describe('the root app', () => {
  const ROOT = 'kustomization/flux-system/flux-system';
  const release = fluxObject('HelmRelease', 'flux', { values: { instance: { sync: SYNC } } });

  it.each([
    [
      'in its directory',
      { 'cluster/a.yaml': [instance(), kustomization()], 'shop/a.yaml': [configMap('a')] },
    ],
    ['in the values of an app below it', { 'cluster/a.yaml': [kustomization()], 'shop/a.yaml': [release] }],
  ])('is the Kustomization of an instance %s', async (_, files) => {
    const { graph, app } = await followed('cluster', { files });
    expect(
      [...graph.nodes.values()].slice(0, 2).map((node) => [node.app.name, node.parent?.app.name]),
    ).toEqual([
      [ROOT, undefined],
      ['kustomization/flux-system/shop', ROOT],
    ]);
    expect(app('kustomization/flux-system/shop').objects).toHaveLength(1);
  });

  it('fails if a patch does', async () => {
    const files = {
      'cluster/a.yaml': [instance(patched([{ kind: 'Kustomization' }, adding('/spec/no/such', 1)]))],
    };
    expect((await followed('cluster', { files })).app).toThrow('patches[0]');
  });
});

describe("an instance's controller", () => {
  const controllerOf = (spec, running = undefined) =>
    findController('kustomize-controller', {
      list: async () => foundOrAbsent([asManifest(instance(spec))]),
      find: async () =>
        foundOrAbsent(
          running && asManifest(deployment('c', podSpec({ image: `kustomize-controller:v${running}` }))),
        ),
    });

  it.each([
    ['2.8.x', undefined, false],
    ['v2.7.5', undefined, false],
    ['2.x', undefined, true],
    ['2.x', '1.8.1', false],
    ['2.9.x', '1.8.1', true],
    ['3.x', undefined, true],
  ])('of %s, where %s runs, is of Flux 2.9 or later: %s', async (version, running, expected) =>
    expect((await controllerOf({ distribution: { version } }, running)).isAtLeast(1, 9)).toBe(expected),
  );

  it('has the flags of its profile and of its patches', async () => {
    const ARGS = '/spec/template/spec/containers/0/args/-';
    const { flag, gate } = await controllerOf({
      cluster: { multitenant: true, tenantDefaultServiceAccount: 'tenant' },
      ...patched(
        [
          { name: '(kustomize|helm)-controller' },
          [
            { op: 'replace', path: '/spec/template/spec/volumes/0', value: {} },
            ...adding(ARGS, '--feature-gates=A=true'),
          ],
        ],
        [{ name: 'helm-controller' }, adding(ARGS, '--feature-gates=B=true')],
        [
          { kind: 'Deployment' },
          { spec: { template: { spec: { containers: [{ name: 'manager', resources: {} }] } } } },
        ],
      ),
    });
    expect([flag('default-service-account'), flag('no-cross-namespace-refs'), gate('A'), gate('B')]).toEqual([
      'tenant',
      'true',
      true,
      undefined,
    ]);
  });
});
