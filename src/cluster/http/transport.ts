import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

import { remember } from '../../model/collections.ts';
import { codeOf, UserError } from '../../model/errors.ts';
import { type JsonObject, textAt, without } from '../../model/json.ts';
import { ACCESS_REVIEW } from '../../model/kinds.ts';
import { VERSION } from '../../model/version.ts';
import type { Access } from '../access.ts';
import { failed, type Failure, networkFailure, type Result, succeeded } from '../failure.ts';
import { collectionPath } from '../paths.ts';
import { type Connection, type Exchange, Link, openConnection } from './connection.ts';
import { type Credential, Credentials } from './credentials.ts';
import { type Dial, dialer, timeoutError } from './dial.ts';
import { isLoopback, proxyFor } from './proxy.ts';
import { readResponse } from './response.ts';
import { Breaker, retryDelayMs } from './retry.ts';
import { Throttle } from './throttle.ts';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly accept?: string;
  readonly contentType?: string;
  readonly body?: string;
  /** Do not retry: the caller does, or a repeat would not be safe. */
  readonly once?: boolean;
  /** How long the server may stay silent, if that is less than usual. */
  readonly patienceMs?: number;
  /** Judges a successful answer; one that is not what was asked for counts as broken. */
  readonly expects?: (answer: JsonObject) => boolean;
  /** It is sent at once, however many requests are waiting. */
  readonly skipsQueue?: boolean;
  /** Asked just before each attempt. A failure ends the request unsent. */
  readonly objection?: () => Promise<Failure | undefined>;
}

export interface TransportOptions {
  readonly concurrency?: number;
  /** The bound on a whole request; 0 is none. Without it, only silence is bounded. */
  readonly requestTimeoutMs?: number;
  /** It sends nothing but GETs, and reviews of the identity's own rights. */
  readonly readOnly?: boolean;
}

export type Sender = Pick<Transport, 'send'>;
export type ApiClient = Pick<Transport, 'send' | 'stream' | 'reconnect'>;

const isRead = ({ method, path }: Request): boolean =>
  method === 'GET' || (method === 'POST' && path.split('?')[0] === collectionPath(ACCESS_REVIEW, ''));

const DEFAULT_CONCURRENCY = 64;
/** Just over the 34 s that the API server gives a write and its webhooks. */
const SILENCE_MS = 35_000;
/** API servers allow 100 streams on a connection. */
const MOST_WATCHES_A_LINK = 90;

/** All traffic to one server: credentials, bounded concurrency, timeouts and retries. */
export class Transport {
  readonly #access: Access;
  readonly #options: TransportOptions;
  readonly #impersonated = new Map<string, Transport>();
  readonly #timeoutMs: number | undefined;
  readonly #credentials: Credentials;
  readonly #throttle: Throttle;
  readonly #breaker = new Breaker();
  readonly #proxy: URL | undefined;
  readonly #compress: boolean;
  #dialer: { readonly cert: string; readonly dial: Dial } | undefined;
  readonly #requests = new Link();
  /** Watches have connections of their own, so that they never use up the streams that requests need. */
  readonly #watches: Link[] = [];
  #closed = false;

  constructor(access: Access, options: TransportOptions = {}) {
    this.#access = access;
    this.#options = options;
    this.#timeoutMs = options.requestTimeoutMs;
    this.#credentials = new Credentials(access);
    this.#throttle = new Throttle(options.concurrency ?? DEFAULT_CONCURRENCY);
    this.#proxy = proxyFor(access.server, textAt(access.cluster, 'proxy-url'), process.env);
    this.#compress = !isLoopback(access.server) && access.cluster['disable-compression'] !== true;
  }

  get readOnly(): boolean {
    return this.#options.readOnly === true;
  }

  /** The same server and credentials, acting as another user. */
  impersonating(name: string): Transport {
    const user = { ...without(this.#access.user, 'as-groups', 'as-uid', 'as-user-extra'), as: name };
    return remember(this.#impersonated, name, () => new Transport({ ...this.#access, user }, this.#options));
  }

  /** The same connection, with these settings on every request. */
  with(settings: Pick<Request, 'skipsQueue' | 'objection'>): ApiClient {
    return {
      send: (request) => this.send({ ...request, ...settings }),
      stream: (path, signal) => this.stream(path, signal),
      reconnect: () => this.reconnect(),
    };
  }

  async send(request: Request): Promise<Result<JsonObject>> {
    if (this.readOnly && !isRead(request))
      throw new Error(`a read-only client cannot send ${request.method}`);
    const failures: Failure[] = [];
    let renewals = 0;
    for (;;) {
      const result = await (request.skipsQueue
        ? this.#attempt(request)
        : this.#throttle.run(() => this.#attempt(request)));
      if (result.ok || this.#closed || this.#breaker.refusal(performance.now())) return result;
      if (result.failure.status === 401 && renewals++ < 2) continue;
      failures.push(result.failure);
      const delay =
        request.once && result.failure.status !== 429 ? undefined : retryDelayMs(failures, Math.random());
      if (delay === undefined) return result;
      await sleep(delay);
    }
  }

  /** Opens a long answer, such as a watch. It takes no slot and is not retried; `signal` ends it. */
  async stream(path: string, signal: AbortSignal): Promise<Result<Readable>> {
    const credential = await this.#credentials.current();
    const link = this.#watches.find(({ streams }) => streams < MOST_WATCHES_A_LINK) ?? new Link();
    if (!this.#watches.includes(link)) this.#watches.push(link);
    link.streams++;
    const result = await this.#openStream(path, signal, credential, link);
    if (result.ok && !result.value.closed) result.value.once('close', () => link.streams--);
    else link.streams--;
    return result;
  }

  async #openStream(
    path: string,
    signal: AbortSignal,
    credential: Credential,
    link: Link,
  ): Promise<Result<Readable>> {
    let timer: NodeJS.Timeout | undefined;
    try {
      const exchange = await this.#start({ method: 'GET', path }, credential, link);
      const cancel = (): void => exchange.cancel(new Error('cancelled'));
      timer = setTimeout(() => exchange.cancel(timeoutError('the server did not answer')), SILENCE_MS);
      signal.addEventListener('abort', cancel, { once: true });
      if (signal.aborted) cancel();
      const response = await exchange.response.finally(() => signal.removeEventListener('abort', cancel));
      if (response.status === 401) this.#credentials.discard(credential);
      if (response.status !== 200) {
        const result = await readResponse(response, () => undefined);
        return failed(
          result.ok ? networkFailure(new Error(`unexpected status ${response.status}`)) : result.failure,
        );
      }
      signal.addEventListener('abort', cancel, { once: true });
      return succeeded(response.body.once('close', () => signal.removeEventListener('abort', cancel)));
    } catch (error) {
      return failed(networkFailure(error));
    } finally {
      clearTimeout(timer);
    }
  }

  /** Makes the next request open a new connection, for when this one may be dead without a word. */
  reconnect(): void {
    for (const link of [this.#requests, ...this.#watches]) link.retire();
  }

  close(): void {
    this.#closed = true;
    for (const link of [this.#requests, ...this.#watches]) link.close();
  }

  async #attempt(request: Request): Promise<Result<JsonObject>> {
    const refusal =
      this.#breaker.refusal(performance.now()) ?? (request.objection && (await request.objection()));
    if (refusal) return failed(refusal);
    const credential = await this.#credentials.current();
    const startedAt = performance.now();
    const result = await this.#exchange(request, credential).catch((error: unknown) => {
      if (error instanceof UserError) throw error;
      if (codeOf(error) === 'ETIMEDOUT') this.reconnect();
      return failed(networkFailure(error));
    });
    const failure = result.ok ? undefined : result.failure;
    this.#breaker.record(failure, startedAt, performance.now());
    if (failure?.status === 401) this.#credentials.discard(credential);
    if (failure?.status === 429) this.#throttle.easeOff(startedAt);
    else this.#throttle.recover();
    return result;
  }

  async #exchange(request: Request, credential: Credential): Promise<Result<JsonObject>> {
    const exchange = await this.#start(request, credential, this.#requests);
    const limit = this.#timeoutMs ?? request.patienceMs ?? SILENCE_MS;
    const timer =
      limit > 0
        ? setTimeout(() => exchange.cancel(timeoutError(`no answer within ${limit / 1000} s`)), limit)
        : undefined;
    try {
      const result = await readResponse(
        await exchange.response,
        () => this.#timeoutMs === undefined && timer?.refresh(),
      );
      if (result.ok && request.expects?.(result.value) === false)
        throw new Error('the answer is not what the Kubernetes API gives');
      return result;
    } finally {
      clearTimeout(timer);
    }
  }

  async #start(
    { method, path, accept, contentType, body }: Request,
    credential: Credential,
    link: Link,
  ): Promise<Exchange> {
    const headers = {
      ...credential.headers,
      accept: accept ?? 'application/json',
      'user-agent': `kubeplan/${VERSION}`,
      ...(this.#compress && link === this.#requests && { 'accept-encoding': 'gzip' }),
      // Without a length, a gateway may pass a DELETE on without its body.
      ...(body !== undefined && {
        'content-type': contentType ?? 'application/json',
        'content-length': String(Buffer.byteLength(body)),
      }),
    };
    const prefix = this.#access.server.pathname.replace(/\/$/, '');
    return (await this.#connect(credential, link)).start({ method, path: prefix + path, headers, body });
  }

  async #connect({ tls }: Credential, link: Link): Promise<Connection> {
    if (this.#closed) throw new Error('the connection was closed');
    const cert = tls.cert?.toString() ?? '';
    if (this.#dialer?.cert !== cert) {
      this.reconnect();
      this.#dialer = { cert, dial: dialer(this.#access.server, tls, this.#proxy) };
    }
    const { dial } = this.#dialer;
    // A network that has dropped a watch has dropped the requests' connection too.
    const onSilence = link === this.#requests ? undefined : (): void => this.#requests.retire();
    return link.connection(() => openConnection(this.#access.server, dial, onSilence));
  }
}
