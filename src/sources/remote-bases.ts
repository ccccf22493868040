// A kustomization's remote entries. We fetch them ourselves, so that --offline, --source and the rules for credentials hold.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';

import { digestOf } from '../model/digest.ts';
import { withoutCredentials } from '../model/words.ts';
import { download } from '../system/download.ts';
import { fetchCached, mappingOf, type SourceAccess } from './access.ts';
import { checkoutOf } from './checkouts.ts';
import { directoryTree, filesTree, fromTop, type Tree } from './tree.ts';

/** The repository ends at `//`, at `.git`, after Azure's `_git/NAME`, or else after two parts of the path. */
export function parseRemoteBase(entry: string): { url: string; path: string; ref: string } {
  const [address = '', query] = entry
    .replace(/^git::/i, '')
    .replace(/^github\.com[/:]/i, 'https://github.com/')
    .split('?');
  const [, host = '', rest = ''] = /^([a-z]+:\/\/[^/]+\/|[^/:]+[:/])(.*)$/is.exec(address) ?? [];
  const ends = [
    /^(.*?_git\/[^/]+)\/*(.*)$/,
    /^(.*?)\/\/(.*)$/,
    /^(.*?\.git)(?:\/(.*))?$/,
    /^([^/]*(?:\/[^/]+)?)\/?(.*)$/s,
  ];
  const [, repository = '', path = ''] = ends.map((pattern) => pattern.exec(rest)).find(Boolean) ?? [];
  const parameters = new URLSearchParams(query);
  return {
    url: host + repository,
    path: fromTop(path),
    ref: parameters.get('ref') ?? parameters.get('version') ?? '',
  };
}

const FILE = 'file.yaml';

export async function fetchFile(url: string, access: SourceAccess): Promise<{ tree: Tree; path: string }> {
  const mapped = mappingOf(access, url)?.path;
  const fetch = async (directory: string): Promise<string> => {
    const content = await download(url);
    writeFileSync(join(directory, FILE), content);
    return digestOf(FILE, content);
  };
  const file =
    mapped ??
    join((await fetchCached(access, { url, wanted: ['file'], isPinned: false, fetch })).directory, FILE);
  // A generator takes the file's name for its key.
  const path = posix.basename(url.replace(/\?.*/s, '')) || FILE;
  return { path, tree: filesTree(new Map([[path, readFileSync(file)]]), () => withoutCredentials(url)) };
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
    const { root, show } = await checkoutOf(url, { name: ref }, access);
    return { tree: directoryTree(root, show), path };
  };
