// The pulling half of the OCI distribution-spec 1.1.1, with Docker's token authentication.
import { createHash } from 'node:crypto';

import { codeOf } from '../model/errors.ts';
import { tryParseJson } from '../model/json-text.ts';
import { listAt, textAt, textsAt } from '../model/json.ts';
import { shorten } from '../model/words.ts';
import { isLoopbackHost } from '../system/connections.ts';
import { FetchFailed, isBusy, type Reply, request } from '../system/download.ts';
import type { FetchContext } from './fetch.ts';
import { registryLogin, type RegistryLogin } from './logins.ts';
import { highestMatch } from './versions.ts';

export interface RegistryRepository {
  /** `oci://HOST/PATH` */
  readonly url: string;
  /** The registry speaks no TLS. */
  readonly plainHttp?: boolean;
}

export interface Layer {
  readonly mediaType: string;
  readonly digest: string;
}

const ACCEPT =
  'application/vnd.oci.image.manifest.v1+json,application/vnd.docker.distribution.manifest.v2+json,application/json';
const MOST_PAGES = 1000;
const sha256 = (bytes: Buffer): string => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** What the base must name for a login to be sent. A branch that turns TLS off would have it sent in the clear. */
export function loginUrlOf({ url, plainHttp }: RegistryRepository): string {
  const plain = url.replace(/^oci:/, 'http:');
  return plainHttp && URL.canParse(plain) && !isLoopbackHost(new URL(plain)) ? plain : url;
}

/** A tag cannot hold the `+` of a version, so tools write `_`. */
export function highestTag(tags: readonly string[], range: string, url: string): string {
  const found = highestMatch(
    tags.map((tag) => tag.replaceAll('_', '+')),
    range,
  );
  if (!found) throw new FetchFailed(url, `no tag is in the range "${shorten(range, 80)}"`);
  return found.replaceAll('+', '_');
}

/** One repository of a registry. It asks anonymously first, so that what is public stays in the shared cache. */
export class Registry {
  readonly #url: string;
  readonly #host: string;
  readonly #context: FetchContext;
  readonly #root: URL;
  #authorization: string | undefined;

  constructor({ url, plainHttp }: RegistryRepository, context: FetchContext) {
    const [, host = '', path = ''] = /^oci:\/\/([^/@]+)\/((?:\w[\w.-]*\/)*\w[\w.-]*)\/*$/.exec(url) ?? [];
    const isHub = /^(?:index\.)?docker\.io$/.test(host);
    const root = `${plainHttp ? 'http' : 'https'}://${isHub ? 'registry-1.docker.io' : host}/v2/${isHub && !path.includes('/') ? 'library/' : ''}${path}/`;
    if (!path || !URL.canParse(root)) throw new FetchFailed(url, 'it names no repository of a registry');
    [this.#url, this.#host, this.#context, this.#root] = [url, host, context, new URL(root)];
  }

  async tags(): Promise<string[]> {
    const tags: string[][] = [];
    for (let page: string | undefined = 'tags/list'; page;) {
      if (tags.length === MOST_PAGES)
        throw new FetchFailed(this.#url, `its tags fill over ${MOST_PAGES} pages`);
      const reply: Reply = await this.#get(page);
      tags.push([...textsAt(tryParseJson(reply.body.toString()), 'tags')]);
      const next = /<([^>]*)>[^,]*rel="?next/.exec(reply.header('link') ?? '')?.[1];
      if (next && !URL.canParse(next, reply.url))
        throw new FetchFailed(this.#url, 'its list of tags has a broken link');
      page = next && new URL(next, reply.url).href;
    }
    return tags.flat();
  }

  /** `reference` is a tag or a digest. */
  async manifest(reference: string): Promise<{ digest: string; layers: Layer[] }> {
    if (!/^(?:\w[\w.-]*|sha256:[\da-f]{64})$/.test(reference))
      throw new FetchFailed(
        this.#url,
        `"${shorten(reference, 80)}" is no tag, version range or SHA-256 digest`,
      );
    const { body } = await this.#get(`manifests/${reference}`);
    if (reference.includes(':')) this.#verify(body, reference);
    const layers = listAt(tryParseJson(body.toString()), 'layers').map((layer) => ({
      mediaType: textAt(layer, 'mediaType') ?? '',
      digest: textAt(layer, 'digest') ?? '',
    }));
    return { digest: sha256(body), layers };
  }

  async blob(layer: Layer | undefined): Promise<Buffer> {
    if (!layer || !/^sha256:[\da-f]{64}$/.test(layer.digest))
      throw new FetchFailed(this.#url, 'it has no such layer');
    const { body } = await this.#get(`blobs/${layer.digest}`);
    this.#verify(body, layer.digest);
    return body;
  }

  #verify(content: Buffer, digest: string): void {
    if (sha256(content) !== digest)
      throw new FetchFailed(this.#url, 'its content does not have the digest that it should');
  }

  async #get(path: string): Promise<Reply> {
    let reply = await this.#send(path);
    const challenge =
      reply.status === 401 &&
      new URL(reply.url).origin === this.#root.origin &&
      reply.header('www-authenticate');
    if (challenge && /^Bearer/i.test(challenge)) {
      this.#authorization = await this.#token(challenge, undefined);
      if (this.#authorization) reply = await this.#send(path);
    }
    // Some registries answer 404 or 403 to a token that lacks the right.
    const login = challenge && !reply.ok && this.#context.mayLogIn && (await registryLogin(this.#host));
    if (challenge && login) {
      this.#context.noteLogin();
      const basic = 'authorization' in login ? login.authorization : undefined;
      this.#authorization = /^Bearer/i.test(challenge) ? await this.#token(challenge, login) : basic;
      reply = await this.#send(path);
    }
    if (!reply.ok)
      throw new FetchFailed(this.#url, `the registry answered ${reply.status}`, isBusy(reply.status));
    return reply;
  }

  async #send(path: string): Promise<Reply> {
    const url = new URL(path, this.#root);
    const authorization = url.origin === this.#root.origin && this.#authorization;
    const headers = { accept: ACCEPT, ...(authorization && { authorization }) };
    try {
      return await request(url.href, { headers, mayReachPrivate: this.#context.mayReachPrivate });
    } catch (error) {
      // As Docker does, a registry on this machine is taken without TLS if it has none.
      const lacksTls = error instanceof FetchFailed && /^(?:ERR_SSL_|EPROTO)/.test(codeOf(error.cause) ?? '');
      if (!lacksTls || !isLoopbackHost(url) || url.protocol !== 'https:' || url.origin !== this.#root.origin)
        throw error;
      this.#root.protocol = url.protocol = 'http:';
      return this.#send(url.href);
    }
  }

  async #token(challenge: string, login: RegistryLogin | undefined): Promise<string | undefined> {
    const {
      realm = '',
      service,
      scope,
    } = Object.fromEntries(
      [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value = '']) => [key, value]),
    );
    if (!/^https?:\/\//.test(realm) || !URL.canParse(realm)) return undefined;
    const url = new URL(realm);
    if (login && url.protocol === 'http:' && this.#root.protocol === 'https:') return undefined;
    const query = new URLSearchParams({ ...(service && { service }), ...(scope && { scope }) });
    const { mayReachPrivate } = this.#context;
    const { ok, status, body } = await (login && 'refreshToken' in login
      ? request(realm, {
          mayReachPrivate,
          method: 'POST',
          headers: { 'content-type': 'application/x-www-form-urlencoded' },
          body: `${query}&grant_type=refresh_token&client_id=kubeplan&refresh_token=${encodeURIComponent(login.refreshToken)}`,
        })
      : request(`${realm}${url.search ? '&' : '?'}${query}`, { mayReachPrivate, headers: { ...login } }));
    if (isBusy(status))
      throw new FetchFailed(this.#url, `the registry's token service answered ${status}`, true);
    const answer = ok ? tryParseJson(body.toString()) : undefined;
    const token = textAt(answer, 'token') || textAt(answer, 'access_token');
    return token && `Bearer ${token}`;
  }
}
