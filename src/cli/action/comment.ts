// Keeps one comment on a pull request up to date, through GitHub's issue comments API.
import { tryParseJson } from '../../model/json-text.ts';
import { type Json, listAt, numberAt, textAt } from '../../model/json.ts';
import { type Reply, request } from '../../system/download.ts';

export interface Thread {
  readonly api: string;
  /** `owner/name` */
  readonly repository: string;
  readonly number: number;
  readonly token: string;
}

export type Posted = 'created' | 'updated' | 'forbidden';

/** GitHub answers 404 as well as 403 to a token that lacks the right. */
const isRefusal = ({ status }: Reply): boolean => status === 403 || status === 404;

export async function upsertComment(
  { api, repository, number, token }: Thread,
  marker: string,
  /** Given the comment as it stands, if there is one. */
  textAfter: (previous: string | undefined) => string,
): Promise<Posted> {
  const call = async (method: 'GET' | 'POST' | 'PATCH', path: string, body?: object): Promise<Reply> => {
    const headers = {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
    };
    const response = await request(api + path, { method, headers, body: body && JSON.stringify(body) });
    if (!response.ok && !isRefusal(response))
      throw new Error(`GitHub answered ${response.status} to ${method} ${path}`);
    return response;
  };
  // Anyone can paste the marker into a comment. A workflow's own token has no user, and posts as a bot.
  const self = await call('GET', '/user');
  const login = self.ok ? textAt(tryParseJson(self.body.toString()), 'login') : undefined;
  const isOurs = (comment: Json): boolean =>
    textAt(comment, 'body')?.startsWith(marker) === true &&
    (login ? textAt(comment, 'user', 'login') === login : textAt(comment, 'user', 'type') === 'Bot');

  const comments = `/repos/${repository}/issues/${number}/comments`;
  let ours: Json | undefined;
  for (let page = 1, more = true; more && ours === undefined; page++) {
    const response = await call('GET', `${comments}?per_page=100&page=${page}`);
    if (!response.ok) return 'forbidden';
    ours = listAt(tryParseJson(response.body.toString())).find(isOurs);
    more = response.header('link')?.includes('rel="next"') === true;
  }
  const body = { body: `${marker}\n${textAfter(textAt(ours, 'body'))}` };
  const response = await (ours === undefined
    ? call('POST', comments, body)
    : call('PATCH', `/repos/${repository}/issues/comments/${numberAt(ours, 'id')}`, body));
  return !response.ok ? 'forbidden' : ours === undefined ? 'created' : 'updated';
}
