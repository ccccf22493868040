// The action's second step: the job summary and the comment. It comes after the HTML report's upload, to link to it.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { digestOf } from '../../model/digest.ts';
import { messageOf } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { entriesOf, numberAt, textAt } from '../../model/json.ts';
import type { Report } from '../../report/document.ts';
import { annotation } from '../../report/formats/github.ts';
import { code, diffBlock } from '../../report/formats/markdown-text.ts';
import { formatMarkdown } from '../../report/formats/markdown.ts';
import { printable } from '../../report/formats/text.ts';
import { parseStored } from '../../report/stored.ts';
import { print } from '../terminal.ts';
import { upsertComment } from './comment.ts';
import { FILES } from './plan.ts';
import { input, matrix, planId, pullRequest } from './runner.ts';

const { env } = process;

interface Outcome {
  readonly markdown: string;
  /** The same for two plans that read the same. Absent if there is no plan. */
  readonly digest?: string;
}

function outcomeIn(directory: string): Outcome {
  const file = join(directory, FILES.report);
  const stored = existsSync(file) ? parseStored(readFileSync(file, 'utf8'), 'the report') : undefined;
  if (stored?.is === 'report')
    return {
      markdown: formatMarkdown(stored.report as Report, { reportUrl: env.REPORT_URL || undefined }),
      digest: digestOf(formatMarkdown(stored.report as Report, { detail: 'full' })).slice(0, 16),
    };
  const lines = readFileSync(join(directory, FILES.stderr), 'utf8').split('\n').slice(-30);
  return {
    markdown: `### No plan could be made\n\n${diffBlock(lines.map((line) => `  ${printable(line)}`))}\n`,
  };
}

/** Says which job and commit the plan is for. Its hidden line lets the next run tell whether a push changed the plan. */
function footerOf({ digest }: Outcome, head: string, previous = ''): string {
  const [, oldDigest, since = head] = /<!-- plan (\w+) since (\w+) -->\s*$/.exec(previous) ?? [];
  const isSame = digest !== undefined && digest === oldDigest;
  const job = entriesOf(matrix()).map(([key, value]) => `${key}=${textAt(value) ?? stringifyJson(value)}`);
  const sentences = [
    job.length > 0 && `Job ${code(job.join(', '))}.`,
    head && `Planned at ${head.slice(0, 7)}.`,
    isSame &&
      since !== head &&
      `The latest push changes nothing in this plan, which reads as it did at ${since.slice(0, 7)}.`,
  ].filter(Boolean);
  return [
    sentences.length > 0 ? `\n<sub>${sentences.join(' ')}</sub>\n` : '',
    digest && head ? `\n<!-- plan ${digest} since ${isSame ? since : head} -->\n` : '',
  ].join('');
}

async function comment(outcome: Outcome): Promise<void> {
  const number = numberAt(pullRequest(), 'number');
  if (input('comment') !== 'true' || !number || !input('token') || !env.GITHUB_API_URL) return;
  try {
    const posted = await upsertComment(
      { api: env.GITHUB_API_URL, repository: env.GITHUB_REPOSITORY ?? '', number, token: input('token') },
      `<!-- kubeplan ${planId()} -->`,
      (previous) =>
        outcome.markdown + footerOf(outcome, textAt(pullRequest(), 'head', 'sha') ?? '', previous),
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

export async function publish(): Promise<void> {
  const outcome = outcomeIn(env.PLAN_DIRECTORY ?? '');
  if (env.GITHUB_STEP_SUMMARY) appendFileSync(env.GITHUB_STEP_SUMMARY, outcome.markdown);
  await comment(outcome);
}
