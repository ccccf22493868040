// Renders a run's apps: all of them, or with a base those that the branch touches and what they need.
import type { App, RenderedApp, RenderJob } from '../deployers/deployer.ts';
import { NO_PROGRESS, type Progress } from '../environments/environment.ts';
import { groupBy, oncePer, remember, unique } from '../model/collections.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import type { Manifest } from '../model/object.ts';
import type { Incomplete } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { isLike } from '../objects/diff/field-rules.ts';
import { isSameData } from '../renderers/digest.ts';
import { existsAt, isEmptyInput, pathsOf, withPaths } from '../renderers/input-paths.ts';
import type { Revision, Revisions } from '../sources/revision.ts';
import { AppGraph, type GraphOptions, type RenderClusters } from './app-graph.ts';
import { type AppNode, jobOf } from './app-node.ts';
import { type Catalog, catalogOf } from './catalog.ts';
import type { Clusters } from './clusters.ts';
import { isIdleChange } from './idle-change.ts';
import { mayLeadToFiles } from './job-text.ts';
import { type Neighbourhood, neighbourhoodOf } from './neighbours.ts';
import type { RenderTarget } from './resolve-context.ts';
import { type RunSources, sourcesOf } from './sources.ts';
import { type Comparison, isBootstrap, onlyRelabelled, touchedAmong, touchedByApis } from './touched.ts';

export interface Run<C extends RenderClusters = Clusters> {
  /** The apps that the command line, the config or discovery gives. */
  readonly apps: readonly App[];
  /** Patterns for the apps to plan. Without any, all are. */
  readonly only: readonly string[];
  /** Also plan the apps that the branch leaves untouched. */
  readonly allApps: boolean;
  readonly sources: RunSources;
  /** The kubeconfig contexts that the base's config names. */
  readonly trustedContexts: readonly string[];
  readonly clusters: C;
  /** The objects to take as existing in a cluster, by its key. */
  assumedIn(cluster: string): readonly Manifest[];
  /** What there is to say about how the apps were chosen. */
  readonly notices: readonly Notice[];
  readonly incomplete: readonly Incomplete[];
  /** The same apps at the base, where the config defines them otherwise there. */
  readonly appsAtBase?: readonly App[];
  /** The names of those that the base's config does not have. */
  readonly addedApps?: readonly string[];
  /** Set if the repository is known to have no chart at either revision. */
  readonly hasNoCharts?: boolean;
  /** The report lists the apps even if there is only one, whose fault is then not the run's. */
  readonly listsApps?: boolean;
}

export interface RenderedRun {
  readonly branch: AppGraph;
  /** Undefined without a base. */
  readonly comparison: Comparison | undefined;
  /** The apps that the patterns select. */
  readonly selected: readonly AppNode[];
  /** The names of those that are to be planned, and of the apps that only the base has. */
  readonly inScope: ReadonlySet<string>;
  /** Of those, the ones that the branch changes. It is all of them, but for --all-apps. */
  readonly touched: ReadonlySet<string>;
  /** By cluster, where some apps are planned and others are not. */
  readonly neighbourhoods: ReadonlyMap<string, Neighbourhood>;
}

const isSelected = ({ app, given }: AppNode, only: readonly string[]): boolean =>
  only.length === 0 ||
  only.some(
    (pattern) => isLike(app.name, pattern) || (Boolean(app.follow?.prefix) && isLike(given.name, pattern)),
  );

/** A path that the branch has removed is no mistake, and no failed renderer either. */
function withoutGonePaths(app: App, branch: Revision, base: Revision): App {
  const gone = pathsOf(app.input).filter((path) => !existsAt(branch, path) && existsAt(base, path));
  return gone.length === 0
    ? app
    : {
        ...app,
        input: withPaths(app.input, (path) => !gone.includes(path)),
        overrides: { ...app.overrides, allowEmpty: true },
      };
}

/**
 * A fleet has many clusters, and a branch touches few. In the others, an app that can only declare releases of published
 * charts is not rendered: the branch reaches those only through an app that it touches, whose cluster is then in `touched`.
 */
function passingOver(
  { apps, only, allApps, sources, hasNoCharts }: Run<RenderClusters>,
  touched: ReadonlySet<string>,
): GraphOptions['mayPassOver'] {
  const isFleet = unique(apps.map(({ destination }) => destination.context)).length > 1;
  // A --source can make a directory of this repository stand for a published chart.
  const applies =
    isFleet &&
    sources.base &&
    !allApps &&
    only.length === 0 &&
    sources.branch.mappings.every(({ checkout }) => checkout === sources.branch.own.revision);
  const leadsToFiles = oncePer((job: RenderJob) => mayLeadToFiles(job, !hasNoCharts));
  return (node, job) =>
    Boolean(applies) && node.parent !== undefined && !touched.has(node.cluster) && !leadsToFiles(job);
}

async function openGraphs(
  run: Run<RenderClusters>,
  touchedClusters: ReadonlySet<string>,
  onProgress: GraphOptions['onProgress'],
  isLazy = run.only.length > 0 || run.sources.base !== undefined,
): Promise<Pick<RenderedRun, 'branch' | 'comparison'>> {
  const { apps, clusters, sources } = run;
  const catalogs = new Map<string, Catalog>();
  const assumedIn = (key: string): Catalog => remember(catalogs, key, () => catalogOf(run.assumedIn(key)));
  const common = { clusters, assumedIn, onProgress, isLazy, mayPassOver: passingOver(run, touchedClusters) };
  const trusted = new Set(run.trustedContexts);
  const checkCluster = (key: string): void => {
    if (sources.base && !clusters.isGiven(key) && !trusted.has(key))
      throw new Unrendered(
        `it uses the kubeconfig context "${key}", which the base revision does not name. Pass --context to allow that.`,
        { code: 'cluster-unavailable' },
      );
  };
  const { revision, sources: atBase } = sources.base ?? {};
  // An app that is new in the branch's config is read at the base too, and that does not make its context the base's.
  const base =
    atBase &&
    new AppGraph({
      ...common,
      sources: atBase,
      checkCluster: (key, isDeclared) => (isDeclared ? void trusted.add(key) : checkCluster(key)),
    });
  const branch = new AppGraph({
    ...common,
    sources: sources.branch,
    base,
    isUntrusted: sources.isUntrusted,
    checkCluster,
  });
  if (!base || !revision) return branch.addRoots(apps).then(() => ({ branch, comparison: undefined }));

  // The base goes first, since it decides which clusters the branch may name. What both render alike is rendered once.
  const before = (run.appsAtBase ?? apps).map((app) => ({
    ...app,
    input: withPaths(app.input, (path) => existsAt(revision, path)),
  }));
  await base.addRoots(before);
  const after = apps.map((app) => withoutGonePaths(app, sources.branch.own.revision, revision));
  if (isSameData(before, after)) {
    branch.copy(base);
    if (!revision.isSoFarLikeWorkTree()) await branch.refresh();
  } else await branch.addRoots(after);
  return { branch, comparison: { branch, base, revision } };
}

/** The apps that the patterns select. Only those that may declare others are rendered. */
export const findApps = (run: Run<RenderClusters>, progress: Progress): Promise<AppNode[]> =>
  progress('Rendering', async (report) => {
    const { branch } = await openGraphs(
      run,
      new Set(),
      (done, total, name) => report(done, total, `apps, ${name}`),
      true,
    );
    return [...branch.nodes.values()].filter((node) => isSelected(node, run.only));
  });

export const renderRun = (run: Run<RenderClusters>, progress: Progress): Promise<RenderedRun> =>
  progress('Rendering', async (report) => {
    const touchedClusters = new Set<string>();
    const { branch, comparison } = await openGraphs(run, touchedClusters, (done, total, name) =>
      report(done, total, `apps, ${name}`),
    );
    const base = comparison?.base;
    const isAlone =
      run.apps.length === 1 && !run.apps[0]?.follow && !run.listsApps && branch.nodes.size === 1;
    const [touched, inScope] = [new Set<string>(), new Set<string>()];
    const isRead = (node: AppNode): boolean => {
      const before = base?.rootFor(node.given);
      return (
        isBootstrap(node, branch) &&
        (!base || !before || isEmptyInput(before.app.input) || isBootstrap(before, base))
      );
    };
    const select = (): AppNode[] =>
      [...branch.nodes.values()].filter((node) => isSelected(node, run.only) && !isRead(node));
    const others = (): AppNode[] => select().filter(({ app }) => !touched.has(app.name));
    const add = async (names: readonly string[]): Promise<boolean> => {
      if (names.length === 0 && !run.allApps) return false;
      for (const name of names) touched.add(name);
      for (const node of names.flatMap((name) =>
        [branch, base].flatMap((graph) => graph?.nodes.get(name) ?? []),
      ))
        touchedClusters.add(node.cluster).add(node.hub);
      for (const name of run.allApps ? select().map(({ app }) => app.name) : names) inScope.add(name);
      await Promise.all([branch.render(inScope), base?.render(inScope)]);
      return names.length > 0;
    };
    // An app that is rendered only now may declare more, or change what others read.
    for (let isGrowing = true; isGrowing;) {
      const removed = [...(base?.nodes.keys() ?? [])].filter(
        (name) => !branch.nodes.has(name) && !touched.has(name),
      );
      const changed =
        comparison && !isAlone
          ? await touchedAmong(others(), comparison)
          : others().map(({ app }) => app.name);
      isGrowing =
        (await add([...changed, ...removed])) ||
        (comparison !== undefined && (await add(await touchedByApis(others(), comparison))));
    }
    for (const name of comparison && !isAlone ? await onlyRelabelled(select(), comparison) : []) {
      touched.delete(name);
      if (!run.allApps) inScope.delete(name);
    }
    const isInSandbox = [...touchedClusters].every((key) => !run.clusters.environment(key).existing);
    const mayBeIdle = comparison && !isAlone && !run.allApps && isInSandbox;
    if (mayBeIdle && isIdleChange(inScope, comparison, run.sources.branch.own.revision))
      for (const names of [touched, inScope]) names.clear();
    // An app that the branch adds to the config is read at the base too. That it fails there as well does not make the fault old.
    for (const { app, outline } of select())
      if (run.addedApps?.includes(app.name) && outline instanceof UserError) await add([app.name]);
    if (select().length === 0)
      throw new UserError(
        `--app: no app is named like that. There are ${enumerate([...branch.nodes.keys()], 8)}.`,
      );

    const neighbourhoods = new Map<string, Neighbourhood>();
    const unplanned = [...branch.nodes.values()].filter(
      (node) => !inScope.has(node.app.name) && !isRead(node),
    );
    for (const [cluster, nodes] of groupBy(unplanned, (node) => node.cluster)) {
      const [before, after] = [base, branch].map((graph) =>
        [...inScope]
          .flatMap((name) => graph?.nodes.get(name) ?? [])
          .filter((node) => node.cluster === cluster),
      ) as [AppNode[], AppNode[]];
      if (before.length + after.length === 0) continue;
      const neighbourhood = neighbourhoodOf(
        before.flatMap(({ manifests }) => manifests),
        after.flatMap(({ manifests }) => manifests),
        branch.catalogIn(cluster),
      );
      const mayMatter = (job: RenderJob | undefined): boolean =>
        job !== undefined && neighbourhood.mayMatter(job);
      neighbourhoods.set(cluster, { ...neighbourhood, apps: nodes.map(({ app }) => app.name) });
      await branch.render(
        nodes.filter((node) => !node.rendered && mayMatter(jobOf(node))).map(({ app }) => app.name),
      );
    }
    return { branch, comparison, selected: select(), inScope, touched, neighbourhoods };
  });

/** Input that is empty or partly unread is more often a mistake than meant, and would prune what is missing. */
export function refuseSuspectInput({ app, manifests, leftOut, children }: RenderedApp): void {
  const unread = enumerate(leftOut, 3);
  if (app.intent === 'destroy') {
    if (app.inventory) return;
    throw new UserError(
      'only what an inventory lists can be destroyed. Pass --inventory NAME, or -f with the inventory template.',
    );
  }
  if (unread && (app.inventory || app.overrides.prune))
    throw new UserError(
      `without -R, ${unread} would be left out, and the objects in there pruned. Pass -R, or name the files with -f.`,
    );
  if (manifests.length > 0 || children) return;
  if (unread) throw new UserError(`the manifests are in subdirectories (${unread}). Pass -R.`);
  if (!app.overrides.allowEmpty)
    throw new UserError(
      'the input has no objects. If that is meant, and everything in the inventory should go, pass --allow-empty.',
    );
}

/** For a command that takes one app, and follows nothing. Its fault is the command's. */
export async function renderAlone(
  app: App,
  target: RenderTarget,
  revisions: Revisions,
): Promise<RenderedApp> {
  const clusters = { keyOf: () => '', environment: () => target, isGiven: () => true };
  const run = {
    apps: [app],
    only: [],
    allApps: false,
    sources: sourcesOf(revisions),
    trustedContexts: [],
    clusters,
    assumedIn: () => [],
    notices: [],
    incomplete: [],
  };
  const { rendered = new UserError('nothing was rendered.') } =
    (await renderRun(run, NO_PROGRESS)).selected[0] ?? {};
  if (rendered instanceof UserError) throw rendered;
  refuseSuspectInput(rendered);
  return rendered;
}
