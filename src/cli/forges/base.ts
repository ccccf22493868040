// Chooses the revision that `check` compares the work tree with, and fetches what a CI's clone lacks for that.
import { UserError } from '../../model/errors.ts';
import { commitOf, git, isShallow } from '../../sources/git.ts';
import { basicLogin } from '../../system/download.ts';
import { nearestDirectory } from '../../system/repository.ts';
import type { CiJob } from './forge.ts';

export interface Clone {
  readonly directory: string;
  readonly job: CiJob;
}

export interface Comparison {
  /** For --base. */
  readonly base: string;
  readonly targetBranch?: string;
}

/** The current directory. A job may also check out into a folder of its workspace, and then the input lies there. */
export const cloneOf = async (job: CiJob, input = '.'): Promise<Clone> => ({
  job,
  directory: (await commitOf('.', 'HEAD')) ? '.' : nearestDirectory(input),
});

/** The checkout keeps its credentials unless it was told not to; then the job's token is tried. */
async function fetchFromOrigin(
  { directory, job: { login } }: Clone,
  options: readonly string[],
  refs: readonly string[],
): Promise<boolean> {
  const args = [
    'fetch',
    '--quiet',
    '--no-tags',
    '--no-recurse-submodules',
    ...options,
    '--end-of-options',
    'origin',
    ...refs,
  ];
  const run = async (env: NodeJS.ProcessEnv): Promise<boolean> =>
    (await git(directory, args, { GIT_TERMINAL_PROMPT: '0', ...env })).ok;
  return (
    (await run({})) ||
    (login !== undefined &&
      run({
        GIT_CONFIG_COUNT: '1',
        GIT_CONFIG_KEY_0: `http.${login.server}/.extraheader`,
        GIT_CONFIG_VALUE_0: `Authorization: ${basicLogin('x-access-token', login.token)}`,
      }))
  );
}

/** The commit of a branch's name or a commit's id. Only a clone that is shallow already is kept so. */
async function fetchCommit(clone: Clone, name: string): Promise<string | undefined> {
  const depth = (await isShallow(clone.directory)) ? ['--depth=1'] : [];
  return (await fetchFromOrigin(clone, depth, [name])) ? commitOf(clone.directory, 'FETCH_HEAD') : undefined;
}

const haveCommit = async (clone: Clone, id: string): Promise<string | undefined> =>
  (await commitOf(clone.directory, id)) ?? fetchCommit(clone, id);

/** Of HEAD and a commit. A shallow clone is deepened until it has one. */
async function mergeBase(clone: Clone, commit: string): Promise<string | undefined> {
  const head = (await commitOf(clone.directory, 'HEAD')) ?? 'HEAD';
  for (const deeper of ['--depth=100', '--unshallow', undefined]) {
    const { ok, output } = await git(clone.directory, ['merge-base', head, commit]);
    if (ok) return output;
    if (!deeper || !(await isShallow(clone.directory))) break;
    // HEAD may be a commit that the job made, which the remote does not have.
    if (!(await fetchFromOrigin(clone, [deeper], [commit, head])))
      await fetchFromOrigin(clone, [deeper], [commit]);
  }
  return undefined;
}

async function mustMergeBase(clone: Clone, commit: string | undefined, name: string): Promise<string> {
  const base = commit && (await mergeBase(clone, commit));
  if (base) return base;
  throw new UserError(
    `cannot find where this branch left ${name}. Fetch both with their history (fetch-depth: 0, or GIT_DEPTH: 0), or pass --base.`,
  );
}

/** The first parent, if HEAD is the forge's merge of the pull request into its target. */
async function mergedInto({ directory }: Clone, head: string | undefined): Promise<string | undefined> {
  // In a shallow clone HEAD^1 does not resolve, but the commit itself still names its parents.
  const { output } = await git(directory, ['cat-file', 'commit', 'HEAD']);
  const [first, second] = output.split('\n\n')[0]?.match(/(?<=^parent )\w+$/gm) ?? [];
  return second !== undefined && second === head ? first : undefined;
}

/** A checkout of the target would be compared with itself, and pass whatever the pull request does. */
export async function refuseOtherCheckout(clone: Clone): Promise<void> {
  const head = clone.job.pullRequest?.head;
  if (!head || (await mergedInto(clone, head))) return;
  if ((await haveCommit(clone, head)) && (await mergeBase(clone, head)) === head) return;
  throw new UserError(
    `the checkout does not hold the pull request's commit ${head.slice(0, 7)}, so there is nothing to check. Check out its head, or refs/pull/NUMBER/merge.`,
  );
}

/** A base that cannot be fetched is left for the plan to report. */
async function givenBase(clone: Clone, base: string): Promise<Comparison> {
  const { directory, job } = clone;
  const asGiven = { base, targetBranch: job.targetBranch };
  if ((await commitOf(directory, base)) || !(await isShallow(directory))) return asGiven;
  // A name alone needs one commit. `HEAD~3` and the like need the history.
  const name = base.replace(/^origin\//, '');
  const commit = /^\w[\w./-]*$/.test(name) ? await fetchCommit(clone, name) : undefined;
  if (commit) return { base: commit, targetBranch: commit.startsWith(name) ? job.targetBranch : name };
  const head = (await commitOf(directory, 'HEAD')) ?? 'HEAD';
  await fetchFromOrigin(clone, ['--unshallow'], ['+refs/heads/*:refs/remotes/origin/*', head]);
  return asGiven;
}

/** The remote's branch comes first: commits that only the local one has are not merged yet. */
const tipOf = async ({ directory }: Clone, branch: string): Promise<string | undefined> =>
  (await commitOf(directory, `refs/remotes/origin/${branch}`)) ?? commitOf(directory, `refs/heads/${branch}`);

async function defaultBranchOf(clone: Clone): Promise<string> {
  const { ok, output } = await git(clone.directory, ['symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD']);
  for (const name of [...(ok ? [output.replace('refs/remotes/origin/', '')] : []), 'main', 'master', 'trunk'])
    if (await tipOf(clone, name)) return name;
  throw new UserError(
    'cannot tell the default branch to compare with. Pass --base, or run "git remote set-head origin --auto".',
  );
}

/** `given` is --base. */
export async function comparisonOf(clone: Clone, given: string | undefined): Promise<Comparison> {
  if (given !== undefined) return givenBase(clone, given);
  if (!(await commitOf(clone.directory, 'HEAD')))
    throw new UserError(
      'check compares a branch with its base, so it needs a git repository with a commit. "kubeplan plan" needs none.',
    );
  const { base, targetTip, targetBranch, defaultBranch, pullRequest } = clone.job;
  // The event's tip can be older than the one in the merge, and what others merged in between would show as the branch's.
  const exact = (await mergedInto(clone, pullRequest?.head)) ?? base;
  if (exact) return { base: (await haveCommit(clone, exact)) ?? exact, targetBranch };
  if (targetTip) {
    await refuseOtherCheckout(clone);
    return {
      base: await mustMergeBase(clone, await haveCommit(clone, targetTip), targetBranch ?? targetTip),
      targetBranch,
    };
  }
  const branch = targetBranch ?? defaultBranch ?? (await defaultBranchOf(clone));
  const tip = (await tipOf(clone, branch)) ?? (await fetchCommit(clone, branch));
  return { base: await mustMergeBase(clone, tip, branch), targetBranch: branch };
}
