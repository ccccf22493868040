// What GitHub's runner tells an action, and how an action answers. action.yml passes each input as INPUT_*.
import { appendFileSync } from 'node:fs';

import { UserError } from '../../model/errors.ts';
import { canonicalJson, stringifyJson, tryParseJson } from '../../model/json-text.ts';
import { entriesOf, isEmpty, recordAt, textAt } from '../../model/json.ts';
import type { CommentSettings } from '../forges/comment.ts';

const { env } = process;

/** The files that the first step leaves for the second. */
export const FILES = { report: 'report.json', html: 'plan.html', stderr: 'stderr.txt' };

export const input = (name: string): string =>
  (env[`INPUT_${name.toUpperCase().replaceAll('-', '_')}`] ?? '').trim();

export const linesOf = (name: string): string[] =>
  input(name)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

/** Undefined if it is not set. A spelling that is not known is refused: as "false", it would turn a part of the check off. */
export function switchInput(name: string): boolean | undefined {
  const text = input(name);
  if (text === '') return undefined;
  if (/^(?:true|yes|on|1)$/i.test(text)) return true;
  if (/^(?:false|no|off|0)$/i.test(text)) return false;
  throw new UserError(`the input "${name}" is "${text}". Write true or false.`);
}

/** The job as `check` sees it, with the action's token. */
export const jobEnvironment = (): NodeJS.ProcessEnv => ({
  ...env,
  INPUT_TOKEN: undefined,
  KUBEPLAN_TOKEN: input('token') || env.KUBEPLAN_TOKEN,
});

/** Each entry of a matrix has a comment of its own, unless `comment-id` is given. */
export function commentIdentity(): Pick<CommentSettings, 'id' | 'label'> {
  const isDefault = !env.GITHUB_JOB || input('comment-id') === env.GITHUB_JOB;
  const matrix = isDefault ? recordAt(tryParseJson(env.MATRIX ?? '')) : {};
  return {
    id: input('comment-id') + (isEmpty(matrix) ? '' : canonicalJson(matrix)),
    label: entriesOf(matrix)
      .map(([key, value]) => `${key}=${textAt(value) ?? stringifyJson(value)}`)
      .join(', '),
  };
}

export function setOutputs(outputs: Readonly<Record<string, string | number>>): void {
  const lines = Object.entries(outputs).map(([name, value]) => `${name}=${value}\n`);
  if (env.GITHUB_OUTPUT) appendFileSync(env.GITHUB_OUTPUT, lines.join(''));
}
