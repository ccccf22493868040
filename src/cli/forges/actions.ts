// GitHub Actions, and the runners of Forgejo and Gitea, which imitate its variables, events and API.
import { at, type Json, numberAt, textAt } from '../../model/json.ts';
import { branchName, type CiJob, commitId, type PullRequestApi } from './forge.ts';

/** The accounts as which a job's own token posts on Forgejo and Gitea. */
const RUNNER_ACCOUNTS = ['gitea-actions', 'forgejo-actions'];

function apiOf(env: NodeJS.ProcessEnv, token: string, number: number): PullRequestApi | undefined {
  const root = env.GITHUB_API_URL?.replace(/\/+$/, '');
  if (!root || !env.GITHUB_REPOSITORY) return undefined;
  const isGitea = Boolean(env.FORGEJO_ACTIONS || env.GITEA_ACTIONS) || root.endsWith('/api/v1');
  const repository = `${root}/repos/${env.GITHUB_REPOSITORY.split('/').map(encodeURIComponent).join('/')}`;
  return {
    forge: !isGitea ? 'GitHub' : env.FORGEJO_ACTIONS ? 'Forgejo' : 'Gitea',
    headers: isGitea
      ? { accept: 'application/json', authorization: `token ${token}` }
      : { accept: 'application/vnd.github+json', authorization: `Bearer ${token}` },
    user: `${root}/user`,
    pullRequest: `${repository}/pulls/${number}`,
    comments: `${repository}/issues/${number}/comments`,
    descriptionField: 'body',
    budget: 64_000,
    edit: (id) => ({ method: 'PATCH', url: `${repository}/issues/comments/${id}` }),
    isAuthor(comment, self) {
      const [author = '', own] = [textAt(comment, 'user', 'login'), textAt(self, 'login')];
      if (own) return author === own;
      return isGitea ? RUNNER_ACCOUNTS.includes(author) : textAt(comment, 'user', 'type') === 'Bot';
    },
  };
}

/** `event` is the content of the file that GITHUB_EVENT_PATH names. */
export function actionsJob(env: NodeJS.ProcessEnv, event: Json | undefined): CiJob {
  const token = env.KUBEPLAN_TOKEN || env.GITHUB_TOKEN;
  const api = (number: number | undefined): PullRequestApi | undefined =>
    token && number ? apiOf(env, token, number) : undefined;
  const job = {
    name: env.GITHUB_JOB,
    defaultBranch: textAt(event, 'repository', 'default_branch'),
    login: token && env.GITHUB_SERVER_URL ? { server: env.GITHUB_SERVER_URL, token } : undefined,
  };
  const [pull, queue] = [at(event, 'pull_request'), at(event, 'merge_group')];
  if (pull)
    return {
      ...job,
      targetTip: textAt(pull, 'base', 'sha'),
      targetBranch: textAt(pull, 'base', 'ref') ?? branchName(env.GITHUB_BASE_REF),
      pullRequest: {
        head: textAt(pull, 'head', 'sha'),
        description: textAt(pull, 'body') ?? '',
        // The head has no repository if the fork was deleted.
        isFromFork: textAt(pull, 'head', 'repo', 'full_name') !== textAt(pull, 'base', 'repo', 'full_name'),
        mayHaveTargetCheckedOut: env.GITHUB_EVENT_NAME === 'pull_request_target',
        api: api(numberAt(pull, 'number')),
      },
    };
  if (queue) {
    const [, number] = /\/pr-(\d+)(?:-\w+)?$/.exec(textAt(queue, 'head_ref') ?? '') ?? [];
    return {
      ...job,
      base: textAt(queue, 'base_sha'),
      targetBranch: branchName(textAt(queue, 'base_ref')),
      pullRequest: { description: '', isFromFork: false, isQueued: true, api: api(Number(number)) },
    };
  }
  const pushed = branchName(textAt(event, 'ref'));
  const before = pushed === job.defaultBranch ? commitId(textAt(event, 'before')) : undefined;
  return before ? { ...job, base: before, targetBranch: pushed } : job;
}
