// Reads an OCI artifact that is no chart, which `helm` cannot pull. Only anonymous access is tried.
import { createHash } from 'node:crypto';

import { tryParseJson } from '../model/json-text.ts';
import { listAt, textAt, textsAt } from '../model/json.ts';
import { withoutCredentials } from '../model/words.ts';
import { request } from '../system/download.ts';
import { type Checkout, fetchCached, FetchFailed, mappingOf, type SourceAccess } from './access.ts';
import { unpack } from './archive.ts';
import { directoryCheckout } from './checkouts.ts';
import { writeTree } from './tree.ts';

export interface OciReference {
  readonly url: string;
  readonly digest?: string;
  readonly tag?: string;
  readonly range?: string;
  /** A regular expression for the tags that count for the range. */
  readonly filter?: string;
  readonly plainHttp?: boolean;
  /** The media type of the layer to take, if not the first. */
  readonly layer?: string;
}

const MANIFESTS =
  'application/vnd.oci.image.manifest.v1+json,application/vnd.docker.distribution.manifest.v2+json';

function clientFor({ url, plainHttp }: OciReference): (path: string) => Promise<Buffer> {
  const [, host, repository] = /^oci:\/\/([^/]+)\/(.+?)\/*$/.exec(url) ?? [];
  const base = `${plainHttp ? 'http' : 'https'}://${host === 'docker.io' ? 'registry-1.docker.io' : host}/v2/${repository}/`;
  let authorization: string | undefined;
  return async (path) => {
    const get = (): ReturnType<typeof request> =>
      request(base + path, { headers: { accept: MANIFESTS, ...(authorization && { authorization }) } });
    let response = await get();
    const challenge = response.status === 401 ? (response.header('www-authenticate') ?? '') : '';
    const { realm, ...query } = Object.fromEntries(
      [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value = '']) => [key, value]),
    );
    if (/^Bearer/i.test(challenge) && realm && /^https?:/.test(realm)) {
      const answer = tryParseJson(
        (await request(withoutTrailingQuery(realm) + String(new URLSearchParams(query)))).body.toString(),
      );
      authorization = `Bearer ${textAt(answer, 'token') ?? textAt(answer, 'access_token')}`;
      response = await get();
    }
    if (!response.ok) throw new FetchFailed(`the registry answered ${response.status}`);
    return response.body;
  };
}

const withoutTrailingQuery = (url: string): string => `${url}${url.includes('?') ? '&' : '?'}`;

/** The tag that a reference with a range stands for. */
export async function tagInRegistry(reference: OciReference, access: SourceAccess): Promise<string> {
  const { url, range = '', filter } = reference;
  const { digest: tag } = await fetchCached(access, {
    url,
    wanted: ['tag', range, filter ?? ''],
    isPinned: false,
    async fetch() {
      const [{ RE2JS }, { highestMatch }] = await Promise.all([import('re2js'), import('./versions.ts')]);
      const tags = textsAt(tryParseJson((await clientFor(reference)('tags/list')).toString()), 'tags');
      const found = highestMatch(
        tags.filter((each) => !filter || RE2JS.compile(filter).matcher(each).find()),
        range,
      );
      if (found) return found;
      throw new FetchFailed('no tag is in the range');
    },
  });
  return tag;
}

export async function artifactInRegistry(reference: OciReference, access: SourceAccess): Promise<Checkout> {
  const { url, digest, range, layer } = reference;
  const mapped = mappingOf(access, url);
  if (mapped) return directoryCheckout(mapped.path);
  const wanted = digest ?? (range ? await tagInRegistry(reference, access) : (reference.tag ?? 'latest'));
  const sha256 = (bytes: Buffer): string => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  const fetched = await fetchCached(access, {
    url,
    wanted: ['artifact', wanted, layer ?? ''],
    isPinned: digest !== undefined,
    async fetch(directory) {
      const get = clientFor(reference);
      const manifest = await get(`manifests/${encodeURIComponent(wanted).replace('%3A', ':')}`);
      const blob =
        textAt(
          listAt(tryParseJson(manifest.toString()), 'layers').find(
            (each) => !layer || textAt(each, 'mediaType') === layer,
          ),
          'digest',
        ) ?? '';
      if (!/^sha256:[\da-f]{64}$/.test(blob)) throw new FetchFailed('it has no such layer');
      const archive = await get(`blobs/${blob}`);
      if (sha256(archive) !== blob || (digest && sha256(manifest) !== digest))
        throw new FetchFailed('its content does not have the digest that it should');
      writeTree(directory, new Map(await unpack(archive)));
      return `${sha256(manifest)} ${blob}`;
    },
  });
  return {
    root: fetched.directory,
    commit: async () => fetched.digest.slice('sha256:'.length),
    show: (path) => `${withoutCredentials(url)}//${path}`,
  };
}
