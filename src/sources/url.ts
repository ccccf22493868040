// Which URLs name the same source, and which may be fetched.
import { Unrendered } from '../model/errors.ts';
import { withoutCredentials } from '../model/words.ts';
import { fromTop } from './tree.ts';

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
  String.raw`^(?:https?|ssh|oci)://(?:[\w%][^\s/@\\?#]*@)?${HOST}(?::\d+)?(?:/[^\s]*)?$`,
  'i',
);
const LIKE_SCP = new RegExp(String.raw`^\w[\w.-]*@${HOST}:[\w/~][^\s]*$`, 'i');

/** A branch chooses the URL. No other scheme is fetched, and no part of it can pass for a flag. */
export function refuseUnfetchable(url: string): void {
  if (!WITH_SCHEME.test(url) && !LIKE_SCP.test(url))
    throw new Unrendered(
      `"${withoutCredentials(url)}" is no http(s), ssh or oci URL, so it is not fetched. Pass --source URL=PATH.`,
      { code: 'source-unavailable' },
    );
}

const DEFAULT_PORTS: Readonly<Record<string, string>> = { http: '80', https: '443', oci: '443', ssh: '22' };

export interface SourceAddress {
  readonly scheme: string;
  readonly host: string;
  readonly port: string;
  /** Without a final `.git` or `/`. */
  readonly path: string;
}

/** What decides who is sent a login. Unlike `canonicalUrl`, it keeps the scheme, the port and the path's case. */
export function sourceAddressOf(text: string): SourceAddress | undefined {
  const written = LIKE_SCP.test(text) ? `ssh://${text.replace(/:\/?(?![^[]*\])/, '/')}` : text;
  if (!URL.canParse(written)) return undefined;
  const { protocol, hostname, port, pathname } = new URL(written);
  const scheme = protocol.slice(0, -1);
  const usual = DEFAULT_PORTS[scheme];
  // git resolves `..` in an http(s) URL as we do. Over ssh, the server is given the path as it is written.
  if (!usual || (scheme === 'ssh' && /\/(?:\.|%2e){1,2}(?:\/|$)/i.test(written))) return undefined;
  const path = pathname.replace(/\/+$/, '').replace(/\.git$/, '');
  return { scheme, host: hostname.toLowerCase(), port: port || usual, path };
}

/** The repository ends at `//`, at `.git`, after Azure's `_git/NAME`, or else after two parts of the path. */
export function parseRemoteBase(entry: string): { url: string; path: string; ref: string } {
  const [address = '', query] = entry
    .replace(/^git::/i, '')
    .replace(/^github\.com[/:]/i, 'https://github.com/')
    .split('?');
  const [, host = '', rest = ''] = /^([a-z]+:\/\/[^/]+\/|[^/:]+[:/])(.*)$/is.exec(address) ?? [];
  const ends = [
    /^(.*?_git\/[^/]+)\/*(.*)$/,
    /^(.*?)\/\/(.*)$/,
    /^(.*?\.git)(?:\/(.*))?$/,
    /^([^/]*(?:\/[^/]+)?)\/?(.*)$/s,
  ];
  const [, repository = '', path = ''] = ends.map((pattern) => pattern.exec(rest)).find(Boolean) ?? [];
  const parameters = new URLSearchParams(query);
  return {
    url: host + repository,
    path: fromTop(path),
    ref: parameters.get('ref') ?? parameters.get('version') ?? '',
  };
}
