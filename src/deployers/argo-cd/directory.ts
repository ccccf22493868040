// A source that is plain manifests. Follows `findManifests` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { posix } from 'node:path';

import { decodeText } from '../../model/encoding.ts';
import { UserError } from '../../model/errors.ts';
import { at, textAt } from '../../model/json.ts';
import { looksLikeManifest } from '../../renderers/files/load.ts';
import type { Input } from '../../renderers/input.ts';
import { filesInTree, type Tree } from '../../sources/tree.ts';
import { jsonnetInputs } from './jsonnet.ts';
import { matchesGlob } from './settings.ts';
import type { OpenSource, SourceContext } from './sources.ts';

/** Argo CD takes whatever has a `kind` for an object, even with no metadata. The cluster does not know it, and the sync fails. */
function refuseNonObject(tree: Tree, path: string): void {
  const text = decodeText(tree.read(path));
  const kind =
    looksLikeManifest(text) || text.includes('{{')
      ? undefined
      : /^kind: *["']?([A-Za-z]\w*)/m.exec(text)?.[1];
  if (kind && !kind.endsWith('List'))
    throw new UserError(
      `${tree.show(path)}: Argo CD takes this ${kind} for an object, and the sync fails on it. Leave the file out with directory.exclude, or make its directory a source of its own.`,
    );
}

export async function directoryInput(source: OpenSource, context: SourceContext): Promise<Input[]> {
  const { spec, tree, directory } = source;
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
  const rendered = paths.filter(
    (path) => !decodeText(tree.read(path)).includes('+argocd:skip-file-rendering'),
  );
  const jsonnet = rendered.filter((path) => path.endsWith('.jsonnet'));
  const plain = rendered.filter((path) => !jsonnet.includes(path));
  for (const path of plain) refuseNonObject(tree, path);
  const files = new Map(plain.map((path) => [tree.show(path), tree.read(path)]));
  return [
    { type: 'files', files, passesOver: 'other-files' },
    ...(await jsonnetInputs(jsonnet, source, context)),
  ];
}
