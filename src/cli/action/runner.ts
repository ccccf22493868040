// What GitHub's runner tells an action, and how an action answers. action.yml passes each input as INPUT_*.
import { createHash } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { canonicalJson, tryParseJson } from '../../model/json-text.ts';
import { at, isEmpty, type Json, type JsonObject, recordAt } from '../../model/json.ts';

const { env } = process;

export const input = (name: string): string =>
  (env[`INPUT_${name.toUpperCase().replaceAll('-', '_')}`] ?? '').trim();

export const linesOf = (name: string): string[] =>
  input(name)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

/** Undefined for another event. */
export const pullRequest = (): Json | undefined =>
  env.GITHUB_EVENT_PATH
    ? at(tryParseJson(readFileSync(env.GITHUB_EVENT_PATH, 'utf8')), 'pull_request')
    : undefined;

/** The job's values in its matrix. A `comment-id` that was given tells comments apart by itself. */
export const matrix = (): JsonObject =>
  !env.GITHUB_JOB || input('comment-id') === env.GITHUB_JOB ? recordAt(tryParseJson(env.MATRIX ?? '')) : {};

/** Tells this plan's comment and artifact from the others of the pull request. */
export const planId = (): string =>
  createHash('sha256')
    .update(input('comment-id') + (isEmpty(matrix()) ? '' : canonicalJson(matrix())))
    .digest('hex')
    .slice(0, 12);

export function setOutputs(outputs: Readonly<Record<string, string | number>>): void {
  const lines = Object.entries(outputs).map(([name, value]) => `${name}=${value}\n`);
  if (env.GITHUB_OUTPUT) appendFileSync(env.GITHUB_OUTPUT, lines.join(''));
}
