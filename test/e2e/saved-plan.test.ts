import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { INVENTORY, openLab, ownPlane } from '../support/lab.ts';
import { configMap, deployment, podSpec, secret } from '../support/objects.ts';
import { kubeplan, ROOT } from '../support/process.ts';
import { reportOf } from '../support/report.ts';

const AFTER = [
  configMap('same'),
  configMap('new'),
  deployment('web', podSpec({ image: 'two' })),
  secret('creds', { k: 'opensesame' }),
];

async function savedLab() {
  const lab = await openLab();
  await lab.seedInventory([configMap('same'), configMap('old'), deployment('web')]);
  lab.write({ plan: 'an older file' });
  return {
    lab,
    plan: await lab.plan(AFTER, INVENTORY, '--out=plan'),
    applySaved: (...args) => lab.kubeplan(['apply', '--plan=plan', ...args]),
  };
}

it('is private, shows like the plan, and applies after a status update', async () => {
  const { lab, plan, applySaved } = await savedLab();
  expect([readdirSync(lab.dir), statSync(join(lab.dir, 'plan')).mode & 0o777]).toEqual([['plan'], 0o600]);
  expect((await kubeplan(['show', join(lab.dir, 'plan'), '-o', 'json'])).stdout).toBe(plan.stdout);
  await lab.setStatus('deployment/web', { replicas: 1 });
  expect(await applySaved()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Applied: 2 created, 1 updated, 1 deleted, 1 unchanged.'),
  });
  expect([(await lab.get('secret/creds')).data.k, await lab.listed()]).toEqual([
    btoa('opensesame'),
    ['creds', 'new', 'same', 'web'],
  ]);
  expect((await applySaved()).code).toBe(2);
});

it.each([
  [['label', 'configmap/same', 'x=y'], /same has changed \(metadata.labels.x\)/],
  [['delete', 'configmap/old'], /old has been deleted/],
  [['create', 'configmap', 'new'], /new has been created/],
  [['patch', 'configmap/inventory', '-p', '{"data":{"x_y__Secret":""}}'], /now lists Secret x\/y/],
])('is stale after kubectl %j', async (command, message) => {
  const { lab, applySaved } = await savedLab();
  await lab.kubectl(command);
  expect(await applySaved()).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(await lab.names('secrets')).toEqual([]);
});

it('is refused if damaged, newer, a mere report, or for another cluster', async () => {
  const { lab, plan, applySaved } = await savedLab();
  expect(await applySaved('--kubeconfig', (await ownPlane()).kubeconfig)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another cluster'),
  });
  const text = readFileSync(join(lab.dir, 'plan'), 'utf8');
  const variants = {
    checksum: text.replaceAll('"two"', '"evil"'),
    whole: text.slice(0, -20),
    Upgrade: text.replace('"formatVersion":1', '"formatVersion":3'),
    '--out': plan.stdout,
  };
  for (const [message, content] of Object.entries(variants)) {
    lab.write({ plan: content });
    expect(await applySaved()).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect(await lab.names('secrets')).toEqual([]);
});

it('masks a report that was made with --show-secrets', async () => {
  const lab = await openLab();
  const { stdout } = await lab.plan([secret('s', { k: 'opensesame' })], '--show-secrets');
  expect(
    reportOf(await kubeplan(['show', '-', '-o', 'json'], { input: stdout })).action('Secret/s').updated.data,
  ).toEqual({ k: '***' });
});

it.each(['report-v1.json', 'saved-plan-v1.json'])('opens the stored format %s', async (name) => {
  const report = reportOf(await kubeplan(['show', join(ROOT, 'fixtures/formats', name), '-o', 'json']));
  expect(report.summary).toEqual({ create: 1, update: 2, unchanged: 2, delete: 1, skip: 1, error: 1 });
  expect(report.action('Deployment/web').changes[0]).toEqual({ path: 'spec.replicas', before: 2, after: 3 });
});

it('takes over an inventory in the stored format', async () => {
  const lab = await openLab();
  const stored = readFileSync(join(ROOT, 'fixtures/formats/inventory-v1.json'), 'utf8').replaceAll(
    'shop',
    lab.ns,
  );
  await lab.seed([JSON.parse(stored)]);
  expect((await lab.apply([configMap('new')], INVENTORY)).code).toBe(0);
  const { data, metadata } = await lab.get('configmap/inventory');
  expect(Object.keys(data)).toEqual([`_${lab.ns}__Namespace`, `${lab.ns}_new__ConfigMap`]);
  expect(metadata.annotations).toBeUndefined();
});
