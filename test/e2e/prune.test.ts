import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { INVENTORY, openLab, uniqueName } from '../support/lab.ts';
import {
  annotated,
  configMap,
  crd,
  DEPENDS_ON,
  ID_LABEL,
  inNamespace,
  KEEP,
  namespace,
  object,
  OWNER,
  role,
  rule,
  secret,
  stream,
  withMeta,
} from '../support/objects.ts';
import { reportOf } from '../support/report.ts';

describe('pruning', () => {
  it('guards each object for its own reason, in reverse order', async () => {
    const lab = await openLab();
    const [ns, group] = [uniqueName('ns'), `${lab.ns}.example.com`];
    const wanted = annotated(configMap('wanted'), { [DEPENDS_ON]: `/namespaces/${lab.ns}/Secret/needed` });
    await lab.seedInventory([
      crd(group, 'Widget'),
      namespace(ns),
      ...inNamespace(ns, annotated(object(`${group}/v1`, 'Widget', 'kept'), KEEP)),
      wanted,
      secret('needed', {}),
      annotated(configMap('theirs'), { [OWNER]: 'other' }),
      role('a:b_c', []),
    ]);
    const plan = await lab.plan([wanted], INVENTORY);
    expect(Object.entries(plan.types)).toEqual([
      ['ConfigMap/wanted', 'Unchanged'],
      ['Widget/kept', 'Skip keep'],
      ['Secret/needed', 'Skip dependency'],
      ['ConfigMap/theirs', 'Skip owned-by-other'],
      ['Role/a:b_c', 'Delete'],
      [`CustomResourceDefinition/widgets.${group}`, 'Skip in-use'],
      [`Namespace/${ns}`, 'Skip in-use'],
    ]);
    expect(plan.code).toBe(0);
  });

  it('keeps the Namespace of the inventory, and deletes everything else under --allow-empty', async () => {
    const lab = await openLab();
    await lab.seedInventory([namespace(lab.ns), configMap('c')]);
    expect((await lab.plan([], INVENTORY, '--allow-empty')).types).toEqual({
      'ConfigMap/c': 'Delete',
      [`Namespace/${lab.ns}`]: 'Skip in-use',
    });
  });

  it('prunes under -l only what has left the package and is selected', async () => {
    const lab = await openLab();
    const web = (name) => withMeta(configMap(name), { labels: { tier: 'web' } });
    await lab.seedInventory([web('relabelled'), web('gone'), configMap('gone-too')]);
    const plan = await lab.plan([configMap('relabelled'), web('new')], INVENTORY, '-l', 'tier=web');
    expect(plan.types).toEqual({ 'ConfigMap/new': 'Create', 'ConfigMap/gone': 'Delete' });
    expect(plan.notices).toEqual([{ code: 'not-selected', message: expect.stringContaining('gone-too') }]);
  });

  it('reports a member that it may not read', async () => {
    const lab = await openLab();
    await lab.seedInventory([configMap('c'), secret('s', {})]);
    const user = await lab.user([rule(['configmaps'], ['get', 'patch'])]);
    expect((await lab.plan([configMap('c')], INVENTORY, ...user)).types['Secret/s']).toBe('Error forbidden');
  });
});

describe('finding the inventory', () => {
  it('uses the template that init wrote, by its id if it was renamed', async () => {
    const lab = await openLab();
    lab.write({ 'pkg/a.yaml': stream([configMap('a')]) });
    expect((await lab.kubeplan(['init', 'pkg'])).code).toBe(0);
    const id = /inventory-id: (.*)/.exec(
      readFileSync(join(lab.dir, 'pkg/inventory-template.yaml'), 'utf8'),
    )[1];
    await lab.seedInventory([configMap('a'), configMap('b')], id);
    const plan = reportOf(await lab.kubeplan(['-f', 'pkg', '-o', 'json']));
    expect([plan.inventory, plan.types]).toEqual([
      { type: 'configmap', namespace: lab.ns, name: 'inventory', id },
      { 'ConfigMap/a': 'Unchanged', 'ConfigMap/b': 'Delete' },
    ]);
    expect(await lab.kubeplan(['init', 'pkg'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('already'),
    });
  });

  it('refuses what is not, or cannot be read as, the inventory', async () => {
    const lab = await openLab();
    const labelled = (base, id) => withMeta(base, { labels: { [ID_LABEL]: id } });
    await lab.seed([
      configMap('plain'),
      labelled(configMap('broken', { nonsense: '' }), 'x'),
      labelled(configMap('inventory', {}), 'live'),
    ]);
    const failure = async (objects, ...args) => {
      const { code, stderr } = await lab.kubeplan(['-f', '-', ...args], {
        input: stream([configMap('a'), ...objects]),
      });
      return `${code} ${stderr}`;
    };
    expect(await failure([], '--inventory=plain')).toMatch(/^2 .*is no inventory/);
    expect(await failure([], '--inventory=broken')).toMatch(/^2 .*"nonsense"/);
    expect(await failure([labelled(configMap('inventory', {}), 'local')])).toMatch(/^2 .*"live".*"local"/);
    expect(await failure([], INVENTORY, '--as=nobody')).toMatch(/^2 .*cannot read the inventory/);
  });
});
