// Runs action.yml's steps as a runner would, against a stand-in for GitHub.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findProgram, pathOf } from '../../src/system/program.ts';
import { ACTION, emptyStore, runAction, startGitHub } from '../support/github.ts';
import { eventually, openLab } from '../support/lab.ts';
import { configMap } from '../support/objects.ts';
import { mustRun, ROOT, run, start, tempDir } from '../support/process.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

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
  const first = await runAction(lab, { base: 'main', path: 'deploy', token: 'writer' }, { api });
  expect(first).toMatchObject({
    code: 0,
    outputs: { update: '1', delete: '0' },
    log: expect.stringContaining('::notice file=deploy/a.yaml,line=1,'),
  });
  expect([JSON.parse(readFileSync(first.outputs.report, 'utf8')).summary.update, comments[130].body]).toEqual(
    [1, expect.stringContaining(first.summary)],
  );

  const quoted = (comments[0].body = comments[130].body);
  await commit({ 'deploy/a.yaml': yamlOf(configMap('b')) });
  expect(
    (await runAction(lab, { base: 'main', path: 'deploy', token: 'writer', 'fail-on': 'delete' }, { api }))
      .code,
  ).toBe(4);
  expect([comments.length, comments[0].body, comments[130].body]).toEqual([
    131,
    quoted,
    expect.stringContaining('1 to delete'),
  ]);

  expect(
    (await runAction(lab, { base: 'main', path: '$(touch injected)', token: 'writer' }, { api })).code,
  ).toBe(2);
  expect([existsSync(join(lab.dir, 'injected')), comments[130].body]).toEqual([
    false,
    expect.stringContaining('No plan could be made'),
  ]);

  expect(await runAction(lab, { base: 'main', path: 'deploy', token: 'reader' }, { api })).toMatchObject({
    code: 0,
    summary: expect.stringContaining('1 to delete'),
    log: expect.stringContaining('may not comment'),
  });
});

it('refuses a switch that is neither true nor false', async () =>
  expect(await runAction(await openLab(), { path: '.', follow: 'maybe' })).toMatchObject({
    code: 2,
    summary: expect.stringContaining('the input "follow" is "maybe"'),
  }));

it('refuses a link out of the repository, also with no base', async () => {
  const lab = await openLab();
  symlinkSync(join(tempDir({ file: yamlOf(configMap('a')) }), 'file'), join(lab.dir, 'a.yaml'));
  expect(await runAction(lab, { path: '.', base: '' })).toMatchObject({
    code: 2,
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

describe('the base', () => {
  /** The target has moved on since the event's base. The checkout is one commit deep, as actions/checkout makes it. */
  async function pullRequestIn(lab) {
    const { git, commit } = await repositoryIn(lab, { 'deploy/a.yaml': yamlOf(configMap('a')) });
    const shaOf = async (ref) => (await run('git', ['rev-parse', ref], { cwd: lab.dir })).stdout.trim();
    await commit({ 'deploy/mine.yaml': yamlOf(configMap('mine')) });
    await git('checkout', '--quiet', 'main');
    await commit({ 'deploy/theirs.yaml': yamlOf(configMap('theirs')) });
    const base = await shaOf('main');
    await commit({ 'deploy/later.yaml': yamlOf(configMap('later')) });
    await git('checkout', '--quiet', '-b', 'merge');
    await git('merge', '--quiet', '--no-edit', 'branch');
    const pullRequest = { base: { sha: base }, head: { sha: await shaOf('branch') } };
    return async (branch, inputs) => {
      const cwd = tempDir();
      await mustRun('git', ['clone', '--quiet', '--depth=1', `--branch=${branch}`, `file://${lab.dir}`, cwd]);
      const { outputs, log } = await runAction(
        lab,
        { path: 'deploy', cache: 'false', ...inputs },
        { pullRequest, cwd },
      );
      if (!outputs.report) return log;
      const { actions } = JSON.parse(readFileSync(outputs.report, 'utf8'));
      return actions.filter(({ cause }) => cause === 'change').map(({ name }) => name);
    };
  }

  it("is the merge's first parent, or else the merge base, and is never the checkout itself", async () => {
    const changedIn = await pullRequestIn(await openLab());
    expect([await changedIn('merge'), await changedIn('branch'), await changedIn('main')]).toEqual([
      ['mine'],
      ['mine'],
      expect.stringContaining("does not hold the pull request's commit"),
    ]);
  });

  it('keeps its meaning when it is given', async () => {
    const changedIn = await pullRequestIn(await openLab());
    expect(await changedIn('merge', { base: '' })).toEqual([]);
    expect(await changedIn('merge', { base: 'origin/branch' })).toEqual(['later', 'theirs']);
    expect(await changedIn('merge', { base: 'HEAD~2' })).toEqual(['later', 'mine']);
  });
});

it("gives each job of a matrix its own comment, and keeps a plain job's marker", async () => {
  const [lab, comments, store] = [await openLab(), [], emptyStore()];
  lab.write({ 'a.yaml': yamlOf(configMap('a')) });
  const api = await startGitHub(comments);
  for (const matrix of [undefined, { env: 'prod' }, { env: 'staging' }, { env: 'prod' }])
    await runAction(
      lab,
      { path: 'a.yaml', token: 'writer', base: '', cache: 'false' },
      { api, matrix, store },
    );
  expect(comments.map(({ body }) => body)).toEqual([
    expect.stringContaining(
      `<!-- kubeplan ${createHash('sha256').update('job').digest('hex').slice(0, 12)} -->`,
    ),
    expect.stringContaining('`env=prod`'),
    expect.stringContaining('`env=staging`'),
  ]);
  expect(Object.keys(store.artifacts)).toHaveLength(3);
});

it('links to the HTML report when it leaves things out, and says when a push changes nothing', async () => {
  const [lab, comments, store] = [await openLab(), [], emptyStore()];
  const api = await startGitHub(comments);
  const push = async (sha, object) => {
    lab.write({ 'a.yaml': yamlOf(object) });
    await runAction(
      lab,
      { path: 'a.yaml', token: 'writer', base: '', cache: 'false' },
      { api, store, pullRequest: { head: { sha } } },
    );
    return comments[0].body;
  };
  const long = configMap('a', { text: `${'a line of text\n'.repeat(5000)}the end\n` });
  await lab.seed([configMap('a')]);
  const first = await push('1111111', long);
  const [[name, html]] = Object.entries(store.artifacts);
  expect(first).toContain(`[The HTML report](https://github.invalid/artifacts/${name})`);
  expect([first.includes('the end'), html.includes('the end'), first.includes('changes nothing')]).toEqual([
    false,
    true,
    false,
  ]);
  expect(await push('2222222', long)).toContain(
    'The latest push changes nothing in this plan, which reads as it did at 1111111.',
  );
  expect(await push('3333333', configMap('a'))).toMatch(/No changes[^]*Planned at 3333333\.<\/sub>/);
  expect(comments).toHaveLength(1);
});

it.skipIf(!findProgram('micromamba', pathOf(process.env)))(
  'installs the renderer that is missing, and saves each cache once',
  async () => {
    const [lab, store] = [await openLab(), emptyStore()];
    lab.write({ 'app/kustomization.yaml': 'resources: [a.yaml]\n', 'app/a.yaml': yamlOf(configMap('a')) });
    const bin = tempDir();
    for (const name of ['node', 'bash', 'git', 'micromamba'])
      symlinkSync(findProgram(name, pathOf(process.env)), join(bin, name));
    const env = { PATH: bin, XDG_CACHE_HOME: tempDir() };
    const plan = () => runAction(lab, { kustomize: 'app', base: '' }, { env, store });
    expect(await plan()).toMatchObject({
      code: 0,
      outputs: { create: '1' },
      log: expect.stringContaining('Installing kustomize'),
    });
    expect(await plan()).toMatchObject({ code: 0, log: expect.not.stringContaining('Installing') });
    expect(store.keys).toEqual([
      expect.stringMatching(/^kubeplan-build-/),
      expect.stringMatching(/^kubeplan-programs-/),
      expect.stringMatching(/^kubeplan-renders-/),
    ]);
  },
);
