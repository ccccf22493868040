import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually, INVENTORY, openLab } from '../support/lab.ts';
import {
  annotated,
  configMap,
  crd,
  deployment,
  KEEP,
  object,
  OWNER,
  podSpec,
  rule,
  stream,
} from '../support/objects.ts';
import { CLI, kubeplan, ROOT, run, tempDir } from '../support/process.ts';
import { answer, beforeWriteTo, startProxy } from '../support/proxy.ts';
import { reportOf } from '../support/report.ts';

const policy = object('networking.k8s.io/v1', 'NetworkPolicy', 'old', { spec: { podSelector: {} } });

describe('an inventory entry whose kind is not served', () => {
  const hideGroup = (proxy, group) =>
    (proxy.fault = async ({ url, response, upstream }) => {
      if (url !== '/apis') return false;
      const all = JSON.parse(Buffer.concat(await (await upstream()).toArray()));
      return Boolean(
        response.end(
          JSON.stringify({ ...all, items: all.items.filter(({ metadata }) => metadata.name !== group) }),
        ),
      );
    });

  it('stays if its group is built in, and the plan says how to remove it', async () => {
    const lab = await openLab();
    await lab.apply([configMap('a'), policy], INVENTORY);
    const proxy = await startProxy(lab);
    hideGroup(proxy, 'networking.k8s.io');
    const applied = await lab.apply([configMap('a')], INVENTORY, ...proxy.flags);
    expect([applied.code, applied.types['NetworkPolicy/old'], await lab.listed()]).toEqual([
      0,
      'Skip unreadable',
      ['a', 'old'],
    ]);
    expect(applied.action('NetworkPolicy/old').message).toContain(
      `remove the key "${lab.ns}_old_networking.k8s.io_NetworkPolicy"`,
    );
    expect((await lab.kubeplan(['show', '-'], { input: applied.stdout })).stdout).not.toContain('No changes');
  });

  it('stays while its CRD exists or cannot be looked for, and goes once the CRD has', async () => {
    const lab = await openLab();
    const group = `${lab.ns}.example.com`;
    await lab.seed([crd(group, 'Thing')]);
    await lab.apply([configMap('a'), object(`${group}/v1`, 'Thing', 'old')], INVENTORY);
    const proxy = await startProxy(lab);
    hideGroup(proxy, group);
    expect((await lab.apply([configMap('a')], INVENTORY, ...proxy.flags)).types['Thing/old']).toBe(
      'Error unavailable',
    );

    await lab.kubectl(['delete', 'crd', `things.${group}`]);
    const user = await lab.user([rule(['configmaps'], ['*'])]);
    await eventually(
      async () => (await lab.apply([configMap('a')], INVENTORY, ...user)).types['Thing/old'],
    ).toBe('Skip unreadable');
    expect(await lab.listed()).toEqual(['a', 'old']);
    expect([(await lab.apply([configMap('a')], INVENTORY)).order, await lab.listed()]).toEqual([
      ['ConfigMap/a'],
      ['a'],
    ]);
  });

  it('stays when a 404 does not name the object', async () => {
    const lab = await openLab();
    await lab.apply([configMap('a'), policy], INVENTORY);
    const proxy = await startProxy(lab);
    proxy.fault = ({ url, response }) =>
      url.includes('/networkpolicies') &&
      answer(response, 404, 'NotFound', 'the server could not find the requested resource');
    const applied = await lab.apply([configMap('a')], INVENTORY, ...proxy.flags);
    expect([applied.types['NetworkPolicy/old'], await lab.listed()]).toEqual([
      'Error unavailable',
      ['a', 'old'],
    ]);
  });
});

it.each([
  [
    'a write fails',
    [],
    (lab, proxy) => beforeWriteTo(proxy, '/web', ({ response }) => answer(response, 403, 'Forbidden', 'no')),
  ],
  ['a wait times out', ['--wait', '--timeout=1s'], () => undefined],
])('prunes nothing after %s', async (_, flags, prepare) => {
  const lab = await openLab();
  await lab.apply([configMap('old'), annotated(configMap('kept'), KEEP)], INVENTORY);
  const proxy = await startProxy(lab);
  prepare(lab, proxy);
  const applied = await lab.apply([deployment('web')], INVENTORY, ...flags, ...proxy.flags);
  expect([applied.code, applied.outcomes]).toEqual([
    3,
    { 'Deployment/web': 'failed', 'ConfigMap/old': 'skipped', 'ConfigMap/kept': 'skipped' },
  ]);
  expect(await lab.names('configmaps')).toContain('old');
  expect(await lab.listed()).toEqual(expect.arrayContaining(['kept', 'old']));
});

describe('an object that moves between plan and write', () => {
  it.each([
    ['its heartbeat', { metadata: { annotations: { beat: '2' } } }, 'done'],
    ['a key that the manifest does not have', { data: { other: 'x' } }, 'done'],
    ['the field that changes', { data: { a: '3' } }, 'failed'],
    ['a field that was to stay', { data: { b: '3' } }, 'failed'],
    ['the field that is removed', { data: { c: '3' } }, 'failed'],
    ['its owner', { metadata: { annotations: { [OWNER]: null } } }, 'failed'],
  ])('in %s', async (_, patch, outcome) => {
    const lab = await openLab();
    await lab.apply([configMap('a', { a: '1', b: '1', c: '1' })], INVENTORY);
    await lab.kubectl(['annotate', 'configmap/a', 'beat=1']);
    const proxy = await startProxy(lab);
    beforeWriteTo(proxy, '/a', () =>
      lab.kubectl(['patch', 'configmap/a', '--type=merge', '-p', JSON.stringify(patch)]),
    );
    const applied = await lab.apply(
      [configMap('a', { a: '2', b: '1' })],
      INVENTORY,
      '--force-conflicts',
      ...proxy.flags,
    );
    expect([applied.outcomes['ConfigMap/a'], (await lab.get('configmap/a')).data.a === '2']).toEqual([
      outcome,
      outcome === 'done',
    ]);
  });

  it('is planned and pruned although its heartbeat is faster than any request', async () => {
    const lab = await openLab();
    await lab.apply([configMap('a')], INVENTORY);
    let beats = 0;
    const beat = () => lab.kubectl(['annotate', '--overwrite', 'configmap/a', `beat=${beats++}`]);
    await beat();
    const proxy = await startProxy(lab);
    proxy.fault = async ({ method }) => method === 'PATCH' && !(await beat());
    const plan = await lab.plan([configMap('a', { a: '2' })], INVENTORY, ...proxy.flags);
    expect(plan.action('ConfigMap/a').changes).toEqual([{ path: 'data.a', before: '1', after: '2' }]);
    beforeWriteTo(proxy, '/a', beat);
    expect((await lab.apply([configMap('b')], INVENTORY, ...proxy.flags)).outcomes['ConfigMap/a']).toBe(
      'done',
    );
  });
});

it.each(['-k', '--chart', '--release', '-l'])('refuses a second %s', async (flag) => {
  expect(await kubeplan(['plan', flag, 'a', flag, 'b'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has "a" already'),
  });
});

it('exits 2 when only a part of the output could be written', async () => {
  const script = 'ulimit -f 1; exec "$@" > out';
  const args = [process.execPath, CLI, 'show', join(ROOT, 'fixtures/formats/report-v1.json'), '-o', 'json'];
  expect(await run('bash', ['-c', script, 'bash', ...args], { cwd: tempDir() })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('size limit'),
  });
});

it('plans many prunes beside as many workloads in a small heap', async () => {
  const lab = await openLab();
  const many = (make) => Array.from({ length: 700 }, (_, index) => make(`app-${index}`));
  await lab.apply(many(configMap), INVENTORY);
  await lab.apply(many((name) => deployment(name, podSpec({ envFrom: [{ configMapRef: { name } }] }))));
  const options = { input: stream([configMap('a')]), env: { NODE_OPTIONS: '--max-old-space-size=96' } };
  const plan = reportOf(await lab.kubeplan(['plan', '-f', '-', INVENTORY, '-o', 'json'], options));
  expect(plan.summary.delete).toBe(700);
  expect(plan.finding('ConfigMap/app-7', 'still-referenced')).toBe(
    `It is still used by Deployment ${lab.ns}/app-7.`,
  );
});
