// How the downloader connects: through which proxy, to which addresses, and whose certificates it trusts.
import type { LookupAddress } from 'node:dns';
import { existsSync, readFileSync } from 'node:fs';
import type { LookupFunction } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';
import type { Dispatcher } from 'undici';
import { lazily, remember } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { addressesOf } from './addresses.ts';

/** Certificates and keys are PEM text. */
export interface TlsSettings {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly rejectUnauthorized?: boolean;
}

export const isLoopbackHost = ({ hostname }: URL): boolean =>
  /^(?:(?:.*\.)?localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(hostname);

/** From HTTPS_PROXY, HTTP_PROXY and NO_PROXY. As in Go's programs, loopback is never proxied. */
export const proxyFor = (url: URL): string | undefined =>
  (!isLoopbackHost(url) &&
    // The library gives `host:port` the scheme of the target, where Go and curl speak plain HTTP to the proxy.
    getProxyForUrl(url.href).replace(/^https:\/\/(.*)/, (whole, bare: string) =>
      Object.entries(process.env).some(([name, value]) => /_proxy$/i.test(name) && value === bare)
        ? `http://${bare}`
        : whole,
    )) ||
  undefined;

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

/** Node knows only its own authorities. git and helm trust the machine's, which is where a company adds its own. */
const authorities = lazily(async (): Promise<string[]> => {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  const files = [SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync), NODE_EXTRA_CA_CERTS];
  return [
    ...(await import('node:tls')).rootCertificates,
    ...files.flatMap((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : [])),
  ];
});

const trustStores = new Map<string, Promise<object>>();

/** Reading all the authorities takes tens of milliseconds, so connections with the same settings share the result. */
const tlsOptions = ({ ca, cert, key, rejectUnauthorized }: TlsSettings): Promise<object> =>
  remember(trustStores, JSON.stringify([ca, cert, key, rejectUnauthorized]), async () => ({
    rejectUnauthorized: rejectUnauthorized ?? process.env.NODE_TLS_REJECT_UNAUTHORIZED !== '0',
    secureContext: (await import('node:tls')).createSecureContext({
      ca: [...(await authorities()), ...(ca ? [ca] : [])],
      cert,
      key,
    }),
  }));

const dispatchers = new Map<string, Promise<Dispatcher>>();

/** With `addresses`, a direct connection goes to those and no others. */
export function dispatcherFor(
  url: URL,
  addresses: LookupAddress[] | undefined,
  tls: TlsSettings = {},
): Promise<Dispatcher> {
  const proxy = proxyFor(url);
  return remember(dispatchers, JSON.stringify([url.origin, proxy, addresses, tls]), async () => {
    const { Agent, ProxyAgent } = await import('undici');
    const secure = url.protocol === 'https:' ? await tlsOptions(tls) : {};
    if (proxy && !(URL.canParse(proxy) && /^https?:/i.test(proxy)))
      throw new UserError(
        'HTTPS_PROXY and HTTP_PROXY must be http(s) URLs, such as http://proxy.example.com:3128.',
      );
    if (proxy)
      return new ProxyAgent({
        uri: proxy,
        requestTls: secure,
        proxyTls: /^https/i.test(proxy) ? await tlsOptions({}) : {},
      });
    const lookup: LookupFunction = (_, __, done) =>
      void Promise.resolve(addresses ?? addressesOf(url)).then(
        (found) => done(null, found),
        (error: Error) => done(error, []),
      );
    return new Agent({ connect: { ...secure, lookup, autoSelectFamily: true } });
  });
}
