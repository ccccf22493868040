// A git revision's files in a scratch directory. The work tree and the index are not touched.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { messageOf, UserError } from '../model/errors.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { runProgram } from '../system/program.ts';
import { realPath } from '../system/repository.ts';

export interface Revision {
  /** The directory that holds its files. */
  readonly tree: string;
  /** Where a path of the work tree is in this revision; undefined if it is not there. A path outside the repository stays. */
  locate(path: string): string | undefined;
  /** Text that names the scratch files, with their names as `REF:path`. */
  explain(text: string): string;
}

async function git(
  cwd: string,
  args: readonly string[],
  env?: NodeJS.ProcessEnv,
): Promise<{ ok: boolean; output: string }> {
  const { code, stdout, stderr } = await runProgram('git', args, {
    cwd,
    env: { ...process.env, ...env },
  }).catch((cause: unknown) => {
    throw new UserError(`--base needs git: ${messageOf(cause)}`, { cause });
  });
  return { ok: code === 0, output: code === 0 ? stdout.toString().replace(/\n$/, '') : stderr };
}

async function must(...args: Parameters<typeof git>): Promise<string> {
  const { ok, output } = await git(...args);
  if (!ok) throw new UserError(`--base: git failed in ${args[0]}: ${output}`);
  return output;
}

async function exportTree(
  repository: string,
  commit: string,
  destination: string,
  scratch: string,
): Promise<void> {
  const env = { GIT_INDEX_FILE: join(scratch, `index-${commit}`) };
  const whole = ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false'];
  await must(repository, [...whole, 'read-tree', commit], env);
  await must(repository, [...whole, 'checkout-index', '--all', `--prefix=${destination}${sep}`], env);
  for (const entry of (await must(repository, ['ls-files', '--stage', '-z'], env)).split('\0')) {
    const [, pinned, path] = /^160000 (\S+) \d\t(.*)$/s.exec(entry) ?? [];
    if (pinned && path && existsSync(join(repository, path, '.git')))
      await exportTree(join(repository, path), pinned, join(destination, path), scratch);
  }
}

/** `near` is a path in the repository. */
export async function openRevision(ref: string, near: string): Promise<Revision> {
  let start = realPath(near);
  while (!existsSync(start) || !statSync(start).isDirectory()) start = dirname(start);
  const top = await git(start, ['rev-parse', '--show-toplevel']);
  if (!top.ok) throw new UserError(`--base needs the input to be in a git repository: ${top.output}`);
  const root = realpathSync(top.output);
  const commit = await git(root, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
  if (!commit.ok) {
    const isShallow = (await must(root, ['rev-parse', '--is-shallow-repository'])) === 'true';
    const advice = isShallow
      ? 'This is a shallow clone: run "git fetch --unshallow origin", or check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab).'
      : 'Fetch it, or check the spelling.';
    throw new UserError(`--base: the repository has no revision "${ref}". ${advice}`);
  }
  const scratch = scratchDirectory('kubeplan-base-').path;
  const tree = join(realPath(scratch), 'tree');
  await exportTree(root, commit.output, tree, scratch);
  return {
    tree,
    locate(path) {
      // A link in the repository may lead elsewhere at the base, so the path is first taken as written.
      const inner = [resolve(path), realPath(path)]
        .map((whole) => relative(root, whole))
        .find((part) => part.split(sep)[0] !== '..' && !isAbsolute(part));
      const place = inner === undefined ? path : join(tree, inner);
      return existsSync(place) ? place : undefined;
    },
    explain: (text) => text.replaceAll(tree + sep, `${ref}:`).replaceAll(tree, `${ref}:.`),
  };
}
