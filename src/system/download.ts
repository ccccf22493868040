// The one HTTP client, apart from the Kubernetes API's. It goes through the proxy that the environment names.
import type { LookupAddress } from 'node:dns';
import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';

import { codeOf, messageOf, Unrendered, UserError } from '../model/errors.ts';
import { VERSION } from '../model/version.ts';
import { withoutCredentials } from '../model/words.ts';
import { addressesOf, isPublicAddress, type PrivateAddressRule } from './addresses.ts';
import { dispatcherFor, proxyFor, type TlsSettings } from './connections.ts';

export interface RequestOptions {
  readonly method?: Dispatcher.HttpMethod;
  /** With names in lower case. Of these, only `accept` follows a redirect to another origin. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Buffer;
  /** Set for a URL that a stranger chose. It is asked about each address that is not public, after redirects too. */
  readonly mayReachPrivate?: PrivateAddressRule;
  /** For the URL's own origin. */
  readonly tls?: TlsSettings;
  /** For all of it, with redirects and retries. */
  readonly timeLimitMs?: number;
  /** For a server that sends nothing, before or within its answer. */
  readonly stallLimitMs?: number;
  readonly sizeLimitBytes?: number;
  readonly onProgress?: (received: number, total: number | undefined) => void;
}

export interface Reply {
  /** Where the redirects ended. */
  readonly url: string;
  readonly status: number;
  readonly ok: boolean;
  header(name: string): string | undefined;
  readonly body: Buffer;
}

/** A source, or another server, did not give what was asked for. */
export class FetchFailed extends Unrendered {
  /** The cause alone, as a clause. */
  readonly reason: string;
  /** The network or the server is down, so that the same request may work later. */
  readonly isTransient: boolean;

  constructor(url: string, reason: string, isTransient = false, cause?: unknown) {
    super(
      `cannot fetch ${withoutCredentials(url)}: ${reason}. Check the URL${isTransient ? ' and the network' : ''}.`,
      { code: 'source-unavailable', cause },
    );
    this.reason = reason;
    this.isTransient = isTransient;
  }
}

/** KUBEPLAN_FETCH_TIMEOUT, in seconds, is the longest that one fetch may take. */
export function fetchLimits(env = process.env): { timeLimitMs: number; stallLimitMs: number } {
  const seconds = Number(env.KUBEPLAN_FETCH_TIMEOUT || 120);
  if (!(seconds > 0 && seconds <= 86_400))
    throw new UserError('KUBEPLAN_FETCH_TIMEOUT must be a number of seconds, of at most 86400.');
  return { timeLimitMs: Math.ceil(seconds * 1000), stallLimitMs: 30_000 };
}

const SIZE_LIMIT_BYTES = 256 * 2 ** 20;
const MOST_REDIRECTS = 10;
const MOST_RETRIES = 3;
const LONGEST_WAIT_MS = 15_000;

export const isBusy = (status: number): boolean => status === 429 || (status >= 500 && status !== 501);

/** How long to wait before asking again; undefined if this answer stands. */
export function retryDelay(
  { method, status, retryAfter }: { method: string; status: number; retryAfter?: string },
  retries: number,
  now: number,
): number | undefined {
  // GitHub's rate limit is a 403 with Retry-After.
  if (retries >= MOST_RETRIES || !(isBusy(status) || (status === 403 && retryAfter))) return undefined;
  // After another 5xx the server may have carried the POST out, and a second would do it twice.
  if (method === 'POST' && !retryAfter && status !== 429 && status !== 503) return undefined;
  const asked = /^\d+$/.test(retryAfter ?? '')
    ? Number(retryAfter) * 1000
    : Date.parse(retryAfter ?? '') - now;
  const delay = Number.isNaN(asked) ? 250 * 2 ** retries : Math.max(0, asked);
  return delay <= LONGEST_WAIT_MS ? delay : undefined;
}

/**
 * The addresses that a connection must keep to, so that a second answer of the name server cannot change them. Undefined
 * if any will do, or if only the proxy can resolve the name.
 */
export async function permittedAddresses(
  url: URL,
  mayReachPrivate: PrivateAddressRule | undefined,
  isProxied: boolean,
): Promise<LookupAddress[] | undefined> {
  if (!mayReachPrivate || (await mayReachPrivate(url))) return undefined;
  const addresses = await addressesOf(url).catch((error: unknown) => {
    if (isProxied) return undefined;
    throw new FetchFailed(url.href, codeOf(error) ?? messageOf(error), true);
  });
  if (addresses?.some(({ address }) => !isPublicAddress(address)))
    throw new FetchFailed(
      url.href,
      `${url.host} is a loopback, link-local or private address, and neither the base nor the command line names it`,
    );
  return addresses;
}

export const basicLogin = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

async function exchange(url: URL, options: RequestOptions, signal: AbortSignal): Promise<Reply> {
  const { method = 'GET', body, tls, onProgress, sizeLimitBytes = SIZE_LIMIT_BYTES } = options;
  const { stallLimitMs = fetchLimits().stallLimitMs } = options;
  const addresses = await permittedAddresses(url, options.mayReachPrivate, proxyFor(url) !== undefined);

  const login = url.username && { authorization: basicLogin(unescape(url.username), unescape(url.password)) };
  const response = await (
    await dispatcherFor(url, addresses, tls)
  ).request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers: { 'user-agent': `kubeplan/${VERSION}`, ...login, ...options.headers },
    body,
    signal,
    headersTimeout: stallLimitMs,
    bodyTimeout: stallLimitMs,
  });
  const header = (name: string): string | undefined =>
    [response.headers[name] ?? []].flat().join(', ') || undefined;
  const ok = response.statusCode >= 200 && response.statusCode < 300;
  const total = Number(header('content-length')) || undefined;
  const chunks: Buffer[] = [];
  let received = 0;
  for await (const chunk of response.body as AsyncIterable<Buffer>) {
    received += chunk.length;
    if (Math.max(received, total ?? 0) > sizeLimitBytes)
      throw new FetchFailed(url.href, `it is larger than the limit of ${sizeLimitBytes / 2 ** 20} MiB`);
    chunks.push(chunk);
    if (ok) onProgress?.(received, total);
  }
  return { url: url.href, status: response.statusCode, ok, header, body: Buffer.concat(chunks) };
}

async function follow(start: URL, given: RequestOptions, signal: AbortSignal): Promise<Reply> {
  let [url, options, redirects, retries] = [start, given, 0, 0];
  for (;;) {
    const reply = await exchange(url, options, signal);
    const { method = 'GET', headers = {} } = options;
    const { status } = reply;
    const delay = retryDelay(
      { method, status, retryAfter: reply.header('retry-after') },
      retries,
      Date.now(),
    );
    if (delay !== undefined) {
      retries++;
      await sleep(delay, undefined, { signal });
      continue;
    }
    // Only 307 and 308 ask for the same method and body again.
    const redirecting = method === 'GET' || method === 'HEAD' ? [301, 302, 303, 307, 308] : [307, 308];
    const location = redirecting.includes(status) ? reply.header('location') : undefined;
    if (!location) return reply;
    const next = URL.canParse(location, url.href) ? new URL(location, url) : undefined;
    if (!next || !/^https?:$/.test(next.protocol))
      throw new FetchFailed(url.href, 'it redirects to no http(s) URL');
    if (++redirects > MOST_REDIRECTS)
      throw new FetchFailed(url.href, `it redirects over ${MOST_REDIRECTS} times`);
    if (next.origin !== url.origin)
      options = {
        ...options,
        tls: { ca: options.tls?.ca },
        headers: headers.accept ? { accept: headers.accept } : {},
      };
    url = next;
  }
}

const CUT = 'the connection was cut before the download was complete';
const STALLED = 'the server stopped answering';
const NETWORK_PROBLEMS: Readonly<Record<string, string>> = {
  ECONNRESET: CUT,
  UND_ERR_SOCKET: CUT,
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: CUT,
  UND_ERR_BODY_TIMEOUT: STALLED,
  UND_ERR_HEADERS_TIMEOUT: STALLED,
  UND_ERR_CONNECT_TIMEOUT: 'the server does not answer',
  UND_ERR_ABORTED: 'the proxy refused the connection',
};

/** Gives the server's whole answer, whatever its status. Rejects with `FetchFailed` if there is none. */
export async function request(address: string, options: RequestOptions = {}): Promise<Reply> {
  if (!URL.canParse(address) || !/^https?:\/\//i.test(address))
    throw new UserError(`"${withoutCredentials(address)}" is not a URL.`);
  const { timeLimitMs = fetchLimits().timeLimitMs } = options;
  const signal = AbortSignal.timeout(timeLimitMs);
  try {
    return await follow(new URL(address), options, signal);
  } catch (error) {
    if (error instanceof FetchFailed) throw new FetchFailed(address, error.reason, error.isTransient);
    if (error instanceof UserError) throw error;
    const code = codeOf(error) ?? 'the request failed';
    const reason = signal.aborted ? `it took over ${timeLimitMs / 1000} s` : (NETWORK_PROBLEMS[code] ?? code);
    throw new FetchFailed(address, reason, true, error);
  }
}

/** The content at a URL. Any status but success is a `FetchFailed`. */
export async function download(address: string, options?: RequestOptions): Promise<Buffer> {
  const { ok, status, body } = await request(address, options);
  if (!ok) throw new FetchFailed(address, `the server answered ${status}`, isBusy(status));
  return body;
}
