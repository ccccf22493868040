// Runs action.yml's steps as a runner would, against a stand-in for GitHub's comments API.
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { expect, it } from 'vitest';
import { eventually, openLab } from '../support/lab.ts';
import { configMap } from '../support/objects.ts';
import { ROOT, run, start, tempDir } from '../support/process.ts';
import { listen } from '../support/proxy.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const ACTION = yaml.load(readFileSync(join(ROOT, 'action.yml'), 'utf8'));

async function startGitHub(comments) {
  const { port } = await listen(
    createServer(async (request, response) => {
      const { pathname, searchParams } = new URL(request.url, 'http://localhost');
      const reply = (status, body, headers = {}) =>
        response.writeHead(status, headers).end(JSON.stringify(body));
      if (
        pathname === '/user' ||
        (request.method !== 'GET' && request.headers.authorization !== 'Bearer writer')
      )
        return reply(403, { message: 'Resource not accessible by integration' });
      if (request.method === 'GET') {
        const [size, page] = [
          Math.min(100, searchParams.get('per_page') ?? 30),
          Number(searchParams.get('page') ?? 1),
        ];
        return reply(
          200,
          comments.slice((page - 1) * size, page * size),
          page * size < comments.length ? { link: `<${pathname}?page=${page + 1}>; rel="next"` } : {},
        );
      }
      const { body } = JSON.parse(Buffer.concat(await request.toArray()));
      if (pathname === '/repos/team/shop/issues/7/comments')
        return reply(201, { id: comments.push({ id: comments.length + 1, body, user: { type: 'Bot' } }) });
      return reply(
        200,
        Object.assign(
          comments.find(({ id }) => pathname === `/repos/team/shop/issues/comments/${id}`),
          { body },
        ),
      );
    }),
  );
  return `http://127.0.0.1:${port}`;
}

async function runAction(lab, api, given) {
  const temp = tempDir({ event: JSON.stringify({ pull_request: { number: 7 } }), output: '', summary: '' });
  const outputs = () =>
    Object.fromEntries(
      readFileSync(join(temp, 'output'), 'utf8')
        .split('\n')
        .map((line) => line.split('=')),
    );
  const inputs = { base: 'main', 'comment-id': 'job', ...given };
  const evaluate = (text) =>
    text.replace(/\$\{\{ (inputs|steps.plan.outputs)\.(\S+) \}\}/, (_, scope, name) =>
      scope === 'inputs' ? (inputs[name] ?? ACTION.inputs[name].default ?? '') : outputs()[name],
    );
  const runner = {
    GITHUB_ACTION_PATH: ROOT,
    GITHUB_API_URL: api,
    GITHUB_REPOSITORY: 'team/shop',
    RUNNER_TEMP: temp,
    GITHUB_EVENT_PATH: join(temp, 'event'),
    GITHUB_OUTPUT: join(temp, 'output'),
    GITHUB_STEP_SUMMARY: join(temp, 'summary'),
  };
  const results = [];
  for (const step of ACTION.runs.steps) {
    expect(step.run).not.toContain('${{');
    const env = Object.fromEntries(
      Object.entries(step.env ?? {}).map(([name, value]) => [name, evaluate(value)]),
    );
    results.push(
      await run('bash', ['-eo', 'pipefail', '-c', step.run], lab.options({ env: { ...runner, ...env } })),
    );
  }
  return {
    codes: results.map(({ code }) => code),
    log: results[1].stdout,
    outputs: outputs(),
    summary: readFileSync(join(temp, 'summary'), 'utf8'),
  };
}

it('keeps one comment up to date, exposes the counts, and fails by the gates', async () => {
  const lab = await openLab();
  const { commit } = await repositoryIn(lab, { 'deploy/a.yaml': yamlOf(configMap('a')) });
  await lab.seed([configMap('a')]);
  const comments = Array.from({ length: 130 }, (_, index) => ({
    id: index + 1,
    body: 'a remark',
    user: { type: 'User' },
  }));
  const api = await startGitHub(comments);
  await commit({ 'deploy/a.yaml': yamlOf(configMap('a', { a: '2' })) });
  const first = await runAction(lab, api, { path: 'deploy', token: 'writer' });
  expect(first).toMatchObject({
    codes: [0, 0, 0],
    outputs: { update: '1', delete: '0' },
    log: expect.stringContaining('::notice file=deploy/a.yaml,line=1,'),
  });
  expect([JSON.parse(readFileSync(first.outputs.report, 'utf8')).summary.update, comments[130].body]).toEqual(
    [1, expect.stringContaining(first.summary)],
  );

  const quoted = (comments[0].body = comments[130].body);
  await commit({ 'deploy/a.yaml': yamlOf(configMap('b')) });
  expect((await runAction(lab, api, { path: 'deploy', token: 'writer', 'fail-on': 'delete' })).codes).toEqual(
    [0, 0, 4],
  );
  expect([comments.length, comments[0].body, comments[130].body]).toEqual([
    131,
    quoted,
    expect.stringContaining('1 to delete'),
  ]);

  expect((await runAction(lab, api, { path: '$(touch injected)', token: 'writer' })).codes).toEqual([
    0, 0, 2,
  ]);
  expect([existsSync(join(lab.dir, 'injected')), comments[130].body]).toEqual([
    false,
    expect.stringContaining('No plan could be made'),
  ]);

  expect(await runAction(lab, api, { path: 'deploy', token: 'reader' })).toMatchObject({
    codes: [0, 0, 0],
    summary: expect.stringContaining('1 to delete'),
    log: expect.stringContaining('may not comment'),
  });
});

it('refuses a link out of the repository, also with no base', async () => {
  const lab = await openLab();
  symlinkSync(join(tempDir({ file: yamlOf(configMap('a')) }), 'file'), join(lab.dir, 'a.yaml'));
  expect(await runAction(lab, '', { path: '.', base: '' })).toMatchObject({
    codes: [0, 0, 2],
    summary: expect.stringContaining('leads out of the repository'),
  });
});

it('stops its plan and its sandbox when it is cancelled, and leaves no files', async () => {
  const [cwd, TMPDIR] = [tempDir({ 'a.yaml': yamlOf(configMap('a')) }), tempDir()];
  const env = { TMPDIR, GITHUB_ACTION_PATH: ROOT, INPUT_PATH: 'a.yaml', INPUT_SANDBOX: 'true' };
  const { child, done } = start(
    'bash',
    ['-c', `true\n${ACTION.runs.steps.find(({ id }) => id === 'plan').run}\n:`],
    { cwd, env },
  );
  const servers = async () => (await run('pgrep', ['-f', TMPDIR])).stdout.split('\n').filter(Boolean);
  await eventually(servers).toHaveLength(2);
  child.kill('SIGTERM');
  expect([(await done).code, readdirSync(TMPDIR)]).toEqual([143, []]);
  await eventually(servers).toEqual([]);
});
