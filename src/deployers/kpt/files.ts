import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import ignore from 'ignore';
import { CONFIG_NAME, filesUnder } from '../../manifests/files.ts';
import { unique } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { fileError } from '../../model/errors.ts';

const isRead = (path: string): boolean =>
  (/\.ya?ml$/.test(path) && basename(path) !== CONFIG_NAME) || basename(path) === 'Kptfile';

/** What kpt reads of a package: the YAML files at any depth, less what a package's .krmignore names. */
export function kptFiles(root: string): string[] {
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
