// The action's second step: the job summary and the comment. It comes after the HTML report's upload, to link to it.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { parseJson } from '../../model/json-text.ts';
import type { Report } from '../../report/document.ts';
import { annotation } from '../../report/formats/github.ts';
import { type CheckResult, commentText, postComment } from '../forges/comment.ts';
import { ciJobOf } from '../forges/detect.ts';
import { print } from '../terminal.ts';
import { commentIdentity, FILES, jobEnvironment, switchInput } from './runner.ts';

const { env } = process;

function resultIn(directory: string): CheckResult {
  const read = (name: string): string => readFileSync(join(directory, name), 'utf8');
  return existsSync(join(directory, FILES.report))
    ? (parseJson(read(FILES.report)) as unknown as Report)
    : read(FILES.stderr);
}

export async function publish(): Promise<void> {
  const [result, reportUrl] = [resultIn(env.PLAN_DIRECTORY ?? ''), env.REPORT_URL || undefined];
  if (env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, commentText(result, { reportUrl }));
  const { pullRequest } = ciJobOf(jobEnvironment());
  if (!pullRequest?.api || !switchInput('comment')) return;
  const problem = await postComment(pullRequest, result, { ...commentIdentity(), reportUrl });
  if (problem) await print(annotation('notice', 'kubeplan', `${problem} The plan is in the job summary.`));
}
