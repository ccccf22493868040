import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { INVENTORY, openLab, ownPlane, uniqueName } from '../support/lab.ts';
import { configMap, crd, deployment, inNamespace, namespace, object, podSpec } from '../support/objects.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const configOf = (...apps) => ({
  '.kubeplan.yaml': JSON.stringify({ apps: apps.map((app) => ({ filename: [app.name], ...app })) }),
});
const plan = async (lab, ...args) => reportOf(await lab.kubeplan(['plan', '-o', 'json', ...args]));
const states = ({ apps }) => Object.fromEntries(apps.map(({ name, state }) => [name, state]));

describe("the config's apps", () => {
  it('are judged together, in their order', async () => {
    const lab = await openLab();
    const [fresh, group] = [uniqueName('fresh'), `${lab.ns}.example.com`];
    const web = deployment('web', podSpec({ envFrom: [{ configMapRef: { name: 'settings' } }] }));
    const files = {
      'platform/a.yaml': yamlOf(
        namespace(fresh),
        crd(group, 'Thing'),
        ...inNamespace(fresh, configMap('settings')),
      ),
      'shop/a.yaml': yamlOf(...inNamespace(fresh, web, object(`${group}/v1`, 'Thing', 'thing'))),
    };
    lab.write({ ...files, ...configOf({ name: 'platform' }, { name: 'shop' }) });
    const inOrder = await plan(lab);
    expect(inOrder).toMatchObject({ code: 0, summary: { create: 5 } });
    expect(inOrder.action('Deployment/web')).toMatchObject({ app: 'shop', findings: [] });

    lab.write(configOf({ name: 'shop' }, { name: 'platform' }));
    expect((await plan(lab)).types).toMatchObject({
      'Deployment/web': 'Error missing-namespace',
      'Thing/thing': 'Error unknown-kind',
    });
  });

  it('collide only where they want different things, and see what a delete does to another app', async () => {
    const lab = await openLab();
    await lab.seedInventory([configMap('settings')]);
    const web = deployment('web', podSpec({ envFrom: [{ configMapRef: { name: 'settings' } }] }));
    lab.write({
      'one/a.yaml': yamlOf(configMap('other')),
      'two/a.yaml': yamlOf(web, configMap('same'), configMap('differs')),
      'three/a.yaml': yamlOf(configMap('same'), configMap('differs', { a: '2' })),
      ...configOf({ name: 'one', inventory: 'inventory' }, { name: 'two' }, { name: 'three' }),
    });
    const report = await plan(lab);
    expect(report.types).toMatchObject({
      'ConfigMap/same': 'Create',
      'ConfigMap/differs': 'Error collision',
    });
    expect(report.finding('ConfigMap/settings', 'still-referenced')).toContain('Deployment');
  });

  it('hide no other when one fails, and prune nothing for it, in every format', async () => {
    const lab = await openLab();
    await lab.seedInventory([configMap('precious')]);
    await lab.seed([configMap('a')]);
    lab.write({
      'good/a.yaml': yamlOf(configMap('a')),
      'bad/a.yaml': 'kind: [',
      ...configOf({ name: 'good' }, { name: 'bad', inventory: 'inventory' }),
    });
    const report = await plan(lab);
    expect([report.code, report.types, states(report)]).toEqual([
      3,
      { 'ConfigMap/a': 'Unchanged' },
      { good: 'planned', bad: 'failed' },
    ]);
    lab.write({ 'report.json': report.stdout });
    for (const format of ['table', 'diff', 'markdown', 'sarif', 'github', 'krm']) {
      const { code, stdout } = await lab.kubeplan(['show', 'report.json', '-o', format]);
      expect([format, code, stdout.includes('bad/a.yaml'), stdout.includes('No changes')]).toEqual([
        format,
        3,
        true,
        false,
      ]);
    }
  });

  it('are chosen with --app, and one alone is reported and applied as without the config', async () => {
    const lab = await openLab();
    lab.write({
      'one/a.yaml': yamlOf(configMap('a')),
      'two/a.yaml': yamlOf(configMap('b')),
      ...configOf({ name: 'one', inventory: 'inventory' }, { name: 'two' }),
    });
    expect((await plan(lab, '--app', 'o*')).stdout).toBe((await plan(lab, '-f', 'one', INVENTORY)).stdout);
    expect(await lab.kubeplan(['apply', '--yes'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('exactly one app'),
    });
    expect(await lab.kubeplan(['plan', '--app', 'three'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('one and two'),
    });
    await lab.kubeplan(['apply', '--yes', '--app', 'one']);
    expect(await lab.names('configmaps')).toEqual(['a', 'inventory']);
  });

  it('go to their own contexts, of which a branch cannot name a new one', async () => {
    const [lab, other] = [await openLab(), await openLab((await ownPlane()).kubeconfig)];
    await other.seed([configMap('a')]);
    const { clusters, users, contexts } = JSON.parse(
      JSON.stringify(other.config).replace(/"(sandbox|admin)"/g, '"prod"'),
    );
    lab.write({ '.git-ignored/kubeconfig': JSON.stringify({ clusters, users, contexts }) });
    lab.env.KUBECONFIG += `:${join(lab.dir, '.git-ignored/kubeconfig')}`;
    const staging = { name: 'staging', filename: ['app'] };
    const { commit, review } = await repositoryIn(lab, {
      'app/a.yaml': yamlOf(configMap('a')),
      ...configOf(staging),
    });
    await commit(configOf(staging, { name: 'prod', filename: ['app'], context: 'prod' }));
    expect((await plan(lab)).actions).toMatchObject([
      { app: 'staging', type: 'Create' },
      { app: 'prod', type: 'Unchanged' },
    ]);
    expect(states(await review())).toEqual({ staging: 'untouched', prod: 'unrendered' });
    expect((await review('--fail-on=unrendered')).code).toBe(4);
  });

  it('are planned only if the branch touches them, and removing an entry deletes nothing', async () => {
    const lab = await openLab();
    const { commit, review } = await repositoryIn(lab, {
      'one/a.yaml': yamlOf(configMap('a')),
      'two/a.yaml': yamlOf(configMap('b')),
      'three/a.yaml': yamlOf(configMap('c')),
      ...configOf({ name: 'one' }, { name: 'two' }, { name: 'three' }),
    });
    await lab.seed([configMap('a'), configMap('b', { a: 'drifted' }), configMap('c')]);
    await commit({
      'one/a.yaml': yamlOf(configMap('a', { a: '2' })),
      three: undefined,
      ...configOf({ name: 'one' }, { name: 'two' }),
    });
    const report = await review();
    expect([report.types, states(report)]).toEqual([
      { 'ConfigMap/a': 'Update' },
      { one: 'planned', two: 'untouched' },
    ]);
    expect(report.notices.map(({ code }) => code)).toContain('app-removed');
    expect((await review('--all-apps')).action('ConfigMap/b').cause).toBe('drift');
  });
});
