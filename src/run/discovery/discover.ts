// Discovery: the apps of a repository that has no config. The result is what that config would say.
import { posix } from 'node:path';

import { groupBy, groupByEach, indexBy, unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { compareText } from '../../model/identity.ts';
import { count, enumerate, withoutCredentials } from '../../model/words.ts';
import { isUnder, type Tree } from '../../sources/tree.ts';
import { canonicalUrl } from '../../sources/url.ts';
import { claimsOf, intoClusters } from './collisions.ts';
import { findRoots, type Layout, layoutOf, manifestsIn, type Root } from './find-roots.ts';
import { type OwnSource, sourcesWithPathsHere } from './own-sources.ts';
import { unlessFaulty } from './survey.ts';

/** A root's input, by the keys of the config. Paths are from the top of the repository. */
export interface RootInput {
  readonly filename?: readonly string[];
  readonly kustomize?: string;
  readonly chart?: string;
  readonly values?: readonly string[];
  readonly helmfile?: string;
}

export interface DiscoveredApp extends Pick<Root, 'path' | 'tool'> {
  readonly name: string;
  /** Undefined if the repository has one cluster. */
  readonly cluster?: string;
  readonly input: RootInput;
  readonly inputAtBase: RootInput;
  /** The sources that are taken for this repository, although no remote says so. */
  readonly ownSources: readonly OwnSource[];
}

export interface Discovery {
  readonly apps: readonly DiscoveredApp[];
  readonly hasCharts: boolean;
  /** What was found, and then each guess. */
  readonly notices: readonly Notice[];
}

function inputOfRoot(root: Root, layout: Layout): RootInput {
  const { path, form, values } = root;
  if (form === 'kustomization') return { kustomize: path };
  if (form === 'chart') return { chart: path, values: values ? [values] : undefined };
  if (form === 'helmfile') return { helmfile: path };
  const hasMore = (files: readonly string[]): boolean => files.some((file) => isUnder(path, file));
  const isAllManifests =
    !hasMore(layout.others) &&
    !hasMore(layout.charts) &&
    !hasMore(layout.kustomizations) &&
    !hasMore(layout.manifests.filter((file) => posix.dirname(file) !== path));
  const files = manifestsIn(layout, path);
  return {
    filename: form === 'manifests' && (!isAllManifests || path === '.') && files.length > 0 ? files : [path],
  };
}

const partsOfRoot = ({ path, values }: Root): string[] =>
  [
    ...path.split('/'),
    ...(values
      ? [
          posix
            .basename(values)
            .replace(/\.ya?ml$/, '')
            .replace(/^values[-._]|[-._]values$/, ''),
        ]
      : []),
  ]
    .map((part) => part.replace(/[^\w.-]+/g, '-').replace(/^[^A-Za-z\d]+/, ''))
    .filter(Boolean);

/** Each path by as few of its last parts as tell it from the others. A number or a word like `base` alone says too little. */
export function shortNames(paths: readonly (readonly string[])[]): string[] {
  const endings = groupByEach(paths, (parts) => parts.map((_, start) => parts.slice(start).join('/')));
  const taken = new Map<string, number>();
  return paths.map((parts) => {
    const isTelling = (name: string): boolean =>
      endings.get(name)?.length === 1 &&
      !/^(?:\d+|base|k8s|kubernetes|deploy|manifests|chart|helm)$/.test(name);
    const name =
      parts.map((_, start) => parts.slice(start).join('/')).findLast(isTelling) ??
      (parts.join('/') || 'main');
    const namesakes = taken.get(name) ?? 0;
    taken.set(name, namesakes + 1);
    return namesakes > 0 ? `${name}-${namesakes + 1}` : name;
  });
}

const TOOLS = { flux: 'Flux', 'argo-cd': 'Argo CD' };
const FORMS: Readonly<Record<Root['form'], readonly [string, string?]>> = {
  synced: ['root'],
  kustomization: ['kustomization'],
  chart: ['chart'],
  package: ['kpt package'],
  manifests: ['directory of manifests', 'directories of manifests'],
  helmfile: ['helmfile'],
};

function describeRoots(roots: readonly Root[], clusters: number): string {
  const sorts = [...groupBy(roots, ({ tool, form }) => tool ?? form).values()].map(
    ([{ tool, form }, ...others]) =>
      count(others.length + 1, ...(tool ? ([`${TOOLS[tool]} root`] as const) : FORMS[form])),
  );
  const where = clusters > 1 ? ` for ${count(clusters, 'cluster')}` : '';
  return `Found ${enumerate(sorts)}${where}: ${enumerate(unique(roots.map(({ path }) => path)), 4)}.`;
}

interface Found {
  readonly root: Root;
  readonly layout: Layout;
}

/** A root of either revision is one of both, so that a branch can neither hide one nor remove one unseen. */
export function discover(files: Tree, filesAtBase: Tree | undefined, remotes: readonly string[]): Discovery {
  const foundIn = (layout: Layout): Map<string, Found> =>
    indexBy(
      findRoots(layout).map((root) => ({ root, layout })),
      ({ root }) => `${root.path}\0${root.values ?? ''}`,
    );
  const [branch, base] = [layoutOf(files, remotes), filesAtBase && layoutOf(filesAtBase, remotes)];
  const [now, before] = [foundIn(branch), base ? foundIn(base) : new Map<string, Found>()];
  const all = unique([...now.keys(), ...before.keys()])
    .sort(compareText)
    .map((key) => ({
      newest: (now.get(key) ?? before.get(key)) as Found,
      oldest: (before.get(key) ?? now.get(key)) as Found,
    }));
  // A tool that is pointed at a directory which is gone stops, and deletes nothing.
  const isGone = ({ oldest: { root } }: (typeof all)[number]): boolean =>
    root.form === 'synced' && !unlessFaulty(() => files.typeOf(root.path));
  const [gone, kept] = [all.filter(isGone), all.filter((each) => !isGone(each))];
  if (kept.length === 0)
    throw new UserError(
      'found no Flux or Argo CD apps, kustomizations, charts or manifests in this repository. Name them with -f, -k or --chart, or in .kubeplan.yaml.',
    );

  const names = shortNames(kept.map(({ newest }) => partsOfRoot(newest.root)));
  const claimants = kept.map((each, index) => ({
    ...each,
    name: names[index] ?? '',
    environment: partsOfRoot(each.newest.root).at(-1) ?? '',
    claims: kept.length > 1 ? claimsOf(each.newest.root, each.newest.layout) : [],
  }));
  // A chart's text does not tell the names of its objects, and it is often another way to install the same manifests.
  const isLoneChart = ({ newest: { root } }: (typeof claimants)[number]): boolean =>
    root.form === 'chart' && !root.tool;
  const clusters = [
    ...intoClusters(claimants.filter((each) => !isLoneChart(each))),
    ...intoClusters(claimants.filter(isLoneChart)),
  ];
  const own = new Set(remotes.map(canonicalUrl));
  const apps = clusters.flatMap((members) =>
    members.map(({ newest, oldest, name }): DiscoveredApp => {
      // The base says which source this is. Otherwise a mistyped URL would be taken for it too.
      const fitting = oldest.root.tool ? sourcesWithPathsHere(oldest.root, oldest.layout) : [];
      const isKnown = fitting.some(({ url }) => url !== undefined && own.has(canonicalUrl(url)));
      return {
        name,
        path: newest.root.path,
        tool: newest.root.tool,
        cluster: clusters.length > 1 ? members[0].name : undefined,
        input: inputOfRoot(newest.root, branch),
        inputAtBase: inputOfRoot(oldest.root, base ?? branch),
        ownSources: isKnown ? [] : fitting,
      };
    }),
  );

  const guessed = unique(
    apps.flatMap(({ ownSources }) => ownSources.flatMap(({ url }) => (url ? withoutCredentials(url) : []))),
  );
  const [, [second] = []] = clusters;
  const rival =
    second && !second.newest.root.syncedBy
      ? claimants.find(
          (other) => other !== second && other.claims.some((claim) => second.claims.includes(claim)),
        )
      : undefined;
  const notices = [
    ...noticeIf(
      true,
      'discovered',
      describeRoots(
        kept.map(({ newest }) => newest.root),
        clusters.length,
      ),
    ),
    ...guessed.flatMap((url) =>
      noticeIf(
        true,
        'guessed',
        `${url} is taken to be this repository, since its paths exist here. To settle that, write "defaults: {sources: {${url}: .}}" in .kubeplan.yaml.`,
      ),
    ),
    ...noticeIf(
      rival,
      'guessed',
      `Roots that have the same objects, such as ${rival?.name} and ${second?.name}, are each taken to be deployed, to different clusters. To settle that, run "kubeplan apps -o config > .kubeplan.yaml", and keep the apps that are.`,
    ),
    ...noticeIf(
      gone.length > 0,
      'app-removed',
      `The branch removes ${enumerate(gone.map(({ oldest }) => oldest.root.path))}. A cluster that syncs from there stops doing so, and nothing in it is deleted.`,
    ),
  ];
  return { apps, notices, hasCharts: [branch, base].some((layout) => layout && layout.charts.length > 0) };
}
