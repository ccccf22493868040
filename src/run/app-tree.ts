// The apps of one revision: those that are given, and those that their objects declare, to any depth.
// A render can read what another app renders, such as a ConfigMap of variables. So each one's questions are noted, and
// it is rendered again if the answers turn out to be others.
import { randomUUID } from 'node:crypto';

import type { App, Inputs, RenderedApp, Site } from '../deployers/deployer.ts';
import { inputsFrom } from '../deployers/reading.ts';
import { declaringKindOf, deployerOf, gitOpsDeployerOf, mayDeclareApps } from '../deployers/registry.ts';
import { groupBy, indexBy, oncePer, remember } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { idOf, keyOf } from '../model/identity.ts';
import { isEqual } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import type { SourceAccess } from '../sources/access.ts';
import { refuseTooDeep, refuseTooMany, refuseTooManyIn } from './app-limits.ts';
import { answerTo, catalogOf, isSameAnswer, mayRender, placed, type Query, recording } from './catalog.ts';
import type { Clusters } from './clusters.ts';
import { appNameOf, declaredApp, type Entry, isRootItself, rootApp } from './entries.ts';
import { renderApp } from './plan-cluster.ts';
import { type Catalog, liveObjectsOf, siteIn } from './site.ts';

/** Two apps can keep changing each other's input. */
const MOST_RENDERS = 6;

export interface TreeOptions {
  readonly clusters: Clusters;
  readonly sources: SourceAccess;
  readonly assumed: Catalog;
  /** Whether apps are rendered only once something needs them. */
  readonly isLazy: boolean;
  /** Throws if an app of this revision may not use that cluster. */
  checkCluster(key: string, isDeclared: boolean): void;
  isDeployed(name: string): boolean;
  onProgress(done: number, total: number, name: string): void;
}

export interface AppNode {
  app: App;
  readonly parent: AppNode | undefined;
  /** The app of the command line or config that it was followed from. */
  readonly entry: Entry;
  readonly depth: number;
  /** The keys of the cluster that it deploys to, and of the one that has its declaration. */
  cluster: string;
  readonly hub: string;
  dependsOn: readonly string[];
  queries: Map<string, Query>;
  renders: number;
  inputs?: Inputs | UserError;
  outcome?: RenderedApp | UserError;
  /** Its objects, with their namespaces. */
  manifests: readonly Manifest[];
}

export const renderedOf = ({ outcome }: AppNode): RenderedApp | undefined =>
  outcome instanceof UserError ? undefined : outcome;

export class AppTree {
  /** By name, with each app before those that it declares. */
  nodes = new Map<string, AppNode>();
  readonly #options: TreeOptions;
  readonly #roots: AppNode[] = [];
  readonly #wanted = new Set<string>();
  readonly #live = new Map<string, Site['live']>();
  #catalogs = new Map<string, Catalog>();

  constructor(options: TreeOptions) {
    this.#options = options;
  }

  /** `checkCluster` and `isDeployed` can answer once `turn` has come. Until then the roots are only read. */
  async addRoots(entries: readonly Entry[], turn?: Promise<void>): Promise<void> {
    const roots = entries.map(async (entry) => {
      const node = this.nodeFor(entry.app, entry, undefined, '');
      const plain = await orUserError(this.#plainRoot(node, turn));
      if (plain instanceof UserError) return { ...node, inputs: plain, outcome: plain };
      const site = this.siteOf({ ...plain, queries: new Map() });
      if (entry.app.follow)
        refuseTooManyIn(await orUserError((await deployerOf(entry.app.deployer)).inputsOf(entry.app, site)));
      const root = await orUserError(rootApp(entry, site));
      return root instanceof UserError ? { ...node, inputs: root, outcome: root } : { ...plain, app: root };
    });
    this.#roots.push(...(await Promise.all(roots)));
    await turn;
    await this.render([]);
  }

  async #plainRoot({ entry }: AppNode, turn: Promise<void> | undefined): Promise<AppNode> {
    await entry.confine();
    const hub = this.#options.clusters.keyOf(entry.app.destination, undefined);
    if (!this.#options.clusters.isGiven(hub)) await turn;
    this.#options.checkCluster(hub, false);
    return this.nodeFor(entry.app, entry, undefined, hub);
  }

  nodeFor(app: App, entry: Entry, parent: AppNode | undefined, hub = parent?.cluster ?? ''): AppNode {
    return {
      app,
      entry,
      parent,
      depth: parent ? parent.depth + 1 : 0,
      hub,
      cluster: hub,
      dependsOn: [],
      queries: new Map(),
      renders: 0,
      manifests: [],
    };
  }

  siteOf(node: AppNode): Site {
    const { clusters, sources, assumed, isDeployed } = this.#options;
    const catalogIn = (key: string): Catalog =>
      recording(this.#catalogs.get(key) ?? catalogOf([]), key, node.queries);
    const hub = clusters.environment(node.hub);
    return siteIn({
      hub: {
        existing: hub.existing,
        live: remember(this.#live, node.hub, () => liveObjectsOf(hub)),
        catalog: catalogIn(node.hub),
      },
      destination: () => ({
        environment: clusters.environment(node.cluster),
        catalog: catalogIn(node.cluster),
      }),
      assumed,
      sources,
      isDeployed: isDeployed(node.app.name),
    });
  }

  /** Renders these apps, and whatever else that takes. */
  async render(names: Iterable<string>): Promise<void> {
    for (const name of names) this.#wanted.add(name);
    for (;;) {
      this.#findApps();
      const nodes = [...this.nodes.values()];
      const byCluster = groupBy(nodes, ({ cluster }) => cluster);
      this.#catalogs = new Map(
        [...byCluster].map(([key, apps]) => [key, catalogOf(apps.flatMap(({ manifests }) => manifests))]),
      );
      const unread = nodes.filter((node) => !node.inputs || this.#isStale(node));
      const sought = [
        ...indexBy(
          nodes
            .flatMap(({ queries }) => [...queries.values()])
            .filter(({ id, answer }) => !id.name || answer.length === 0),
          ({ id }) => keyOf(id),
        ).values(),
      ];
      const due = nodes.filter((node) => node.inputs && !node.outcome && this.#isNeeded(node, sought));
      const early = due.filter(
        ({ app }) => !(app.declaration && declaringKindOf(idOf(app.declaration.object))?.rendersLast),
      );
      if (unread.length + due.length === 0) return;
      await Promise.all(
        unread.length > 0
          ? unread.map((node) => this.read(node))
          : (early.length > 0 ? early : due).map((node) => this.#render(node)),
      );
    }
  }

  #isStale({ queries, renders }: AppNode): boolean {
    const catalogOfCluster = (key: string): Catalog => this.#catalogs.get(key) ?? catalogOf([]);
    return (
      renders < MOST_RENDERS &&
      [...queries.values()].some(
        ({ cluster, id, answer }) => !isSameAnswer(answer, answerTo(id, catalogOfCluster(cluster))),
      )
    );
  }

  #isNeeded({ app, inputs, entry }: AppNode, sought: readonly Query[]): boolean {
    if (!this.#options.isLazy || this.#wanted.has(app.name) || !inputs || inputs instanceof UserError)
      return true;
    return (
      (entry.app.follow === true && mayDeclareIn(inputs)) || sought.some(({ id }) => mayRender(inputs, id))
    );
  }

  /** Finds where the app goes, and what its render would read. */
  async read(node: AppNode): Promise<void> {
    const find = async (): Promise<Inputs> => {
      const { declaration } = node.app;
      const kind = declaration && declaringKindOf(idOf(declaration.object));
      if (kind) {
        const { destination, dependsOn } = await (
          await gitOpsDeployerOf(kind.deployer)
        ).describe(declaration.object, this.siteOf(node));
        node.app = { ...node.app, destination };
        node.dependsOn = dependsOn.map((id) => appNameOf(id, node.entry));
        node.cluster = this.#options.clusters.keyOf(destination, node.hub);
        this.#options.checkCluster(node.cluster, true);
      }
      // An app by itself has nothing to be compared with or looked up by.
      const isNeedless = node.app.intent === 'destroy' || (!this.#options.isLazy && !declaration);
      return isNeedless
        ? inputsFrom([randomUUID()])
        : (await deployerOf(node.app.deployer)).inputsOf(node.app, this.siteOf(node));
    };
    node.queries = new Map();
    node.renders++;
    node.inputs = await orUserError(find());
    node.outcome = undefined;
    if (node.entry.app.follow) refuseTooManyIn(node.inputs);
  }

  async #render(node: AppNode): Promise<void> {
    const { app, inputs } = node;
    const render = async (): Promise<RenderedApp> => {
      const site = this.siteOf(node);
      const rendered = await renderApp(app, site);
      const namespace = app.destination.namespace ?? (app.declaration ? '' : await site.namespace());
      node.manifests = rendered.manifests.map((manifest) => placed(manifest, namespace));
      return rendered;
    };
    node.outcome = inputs instanceof UserError ? inputs : await orUserError(render());
    if (node.outcome instanceof UserError) node.manifests = [];
    this.#options.onProgress(
      [...this.nodes.values()].filter(({ outcome }) => outcome).length,
      this.nodes.size,
      app.name,
    );
  }

  /** Follows the declarations that are rendered now. An app keeps its render for as long as its declaration stays the same. */
  #findApps(): void {
    const found = new Map<string, AppNode>();
    const keepOrAdd = (node: AppNode): void => {
      const known = this.nodes.get(node.app.name);
      const isSame =
        known &&
        known.hub === node.hub &&
        isEqual(known.app.declaration?.object, node.app.declaration?.object);
      // Until it is rendered again, its old objects keep the apps under it in place.
      found.set(
        node.app.name,
        isSame
          ? Object.assign(known, { parent: node.parent, depth: node.depth })
          : { ...node, manifests: known?.manifests ?? [], renders: known?.renders ?? 0 },
      );
    };
    for (const root of this.#roots) {
      const own =
        root.app.declaration && (this.nodes.get(root.app.name)?.renders ?? 0) < MOST_RENDERS
          ? this.#catalogs.get(root.hub)?.get(idOf(root.app.declaration.object))
          : undefined;
      keepOrAdd(
        own
          ? { ...root, app: { ...root.app, declaration: own, root: own.object } }
          : (this.nodes.get(root.app.name) ?? root),
      );
    }
    for (const parent of found.values()) {
      for (const declaration of parent.entry.app.follow ? parent.manifests : []) {
        const app = declaredApp(declaration, parent.app, parent.entry);
        const namesake = app && found.get(app.name);
        const name =
          namesake && namesake.hub !== parent.cluster
            ? `${namesake.app.name}@${digestOf(parent.cluster).slice(0, 6)}`
            : app?.name;
        if (!app || !name || found.has(name) || isRootItself(app, parent.entry)) continue;
        refuseTooDeep(name, parent.depth + 1);
        refuseTooMany(found.size + 1);
        keepOrAdd(this.nodeFor({ ...app, name }, parent.entry, parent));
      }
    }
    this.nodes = found;
  }
}

const mayDeclareIn = oncePer(({ texts }: Inputs) => texts.some(mayDeclareApps));
