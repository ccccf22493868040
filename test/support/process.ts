import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from './current-test.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'bin/kubeplan.js');

/** No test may reach the developer's own cluster, or the pull request whose CI runs it. */
const ISOLATED = {
  KUBECONFIG: join(ROOT, 'no-such-kubeconfig'),
  KUBERNETES_SERVICE_HOST: '',
  NODE_EXTRA_CA_CERTS: undefined,
  GITHUB_EVENT_PATH: undefined,
  GITLAB_CI: undefined,
};

/** Starts a program. `output` grows while it runs, and `done` has its exit. */
export function start(command, args, { input = '', env = {}, cwd = undefined } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...ISOLATED, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => undefined).end(input);
  const done = new Promise((resolve, reject) =>
    child.on('error', reject).on('close', (code, signal) => resolve({ code, signal, ...output })),
  );
  return { child, output, done };
}

export const run = (command, args, options = {}) => start(command, args, options).done;

export async function mustRun(command, args, options = {}) {
  const result = await run(command, args, options);
  if (result.code !== 0) throw new Error(`${command} ${args.join(' ')} failed: ${result.stderr}`);
  return result.stdout;
}

export const kubeplan = (args, options = {}) => run(process.execPath, [CLI, ...args], options);

export function writeFiles(directory, files, mode = 0o644) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content, { mode });
  }
}

/** A directory that is removed when the test ends. */
export function tempDir(files = {}) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'kubeplan-test-')));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(directory, files);
  return directory;
}
