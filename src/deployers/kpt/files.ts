// Which files `kpt live` reads. Follows pkg/live/rgpath.go of kpt 1.0, and kyaml's kio/ignorefilesmatcher.go.
import { posix } from 'node:path';
import ignore from 'ignore';

import { decodeText } from '../../model/encoding.ts';
import { CONFIG_NAME, type FileList, filesNamed, findFiles } from '../../renderers/files/find.ts';
import type { Location } from '../../sources/revision.ts';
import { pathFrom } from '../../sources/tree.ts';
import type { FileRules } from '../plain-input.ts';

const isRead = (name: string): boolean =>
  (/\.ya?ml$/.test(name) && name !== CONFIG_NAME) || name === 'Kptfile';

export const isKptPackage = ({ tree, path }: Location): boolean =>
  ['Kptfile', 'resourcegroup.yaml'].some((name) => tree.typeOf(posix.join(path, name)));

/** The YAML files at any depth, less what the top package's .krmignore names. kpt enters no link. */
function kptFiles(location: Location): FileList {
  const { tree, path: top } = location;
  const file = posix.join(top, '.krmignore');
  // In kpt, a leading `**/` stands for at least one directory.
  const rules = (tree.typeOf(file) ? decodeText(tree.read(file)) : '').replace(/^(!?)\*\*\//gm, '$1*/**/');
  const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(rules);
  const isIgnored = (path: string): boolean => patterns.ignores(pathFrom(top, path));
  const found = filesNamed(location, isRead, { followsLinks: false });
  return { files: found.filter((path) => !isIgnored(path)), ignored: found.filter(isIgnored) };
}

export const KPT_FILES: FileRules = {
  find: (location, recursive) =>
    isKptPackage(location) ? kptFiles(location) : findFiles(location, recursive),
  passesOver: 'local-config',
};
