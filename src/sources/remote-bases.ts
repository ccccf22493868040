// A kustomization's remote entries. We fetch them ourselves, so that --offline, --source and the rules for credentials hold.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';

import { withoutCredentials } from '../model/words.ts';
import { download, FetchFailed } from '../system/download.ts';
import { mappingOf, type SourceAccess } from './access.ts';
import { checkoutOf } from './checkouts.ts';
import { fetchCached, type FetchContext } from './fetch.ts';
import { filesTree, type Tree } from './tree.ts';
import { parseRemoteBase } from './url.ts';

const FILE = 'file.yaml';

export async function fetchFile(url: string, access: SourceAccess): Promise<{ tree: Tree; path: string }> {
  const mapped = mappingOf(access, url)?.location;
  const fetch = async ({ directory, mayReachPrivate }: FetchContext): Promise<null> => {
    if (!/^https?:/i.test(url)) throw new FetchFailed(url, 'a file needs an http(s) URL');
    writeFileSync(join(directory, FILE), await download(url, { mayReachPrivate }));
    return null;
  };
  const content = mapped
    ? mapped.tree.read(mapped.path)
    : readFileSync(
        join((await fetchCached(access, { url, wanted: ['file'], isPinned: false, fetch })).directory, FILE),
      );
  // A generator takes the file's name for its key.
  const path = posix.basename(url.replace(/\?.*/s, '')) || FILE;
  return { path, tree: filesTree(new Map([[path, content]]), () => withoutCredentials(url)) };
}

export const remoteBases =
  (access: SourceAccess) =>
  async ({
    entry,
    role,
  }: {
    readonly entry: string;
    readonly role: string;
  }): Promise<{ tree: Tree; path: string }> => {
    const isFile = role === 'file' || /^https?:\/\/[^?]*\.(?:ya?ml|json)(?:\?|$)/.test(entry);
    if (isFile) return fetchFile(entry, access);
    const { url, path, ref } = parseRemoteBase(entry);
    return { tree: (await checkoutOf(url, { name: ref }, access, { submodules: true })).files, path };
  };
