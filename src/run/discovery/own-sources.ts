// Which source of a root is this repository. A fork's or a mirror's remote does not tell, and an OCI artifact has none.
import { posix } from 'node:path';

import { groupBy, unique } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import { isManifestName } from '../../renderers/files/find.ts';
import { canonicalUrl } from '../../sources/url.ts';
import { type DeclaredPath, declaredPathsIn } from './declarations.ts';
import { filesOfRoot, type Layout, pathsOfRoot, type Root } from './find-roots.ts';
import { mapsIn, textOf, unlessFaulty } from './survey.ts';

export type OwnSource = Pick<DeclaredPath, 'source' | 'url'>;

/** The URL of a Flux source, from the root's own files or else from anywhere. */
function urlOf(source: string, root: Root, layout: Layout): string | undefined {
  const [{ tree }, [, kind, , name = '']] = [layout, source.split('/')];
  const mayHoldIt = (file: string): boolean =>
    isManifestName(posix.basename(file)) &&
    ['source.toolkit.fluxcd.io/', name].every((word) => textOf(tree.read(file)).includes(word));
  const object = [...filesOfRoot(root, layout), ...layout.manifests]
    .filter(mayHoldIt)
    .flatMap((file) => mapsIn(tree, file))
    .find((each) => each.kind === kind && textAt(each, 'metadata', 'name') === name);
  return textAt(object, 'spec', 'url');
}

/** A chart's or a set's template has its paths as variables. If its one URL comes with paths that exist here, that is the source. */
function sourceInTemplates(texts: readonly string[], root: Root, layout: Layout): OwnSource[] {
  const urls = unique(
    texts.flatMap((text) =>
      [...text.matchAll(/repoURL["']?: *["']?([\w.+-]+(?::\/\/|@)[^\s"',}]+)/g)].map(([, url = '']) => url),
    ),
  );
  const [url] = urls;
  const deploysHere =
    layout.reach.deployedBy(pathsOfRoot(root, layout)).size > filesOfRoot(root, layout).length;
  return url && deploysHere && unique(urls.map(canonicalUrl)).length === 1
    ? [{ source: canonicalUrl(url), url }]
    : [];
}

/** The source that syncs the root, or else those whose paths all exist here. The top of a repository proves nothing. */
export function sourcesWithPathsHere(root: Root, layout: Layout): OwnSource[] {
  const { tree, reach } = layout;
  const declaring = filesOfRoot(root, layout).filter((file) => reach.declaringTexts([file]).length > 0);
  const fitting = [
    ...groupBy(
      declaring.flatMap((file) => declaredPathsIn(mapsIn(tree, file))),
      ({ source }) => source,
    ).values(),
  ]
    .filter(
      (all) =>
        all.some(({ path }) => path !== '.') &&
        all.every(({ path }) => unlessFaulty(() => tree.typeOf(path))),
    )
    .map(([first]) => first);
  // A patch that gives the path need not name the source.
  const found = (root.syncedBy ? [root.syncedBy] : fitting).filter(({ source }) => !source.endsWith('/'));
  return found.length > 0
    ? found.map(({ source, url }) => ({ source, url: url ?? urlOf(source, root, layout) }))
    : sourceInTemplates(reach.declaringTexts(declaring), root, layout);
}
