// Which files a directory deploys, itself and through the apps that it declares. Nothing is rendered, so this is an estimate.
// It only chooses the roots: what a branch touches is decided later, from the render jobs.
import { posix } from 'node:path';

import { remember, unique } from '../../model/collections.ts';
import { isLike } from '../../objects/diff/field-rules.ts';
import { isManifestName } from '../../renderers/files/find.ts';
import { kustomizationFileIn } from '../../renderers/kustomize/paths.ts';
import type { Tree } from '../../sources/tree.ts';
import { type DeclaredPath, declaredPathsIn, pathPatternsIn, toolDeclaredIn } from './declarations.ts';
import { entriesOfKustomization, mapsIn, textOf, unlessFaulty } from './survey.ts';

export interface Reach {
  /** The files that building a directory, or reading a file, takes in. A chart counts by its Chart.yaml. */
  built(path: string): ReadonlySet<string>;
  /** What is built from these paths, and the files of the apps that they declare, to any depth. */
  deployedBy(paths: Iterable<string>): ReadonlySet<string>;
  /** The texts that declare apps, or that may be templates of such. */
  declaringTexts(files: Iterable<string>): string[];
}

/** `isOwn` tells whether a declaration that deploys the top of a repository means this one. */
export function reachIn(tree: Tree, isOwn: (declared: DeclaredPath) => boolean): Reach {
  const typeOf = (path: string): ReturnType<Tree['typeOf']> => unlessFaulty(() => tree.typeOf(path));
  const childrenOf = (directory: string): string[] =>
    typeOf(directory) === 'directory' ? tree.list(directory).map((name) => posix.join(directory, name)) : [];
  const isDirectory = (path: string): boolean => typeOf(path) === 'directory' && !tree.isLink(path);

  const parts = new Map<string, readonly string[]>();
  const partsOf = (directory: string): readonly string[] =>
    remember(parts, directory, () => {
      const [kustomization, chart] = [
        unlessFaulty(() => kustomizationFileIn(tree, directory)),
        posix.join(directory, 'Chart.yaml'),
      ];
      if (kustomization)
        return [kustomization, ...entriesOfKustomization(tree, directory).map(({ path }) => path)];
      if (typeOf(chart)) return [chart];
      return childrenOf(directory).filter(
        (path) =>
          !path.endsWith('.git') &&
          (isDirectory(path) || (isManifestName(posix.basename(path)) && typeOf(path))),
      );
    });

  const builds = new Map<string, Set<string>>();
  const built = (top: string): Set<string> =>
    remember(builds, top, () => {
      const seen = new Set([top]);
      for (const path of seen)
        if (typeOf(path) === 'directory') for (const part of partsOf(path)) seen.add(part);
      return new Set([...seen].filter((path) => typeOf(path) === 'file'));
    });

  const read = (file: string): string => textOf(tree.read(file));
  const yamlUnder = (path: string): string[] =>
    isDirectory(path)
      ? childrenOf(path).flatMap(yamlUnder)
      : /\.(?:ya?ml|tpl)$/.test(path) && typeOf(path)
        ? [path]
        : [];
  const texts = new Map<string, string[]>();
  function textsOf(file: string): string[] {
    return remember(texts, file, () => {
      const all =
        posix.basename(file) === 'Chart.yaml'
          ? yamlUnder(posix.dirname(file)).map(read)
          : isManifestName(file)
            ? [read(file)]
            : [];
      return all.some(toolDeclaredIn) ? all : [];
    });
  }

  const matching = (pattern: string): string[] =>
    pattern
      .split('/')
      .reduce<string[]>(
        (found, part) =>
          found.flatMap((directory) =>
            part.includes('*')
              ? childrenOf(directory).filter((path) => isLike(posix.basename(path), part))
              : [posix.join(directory, part)].filter(typeOf),
          ),
        ['.'],
      );

  const targets = new Map<string, string[]>();
  /** A kustomization's patches can give a declaration another path. */
  const targetsOf = (path: string): string[] =>
    remember(targets, path, () => {
      const files = [...built(path)];
      const declaring = files.filter((file) => textsOf(file).length > 0);
      const patches =
        declaring.length > 0
          ? files.filter((file) => isManifestName(file) && /\/spec\/(?:\w+\/)*path\b/.test(read(file)))
          : [];
      const isWhole = declaring.some((file) =>
        declaredPathsIn(mapsIn(tree, file)).some((each) => each.path === '.' && isOwn(each)),
      );
      const patterns = unique([...declaring.flatMap(textsOf), ...patches.map(read)].flatMap(pathPatternsIn));
      return [...patterns.flatMap(matching), ...(isWhole ? ['.'] : [])];
    });

  return {
    built,
    deployedBy(paths) {
      const seen = new Set(paths);
      for (const path of seen) for (const target of targetsOf(path)) seen.add(target);
      return new Set([...seen].flatMap((path) => [...built(path)]));
    },
    declaringTexts: (files) => [...files].flatMap(textsOf).filter(toolDeclaredIn),
  };
}
