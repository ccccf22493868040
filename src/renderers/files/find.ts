// Which files one `-f` stands for, as kubectl finds them.
import { statSync } from 'node:fs';
import { posix } from 'node:path';

import type { Location } from '../../sources/revision.ts';
import type { Tree } from '../../sources/tree.ts';

/** Git's and GitHub's own folders, and the ones behind a mounted ConfigMap's links. */
const NOT_OF_THE_PACKAGE = /^(?:\.git|\.github|\.\..*)$/;

export const CONFIG_NAME = '.kubeplan.yaml';

export const isManifestName = (name: string): boolean =>
  /\.(?:ya?ml|json)$/.test(name) && name !== CONFIG_NAME;

/** Paths in one tree. */
export interface FileList {
  readonly files: readonly string[];
  /** Manifests in subdirectories, which were left out because the walk was not recursive. */
  readonly leftOut?: readonly string[];
  /** Manifests that the package's own rules leave out. */
  readonly ignored?: readonly string[];
}

/** A link that leaves the repository does no harm unless it would be read: as a manifest, or as a directory of them. */
function isDirectory(tree: Tree, path: string, isWanted: boolean): boolean {
  const isHarmless =
    !isWanted && tree.isLink(path) && !statSync(tree.show(path), { throwIfNoEntry: false })?.isDirectory();
  return !isHarmless && tree.typeOf(path) === 'directory';
}

/** The files with a wanted name, at any depth. */
export function filesNamed(
  { tree, path: top }: Location,
  isWanted: (name: string) => boolean,
  { followsLinks = true } = {},
): string[] {
  const visited = new Set<string>();
  function* walk(directory: string): Generator<string> {
    if (visited.has(tree.realPath(directory))) return;
    visited.add(tree.realPath(directory));
    for (const name of tree.list(directory)) {
      const path = posix.join(directory, name);
      if (!isDirectory(tree, path, isWanted(name))) {
        if (isWanted(name)) yield path;
      } else if (!NOT_OF_THE_PACKAGE.test(name) && (followsLinks || !tree.isLink(path))) yield* walk(path);
    }
  }
  return [...walk(top)];
}

/** A file that is named directly is read whatever its extension. */
export function findFiles(location: Location, recursive: boolean): FileList {
  const { tree, path } = location;
  if (tree.typeOf(path) !== 'directory') return { files: [path] };
  const found = filesNamed(location, isManifestName);
  const isRead = (file: string): boolean => recursive || posix.dirname(file) === path;
  return { files: found.filter(isRead), leftOut: found.filter((file) => !isRead(file)) };
}
