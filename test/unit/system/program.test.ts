import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, it, vi } from 'vitest';
import { asModule, bundleOptions } from '../../../scripts/bundle.js';
import { scratchDirectory } from '../../../src/system/cleanup.ts';
import { diskFault } from '../../../src/system/disk.ts';
import { bareEnvironment, LimitExceeded, runProgram } from '../../../src/system/program.ts';
import { ROOT, run, start, tempDir } from '../../support/process.ts';

const isRunning = async (pid) =>
  /^[^Z]/.test((await run('ps', ['-o', 'stat=', '-p', String(pid).trim()])).stdout);

it('gives a program its input, and gives back its output and exit code', async () => {
  const { code, stdout, stderr } = await runProgram('sh', ['-c', 'cat; echo no >&2; exit 3'], {
    input: 'yes',
  });
  expect([code, stdout.toString(), stderr]).toEqual([3, 'yes', 'no']);
});

it('blames the machine for a program that is missing', () =>
  expect(runProgram('no-such-program', [])).rejects.toMatchObject({ code: 'missing-program' }));

it('kills a program and what it has started at the time limit', async () => {
  const pidFile = join(tempDir(), 'pid');
  await expect(
    runProgram('sh', ['-c', 'sleep 60 & echo $! >"$0"; wait', pidFile], { timeLimitMs: 500 }),
  ).rejects.toThrow(LimitExceeded);
  expect(await isRunning((await run('cat', [pidFile])).stdout)).toBe(false);
});

it('kills a program at the limit of its output', () =>
  expect(runProgram('yes', [], { outputLimitBytes: 2 ** 20 })).rejects.toThrow('limit of 1 MiB'));

it('shows a program with a bare environment only the variables that are passed', () => {
  const env = bareEnvironment(['KUBEPLAN_SCHEMAS', 'NOT_SET']);
  expect([Object.keys(env), readdirSync(env.HOME)]).toEqual([['HOME', 'PATH', 'KUBEPLAN_SCHEMAS'], []]);
});

it("ends a server after kill -9, and leaves its files to the next run, which spares a living run's", async () => {
  const [outfile, TMPDIR] = [join(tempDir(), 'run.mjs'), tempDir()];
  const contents = `import { scratchDirectory } from './src/system/cleanup.ts';
    import { startServer } from './src/system/program.ts';
    const { path } = scratchDirectory('kubeplan-sandbox-');
    if (process.argv[2]) console.log(JSON.stringify([path, startServer('sleep', ['60'], { stdio: 'ignore' }).child.pid]));`;
  await build({ ...bundleOptions, ...asModule, stdin: { contents, resolveDir: ROOT }, outfile });
  const next = () => run(process.execPath, [outfile], { env: { TMPDIR } });
  const first = start(process.execPath, [outfile, 'serve'], { env: { TMPDIR } });
  const [path, server] = await vi.waitFor(() => JSON.parse(first.output.stdout), 20_000);
  await next();
  expect([existsSync(path), await isRunning(server)]).toEqual([true, true]);
  first.child.kill('SIGKILL');
  await first.done;
  await vi.waitFor(async () => expect(await isRunning(server)).toBe(false), 5000);
  await next();
  expect(readdirSync(TMPDIR)).toEqual([]);
});

it('says that scratch files cannot be written', () =>
  expect(() => scratchDirectory('kubeplan-test-', join(tempDir({ file: '' }), 'file'))).toThrow(
    expect.objectContaining({ code: 'disk', message: expect.stringContaining('Set TMPDIR') }),
  ));

it.each([
  ['ENOSPC', undefined, 'the disk is full'],
  ['EROFS', undefined, 'read-only'],
  ['EACCES', '/cache', 'permission denied'],
])('blames the machine for %s', (code, written, text) =>
  expect(diskFault(Object.assign(new Error(), { code }), written)).toMatchObject({
    code: 'disk',
    message: expect.stringContaining(text),
  }),
);
