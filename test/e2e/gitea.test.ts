import { join } from 'node:path';
import { expect, inject, it } from 'vitest';
import { startGitea } from '../support/gitea.ts';
import { openLab } from '../support/lab.ts';
import { claim, configMap } from '../support/objects.ts';
import { kubeplan, mustRun, tempDir } from '../support/process.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

it.skipIf(!inject('gitea'))('keeps one comment on a pull request of a real Gitea', async () => {
  const [lab, { url, tokens, call }] = await Promise.all([openLab(), startGitea('bot', 'author')]);
  await lab.seed([configMap('a'), claim('data')]);
  const { git, commit } = await repositoryIn(lab, {
    '.kubeplan.yaml': 'acceptInDescription: true\n',
    'deploy/a.yaml': yamlOf(configMap('a')),
    'deploy/claim.yaml': yamlOf(claim('data')),
  });
  const api = '/repos/author/shop';
  const login = ['-c', `http.extraheader=Authorization: token ${tokens.author}`];
  const remote = `${url}/author/shop.git`;
  await call('author', 'POST', '/user/repos', { name: 'shop', private: true });
  await call('author', 'PUT', `${api}/collaborators/bot`, { permission: 'write' });
  await commit({
    'deploy/claim.yaml': undefined,
    'deploy/a.yaml': yamlOf(configMap('a', { a: '@author\n/close\n#1' })),
  });
  await git('checkout', '--quiet', 'main');
  await commit({ 'deploy/theirs.yaml': yamlOf(configMap('theirs')) });
  await git('checkout', '--quiet', 'branch');
  await git(...login, 'push', '--quiet', remote, 'main', 'branch');
  const open = () =>
    call('author', 'POST', `${api}/pulls`, { base: 'main', head: 'branch', title: 'Drop the claim' });
  // Gitea learns of pushed branches in the background.
  await expect.poll(() => open().then(() => true, String), { timeout: 30_000 }).toBe(true);

  // As a runner has it: the pull request's head alone, and no credentials.
  const cwd = tempDir();
  await mustRun('git', [...login, 'clone', '--quiet', '--depth=1', '--branch=branch', remote, cwd]);
  const event = JSON.stringify({ pull_request: await call('bot', 'GET', `${api}/pulls/1`) });
  const env = {
    ...lab.options().env,
    GITHUB_EVENT_PATH: join(tempDir({ event }), 'event'),
    GITHUB_SERVER_URL: url,
    GITHUB_API_URL: `${url}/api/v1`,
    GITHUB_REPOSITORY: 'author/shop',
    GITHUB_JOB: 'plan',
    GITHUB_TOKEN: tokens.bot,
  };
  const check = (input = 'deploy') => kubeplan(['check', '-f', input, '--sandbox=false'], { cwd, env });
  const comments = async () => (await call('bot', 'GET', `${api}/issues/1/comments`)).map(({ body }) => body);

  expect(await check()).toMatchObject({ code: 4, stdout: expect.not.stringContaining('theirs') });
  const [blocked] = await comments();
  expect(blocked).toMatch(/^### ⛔ Blocked/);
  const html = await call('bot', 'POST', `${api}/markdown`, {
    Text: blocked,
    Mode: 'comment',
    Context: '/author/shop',
  });
  expect(html).toMatch(/<details>[^]*@author/);
  expect(html.match(/<a [^>]*href="[^#][^>]*>|&lt;!--/g)).toEqual([expect.stringContaining('/commit/')]);

  await call('author', 'PATCH', `${api}/pulls/1`, { body: /^kubeplan-accept: .*$/m.exec(blocked)[0] });
  expect((await check()).code).toBe(0);
  expect(await comments()).toEqual([expect.stringMatching(/^### ⚠️ Passed, with 1 danger and 1 accepted/)]);

  // A copy by someone else, marker and all, is not ours to edit.
  const [{ id }] = await call('bot', 'GET', `${api}/issues/1/comments`);
  await call('bot', 'DELETE', `${api}/issues/comments/${id}`);
  await call('author', 'POST', `${api}/issues/1/comments`, { body: blocked });
  expect((await check('missing')).code).toBe(2);
  expect(await comments()).toEqual([blocked, expect.stringMatching(/No plan could be made[^]*missing/)]);
});
