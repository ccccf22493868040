import net from 'node:net';
import tls from 'node:tls';
import { messageOf, UserError } from '../../model/errors.ts';
import type { TlsSettings } from './credentials.ts';
import { hostOf, portOf, tunnel } from './proxy.ts';

const CONNECT_TIMEOUT_MS = 5000;

export const timeoutError = (message: string): Error =>
  Object.assign(new Error(message), { code: 'ETIMEDOUT' });

/** Opens a connection that offers the given ALPN protocols. */
export type Dial = (protocols: string[]) => Promise<net.Socket>;

function whenReady<T extends net.Socket>(socket: T, event: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => socket.destroy(timeoutError(`no connection within ${CONNECT_TIMEOUT_MS / 1000} s`)),
      CONNECT_TIMEOUT_MS,
    );
    socket.on('error', (error) => {
      clearTimeout(timer);
      reject(error);
    });
    socket.once(event, () => {
      clearTimeout(timer);
      resolve(socket.setNoDelay(true).setKeepAlive(true, 15_000));
    });
  });
}

function secureContextOf({ ca, cert, key }: TlsSettings): tls.SecureContext {
  try {
    return tls.createSecureContext({ ca, cert, key });
  } catch (cause) {
    throw new UserError(`the kubeconfig's certificate or key cannot be used: ${messageOf(cause)}`, { cause });
  }
}

export function dialer(server: URL, settings: TlsSettings, proxy: URL | undefined): Dial {
  const address = { host: hostOf(server), port: portOf(server) };
  const secureContext = server.protocol === 'https:' ? secureContextOf(settings) : undefined;
  const expected = settings.servername ?? address.host;
  return async (protocols) => {
    const socket = proxy && (await tunnel(proxy, server, CONNECT_TIMEOUT_MS));
    if (!secureContext) return socket ?? whenReady(net.connect(address), 'connect');
    const options: tls.ConnectionOptions = {
      ...address,
      socket,
      secureContext,
      servername: net.isIP(expected) ? undefined : expected,
      checkServerIdentity: (_host, certificate) => tls.checkServerIdentity(expected, certificate),
      rejectUnauthorized: settings.rejectUnauthorized,
      ALPNProtocols: protocols,
    };
    return whenReady(tls.connect(options), 'secureConnect');
  };
}
