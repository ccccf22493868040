// The action's first step: run `check`, and leave the report in a directory for the steps that publish it.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { messageOf } from '../../model/errors.ts';
import { tryParseJson } from '../../model/json-text.ts';
import type { Report } from '../../report/document.ts';
import { formatGithub } from '../../report/formats/github.ts';
import { formatHtml } from '../../report/formats/html.ts';
import { scratchDirectory, SIGNALS } from '../../system/cleanup.ts';
import { type Finished, runProgram } from '../../system/program.ts';
import { EXIT } from '../exit-codes.ts';
import { hashOfId } from '../forges/comment.ts';
import { repositoryFilesOf } from '../output.ts';
import { note, print } from '../terminal.ts';
import { checkArguments } from './arguments.ts';
import { commentIdentity, FILES, input, jobEnvironment, linesOf, setOutputs, switchInput } from './runner.ts';

const { env } = process;

async function runCheck(): Promise<Pick<Finished, 'code' | 'stdout' | 'stderr'>> {
  // The second step reads it, but it is refused here, where that fails the job.
  switchInput('comment');
  const args = await checkArguments();
  const cli = fileURLToPath(new URL('../bin/kubeplan.js', import.meta.url));
  const scratch = scratchDirectory('kubeplan-action-');
  const cancel = new AbortController();
  const stop = (signal: NodeJS.Signals): void => cancel.abort(128 + constants.signals[signal]);
  for (const signal of SIGNALS) process.on(signal, stop);
  // The comment links to the HTML report, so it waits for the step that uploads that.
  const finished = await runProgram(
    process.execPath,
    [cli, 'check', '--output=json', '--no-comment', ...args],
    { env: { ...jobEnvironment(), TMPDIR: scratch.path }, cancel: cancel.signal },
  );
  if (cancel.signal.aborted) process.exit(cancel.signal.reason as number);
  for (const signal of SIGNALS) process.off(signal, stop);
  return finished;
}

export async function plan(): Promise<void> {
  const { code, stdout, stderr } = await runCheck().catch((error: unknown) => ({
    code: EXIT.noPlan,
    stdout: Buffer.alloc(0),
    stderr: `kubeplan: ${messageOf(error)}`,
  }));
  if (stderr) note(stderr);
  const directory = mkdtempSync(join(env.RUNNER_TEMP ?? tmpdir(), 'kubeplan-'));
  writeFileSync(join(directory, FILES.stderr), stderr);
  setOutputs({ 'exit-code': code ?? EXIT.noPlan, directory });
  const report = code === EXIT.noPlan ? undefined : (tryParseJson(stdout.toString()) as Report | undefined);
  if (!report) return;

  const paths = { report: join(directory, FILES.report), html: join(directory, FILES.html) };
  writeFileSync(paths.report, stdout);
  writeFileSync(paths.html, formatHtml(report, { showUnchanged: false }));
  setOutputs({
    ...report.summary,
    ...paths,
    verdict: report.verdict,
    artifact: `kubeplan-${hashOfId(commentIdentity().id)}`,
  });
  const files = repositoryFilesOf({ values: linesOf('values'), config: input('config') || undefined });
  await print(formatGithub(report, { files }));
}
