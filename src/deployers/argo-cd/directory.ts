// A source that is plain manifests.
import { posix } from 'node:path';

import { parseManifests } from '../../renderers/files/load.ts';
import { filesInTree } from '../../sources/tree.ts';
import { decodeText } from '../../model/encoding.ts';
import { Unrendered } from '../../model/errors.ts';
import { at, textAt } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { matchesGlob } from './settings.ts';
import type { OpenSource, SourceRender } from './sources.ts';

/** Other files may lie among the manifests. One that does not parse is a fault only if it looks like a manifest. */
function manifestsIn(text: string, file: string): Manifest[] {
  if (text.includes('+argocd:skip-file-rendering')) return [];
  try {
    return parseManifests(text, file);
  } catch (error) {
    if (['apiVersion', 'kind', 'metadata'].every((key) => new RegExp(`${key}"?:`).test(text))) throw error;
    return [];
  }
}

export function directorySource({ spec, tree, directory }: OpenSource): SourceRender {
  const [include, exclude] = [textAt(spec, 'directory', 'include'), textAt(spec, 'directory', 'exclude')];
  const all =
    at(spec, 'directory', 'recurse') === true
      ? [...filesInTree(tree, directory)]
      : tree
          .list(directory)
          .map((name) => posix.join(directory, name))
          .filter((path) => tree.typeOf(path) === 'file');
  const paths = all.filter((path) => {
    const inner = posix.relative(`/${directory}`, `/${path}`);
    return (
      /\.(?:ya?ml|json|jsonnet)$/.test(path) &&
      !(exclude && matchesGlob(exclude, inner)) &&
      (!include || matchesGlob(include, inner))
    );
  });
  const jsonnet = paths.find((path) => path.endsWith('.jsonnet'));
  if (jsonnet)
    throw new Unrendered(
      `${tree.show(jsonnet)} is Jsonnet, which kubeplan does not run. Render it, and pass that with --inventory argocd:NAME.`,
    );
  const files = new Map(paths.map((path) => [path, tree.read(path)]));
  return {
    texts: [],
    files,
    render: async () =>
      [...files].flatMap(([path, content]) => manifestsIn(decodeText(content), tree.show(path))),
  };
}
