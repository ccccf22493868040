import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import ignore from 'ignore';
import { CONFIG_NAME, filesUnder, findFiles, isKptPackage } from '../../manifests/files.ts';
import type { Reading } from '../../manifests/input.ts';
import { unique } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { fileError } from '../../model/errors.ts';
import { at, type Json, textAt } from '../../model/json.ts';
import { KPTFILE, RESOURCE_GROUP } from '../../model/kinds.ts';
import { LOCAL_CONFIG } from '../../model/object.ts';

const isRead = (path: string): boolean =>
  (/\.ya?ml$/.test(path) && basename(path) !== CONFIG_NAME) || basename(path) === 'Kptfile';

/** What kpt reads of a package: the YAML files at any depth, less what a package's .krmignore names. */
function kptFiles(root: string): string[] {
  const all = filesUnder(root);
  const packages = [root, ...all.filter((path) => basename(path) === 'Kptfile').map(dirname)];
  const rules = unique(packages.map((directory) => join(directory, '.krmignore')))
    .filter((file) => all.includes(file))
    .map((file) => {
      try {
        return {
          directory: dirname(file),
          patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(
            decodeText(readFileSync(file)),
          ),
        };
      } catch (error) {
        throw fileError('read', file, error);
      }
    });
  const isIgnored = (path: string): boolean =>
    rules.some(({ directory, patterns }) => {
      const within = relative(directory, path);
      return !within.startsWith(`..${sep}`) && patterns.ignores(within);
    });
  return all.filter((path) => isRead(path) && !isIgnored(path));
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
