// The GitHub Action's program. Its inputs come from the environment, as INPUT_*; action.yml lists them.
import { createHash } from 'node:crypto';
import { appendFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { messageOf } from '../../model/errors.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { numberAt } from '../../model/json.ts';
import { annotation, renderGithub } from '../../render/github.ts';
import { diffBlock } from '../../render/markdown-text.ts';
import { renderMarkdown } from '../../render/markdown.ts';
import { printable } from '../../render/text.ts';
import { parseStored } from '../../report/stored.ts';
import { scratchDirectory, SIGNALS } from '../../system/cleanup.ts';
import { runProgram } from '../../system/program.ts';
import { EXIT } from '../exit-codes.ts';
import { note, print } from '../terminal.ts';
import { upsertComment } from './comment.ts';

const { env } = process;
const input = (name: string): string =>
  (env[`INPUT_${name.toUpperCase().replaceAll('-', '_')}`] ?? '').trim();
const linesOf = (name: string): string[] =>
  input(name)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

/** Each value is one argument that starts with its flag, so no input can pass for another flag. */
const planArguments = (): string[] => [
  ...linesOf('path').map((path) => `--filename=${path}`),
  ...[
    'kustomize',
    'chart',
    'values',
    'set',
    'release',
    'crds',
    'namespace',
    'context',
    'inventory',
    'field-manager',
    'base',
    'fail-on',
    'config',
    'app',
    'source',
    'assume',
    'kube-version',
  ].flatMap((name) => linesOf(name).map((value) => `--${name}=${value}`)),
  ...['recursive', 'sandbox', 'follow', 'offline', 'read-only', 'simulate']
    .filter((name) => input(name) === 'true')
    .map((name) => `--${name}`),
];

async function comment(markdown: string): Promise<void> {
  const number = env.GITHUB_EVENT_PATH
    ? numberAt(tryParseJson(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')), 'pull_request', 'number')
    : undefined;
  if (input('comment') !== 'true' || !number || !input('token') || !env.GITHUB_API_URL) return;
  const marker = `<!-- kubeplan ${createHash('sha256').update(input('comment-id')).digest('hex').slice(0, 12)} -->`;
  try {
    const posted = await upsertComment(
      { api: env.GITHUB_API_URL, repository: env.GITHUB_REPOSITORY ?? '', number, token: input('token') },
      marker,
      markdown,
    );
    if (posted === 'forbidden')
      await print(
        annotation(
          'notice',
          'kubeplan',
          'The token may not comment, so the plan is only in the job summary.',
        ),
      );
  } catch (error) {
    await print(annotation('warning', 'kubeplan', `The comment was not written: ${messageOf(error)}`));
  }
}

const cli = fileURLToPath(new URL('../bin/kubeplan.js', import.meta.url));
const scratch = scratchDirectory('kubeplan-action-');
const cancel = new AbortController();
const stop = (signal: NodeJS.Signals): void => cancel.abort(128 + constants.signals[signal]);
for (const signal of SIGNALS) process.on(signal, stop);
const { code, stdout, stderr } = await runProgram(
  process.execPath,
  [cli, 'plan', '--output=json', '--untrusted', ...planArguments()],
  { env: { ...env, INPUT_TOKEN: undefined, TMPDIR: scratch.path }, cancel: cancel.signal },
);
if (cancel.signal.aborted) process.exit(cancel.signal.reason as number);
for (const signal of SIGNALS) process.off(signal, stop);
if (stderr) note(stderr);
const outputs: Record<string, string | number> = { 'exit-code': code ?? EXIT.noPlan };
let markdown = `### No plan could be made\n\n${diffBlock(
  stderr
    .split('\n')
    .map((line) => `  ${printable(line)}`)
    .slice(-30),
)}\n`.slice(0, 60_000);
const stored = stdout.length > 0 ? parseStored(stdout.toString(), 'the report') : undefined;
if (stored?.is === 'report') {
  const report = join(mkdtempSync(join(env.RUNNER_TEMP ?? tmpdir(), 'kubeplan-')), 'report.json');
  writeFileSync(report, stdout);
  Object.assign(outputs, stored.report.summary, { report });
  markdown = renderMarkdown(stored.report);
  await print(renderGithub(stored.report));
}
if (env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, markdown);
if (env.GITHUB_OUTPUT)
  appendFileSync(
    env.GITHUB_OUTPUT,
    Object.entries(outputs)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
await comment(markdown);
process.exit(EXIT.fine);
