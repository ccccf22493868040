// The action's first step: plan, and leave the report in a directory for the steps that publish it.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import type { Report } from '../../report/document.ts';
import { formatGithub } from '../../report/formats/github.ts';
import { formatHtml } from '../../report/formats/html.ts';
import { parseStored } from '../../report/stored.ts';
import { scratchDirectory, SIGNALS } from '../../system/cleanup.ts';
import { type Finished, runProgram } from '../../system/program.ts';
import { nearestDirectory } from '../../system/repository.ts';
import { EXIT } from '../exit-codes.ts';
import { flagName } from '../flag.ts';
import { ROWS } from '../flags.ts';
import { repositoryFilesOf } from '../output.ts';
import { note, print } from '../terminal.ts';
import { prepareBase } from './base.ts';
import { input, linesOf, planId, pullRequest, setOutputs } from './runner.ts';

const { env } = process;

/** The files in the step's directory. */
export const FILES = { report: 'report.json', html: 'plan.html', stderr: 'stderr.txt' };

/** Each value is one argument that starts with its flag, so no input can pass for another flag. */
const planArguments = (base: string): string[] => [
  ...ROWS.flatMap(([key, { type, action }]) => {
    if (!action || key === 'base') return [];
    const [flag, name] = [flagName(key), action.name ?? flagName(key).slice(2)];
    if (type === 'switch') return input(name) === 'true' ? [flag] : [];
    return linesOf(name).map((value) => `${flag}=${value}`);
  }),
  ...(base ? [`--base=${base}`] : []),
];

/** A directory in the input's repository, which need not be checked out at the top of the workspace. */
const inputDirectory = (): string =>
  nearestDirectory(['path', 'kustomize', 'chart', 'config'].flatMap(linesOf)[0] ?? '.');

async function runPlan(args: readonly string[]): Promise<Finished> {
  const cli = fileURLToPath(new URL('../bin/kubeplan.js', import.meta.url));
  const scratch = scratchDirectory('kubeplan-action-');
  const cancel = new AbortController();
  const stop = (signal: NodeJS.Signals): void => cancel.abort(128 + constants.signals[signal]);
  for (const signal of SIGNALS) process.on(signal, stop);
  const finished = await runProgram(
    process.execPath,
    [cli, 'plan', '--output=json', '--untrusted', ...args],
    {
      env: { ...env, KUBEPLAN_INSTALL: 'true', INPUT_TOKEN: undefined, TMPDIR: scratch.path },
      cancel: cancel.signal,
    },
  );
  if (cancel.signal.aborted) process.exit(cancel.signal.reason as number);
  for (const signal of SIGNALS) process.off(signal, stop);
  return finished;
}

export async function plan(): Promise<void> {
  const remote = { server: env.GITHUB_SERVER_URL, token: input('token') };
  const base = await prepareBase(input('base'), inputDirectory(), pullRequest(), remote);
  const { code, stdout, stderr } = await runPlan(planArguments(base));
  if (stderr) note(stderr);
  const directory = mkdtempSync(join(env.RUNNER_TEMP ?? tmpdir(), 'kubeplan-'));
  writeFileSync(join(directory, FILES.stderr), stderr);
  setOutputs({ 'exit-code': code ?? EXIT.noPlan, directory });
  const stored = stdout.length > 0 ? parseStored(stdout.toString(), 'the report') : undefined;
  if (stored?.is !== 'report') return;

  const [report, html] = [join(directory, FILES.report), join(directory, FILES.html)];
  writeFileSync(report, stdout);
  writeFileSync(html, formatHtml(stored.report as Report, { showUnchanged: false }));
  setOutputs({ ...(stored.report as Report).summary, report, html, artifact: `kubeplan-${planId()}` });
  await print(
    formatGithub(stored.report as Report, {
      files: repositoryFilesOf({ values: linesOf('values'), config: input('config') || undefined }),
    }),
  );
}
