// The e2e tests hold these to the real kpt.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { NO_PATHS } from '../../../src/renderers/input-paths.ts';
import { openApps } from '../../support/apps.ts';
import {
  annotated,
  configMap,
  crd,
  crdVersion,
  ANYTHING,
  ID_LABEL,
  namespace,
  object,
  OWNER,
  withMeta,
} from '../../support/objects.ts';

const kptfile = (inventory = undefined) => [object('kpt.dev/v1', 'Kptfile', 'shop', { inventory })];
const INVENTORY = { name: 'record', namespace: 'shop', inventoryID: 'id' };
const group = (rest = {}) =>
  object('kpt.dev/v1alpha1', 'ResourceGroup', 'record', {
    metadata: { namespace: 'shop', labels: { [ID_LABEL]: 'id' } },
    ...rest,
  });
const A = withMeta(configMap('a'), { namespace: 'shop' });

const packageOf = async (files, live = []) =>
  (
    await openApps((root) => ({ input: { ...NO_PATHS, files: [join(root, '.')] } }), {
      files: { 'a.yaml': [A], ...files },
      live,
    })
  ).app();

it.each([
  [{ Kptfile: kptfile(INVENTORY) }, 'a'],
  [{ Kptfile: kptfile(), 'resourcegroup.yaml': [group()] }, 'a'],
  [
    {
      Kptfile: kptfile(INVENTORY),
      'sub/Kptfile': kptfile({ ...INVENTORY, name: 'other' }),
      'sub/b.yaml': [configMap('b')],
    },
    'a b',
  ],
  [
    {
      Kptfile: kptfile(INVENTORY),
      '.krmignore': '**/a.yaml',
      'sub/a.yaml': [configMap('b')],
      'c.json': [configMap('c')],
    },
    'a',
  ],
])('finds the inventory and the objects of a package: %#', async (files, expected) => {
  const { app, names } = await packageOf(files);
  expect([app.inventory.type, app.inventory.name, names.join(' ')]).toEqual([
    'resourcegroup',
    'record',
    expected,
  ]);
});

it.each([
  ['no id', { Kptfile: kptfile({ name: 'record' }) }],
  ['no valid name', { Kptfile: kptfile({ inventoryID: 'id' }) }],
  [
    'has no namespace',
    { Kptfile: kptfile(INVENTORY), 'b.yaml': [withMeta(namespace('b'), { namespace: 'shop' })] },
  ],
])('refuses a package: %s', (message, files) =>
  expect(packageOf(files).then(({ plan }) => plan())).rejects.toThrow(message),
);

it.each([
  [[], ['a Create', 'no-resource-groups']],
  [
    [
      crd('kpt.dev', 'ResourceGroup', [crdVersion(ANYTHING, 'v1alpha1', { storage: true })]),
      group({ spec: { resources: [{ group: '', kind: 'ConfigMap', namespace: 'shop', name: 'old' }] } }),
      annotated(configMap('old'), { [OWNER]: 'id' }),
    ],
    ['a Create', 'old Delete'],
  ],
])('prunes by the ResourceGroup, if the cluster can have one: %#', async (live, expected) =>
  expect(
    await (await packageOf({ Kptfile: kptfile(INVENTORY) }, [namespace('shop'), ...live])).plan(),
  ).toEqual(expected),
);
