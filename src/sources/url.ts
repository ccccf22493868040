// Which URLs name the same source, and which may be dialled.
import { Unrendered } from '../model/errors.ts';
import { withoutCredentials } from '../model/words.ts';

/** Without scheme, user, port, case and a final `.git` or `/`, and with `host:path` read as `host/path`. */
export const canonicalUrl = (url: string): string =>
  url
    .trim()
    .toLowerCase()
    .replace(/^[a-z][a-z\d+.-]*:\/\//, '')
    .replace(/^[^/@]*@/, '')
    .replace(/^([^/:]+):(\d+(?=\/|$))?\/?/, (_, host: string, port?: string) =>
      /^(?:localhost|127\.)/.test(host) && port ? `${host}:${port}/` : `${host}/`,
    )
    .replace(/\/+$/, '')
    .replace(/\.git$/, '');

const HOST = String.raw`(?:\w[\w.-]*|\[[\da-f:]+\])`;
const WITH_SCHEME = new RegExp(
  String.raw`^(?:https?|ssh|oci)://(?:[\w%][^\s/@]*@)?${HOST}(?::\d+)?(?:/[^\s]*)?$`,
  'i',
);
const LIKE_SCP = new RegExp(String.raw`^\w[\w.-]*@${HOST}:[\w/~][^\s]*$`, 'i');

/** A branch chooses the URL. No other scheme is dialled, and no part of it can pass for a flag. */
export function refuseUndialable(url: string): void {
  if (!WITH_SCHEME.test(url) && !LIKE_SCP.test(url))
    throw new Unrendered(
      `"${withoutCredentials(url)}" is no http(s), ssh or oci URL, so it is not fetched. Pass --source URL=PATH.`,
      { code: 'source-unavailable' },
    );
}

export const isOnLoopback = (url: string): boolean =>
  /^\w+:\/\/(?:localhost|127\.\d+\.\d+\.\d+|\[::1\])(?:[:/]|$)/.test(url);
