// Runs the user's own `git`.
import { existsSync, mkdirSync } from 'node:fs';
import { join, sep } from 'node:path';

import { UserError } from '../model/errors.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { type RunOptions, runProgram } from '../system/program.ts';

/** Even a local command can wait for ever: a partial clone fetches what it lacks, and a filter may hang. */
const TIME_LIMIT_MS = 10 * 60_000;

/** In a hook, git has set these for the user's repository. They would lead a fetch into a scratch clone there instead. */
const NO_REPOSITORY = Object.fromEntries(
  ['DIR', 'WORK_TREE', 'INDEX_FILE', 'COMMON_DIR', 'OBJECT_DIRECTORY'].map((name) => [
    `GIT_${name}`,
    undefined,
  ]),
);

export async function git(
  cwd: string,
  args: readonly string[],
  env?: NodeJS.ProcessEnv,
  options?: RunOptions,
): Promise<{ ok: boolean; output: string }> {
  const { code, stdout, stderr } = await runProgram('git', args, {
    cwd,
    env: { ...process.env, ...NO_REPOSITORY, ...env },
    timeLimitMs: TIME_LIMIT_MS,
    ...options,
  });
  return { ok: code === 0, output: code === 0 ? stdout.toString().replace(/\n$/, '') : stderr };
}

export async function mustGit(...args: Parameters<typeof git>): Promise<string> {
  const { ok, output } = await git(...args);
  if (!ok) throw new UserError(`git failed in ${args[0]}: ${output}`);
  return output;
}

export const isShallow = async (repository: string): Promise<boolean> =>
  (await git(repository, ['rev-parse', '--is-shallow-repository'])).output === 'true';

export async function commitOf(repository: string, ref: string): Promise<string | undefined> {
  const { ok, output } = await git(repository, [
    'rev-parse',
    '--verify',
    '--quiet',
    '--end-of-options',
    `${ref}^{commit}`,
  ]);
  return ok ? output : undefined;
}

/** Writes a commit's files, and those of the submodules that are checked out. The work tree and the index are not touched. */
export async function exportTree(
  repository: string,
  commit: string,
  destination: string,
  settings?: NodeJS.ProcessEnv,
): Promise<void> {
  const scratch = scratchDirectory('kubeplan-index-');
  const env = { ...settings, GIT_INDEX_FILE: join(scratch.path, 'index') };
  const whole = ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false'];
  mkdirSync(destination, { recursive: true });
  await mustGit(repository, [...whole, 'read-tree', commit], env);
  await mustGit(repository, [...whole, 'checkout-index', '--all', `--prefix=${destination}${sep}`], env);
  for (const entry of (await mustGit(repository, ['ls-files', '--stage', '-z'], env)).split('\0')) {
    const [, pinned, path] = /^160000 (\S+) \d\t(.*)$/s.exec(entry) ?? [];
    if (pinned && path && existsSync(join(repository, path, '.git')))
      await exportTree(join(repository, path), pinned, join(destination, path));
  }
  scratch.remove();
}

/** A branch, tag, ref or commit; or the highest tag in a range. */
export type GitRevision = { readonly name: string } | { readonly range: string };
