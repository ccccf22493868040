import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually, openLab } from '../support/lab.ts';
import { configMap, stream } from '../support/objects.ts';
import { kubeplan, ROOT, run, start, tempDir } from '../support/process.ts';

const input = stream([configMap('c')]);

it.each([
  [['--nonsense'], 'unknown option'],
  [['aply', '-f', '-'], 'too many arguments'],
  [['plan'], 'no input'],
  [['-f', 'missing.yaml'], 'missing.yaml: no such file'],
  [['-f', '-', '-o', 'xml'], 'Allowed choices'],
  [['-f', '-', '--inventory', ''], 'empty'],
  [['-f', '-'], 'no kubeconfig'],
])('exits 2 with a message and no stack trace for %j', async (args, message) => {
  const { code, stdout, stderr } = await kubeplan(args, { input });
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

it('has examples in its help', async () => {
  expect(await kubeplan(['plan', '--help'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Examples:'),
  });
});

it('exits 1 only for changes under --exit-code, and uses no colour in a pipe', async () => {
  const lab = await openLab();
  const plan = (...args) => lab.kubeplan(['-f', '-', ...args], { input, env: { FORCE_COLOR: '1' } });
  expect(await plan()).toMatchObject({ code: 0, stdout: expect.not.stringContaining('\x1b') });
  expect((await plan('--exit-code')).code).toBe(1);
  await lab.seed([configMap('c')]);
  expect((await plan('--exit-code')).code).toBe(0);
});

it('ends quietly when its reader goes away', async () => {
  const lab = await openLab();
  const { child, done } = lab.start(['-f', '-', '-o', 'json'], {
    input: stream([configMap('c', { a: 'x'.repeat(900_000) })]),
  });
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await done).toMatchObject({ code: 0, stderr: '' });
});

const DEMO = ['scripts/run.js', 'scripts/demo-live.ts'];
const processesUsing = async (path) =>
  (await run('ps', ['-A', '-ww', '-o', 'args'])).stdout.split('\n').filter((line) => line.includes(path));

it('has a demo that shows all six actions and leaves nothing behind', async () => {
  const TMPDIR = tempDir();
  const { code, stdout } = await run(process.execPath, DEMO, { cwd: ROOT, env: { TMPDIR } });
  expect(code).toBe(0);
  for (const word of ['+ create', '~ update', '= unchanged', '- delete', '/ skip', '! error'])
    expect(stdout).toContain(word);
  expect(Math.max(...stdout.split('\n').map(({ length }) => length))).toBeLessThanOrEqual(80);
  expect([readdirSync(TMPDIR), await processesUsing(TMPDIR)]).toEqual([[], []]);
});

it('takes the control plane with it on Ctrl-C', async () => {
  const TMPDIR = tempDir();
  const { child, done } = start(process.execPath, DEMO, { cwd: ROOT, env: { TMPDIR } });
  await eventually(() => processesUsing(TMPDIR)).toHaveLength(2);
  child.kill('SIGINT');
  expect((await done).code).toBe(130);
  await eventually(() => processesUsing(TMPDIR)).toEqual([]);
  expect(readdirSync(TMPDIR)).toEqual([]);
});
