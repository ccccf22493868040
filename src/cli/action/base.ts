// Chooses the revision that the branch is compared with, and fetches it into a shallow clone.
import { type Json, textAt } from '../../model/json.ts';
import { commitOf, git, isShallow } from '../../sources/git.ts';

/** The default of the `base` input. No git ref can have this name, and an empty input means "no base". */
const AUTOMATIC = ':auto';

/**
 * A pull request is checked out as a merge of the branch into the target's tip. The event's base can be older than that
 * tip, and what others merged in between would then show as the branch's.
 */
async function baseOfPullRequest(repository: string, pullRequest: Json | undefined): Promise<string> {
  // In a shallow clone HEAD^1 does not resolve, but the commit itself still names its parents.
  const { output } = await git(repository, ['cat-file', 'commit', 'HEAD']);
  const [first, second] = output.split('\n\n')[0]?.match(/(?<=^parent )\w+$/gm) ?? [];
  const isMerge = second !== undefined && second === textAt(pullRequest, 'head', 'sha');
  return (isMerge ? first : textAt(pullRequest, 'base', 'sha')) ?? '';
}

export interface Remote {
  /** GitHub's address. The token is sent nowhere else. */
  readonly server?: string;
  readonly token: string;
}

/** The checkout keeps its credentials unless it was told not to; then the action's token is tried. */
async function fetchFromOrigin(
  repository: string,
  args: readonly string[],
  { server, token }: Remote,
): Promise<boolean> {
  const run = async (env: NodeJS.ProcessEnv): Promise<boolean> =>
    (
      await git(repository, ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...args], {
        GIT_TERMINAL_PROMPT: '0',
        ...env,
      })
    ).ok;
  const withToken = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `http.${server}/.extraheader`,
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`,
  };
  return (await run({})) || (Boolean(server && token) && run(withToken));
}

/** What to pass as `--base`; empty for none. A base that cannot be fetched is left for the plan to report. */
export async function prepareBase(
  given: string,
  repository: string,
  pullRequest: Json | undefined,
  remote: Remote,
): Promise<string> {
  const base =
    given !== AUTOMATIC ? given : pullRequest ? await baseOfPullRequest(repository, pullRequest) : '';
  if (!base || (await commitOf(repository, base))) return base;
  if (!(await isShallow(repository))) return base;
  // A name alone needs one commit. `HEAD~3` and the like need the history.
  if (
    /^\w[\w./-]*$/.test(base) &&
    (await fetchFromOrigin(repository, ['--depth=1', 'origin', base.replace(/^origin\//, '')], remote))
  )
    return (await commitOf(repository, 'FETCH_HEAD')) ?? base;
  await fetchFromOrigin(
    repository,
    [
      '--unshallow',
      'origin',
      '+refs/heads/*:refs/remotes/origin/*',
      (await commitOf(repository, 'HEAD')) ?? 'HEAD',
    ],
    remote,
  );
  return base;
}
