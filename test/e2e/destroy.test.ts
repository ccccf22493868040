import { expect, it } from 'vitest';
import { eventually, hasControllers, INVENTORY, openLab, ownPlane, uniqueName } from '../support/lab.ts';
import {
  annotated,
  configMap,
  deployment,
  inNamespace,
  KEEP,
  namespace,
  OWNER,
  secret,
} from '../support/objects.ts';
import { isRealWrite, startProxy } from '../support/proxy.ts';
import { reportOf } from '../support/report.ts';

const destroy = async (lab, ...args) =>
  reportOf(await lab.kubeplan(['destroy', '--yes', '-o', 'json', ...args]));

it('deletes the members, then the inventory, then its Namespace', async () => {
  const lab = await openLab();
  await lab.seedInventory([namespace(lab.ns), configMap('c'), secret('s', {})]);
  const preview = reportOf(await lab.kubeplan(['plan', '--destroy', INVENTORY, '-o', 'json']));
  const proxy = await startProxy(lab);
  expect(await destroy(lab, INVENTORY, ...proxy.flags)).toMatchObject({ code: 0, types: preview.types });
  expect(proxy.requests.filter(isRealWrite).map(({ url }) => url.split('/').at(-1))).toEqual([
    'inventory?fieldManager=kubeplan',
    's',
    'c',
    'inventory',
    lab.ns,
  ]);
});

it('leaves the inventory and its Namespace while something stays listed', async () => {
  const lab = await openLab();
  await lab.seedInventory([
    namespace(lab.ns),
    configMap('c'),
    ...inNamespace('default', annotated(configMap(lab.ns), { [OWNER]: 'other' })),
  ]);
  const result = await destroy(lab, INVENTORY);
  expect(result.types).toEqual({
    'ConfigMap/c': 'Delete',
    [`ConfigMap/${lab.ns}`]: 'Skip owned-by-other',
    [`Namespace/${lab.ns}`]: 'Skip in-use',
  });
  expect([result.notices.map(({ code }) => code), await lab.listed()]).toEqual([
    ['inventory-stays'],
    [lab.ns, lab.ns],
  ]);
});

it('lets a kept object go, and needs an inventory', async () => {
  const lab = await openLab();
  await lab.seedInventory([annotated(configMap('kept'), KEEP)]);
  expect((await destroy(lab, INVENTORY)).code).toBe(0);
  expect(await lab.names('configmaps')).toEqual(['kept']);
  expect(await lab.kubeplan(['destroy', '--yes'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--inventory'),
  });
});

it.runIf(hasControllers())('cascades, with the controllers running', async () => {
  const lab = await openLab((await ownPlane({ controllers: true })).kubeconfig);
  const ns = uniqueName('ns');
  const flag = `--inventory=${ns}/inventory`;
  expect(
    (await lab.apply([namespace(ns), deployment('web'), ...inNamespace(ns, configMap('c'))], flag)).code,
  ).toBe(0);
  await eventually(() => lab.names('pods'), 60_000).toHaveLength(1);
  expect((await destroy(lab, flag, '--wait', '--timeout=60s')).code).toBe(0);
  expect(await lab.get(`namespace/${ns}`)).toBeUndefined();
  await eventually(() => lab.names('replicasets,pods'), 60_000).toEqual([]);
});
