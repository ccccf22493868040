// The keep-alive link to the server: one HTTP/2 session where it is offered, else a pool of HTTP/1.1 sockets.
import http from 'node:http';
import http2 from 'node:http2';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';

import type { Headers } from './credentials.ts';
import type { Dial } from './dial.ts';

export interface RawRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: Headers;
  readonly body?: string;
}

export interface RawResponse {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly body: Readable;
}

export interface Exchange {
  readonly response: Promise<RawResponse>;
  cancel(reason: Error): void;
}

export interface Connection {
  readonly usable: boolean;
  start(request: RawRequest): Exchange;
  /** Takes no new requests, and closes once the running ones have ended. */
  retire(): void;
  destroy(): void;
}

const WINDOW_BYTES = 16 * 2 ** 20;
const ignore = (): void => undefined;

const HEARTBEAT_MS = 10_000;

/** A quiet watch and a dead network look alike. A ping, which is no request, tells them apart. */
function keepPinging(session: http2.ClientHttp2Session, onSilence: () => void): void {
  let answered = true;
  const timer = setInterval(() => {
    if (!answered) {
      session.destroy(new Error('the connection went silent'));
      onSilence();
    }
    if (session.closed || session.destroyed) return;
    answered = false;
    session.ping(() => (answered = true));
  }, HEARTBEAT_MS).unref();
  session.on('close', () => clearInterval(timer));
}

function overHttp2(server: URL, socket: Socket, onSilence?: () => void): Connection {
  const session = http2.connect(server.origin, {
    createConnection: () => socket,
    settings: { enablePush: false, initialWindowSize: WINDOW_BYTES },
    maxSessionMemory: 1024,
  });
  session.on('connect', () => !session.destroyed && session.setLocalWindowSize(4 * WINDOW_BYTES));
  // Every open stream reports the session's error itself.
  session.on('error', ignore);
  if (onSilence) keepPinging(session, onSilence);
  return {
    get usable() {
      return !session.closed && !session.destroyed;
    },
    start({ method, path, headers, body }) {
      const stream = session.request(
        { ':method': method, ':path': path, ...headers },
        { endStream: body === undefined },
      );
      const response = new Promise<RawResponse>((resolve, reject) => {
        stream.on('response', (received) =>
          resolve({ status: received[':status'] ?? 0, headers: received, body: stream }),
        );
        stream.on('error', reject);
        stream.on('close', () => stream.readableEnded || reject(new Error('the connection was closed')));
      });
      if (body !== undefined) stream.end(body);
      return { response, cancel: (reason) => void stream.destroy(reason) };
    },
    retire: () => session.close(),
    destroy: () => session.destroy(),
  };
}

function overHttp1(server: URL, first: Socket, dial: Dial): Connection {
  let spare: Socket | undefined = first;
  const agent = Object.assign(new http.Agent({ keepAlive: true }), {
    createConnection(_options: unknown, done: (error: unknown, socket?: Socket) => void): void {
      const socket = spare && !spare.destroyed ? Promise.resolve(spare) : dial(['http/1.1']);
      spare = undefined;
      socket.then((opened) => done(null, opened), done);
    },
  });
  return {
    usable: true,
    start({ method, path, headers, body }) {
      const request = http.request({ agent, method, path, headers: { host: server.host, ...headers } });
      let received: http.IncomingMessage | undefined;
      const response = new Promise<RawResponse>((resolve, reject) => {
        request.on('response', (message) => {
          received = message.on('error', ignore);
          resolve({ status: message.statusCode ?? 0, headers: message.headers, body: message });
        });
        request.on('error', reject);
      });
      request.end(body);
      return { response, cancel: (reason) => void (received ?? request).destroy(reason) };
    },
    retire: ignore,
    destroy() {
      spare?.destroy();
      agent.destroy();
    },
  };
}

/** With `onSilence`, the connection is probed while it is quiet, where the protocol allows. */
export async function openConnection(server: URL, dial: Dial, onSilence?: () => void): Promise<Connection> {
  const socket = await dial(['h2', 'http/1.1']);
  return (socket as Partial<TLSSocket>).alpnProtocol === 'h2'
    ? overHttp2(server, socket, onSilence)
    : overHttp1(server, socket, dial);
}

/** One connection to the server: opened on first use, and again when it has gone. */
export class Link {
  /** How many long answers it carries. */
  streams = 0;
  #connection: Promise<Connection> | undefined;
  #closed = false;

  async connection(open: () => Promise<Connection>): Promise<Connection> {
    for (let attempt = 0; attempt < 2 && !this.#closed; attempt++) {
      const opening = (this.#connection ??= open());
      const forget = (): void => void (this.#connection === opening && (this.#connection = undefined));
      const connection = await opening.catch((error: unknown) => {
        forget();
        throw error;
      });
      if (connection.usable) return connection;
      forget();
    }
    throw new Error('the connection was closed');
  }

  retire(): void {
    this.#connection?.then((connection) => connection.retire()).catch(() => undefined);
    this.#connection = undefined;
  }

  close(): void {
    this.#closed = true;
    this.#connection?.then((connection) => connection.destroy()).catch(() => undefined);
  }
}
