import { existsSync, readFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import ignore from 'ignore';
import { CONFIG_NAME, filesUnder, findFiles, isKptPackage } from '../../renderers/files/find.ts';
import type { Reading } from '../../renderers/input.ts';
import { decodeText } from '../../model/encoding.ts';
import { fileError } from '../../model/errors.ts';
import { at, type Json, textAt } from '../../model/json.ts';
import { KPTFILE, RESOURCE_GROUP } from '../../model/kinds.ts';
import { LOCAL_CONFIG } from '../../model/object.ts';

const isRead = (path: string): boolean =>
  (/\.ya?ml$/.test(path) && basename(path) !== CONFIG_NAME) || basename(path) === 'Kptfile';

function ignoredBy(root: string): (path: string) => boolean {
  const file = join(root, '.krmignore');
  try {
    // In kpt, a leading `**/` stands for at least one directory.
    const rules = (existsSync(file) ? decodeText(readFileSync(file)) : '').replace(
      /^(!?)\*\*\//gm,
      '$1*/**/',
    );
    const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(rules);
    return (path) => patterns.ignores(relative(root, path));
  } catch (error) {
    throw fileError('read', file, error);
  }
}

/** What `kpt live` reads: the YAML files at any depth, less what the top package's .krmignore names. It enters no link. */
function kptFiles(root: string): string[] {
  const isIgnored = ignoredBy(root);
  return filesUnder(root, { followsLinks: false }).filter((path) => isRead(path) && !isIgnored(path));
}

function isLocalConfig(value: Json): boolean {
  const mark = at(value, 'metadata', 'annotations', LOCAL_CONFIG) ?? 'false';
  // kpt marks its own files too, and they say which inventory is meant.
  const isOwn = [KPTFILE, RESOURCE_GROUP].some(
    ({ group, kind }) =>
      textAt(value, 'kind') === kind && textAt(value, 'apiVersion')?.startsWith(`${group}/`),
  );
  return !isOwn && String(mark) !== 'false';
}

export const KPT_READING: Pick<Reading, 'filesOf' | 'leavesOut'> = {
  filesOf: (path, recursive) =>
    isKptPackage(path) ? { files: kptFiles(path), leftOut: [] } : findFiles(path, recursive),
  leavesOut: isLocalConfig,
};
