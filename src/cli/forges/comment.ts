// The one comment that `check` keeps on a pull request, and the lines of the description that accept a change.
import { createHash } from 'node:crypto';

import { digestOf } from '../../model/digest.ts';
import { messageOf } from '../../model/errors.ts';
import { shorten } from '../../model/words.ts';
import type { Report } from '../../report/document.ts';
import { code, codeBlock } from '../../report/formats/markdown-text.ts';
import { ACCEPT_PREFIX, type CommentOptions, formatMarkdown } from '../../report/formats/markdown.ts';
import { printable } from '../../report/formats/text.ts';
import { upsertComment } from './api.ts';
import type { PullRequest } from './forge.ts';

/** A report, or the message that says why there is none. */
export type CheckResult = Report | string;

export interface CommentSettings {
  /** Tells the comment from those of other jobs. */
  readonly id: string;
  /** For a reader, which of several jobs wrote it. */
  readonly label?: string;
  readonly reportUrl?: string;
}

/** Short, and safe in a marker or an artifact's name. It must not change, or old comments would no longer be found. */
export const hashOfId = (id: string): string => createHash('sha256').update(id).digest('hex').slice(0, 12);

export function commentText(result: CheckResult, options: CommentOptions): string {
  if (typeof result !== 'string') return formatMarkdown(result, options);
  const lines = result
    .trimEnd()
    .split('\n')
    .slice(-30)
    .map((line) => `  ${printable(shorten(line, 1000))}`);
  return `### ❌ No plan could be made, so nothing was checked.\n\n${codeBlock(lines)}\n`;
}

/** Says which job and commit the plan is for. Its hidden line lets the next run tell whether a push changed the plan. */
export function footerOf(
  result: CheckResult,
  label: string | undefined,
  head: string | undefined,
  previous = '',
): string {
  const digest =
    typeof result === 'string'
      ? undefined
      : digestOf(formatMarkdown(result, { detail: 'full' })).slice(0, 16);
  const [, oldDigest, since = head] =
    /<!-- plan (\w+) since (\w+) -->\s*(?:<!-- kubeplan \w+ -->\s*)?$/.exec(previous) ?? [];
  const isSame = digest !== undefined && digest === oldDigest;
  const sentences = [
    label && `Job ${code(label)}.`,
    head && `Planned at ${head.slice(0, 7)}.`,
    isSame &&
      since !== head &&
      `The latest push changes nothing in this plan, which reads as it did at ${since?.slice(0, 7)}.`,
  ].filter(Boolean);
  return [
    sentences.length > 0 ? `\n<sub>${sentences.join(' ')}</sub>\n` : '',
    digest && head ? `\n<!-- plan ${digest} since ${isSame ? since : head} -->\n` : '',
  ].join('');
}

/** Resolves with the reason if the comment could not be written, since that changes no verdict. */
export async function postComment(
  { api, head, isQueued }: PullRequest,
  result: CheckResult,
  { id, label, reportUrl }: CommentSettings,
): Promise<string | undefined> {
  if (isQueued) return undefined;
  if (!api) return 'No comment was written: there is no token. Set KUBEPLAN_TOKEN, or pass --no-comment.';
  try {
    const text = commentText(result, { reportUrl, budget: api.budget });
    await upsertComment(
      api,
      `<!-- kubeplan ${hashOfId(id)} -->`,
      (previous) => text + footerOf(result, label, head, previous),
    );
    return undefined;
  } catch (error) {
    return `No comment was written: ${messageOf(error)}`;
  }
}

/** What stands in an HTML comment does not count: reviewers do not see it, and templates keep their examples there. */
export const patternsAcceptedIn = (description: string): string[] =>
  description
    .replace(/<!--[^]*?(?:-->|$)/g, '')
    .split(/\r\n?|\n/)
    .map((line) => line.replaceAll('`', '').trim())
    .filter((line) => line.startsWith(ACCEPT_PREFIX))
    .map((line) => line.slice(ACCEPT_PREFIX.length).trim())
    .filter(Boolean);
