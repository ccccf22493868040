import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import { lazily } from '../model/collections.ts';
import { codeOf, Unrendered, UserError } from '../model/errors.ts';
import { withoutCredentials } from '../model/words.ts';

const dispatcher = lazily(() => new EnvHttpProxyAgent({ headersTimeout: 30_000, bodyTimeout: 30_000 }));

/** A GET through the proxy that the environment names, if any. */
export function request(url: string, headers: Readonly<Record<string, string>> = {}): Promise<Response> {
  return fetch(url, { headers, dispatcher: dispatcher() }).catch((error: unknown) => {
    const cause = error instanceof Error ? error.cause : undefined;
    throw new Unrendered(
      `cannot fetch ${withoutCredentials(url)}: ${codeOf(cause) ?? 'the request failed'}. Check the URL and the network.`,
    );
  });
}

export async function download(address: string): Promise<AsyncIterable<Buffer>> {
  if (!URL.canParse(address)) throw new UserError(`"${withoutCredentials(address)}" is not a URL.`);
  const url = new URL(address);
  const login =
    url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
  const response = await request(
    url.origin + url.pathname + url.search,
    login ? { authorization: `Basic ${login}` } : {},
  );
  if (!response.ok || !response.body)
    throw new Unrendered(
      `cannot fetch ${withoutCredentials(address)}: the server answered ${response.status}. Check the URL.`,
    );
  return response.body as AsyncIterable<Buffer>;
}
