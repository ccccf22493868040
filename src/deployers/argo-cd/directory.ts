// A source that is plain manifests. Follows `findManifests` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { posix } from 'node:path';

import { decodeText } from '../../model/encoding.ts';
import { Unrendered } from '../../model/errors.ts';
import { at, textAt, textsAt } from '../../model/json.ts';
import type { Input } from '../../renderers/input.ts';
import { unavailable } from '../../renderers/unavailable.ts';
import { filesInTree, fromTop, readFiles } from '../../sources/tree.ts';
import { matchesGlob } from './settings.ts';
import type { OpenSource } from './sources.ts';

export function directoryInput({ spec, tree, directory }: OpenSource): Input {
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
  if (jsonnet) {
    const roots = [directory, ...textsAt(spec, 'directory', 'jsonnet', 'libs').map(fromTop)];
    const why = `${tree.show(jsonnet)} is Jsonnet, which kubeplan does not run. Render it, and pass that with --inventory argocd:NAME.`;
    return unavailable(new Unrendered(why), new Map(roots.flatMap((root) => [...readFiles(tree, root)])));
  }
  const rendered = paths.filter(
    (path) => !decodeText(tree.read(path)).includes('+argocd:skip-file-rendering'),
  );
  return {
    type: 'files',
    files: new Map(rendered.map((path) => [tree.show(path), tree.read(path)])),
    passesOver: 'other-files',
  };
}
