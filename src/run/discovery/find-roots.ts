// Finds a repository's roots: what is deployed, and that no other app renders.
import { posix } from 'node:path';

import { isKptPackage } from '../../deployers/kpt/files.ts';
import { groupBy, groupByEach, unique } from '../../model/collections.ts';
import { compareText } from '../../model/identity.ts';
import { type JsonObject, listAt, textAt } from '../../model/json.ts';
import { kustomizationFileIn } from '../../renderers/kustomize/paths.ts';
import { pathInTree, type Tree } from '../../sources/tree.ts';
import { canonicalUrl } from '../../sources/url.ts';
import {
  type DeclaredPath,
  declaredPathsIn,
  FLUX_NAMESPACE,
  syncedPathsIn,
  toolDeclaredIn,
} from './declarations.ts';
import { type Reach, reachIn } from './reach.ts';
import { entriesOfKustomization, mapsIn, type Survey, surveyOf, textOf, unlessFaulty } from './survey.ts';

export interface Root {
  /** A directory, or for a helmfile a file, from the top of the repository. */
  readonly path: string;
  /**
   * - `synced`: a GitOps tool is pointed at it, and reads it whole.
   * - `package`: a kpt package.
   * - `manifests`: only the manifests that lie right in it.
   */
  readonly form: 'synced' | 'kustomization' | 'chart' | 'package' | 'manifests' | 'helmfile';
  /** For a chart, the values of one environment. */
  readonly values?: string;
  /** The GitOps tool whose objects it has. */
  readonly tool?: DeclaredPath['tool'];
  /** The declaration that points at it. */
  readonly syncedBy?: DeclaredPath & { readonly file: string };
}

export interface Layout extends Survey {
  readonly reach: Reach;
  /** Whether a declaration's source is known to be this repository. */
  isOwn(declared: DeclaredPath): boolean;
}

export const manifestsIn = ({ manifests }: Survey, directory: string): string[] =>
  manifests.filter((file) => posix.dirname(file) === directory);

export const pathsOfRoot = (root: Root, layout: Layout): string[] =>
  root.form === 'manifests' ? manifestsIn(layout, root.path) : [root.path];

export const filesOfRoot = (root: Root, layout: Layout): string[] =>
  pathsOfRoot(root, layout).flatMap((path) => [...layout.reach.built(path)]);

export function layoutOf(tree: Tree, remotes: readonly string[]): Layout {
  const own = new Set(remotes.map(canonicalUrl));
  const isOwn = ({ source, tool }: DeclaredPath): boolean =>
    tool === 'flux' ? source.endsWith(`/${FLUX_NAMESPACE}`) : own.has(source);
  return { ...surveyOf(tree), reach: reachIn(tree, isOwn), isOwn };
}

/** The directories that a FluxInstance syncs, or that a declaration among their own files deploys. */
function syncedRoots(layout: Layout): Root[] {
  const { tree, manifests, others, reach } = layout;
  const exists = ({ path }: DeclaredPath): boolean => unlessFaulty(() => tree.typeOf(path)) === 'directory';
  const read = (file: string): string => textOf(tree.read(file));
  const ofInstances = [...manifests, ...others]
    .filter((file) => /\bsync"?:/.test(read(file)) && /FluxInstance|\binstance"?:/.test(read(file)))
    .flatMap((file) =>
      (unlessFaulty(() => syncedPathsIn(mapsIn(tree, file))) ?? [])
        .filter(exists)
        .map((each) => ({ ...each, file })),
    );
  const deploysItself = (declared: DeclaredPath, file: string): boolean =>
    exists(declared) &&
    (declared.path !== '.' || layout.isOwn(declared)) &&
    reach.built(declared.path).has(file) &&
    (declared.isRecursive ||
      posix.dirname(file) === declared.path ||
      layout.kustomizations.includes(declared.path));
  const ofThemselves = manifests
    .filter((file) => toolDeclaredIn(read(file)))
    .flatMap((file) =>
      declaredPathsIn(mapsIn(tree, file))
        .filter((each) => deploysItself(each, file))
        .map((each) => ({ ...each, file })),
    );
  return [...groupBy([...ofInstances, ...ofThemselves], ({ path }) => path)].map(([path, [syncedBy]]) => ({
    path,
    form: 'synced',
    tool: syncedBy.tool,
    syncedBy,
  }));
}

/** `values-prod.yaml` and the like. A chart that has such is seldom deployed without one. */
function chartRoots(tree: Tree, path: string): Root[] {
  const names = tree
    .list(path)
    .filter(
      (name) =>
        /^(?:values[-._][\w.-]+|[\w.-]+[-._]values)\.ya?ml$/.test(name) &&
        !/schema|example|sample|test/.test(name),
    );
  return names.length > 0
    ? names.map((name) => ({ path, form: 'chart', values: posix.join(path, name) }))
    : [{ path, form: 'chart' }];
}

/** Each kustomization that no other includes, each chart that nothing depends on, and each directory of other manifests. */
function outermost(layout: Layout): Root[] {
  const { tree, kustomizations, charts, manifests, reach } = layout;
  const included = new Set(
    kustomizations.flatMap((directory) => entriesOfKustomization(tree, directory).map(({ path }) => path)),
  );
  const isComponent = (directory: string): boolean =>
    mapsIn(tree, unlessFaulty(() => kustomizationFileIn(tree, directory)) ?? directory)[0]?.kind ===
    'Component';
  const built = new Set(kustomizations.flatMap((directory) => [...reach.built(directory)]));

  const chartFileOf = (chart: string): JsonObject => mapsIn(tree, posix.join(chart, 'Chart.yaml'))[0] ?? {};
  const depended = new Set(
    charts.flatMap((chart) =>
      listAt(chartFileOf(chart), 'dependencies').flatMap((each) => {
        const [, path] = /^file:\/\/(.*)/.exec(textAt(each, 'repository') ?? '') ?? [];
        return path ? (pathInTree(chart, path) ?? []) : [];
      }),
    ),
  );
  const isInstalled = (chart: string): boolean =>
    !depended.has(chart) &&
    !built.has(posix.join(chart, 'Chart.yaml')) &&
    chartFileOf(chart).type !== 'library';

  // A manifest that lies with a kustomization and is not in it has been forgotten, or taken out.
  const hasKustomization = new Set(kustomizations);
  const liesWithKustomization = (directory: string): boolean =>
    hasKustomization.has(directory) ||
    (posix.dirname(directory) !== '.' && liesWithKustomization(posix.dirname(directory)));
  const packageOf = (directory: string): string | undefined =>
    isKptPackage({ tree, path: directory })
      ? (directory !== '.' && packageOf(posix.dirname(directory))) || directory
      : directory === '.'
        ? undefined
        : packageOf(posix.dirname(directory));
  const loose = unique(
    manifests.filter((file) => !built.has(file)).map((file) => posix.dirname(file)),
  ).filter((directory) => !liesWithKustomization(directory));
  return [
    ...kustomizations
      .filter((path) => !included.has(path) && !isComponent(path))
      .map((path): Root => ({ path, form: 'kustomization' })),
    ...charts.filter(isInstalled).flatMap((path) => chartRoots(tree, path)),
    ...unique(loose.map((directory) => packageOf(directory) ?? directory)).map((path): Root => ({
      path,
      form: packageOf(path) ? 'package' : 'manifests',
    })),
  ];
}

/** Leaves out each root that another deploys, unless it deploys that one too. */
function undeployed(roots: readonly Root[], layout: Layout): Root[] {
  const deployed = roots.map((root) => layout.reach.deployedBy(pathsOfRoot(root, layout)));
  const deployers = groupByEach(roots.keys(), (index) => [...(deployed[index] ?? [])]);
  const markOf = (root: Root): string =>
    root.syncedBy && root.form === 'synced' && filesOfRoot(root, layout).includes(root.syncedBy.file)
      ? root.syncedBy.file
      : (filesOfRoot(root, layout)[0] ?? '');
  const marks = roots.map(markOf);
  return roots.filter((root, index) =>
    (deployers.get(marks[index] ?? '') ?? []).every((other) => {
      // Each cluster has a root of the same name, and one's patch may overwrite the path that the others share.
      const isNamesake = root.syncedBy !== undefined && root.syncedBy.name === roots[other]?.syncedBy?.name;
      return isNamesake || deployed[index]?.has(marks[other] ?? '');
    }),
  );
}

export function findRoots(layout: Layout): Root[] {
  const { reach, helmfiles } = layout;
  const synced = syncedRoots(layout);
  const inSynced = new Set(synced.flatMap((root) => filesOfRoot(root, layout)));
  const rest = outermost(layout).map((root): Root => {
    const files = filesOfRoot(root, layout);
    const isPart = files.every((file) => inSynced.has(file));
    return { ...root, tool: isPart ? undefined : reach.declaringTexts(files).map(toolDeclaredIn).sort()[0] };
  });
  // Beside a cluster that Flux syncs, Kustomizations that nothing deploys have been switched off, unless they are the next cluster's.
  const ofFlux = synced.filter(({ tool }) => tool === 'flux');
  const mayBeRoot = ({ tool, path }: Root): boolean =>
    tool === 'argo-cd' ||
    (tool === 'flux' &&
      (ofFlux.length === 0 ||
        ofFlux.some((other) => other.path !== path && posix.dirname(other.path) === posix.dirname(path))));
  const isSynced = ({ path }: Root): boolean => synced.some((other) => other.path === path);
  const declaring = undeployed(
    [...synced, ...rest.filter((root) => mayBeRoot(root) && !isSynced(root))],
    layout,
  );

  // Applications that only deploy other repositories leave this one's own manifests to someone else.
  const own = new Set(declaring.flatMap((root) => filesOfRoot(root, layout)));
  const deploysHere =
    declaring.some(({ syncedBy }) => syncedBy) ||
    reach.deployedBy(declaring.flatMap((root) => pathsOfRoot(root, layout))).size > own.size;
  const plain = deploysHere
    ? []
    : [...rest.filter(({ tool }) => !tool), ...helmfiles.map((path): Root => ({ path, form: 'helmfile' }))];
  return [...declaring, ...plain].sort((a, b) => compareText(a.path, b.path));
}
