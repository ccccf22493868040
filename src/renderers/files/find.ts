import { existsSync, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileError } from '../../model/errors.ts';
import { compareText } from '../../model/identity.ts';

const MANIFEST_NAME = /\.(?:ya?ml|json)$/;
/** Git's and GitHub's own folders, and the ones behind a mounted ConfigMap's links. */
const NOT_OF_THE_PACKAGE = /^(?:\.git|\.github|\.\..*)$/;

export const CONFIG_NAME = '.kubeplan.yaml';

const isManifestName = (name: string): boolean => MANIFEST_NAME.test(name) && name !== CONFIG_NAME;

export interface FileList {
  readonly files: readonly string[];
  /** Manifests in subdirectories, which were left out because the walk was not recursive. */
  readonly leftOut: readonly string[];
}

function inspect(path: string): Stats {
  try {
    return statSync(path);
  } catch (error) {
    throw fileError('read', path, error);
  }
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory).sort(compareText);
  } catch (error) {
    throw fileError('list', directory, error);
  }
}

function* walk(
  directory: string,
  isWanted: (name: string) => boolean,
  visited: Set<string>,
  followsLinks = true,
  depth = 0,
): Generator<{ path: string; depth: number }> {
  const real = realpathSync(directory);
  if (visited.has(real)) return;
  visited.add(real);
  for (const name of namesIn(directory)) {
    const path = join(directory, name);
    const stats = isManifestName(name) ? inspect(path) : statSync(path, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) {
      if (isWanted(name)) yield { path, depth };
    } else if (!NOT_OF_THE_PACKAGE.test(name) && (followsLinks || !lstatSync(path).isSymbolicLink()))
      yield* walk(path, isWanted, visited, followsLinks, depth + 1);
  }
}

/** The files that one `-f` stands for. A file named directly is read whatever its extension. */
export function findFiles(path: string, recursive: boolean): FileList {
  if (!inspect(path).isDirectory()) return { files: [path], leftOut: [] };
  const found = [...walk(path, isManifestName, new Set())];
  return {
    files: found.filter(({ depth }) => recursive || depth === 0).map((file) => file.path),
    leftOut: found.filter(({ depth }) => !recursive && depth > 0).map((file) => file.path),
  };
}

/** Every file in a directory and below it, of whatever type. Any other path stands for itself. */
export const filesUnder = (path: string, { followsLinks = true } = {}): string[] =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory()
    ? [...walk(path, () => true, new Set(), followsLinks)].map((file) => file.path)
    : [path];

export const isKptPackage = (path: string): boolean =>
  ['Kptfile', 'resourcegroup.yaml'].some((name) => existsSync(join(path, name)));
