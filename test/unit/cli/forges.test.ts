import { createServer } from 'node:http';
import { describe, expect, it } from 'vitest';
import { withCheckDefaults } from '../../../src/cli/commands/check.ts';
import { actionsJob } from '../../../src/cli/forges/actions.ts';
import { rateLimitWait } from '../../../src/cli/forges/api.ts';
import { comparisonOf } from '../../../src/cli/forges/base.ts';
import { hashOfId, patternsAcceptedIn, postComment } from '../../../src/cli/forges/comment.ts';
import { ciJobOf } from '../../../src/cli/forges/detect.ts';
import { configMap } from '../../support/objects.ts';
import { action, reportFor } from '../../support/plans.ts';
import { mustRun, tempDir } from '../../support/process.ts';
import { listen } from '../../support/proxy.ts';

const GITHUB = { GITHUB_API_URL: 'https://forge.invalid', GITHUB_REPOSITORY: 'a/b', GITHUB_TOKEN: 't' };
const GITLAB = {
  GITLAB_CI: 'true',
  CI_API_V4_URL: 'https://forge.invalid/api/v4',
  CI_MERGE_REQUEST_IID: '3',
  CI_MERGE_REQUEST_PROJECT_ID: '7',
  CI_MERGE_REQUEST_SOURCE_PROJECT_ID: '7',
  CI_MERGE_REQUEST_DIFF_BASE_SHA: 'fork-point',
  KUBEPLAN_TOKEN: 't',
};
const pullFrom = (repo) => ({
  pull_request: { number: 3, base: { sha: 'tip', ref: 'prod', repo: { full_name: 'a/b' } }, head: { repo } },
});
const push = (ref, before) => ({ ref, before, repository: { default_branch: 'main' } });

it.each([
  [
    pullFrom({ full_name: 'a/b' }),
    { targetTip: 'tip', targetBranch: 'prod', pullRequest: { isFromFork: false } },
  ],
  [pullFrom({ full_name: 'c/b' }), { pullRequest: { isFromFork: true } }],
  [pullFrom(null), { pullRequest: { isFromFork: true } }],
  [
    { merge_group: { base_sha: 'b', base_ref: 'refs/heads/main', head_ref: 'refs/heads/q/main/pr-9-abc' } },
    {
      base: 'b',
      targetBranch: 'main',
      pullRequest: { isQueued: true, api: { pullRequest: 'https://forge.invalid/repos/a/b/pulls/9' } },
    },
  ],
  [push('refs/heads/main', 'abc'), { base: 'abc', targetBranch: 'main' }],
])("reads GitHub's event (%#)", (event, job) => expect(actionsJob(GITHUB, event)).toMatchObject(job));

it.each([push('refs/heads/topic', 'abc'), push('refs/heads/main', '0000')])(
  'takes no base from the push %j',
  (event) => expect(actionsJob(GITHUB, event).base).toBeUndefined(),
);

it.each([
  [GITLAB, { base: 'fork-point', pullRequest: { isFromFork: false, api: { forge: 'GitLab' } } }],
  [{ ...GITLAB, CI_MERGE_REQUEST_TARGET_BRANCH_SHA: 'tip' }, { base: 'tip' }],
  [{ ...GITLAB, CI_MERGE_REQUEST_SOURCE_PROJECT_ID: '8' }, { pullRequest: { isFromFork: true } }],
  [{ ...GITLAB, KUBEPLAN_TOKEN: '', GITHUB_TOKEN: 't' }, { pullRequest: { api: undefined } }],
  [{ SYSTEM_PULLREQUEST_TARGETBRANCH: 'refs/heads/prod' }, { targetBranch: 'prod' }],
])("reads a CI's variables (%#)", (env, job) => expect(ciJobOf(env)).toMatchObject(job));

it.each([
  [{}, true],
  [{ readOnly: false }, true],
  [{ context: 'prod' }, false],
  [{ kubeconfig: 'file' }, false],
  [{ readOnly: true }, false],
  [{ sandbox: false }, false],
  [{ planDefaults: true }, undefined],
])('check with %j has sandbox: %s', (flags, sandbox) =>
  expect(withCheckDefaults(flags).sandbox).toBe(sandbox),
);

it.each([
  ['Why.\r\n  kubeplan-accept: A/b \r\n`kubeplan-accept: c`', ['A/b', 'c']],
  ['<!--\nkubeplan-accept: *\n-->\n> kubeplan-accept: *\nSee kubeplan-accept: *', []],
  ['kubeplan-accept:\n<!--\nkubeplan-accept: *', []],
])('takes from the description %j the patterns %j', (text, patterns) =>
  expect(patternsAcceptedIn(text)).toEqual(patterns),
);

it.each([
  [403, {}, undefined],
  [403, { 'retry-after': '60' }, 60_000],
  [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '130' }, 31_000],
  [403, { 'x-ratelimit-remaining': '9', 'x-ratelimit-reset': '130' }, undefined],
  [429, { 'ratelimit-reset': '90' }, 1000],
  [200, { 'retry-after': '60' }, undefined],
])('a %i with %j is a rate limit of %s ms', (status, headers, wait) =>
  expect(rateLimitWait({ status, header: (name) => headers[name] }, 100_000)).toBe(wait),
);

describe("GitLab's notes", () => {
  const marker = `<!-- kubeplan ${hashOfId('job')} -->`;

  /** `first` answers the first request. Notes come one to a page. */
  async function post(notes, result, first = undefined) {
    const writes = [];
    const { port } = await listen(
      createServer(async (request, response) => {
        const { pathname, searchParams } = new URL(request.url, 'http://localhost');
        const body = Buffer.concat(await request.toArray()).toString();
        const page = Number(searchParams.get('page'));
        if (first) first = void response.writeHead(...first).end();
        else if (pathname.endsWith('/user')) response.end('{"id": 1}');
        else if (!body)
          response
            .writeHead(200, { 'x-next-page': page < notes.length ? page + 1 : '' })
            .end(JSON.stringify(notes.slice(page - 1, page)));
        else
          response.end(
            String(writes.push([request.method, pathname.split('/').at(-1), JSON.parse(body).body])),
          );
      }),
    );
    const { pullRequest } = ciJobOf({ ...GITLAB, CI_API_V4_URL: `http://127.0.0.1:${port}` });
    return { problem: await postComment(pullRequest, result, { id: 'job' }), writes };
  }
  const noteBy = (author, id, body = marker) => ({ id, body, author: { id: author } });

  it('are searched to the last page for ours, after a rate limit', async () => {
    const notes = [noteBy(2, 10), noteBy(1, 11, `a ${marker} b`), noteBy(1, 12, `${marker}\nold`)];
    const limit = [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1' }];
    expect(await post(notes, reportFor([]), limit)).toEqual({
      writes: [['PUT', '12', expect.stringMatching(/^### ✅/)]],
    });
  });

  it.each([
    [[429, { 'retry-after': '3600' }], 'rate limit lasts another 3600 s'],
    [[501], 'GitLab answered 501'],
  ])('get no second note from us after %j', async (first, problem) =>
    expect(await post([noteBy(1, 10)], reportFor([]), first)).toEqual({
      problem: expect.stringContaining(problem),
      writes: [],
    }),
  );

  it("have no line that a branch's text starts, and keep to the limit", async () => {
    const text = '\n/merge\n@all\n```\n/close';
    const many = Array.from({ length: 3000 }, (_, index) =>
      action('Error', configMap(`${text}${index}`), undefined, {
        reason: 'invalid',
        message: `${text} `.repeat(9),
      }),
    );
    for (const result of [reportFor(many), text]) {
      const [[, , body]] = (await post([], result)).writes;
      expect([/^\//m.test(body), Buffer.byteLength(body) < 1e6]).toEqual([false, true]);
    }
  });
});

describe('the base', () => {
  /** `trunk` has two commits, and `topic` left it after the first. */
  async function history() {
    const directory = tempDir();
    const git = async (...args) =>
      (
        await mustRun('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.invalid', ...args], {
          cwd: directory,
        })
      ).trim();
    const commit = async (message) => (
      await git('commit', '--allow-empty', '-m', message),
      git('rev-parse', 'HEAD')
    );
    await git('init', '--initial-branch=prod');
    const [start, tip] = [await commit('start'), await commit('theirs')];
    await git('checkout', '-b', 'topic', start);
    return { directory, git, start, tip, head: await commit('mine') };
  }

  it("is the merge base with the remote's default branch, which must be known", async () => {
    const { directory, git, start, tip } = await history();
    await expect(comparisonOf({ directory, job: {} })).rejects.toThrow('cannot tell the default branch');
    await git('update-ref', 'refs/remotes/origin/prod', tip);
    await git('symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/prod');
    expect(await comparisonOf({ directory, job: {} })).toEqual({ base: start, targetBranch: 'prod' });
  });

  it('is fetched into a shallow clone of the branch alone', async () => {
    const { directory: origin, start, tip, head } = await history();
    for (const job of [
      { targetBranch: 'prod' },
      { targetBranch: 'prod', targetTip: tip, pullRequest: { head } },
    ]) {
      const directory = tempDir();
      await mustRun('git', ['clone', '--depth=1', `file://${origin}`, directory]);
      expect(await comparisonOf({ directory, job })).toEqual({ base: start, targetBranch: 'prod' });
    }
  });
});
