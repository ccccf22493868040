// A stand-in for GitHub: its comments API, and a runner for action.yml's steps.
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { expect } from 'vitest';
import { ROOT, run, tempDir } from './process.ts';
import { listen } from './proxy.ts';

export const ACTION = yaml.load(readFileSync(join(ROOT, 'action.yml'), 'utf8'));

export async function startGitHub(comments) {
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

/** The expressions that action.yml uses: a name or a quoted text, compared with == or !=, and joined by &&. */
function evaluate(expression, contexts) {
  if (expression.includes(' && ')) return expression.split(' && ').every((part) => evaluate(part, contexts));
  const [left, operator, right] = expression.split(/ ([=!]=) /);
  if (operator) return (evaluate(left, contexts) === evaluate(right, contexts)) === (operator === '==');
  if (expression === 'toJSON(matrix)') return JSON.stringify(contexts.matrix ?? null, null, 2);
  if (expression.startsWith("'")) return expression.slice(1, -1);
  return expression.split('.').reduce((value, key) => value?.[key], contexts) ?? '';
}

/** GitHub's own actions. `store` outlives a run. The caches record their keys, and hold no files. */
const actionsOn = (store) => ({
  'actions/cache/restore@v4': ({ key, 'restore-keys': prefix = key }) => {
    const found = store.keys.findLast((each) => each.startsWith(prefix));
    return { 'cache-hit': String(found === key), 'cache-matched-key': found };
  },
  'actions/cache/save@v4': ({ key }) => void store.keys.push(key),
  'actions/upload-artifact@v4': ({ name, path }) => {
    store.artifacts[name] = readFileSync(path, 'utf8');
    return { 'artifact-url': `https://github.invalid/artifacts/${name}` };
  },
});

export const emptyStore = () => ({ keys: [], artifacts: {} });

/** Runs the steps until one fails, in the lab's directory unless `cwd` is given. */
export async function runAction(
  lab,
  given,
  { api = '', pullRequest, matrix, store = emptyStore(), env, cwd = lab.dir } = {},
) {
  const temp = tempDir({
    event: JSON.stringify({ pull_request: { number: 7, ...pullRequest } }),
    summary: '',
  });
  const contexts = { github: { job: 'job' }, steps: {}, matrix };
  const filled = (values = {}) =>
    Object.fromEntries(
      Object.entries(values).map(([name, value]) => [
        name,
        String(value).replace(/\$\{\{ (.+?) \}\}/g, (_, inner) => evaluate(inner, contexts)),
      ]),
    );
  const defaults = Object.fromEntries(
    Object.entries(ACTION.inputs).map(([name, input]) => [name, input.default ?? '']),
  );
  contexts.inputs = { ...filled(defaults), ...given };
  const runner = {
    GITHUB_ACTION_PATH: ROOT,
    GITHUB_API_URL: api,
    GITHUB_JOB: 'job',
    GITHUB_REPOSITORY: 'team/shop',
    RUNNER_TEMP: temp,
    GITHUB_EVENT_PATH: join(temp, 'event'),
    GITHUB_OUTPUT: join(temp, 'output'),
    GITHUB_STEP_SUMMARY: join(temp, 'summary'),
    ...env,
  };
  const result = { code: 0, log: '' };
  for (const step of ACTION.runs.steps) {
    if (result.code !== 0 || (step.if && !evaluate(step.if, contexts))) continue;
    if (step.uses) {
      contexts.steps[step.id] = { outputs: actionsOn(store)[step.uses](filled(step.with)) };
      continue;
    }
    expect(step.run).not.toContain('${{');
    writeFileSync(runner.GITHUB_OUTPUT, '');
    const options = { ...lab.options({ env: { ...runner, ...filled(step.env) } }), cwd };
    const { code, stdout, stderr } = await run('bash', ['-eo', 'pipefail', '-c', step.run], options);
    Object.assign(result, { code, log: result.log + stdout + stderr });
    const lines = readFileSync(runner.GITHUB_OUTPUT, 'utf8').split('\n');
    contexts.steps[step.id] = { outputs: Object.fromEntries(lines.map((line) => line.split(/=(.*)/))) };
  }
  const outputs = filled(
    Object.fromEntries(Object.entries(ACTION.outputs).map(([name, { value }]) => [name, value])),
  );
  return { ...result, outputs, summary: readFileSync(runner.GITHUB_STEP_SUMMARY, 'utf8') };
}
