// The few requests that `check` makes to a forge.
import { setTimeout as sleep } from 'node:timers/promises';

import { orUserError, UserError } from '../../model/errors.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { isList, isRecord, type Json, numberAt, textAt } from '../../model/json.ts';
import { withoutCredentials } from '../../model/words.ts';
import { type Reply, request } from '../../system/download.ts';
import type { PullRequest, PullRequestApi } from './forge.ts';

const LONGEST_WAIT_MS = 120_000;
const MOST_WAITS = 2;
const MOST_PAGES = 500;

/** The time until a rate limit ends, or undefined if the reply is none. GitHub's is a 403, like a lack of rights. */
export function rateLimitWait(
  { status, header }: Pick<Reply, 'status' | 'header'>,
  now: number,
): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  if (/^\d+$/.test(header('retry-after') ?? '')) return Number(header('retry-after')) * 1000;
  const reset = Number(header('x-ratelimit-reset') ?? header('ratelimit-reset'));
  const isSpent = status === 429 || header('x-ratelimit-remaining') === '0';
  return isSpent && reset ? Math.max(0, reset * 1000 - now) + 1000 : undefined;
}

/** A token that lacks the right may get a 404 too. */
const isRefusal = ({ status }: Reply): boolean => [401, 403, 404].includes(status);

/** Resolves with a success or a refusal. `request` itself waits out only a short rate limit. */
async function call(
  api: PullRequestApi,
  method: 'GET' | 'POST' | 'PATCH' | 'PUT',
  url: string,
  body?: object,
): Promise<Reply> {
  for (let waits = 0; ; waits++) {
    const reply = await request(url, {
      method,
      headers: { ...api.headers, ...(body && { 'content-type': 'application/json' }) },
      body: body && JSON.stringify(body),
      timeLimitMs: 60_000,
    });
    const wait = rateLimitWait(reply, Date.now());
    if (wait === undefined && (reply.ok || isRefusal(reply))) return reply;
    if (wait === undefined)
      throw new UserError(`${api.forge} answered ${reply.status} to ${method} ${withoutCredentials(url)}.`);
    if (wait > LONGEST_WAIT_MS || waits === MOST_WAITS)
      throw new UserError(`${api.forge}'s rate limit lasts another ${Math.ceil(wait / 1000)} s.`);
    await sleep(wait);
  }
}

const contentOf = (reply: Reply): Json | undefined =>
  reply.ok ? tryParseJson(reply.body.toString()) : undefined;

/** A job that is run again keeps its old event, and GitLab cuts its variable short, so the API is asked first. */
export async function currentDescription({ api, description }: PullRequest): Promise<string> {
  const reply = api && (await orUserError(call(api, 'GET', api.pullRequest)));
  const current = !api || !reply || reply instanceof UserError ? undefined : contentOf(reply);
  return api && isRecord(current) ? (textAt(current, api.descriptionField) ?? '') : description;
}

const mayNotComment = ({ forge }: PullRequestApi, { status }: Reply): UserError =>
  new UserError(`the token may not comment (${forge} answered ${status}).`, { code: 'forbidden' });

async function findComment(api: PullRequestApi, marker: string): Promise<Json | undefined> {
  const self = contentOf(await call(api, 'GET', api.user));
  // Anyone can paste the marker into a comment. Release 0.1.0 wrote it first, and now it comes last.
  const isOurs = (comment: Json): boolean => {
    const body = textAt(comment, 'body')?.trim() ?? '';
    return (body.endsWith(marker) || body.startsWith(marker)) && api.isAuthor(comment, self);
  };
  for (let page = 1; page <= MOST_PAGES; page++) {
    const reply = await call(api, 'GET', `${api.comments}?per_page=100&page=${page}`);
    if (!reply.ok) throw mayNotComment(api, reply);
    const comments = contentOf(reply);
    if (!isList(comments)) throw new UserError(`${api.forge} did not answer with a list of comments.`);
    const ours = comments.find(isOurs);
    if (ours || !(reply.header('x-next-page') || reply.header('link')?.includes('rel="next"'))) return ours;
  }
  throw new UserError(`the pull request has over ${MOST_PAGES} pages of comments.`);
}

/** `textAfter` is given the comment as it stands, if there is one. */
export async function upsertComment(
  api: PullRequestApi,
  marker: string,
  textAfter: (previous: string | undefined) => string,
): Promise<void> {
  const ours = await findComment(api, marker);
  const id = numberAt(ours, 'id');
  const { method, url } = id === undefined ? { method: 'POST' as const, url: api.comments } : api.edit(id);
  const reply = await call(api, method, url, { body: `${textAfter(textAt(ours, 'body'))}\n${marker}` });
  if (!reply.ok) throw mayNotComment(api, reply);
}
