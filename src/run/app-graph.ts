// The apps of one revision: those that are given, and those that their objects declare, to any depth.
// An app can read what another renders, such as a ConfigMap of variables. So each one's questions are noted, and it is
// resolved again if the answers turn out to be others.
import type { App, RenderedApp, RenderJob } from '../deployers/deployer.ts';
import { impliedBy, registrationOf } from '../deployers/registry.ts';
import { groupBy, lazily, oncePer } from '../model/collections.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { isEmptyInput } from '../renderers/input-paths.ts';
import type { SourceAccess } from '../sources/access.ts';
import { nextTurn } from '../system/turns.ts';
import { type AppNode, jobOf, objectsOfApp, unresolved } from './app-node.ts';
import { answerTo, type Catalog, catalogOf, isSameAnswer, placed, recording } from './catalog.ts';
import type { Clusters } from './clusters.ts';
import { declaredApps } from './declared-apps.ts';
import { mayDeclare } from './job-text.ts';
import { type AppRendering, outlineApp, placeApp, renderApp, withDeclaration } from './render-app.ts';
import { firstAmong, isNamedAfterFlux, soughtBy, withSettledParents } from './render-order.ts';
import type { ClusterView, RenderTarget } from './resolve-context.ts';
import { rootDirectoryOf, selfDeployingRoot } from './roots.ts';

/** A value can pass through a chain of apps, one in each pass. Apps that feed each other never come to rest. */
const MOST_PASSES = 30;

export interface RenderClusters extends Pick<Clusters, 'keyOf' | 'isGiven'> {
  environment(key: string): RenderTarget;
}

export interface GraphOptions {
  readonly clusters: RenderClusters;
  readonly sources: SourceAccess;
  readonly assumedIn: (cluster: string) => Catalog;
  /** Apps are only outlined until something needs them rendered. */
  readonly isLazy: boolean;
  /** Whether the apps that this one declares can be left unknown for now. */
  mayPassOver(node: AppNode, job: RenderJob): boolean;
  /** For the work tree's graph. */
  readonly base?: AppGraph;
  readonly isUntrusted?: boolean;
  /** Throws if an app of this revision may not use that cluster. */
  checkCluster(key: string, isDeclared: boolean): void;
  onProgress(done: number, total: number, name: string): void;
}

export class AppGraph {
  /** By name, with each app before those that it declares. */
  nodes = new Map<string, AppNode>();
  readonly options: GraphOptions;
  #roots: AppNode[] = [];
  readonly #wanted = new Set<string>();
  #catalogs = new Map<string, Catalog>();
  #renders = 0;

  constructor(options: GraphOptions) {
    this.options = options;
  }

  async addRoots(apps: readonly App[]): Promise<void> {
    this.#roots = await Promise.all(
      apps.map(async (app, rank): Promise<AppNode> => {
        const node: AppNode = {
          app,
          given: app,
          rank,
          parent: undefined,
          hub: '',
          cluster: '',
          queries: new Map(),
          passes: 0,
          manifests: [],
        };
        const root = await orUserError(this.#rootNode(node));
        return root instanceof UserError ? { ...node, outline: root, rendered: root } : root;
      }),
    );
    await this.render([]);
    if (!this.options.base && this.#adoptImpliedRoots()) await this.render([]);
  }

  /** Starts from the apps of another revision. Their objects answer the questions of the first apps to be resolved. */
  copy(other: AppGraph): void {
    const copyOf = oncePer((node: AppNode): AppNode => ({
      ...node,
      parent: node.parent && copyOf(node.parent),
      queries: new Map(node.queries),
    }));
    this.#roots = other.#roots.map(copyOf);
    this.nodes = new Map([...other.nodes].map(([name, node]) => [name, copyOf(node)]));
    this.#catalogs = other.#catalogs;
  }

  /** Resolves each app again, after the one that declares it. */
  async refresh(): Promise<void> {
    // A root that was refused before its first pass stays so.
    for (const node of this.nodes.values())
      if (node.passes > 0) Object.assign(node, unresolved(), { passes: 0 });
    await this.render([]);
  }

  /** A FluxInstance can lie many apps below the directory that it deploys, so that is known only once they are rendered. */
  #adoptImpliedRoots(): boolean {
    const before = this.#roots;
    this.#roots = before.map((root) => {
      const directory = !root.app.declaration && rootDirectoryOf(root.app, this.options.sources.own.revision);
      const node = [...this.nodes.values()].find(
        ({ app, rank, hub, placement }) =>
          app.declaration?.implied &&
          rank === root.rank &&
          hub === root.hub &&
          placement?.paths.some(({ isOwn, path }) => isOwn && path === directory),
      );
      if (!node) return root;
      // The directory's own objects keep the apps under it in place until it is rendered again.
      const { manifests, implied } = this.nodes.get(root.app.name) ?? root;
      const app = { ...node.app, isRoot: true };
      return Object.assign(node, { app, parent: undefined, outline: undefined, manifests, implied });
    });
    return this.#roots.some((root, index) => root !== before[index]);
  }

  async #rootNode(plain: AppNode): Promise<AppNode> {
    const { app } = plain;
    const hub = this.options.clusters.keyOf(app.destination, undefined);
    this.options.checkCluster(hub, false);
    const node = { ...plain, hub, cluster: hub };
    const around = this.surroundingsOf({ ...node, queries: new Map() });
    if (app.inventory) return { ...node, app: await withDeclaration(app, around) };
    // What deploys the root is a fact of the cluster, which a branch cannot change by adding or dropping a declaration.
    const before = this.options.base?.rootFor(app);
    if (before && !isEmptyInput(before.given.input))
      return before.app.isRoot ? { ...node, app: before.app } : node;
    return { ...node, app: (await selfDeployingRoot(app, around)) ?? app };
  }

  rootFor({ name }: App): AppNode | undefined {
    return this.#roots.find(({ given }) => given.name === name);
  }

  catalogIn(cluster: string): Catalog {
    return this.#catalogs.get(cluster) ?? NO_OBJECTS;
  }

  surroundingsOf(node: AppNode): AppRendering {
    const { clusters, sources, assumedIn, base, isUntrusted } = this.options;
    const viewOf = (key: string): ClusterView => ({
      target: clusters.environment(key),
      catalog: recording(this.catalogIn(key), key, node.queries),
      assumed: assumedIn(key),
    });
    const before = base?.nodes.get(node.app.name)?.app;
    return {
      hub: viewOf(node.hub),
      destination: viewOf(node.cluster),
      sources,
      isAtBase:
        'sha' in sources.own.revision ||
        (before !== undefined &&
          (before.intent === 'apply' || node.app.intent === 'destroy') &&
          ((!before.inventory && before.declaration !== undefined) || !isEmptyInput(before.input))),
      atBase: isUntrusted ? (id) => base?.catalogIn(node.hub).get(id)?.object : undefined,
    };
  }

  /** Renders these apps, and whatever else that takes. */
  async render(names: Iterable<string>): Promise<void> {
    for (const name of names) this.#wanted.add(name);
    for (;;) {
      this.nodes = declaredApps(this.#roots, this.nodes, (cluster) => this.catalogIn(cluster));
      const nodes = [...this.nodes.values()];
      const byCluster = groupBy(nodes, ({ cluster }) => cluster);
      this.#catalogs = new Map(
        [...byCluster].map(([key, apps]) => [key, catalogOf(apps.flatMap(objectsOfApp))]),
      );
      const [ready, isSought] = [withSettledParents(nodes), lazily(() => soughtBy(nodes))];
      const advances = (some: readonly AppNode[]): Promise<boolean> => this.#advance(some, isSought);
      if (!(await advances(ready.filter(isNamedAfterFlux))) && !(await advances(ready))) return;
    }
  }

  /** Outlines those of these apps that need it, or else renders some. False if there is nothing to do. */
  async #advance(nodes: readonly AppNode[], sought: () => (node: AppNode) => boolean): Promise<boolean> {
    const unread = nodes.filter((node) => node.outline === undefined || this.#isStale(node));
    await Promise.all(unread.map((node) => nextTurn().then(() => this.outline(node))));
    if (unread.length > 0) return true;
    const isSought = (node: AppNode): boolean => sought()(node);
    const due = nodes.filter((node) => !node.rendered && this.#isNeeded(node, isSought));
    await Promise.all(firstAmong(due, isSought).map((node) => nextTurn().then(() => this.#render(node))));
    return due.length > 0;
  }

  #isStale({ queries }: AppNode): boolean {
    return [...queries.values()].some(
      ({ cluster, id, answer }) => !isSameAnswer(answer, answerTo(id, this.catalogIn(cluster))),
    );
  }

  #isNeeded(node: AppNode, isSought: (node: AppNode) => boolean): boolean {
    const job = jobOf(node);
    if (
      !job ||
      node.manifests.length > 0 ||
      this.#wanted.has(node.app.name) ||
      registrationOf(node.app.deployer).hasChildren
    )
      return true;
    const isFollowed =
      node.app.follow !== undefined && mayDeclare(job) && !this.options.mayPassOver(node, job);
    return isFollowed || isSought(node);
  }

  /** Finds where the app goes, and what its render would read. */
  async outline(node: AppNode): Promise<void> {
    node.queries = new Map();
    node.rendered = undefined;
    const fault =
      ++node.passes > MOST_PASSES
        ? new UserError(
            `what it reads from other apps still changes after ${MOST_PASSES} renders. Check for apps that take variables or values from each other.`,
          )
        : await orUserError(this.#place(node));
    if (fault) return void Object.assign(node, { outline: fault, rendered: fault, manifests: [] });
    const isWanted = this.options.isLazy && node.app.intent === 'apply';
    node.outline = isWanted ? await orUserError(outlineApp(node.app, this.surroundingsOf(node))) : null;
  }

  async #place(node: AppNode): Promise<undefined> {
    if (node.parent && !node.app.declaration) {
      node.cluster = this.options.clusters.keyOf(node.app.destination, node.hub);
      this.options.checkCluster(node.cluster, true);
    }
    if (!node.app.declaration || node.app.inventory) return;
    const placement = (node.placement = await placeApp(node.app, this.surroundingsOf(node)));
    if (!placement) return;
    node.app = { ...node.app, destination: placement.destination };
    node.cluster = this.options.clusters.keyOf(placement.destination, node.hub);
    this.options.checkCluster(node.cluster, true);
  }

  async #render(node: AppNode): Promise<void> {
    const [{ app }, around] = [node, this.surroundingsOf(node)];
    const render = async (): Promise<RenderedApp> => {
      const rendered = await renderApp(app, around);
      const namespace =
        app.destination.namespace ?? (node.placement ? '' : await around.destination.target.namespace());
      node.manifests = rendered.manifests.map((manifest) => placed(manifest, namespace));
      node.implied = await impliedBy(node.manifests);
      return rendered;
    };
    this.#reportProgress(app);
    node.rendered = await orUserError(render());
    if (node.rendered instanceof UserError) node.manifests = [];
    this.#renders++;
    this.#reportProgress(app);
  }

  #reportProgress({ name }: App): void {
    this.options.onProgress(Math.min(this.#renders, this.nodes.size), this.nodes.size, name);
  }
}

const NO_OBJECTS = catalogOf([]);
