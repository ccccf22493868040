// Whether or not its schemas are left out, kustomize must print what it prints by itself.
import { expect, it } from 'vitest';
import { runKustomize } from '../../../src/renderers/kustomize/build.ts';
import { withoutUnusedSchemas } from '../../../src/renderers/kustomize/schemas.ts';
import { needsPrograms } from '../../support/apps.ts';
import { deployment, namespace, object, podSpec, role } from '../../support/objects.ts';
import { mustRun, tempDir } from '../../support/process.ts';
import { yamlOf } from '../../support/repository.ts';

needsPrograms('kustomize');

const release = (spec) => object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web', { spec });
const withSidecar = deployment('web', podSpec({ name: 'sidecar' }));
const patch = (value, target = undefined) => ({ patch: JSON.stringify(value), target });
const timeout = release({ timeout: '1m', dependsOn: [{ name: 'b' }] });
const LIST = [{ op: 'add', path: '/spec/replicas', value: 2 }];

it.each([
  ['a custom group', { patches: [patch(timeout, { group: 'helm.toolkit.fluxcd.io' })] }, {}, true],
  ['a custom kind', { patches: [patch(timeout, { kind: 'HelmRelease' })] }, {}, true],
  ['a custom object by its name', { patches: [patch(timeout)] }, {}, true],
  ['that, from a file', { patches: [{ path: 'patch.yaml' }] }, { 'patch.yaml': yamlOf(timeout) }, true],
  [
    'that, and a Deployment by JSON',
    { patches: [patch(timeout), patch(LIST, { kind: 'Deployment' })] },
    {},
    true,
  ],
  ['nothing', {}, {}, false],
  ['a Deployment by its name', { patches: [patch(timeout), patch(withSidecar)] }, {}, false],
  [
    'a Deployment by its kind',
    { patches: [patch(release(withSidecar.spec), { kind: 'Deployment' })] },
    {},
    false,
  ],
  [
    'a Deployment by a pattern',
    { patches: [patch(release(withSidecar.spec), { kind: 'Deploy.*' })] },
    {},
    false,
  ],
  [
    'a Deployment by its group',
    { patches: [patch(release(withSidecar.spec), { group: 'app.' })] },
    {},
    false,
  ],
  ['all of one name', { patches: [patch(release(withSidecar.spec), { name: 'web' })] }, {}, false],
  [
    'a Deployment in the older field',
    { patches: [patch(timeout)], patchesStrategicMerge: [yamlOf(withSidecar)] },
    {},
    false,
  ],
  [
    'a Deployment in a component',
    { patches: [patch(timeout)], components: ['more'] },
    { 'more/kustomization.yaml': JSON.stringify({ kind: 'Component', patches: [patch(withSidecar)] }) },
    false,
  ],
  [
    'a Deployment inside a custom object',
    { patches: [patch(release({ values: { raw: { spec: withSidecar.spec } } }))] },
    { 'release.yaml': yamlOf(release({ values: { raw: deployment('web') } })) },
    false,
  ],
])('builds as kustomize does with patches for %s', async (_, settings, more, isSpared) => {
  const texts = {
    'kustomization.yaml': JSON.stringify({
      namespace: 'shop',
      resources: ['release.yaml', 'rest.yaml'],
      ...settings,
    }),
    'release.yaml': yamlOf(release({ dependsOn: [{ name: 'a' }] })),
    'rest.yaml': yamlOf(deployment('web'), namespace('shop'), role('reader', [], 'ClusterRole')),
    ...more,
  };
  const files = new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
  const input = { type: 'kustomization', files, directory: '.', flags: [], names: new Map() };
  expect(withoutUnusedSchemas(input) !== files).toBe(isSpared);
  expect(await runKustomize(input)).toBe(await mustRun('kustomize', ['build', tempDir(texts)]));
});
