// GitLab CI's variables, and its notes API.
import { numberAt } from '../../model/json.ts';
import { type CiJob, commitId, type PullRequestApi } from './forge.ts';

function apiOf(env: NodeJS.ProcessEnv): PullRequestApi | undefined {
  // CI_JOB_TOKEN can only read notes, and a GITHUB_TOKEN is not for GitLab to see.
  const { CI_API_V4_URL: root, KUBEPLAN_TOKEN: token, CI_MERGE_REQUEST_IID: number = '' } = env;
  const project = env.CI_MERGE_REQUEST_PROJECT_ID || env.CI_PROJECT_ID;
  if (!root || !token || !project) return undefined;
  const pullRequest = `${root}/projects/${encodeURIComponent(project)}/merge_requests/${encodeURIComponent(number)}`;
  return {
    forge: 'GitLab',
    headers: { accept: 'application/json', 'private-token': token },
    user: `${root}/user`,
    pullRequest,
    comments: `${pullRequest}/notes`,
    descriptionField: 'description',
    // GitLab takes a million characters. A quarter of that fits even if each is four bytes.
    budget: 240_000,
    edit: (id) => ({ method: 'PUT', url: `${pullRequest}/notes/${id}` }),
    isAuthor: (comment, self) =>
      self !== undefined && numberAt(comment, 'author', 'id') === numberAt(self, 'id'),
  };
}

export function gitlabJob(env: NodeJS.ProcessEnv): CiJob {
  const job = { name: env.CI_JOB_NAME, defaultBranch: env.CI_DEFAULT_BRANCH };
  if (!env.CI_MERGE_REQUEST_IID) {
    const before =
      env.CI_COMMIT_BRANCH === job.defaultBranch ? commitId(env.CI_COMMIT_BEFORE_SHA) : undefined;
    return before ? { ...job, base: before, targetBranch: job.defaultBranch } : job;
  }
  return {
    ...job,
    // The target's tip is set only in a pipeline for merged results, whose checkout is a merge into it.
    base: env.CI_MERGE_REQUEST_TARGET_BRANCH_SHA || env.CI_MERGE_REQUEST_DIFF_BASE_SHA,
    targetBranch: env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME,
    pullRequest: {
      head: env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA,
      description: env.CI_MERGE_REQUEST_DESCRIPTION ?? '',
      isFromFork: env.CI_MERGE_REQUEST_SOURCE_PROJECT_ID !== env.CI_MERGE_REQUEST_PROJECT_ID,
      api: apiOf(env),
    },
  };
}
