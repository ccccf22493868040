// OCI artifacts that hold files, as Flux's OCIRepository and Argo CD's oci:// sources take them.
import { UserError } from '../model/errors.ts';
import { shorten } from '../model/words.ts';
import { FetchFailed } from '../system/download.ts';
import { mappingOf, type SourceAccess } from './access.ts';
import { DamagedArchive, unpack } from './archive.ts';
import { fetchedTree } from './directory.ts';
import { fetchCached } from './fetch.ts';
import { highestTag, loginUrlOf, Registry } from './registry-client.ts';
import type { Checkout } from './revision.ts';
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

/** The tag that a reference with a range stands for. */
export async function tagInRegistry(reference: OciReference, access: SourceAccess): Promise<string> {
  const { url, range = '', filter } = reference;
  const { details } = await fetchCached<{ tag: string }>(access, {
    url,
    loginUrl: loginUrlOf(reference),
    wanted: ['tag', range, filter ?? ''],
    isPinned: false,
    async fetch(context) {
      const passes = filter ? await matcherFor(filter) : () => true;
      return { tag: highestTag((await new Registry(reference, context).tags()).filter(passes), range, url) };
    },
  });
  return details.tag;
}

async function matcherFor(filter: string): Promise<(tag: string) => boolean> {
  const { RE2JS } = await import('re2js');
  try {
    const pattern = RE2JS.compile(filter);
    return (tag) => pattern.matcher(tag).find();
  } catch (cause) {
    throw new UserError(`the semverFilter "${shorten(filter, 80)}" is no regular expression. Fix it.`, {
      cause,
    });
  }
}

export async function artifactInRegistry(reference: OciReference, access: SourceAccess): Promise<Checkout> {
  const { url, digest, range, layer } = reference;
  const mapped = mappingOf(access, url);
  if (mapped) return mapped.checkout;
  const wanted = digest ?? (range ? await tagInRegistry(reference, access) : (reference.tag ?? 'latest'));
  const { directory, details } = await fetchCached<{ digest: string; layer: string }>(access, {
    url,
    loginUrl: loginUrlOf(reference),
    wanted: ['artifact', wanted, layer ?? ''],
    isPinned: digest !== undefined,
    async fetch(context) {
      const registry = new Registry(reference, context);
      const manifest = await registry.manifest(wanted);
      if (context.cached?.digest === manifest.digest) return context.cached;
      const chosen = manifest.layers.find(({ mediaType }) => !layer || mediaType === layer);
      const files = await unpack(await registry.blob(chosen)).catch((error: unknown) => {
        throw error instanceof DamagedArchive
          ? new FetchFailed(url, 'its layer is no whole tar archive')
          : error;
      });
      writeTree(context.directory, new Map(files));
      return { digest: manifest.digest, layer: chosen?.mediaType ?? '' };
    },
  });
  return {
    files: fetchedTree(directory, url),
    commit: async () => details.digest.slice('sha256:'.length),
    layerType: details.layer,
  };
}
