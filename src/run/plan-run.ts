// Plans a run: its apps are rendered, and then planned cluster by cluster.
import type { App, RenderedApp } from '../deployers/deployer.ts';
import { declaringKindOf } from '../deployers/registry.ts';
import type { Environment } from '../environments/environment.ts';
import { indexBy, remember } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { asManifest, idOf, keyOf, type ObjectId } from '../model/identity.ts';
import { foundValue } from '../model/lookup.ts';
import type { ClusterInfo, Plan } from '../model/plan.ts';
import type { Config } from '../report/config/config.ts';
import { withKindsOf } from '../report/config/kind-spellings.ts';
import { type AppNode, AppTree, renderedOf } from './app-tree.ts';
import { againstBase, toldAtBase } from './base.ts';
import { planAgainstBase } from './causes.ts';
import { ClusterUnreached } from './clusters.ts';
import { declaredApp } from './entries.ts';
import { type AppResult, joinResults } from './join-results.ts';
import {
  isRemoved,
  type PlannedApp,
  type PlanSettings,
  refuseIncomplete,
  type Removal,
  renderApp,
} from './plan-cluster.ts';
import { type RenderedRun, renderRun, type Run } from './render-run.ts';
import { type AppOrder, orderApps } from './sequence.ts';

interface PossibleRemoval extends Omit<Removal, 'rendered'> {
  readonly node: AppNode;
  readonly rendered: RenderedApp | UserError;
}

/** Gathers what becomes of each app. */
class RunPlanner {
  readonly results = new Map<string, AppResult>();
  readonly notices: Record<'first' | 'last', Notice[]> = { first: [], last: [] };
  config: Config;
  readonly #order: AppOrder;
  /** The apps that have yet to be planned, by their cluster. */
  readonly #queues = new Map<string, RenderedApp[]>();
  /** The apps that may be removed, and are not known to be yet. */
  #removals: PossibleRemoval[] = [];

  constructor(
    readonly run: Run,
    readonly rendered: RenderedRun,
    readonly settings: PlanSettings,
  ) {
    this.config = settings.config;
    this.#order = orderApps(rendered.branch.nodes);
  }

  async plan(): Promise<void> {
    const selected = new Set(this.rendered.selected);
    for (const node of this.#order.sorted.filter((each) => selected.has(each))) {
      const ready = this.rendered.touched.has(node.app.name)
        ? await orUserError(this.#checked(node))
        : undefined;
      this.results.set(node.app.name, {
        node,
        outcome: ready instanceof UserError ? ready : undefined,
        notices: this.#noticesOn(node),
      });
      if (ready && !(ready instanceof UserError)) remember(this.#queues, node.cluster, () => []).push(ready);
    }
    // A removal can add to the queue of another cluster.
    for (const [key, apps] of this.#queues) {
      this.#queues.delete(key);
      const environment = this.run.clusters.environment(key);
      const failure = await orUserError(this.#planCluster(key, apps, environment));
      if (
        failure &&
        this.#queues.size === 0 &&
        [...this.results.values()].every(({ outcome }) => !outcome || outcome instanceof UserError)
      )
        throw failure;
      for (const { app } of failure ? apps : []) this.#settle(app.name, failure);
      if (this.#queues.size > 0) await environment.close();
    }
  }

  #baseErrorOf(name: string): UserError | undefined {
    const outcome = this.rendered.base?.nodes.get(name)?.outcome;
    return outcome instanceof UserError && this.run.base
      ? toldAtBase(this.run.base.revision, outcome)
      : undefined;
  }

  #noticesOn({ app, outcome }: AppNode): Notice[] {
    const baseError =
      outcome instanceof UserError || !this.rendered.touched.has(app.name)
        ? undefined
        : this.#baseErrorOf(app.name);
    return [
      ...noticeIf(
        this.#order.deadlocked.has(app.name),
        'dependency-cycle',
        'Its dependsOn leads back to itself, so it is never deployed. Remove one of them.',
      ),
      ...noticeIf(
        baseError,
        'base-not-applied',
        `There is nothing to compare it with, because of a fault ${baseError?.message}`,
      ),
    ];
  }

  async #checked(node: AppNode): Promise<RenderedApp> {
    const { app, outcome = new UserError('it was not rendered.') } = node;
    const baseNode = this.rendered.base?.nodes.get(app.name);
    const base = baseNode && renderedOf(baseNode);
    // Otherwise a branch could get past the gates by naming a source that cannot be had.
    if (
      outcome instanceof Unrendered &&
      base &&
      baseNode.cluster === node.cluster &&
      !(node.inputs instanceof ClusterUnreached)
    )
      throw new UserError(outcome.message);
    if (outcome instanceof UserError) throw outcome;
    if (app.declaration) return outcome;
    refuseIncomplete(outcome);
    const baseError = this.#baseErrorOf(app.name);
    if (baseError && this.rendered.branch.nodes.size === 1) throw baseError;
    return base
      ? againstBase(outcome, base, (other) => renderApp(other, this.rendered.branch.siteOf(node)))
      : outcome;
  }

  #settle(name: string, outcome: Plan | UserError | undefined): void {
    const result = this.results.get(name);
    if (result) this.results.set(name, { ...result, outcome });
  }

  async #planCluster(
    key: string,
    apps: readonly RenderedApp[],
    environment: Environment,
  ): Promise<undefined> {
    const { branch, base, touched, neighbourhood } = this.rendered;
    const inCluster = (tree: AppTree | undefined, isTouched: boolean): RenderedApp[] =>
      [...(tree?.nodes.values() ?? [])]
        .filter(({ app, cluster }) => cluster === key && touched.has(app.name) === isTouched)
        .flatMap((node) => renderedOf(node) ?? []);
    const bases = inCluster(base, true);
    const neighbours = neighbourhood
      ? inCluster(branch, false).map((rendered) => ({ rendered, matters: neighbourhood.matters }))
      : [];
    const common = { assumed: this.run.assumed, precedes: this.#order.precedes };

    for (const rendered of apps) {
      const node = this.results.get(rendered.app.name)?.node;
      if (node) await this.#findRemovals(node, rendered);
    }
    const removals = this.#removals.flatMap(({ node, rendered, ...rest }) =>
      node.cluster === key && !(rendered instanceof UserError) ? [{ ...rest, rendered }] : [],
    );
    const { outcomes, notices, config } = await planAgainstBase(
      {
        ...common,
        apps,
        bases,
        neighbours,
        removals,
        hasUntouched: neighbourhood !== undefined,
        hasBase: base !== undefined,
      },
      environment,
      this.settings,
    );

    for (const { node, rendered } of this.#removals.filter((each) => isRemoved(each, outcomes))) {
      const outcome = rendered instanceof UserError ? rendered : undefined;
      if (!this.results.has(node.app.name)) this.results.set(node.app.name, { node, outcome, notices: [] });
      if (!(rendered instanceof UserError) && node.cluster !== key)
        remember(this.#queues, node.cluster, () => []).push(rendered);
    }
    this.#removals = [];
    for (const [name, outcome] of outcomes) this.#settle(name, outcome);
    this.notices.first.push(...notices.first);
    this.notices.last.push(...notices.last);
    this.config = withKindsOf(this.config, config);
    return undefined;
  }

  /** Notes the apps that `parent` declares at the base or in its live inventory, and no longer does. */
  async #findRemovals(parent: AppNode, rendered: RenderedApp): Promise<void> {
    if (!parent.entry.app.follow) return;
    const { base, branch } = this.rendered;
    const environment = this.run.clusters.environment(parent.cluster);
    const read =
      environment.existing && (await orUserError(environment.cluster().then(rendered.readInventory)));
    const staying = new Set(parent.manifests.map(({ object }) => keyOf(idOf(object))));
    const isLeaving = (id: ObjectId): boolean => declaringKindOf(id) !== undefined && !staying.has(keyOf(id));
    const members = read && !(read instanceof UserError) ? read.inventory.members.filter(isLeaving) : [];
    const live = await Promise.all(members.map(async (id) => environment.existing?.get(id)));
    const declarations = [
      ...(base?.nodes.get(parent.app.name)?.manifests ?? []).map(({ object }) => object),
      ...live.flatMap((found) => (found && foundValue(found)) ?? []),
    ].filter((object) => isLeaving(idOf(object)));
    for (const object of indexBy(declarations, (each) => keyOf(idOf(each))).values()) {
      const app = declaredApp(asManifest(object), parent.app, parent.entry, 'destroy');
      // An app can be among its own objects.
      const isAncestor = (node: AppNode | undefined): boolean =>
        node !== undefined && (node.app.name === app?.name || isAncestor(node.parent));
      if (!app || isAncestor(parent)) continue;
      const removal = await this.#renderRemoval(app, parent, base ?? branch);
      this.#removals.push({ ...removal, parent: parent.app.name, declaration: idOf(object) });
      if (removal.node.cluster === parent.cluster && !(removal.rendered instanceof UserError))
        await this.#findRemovals(removal.node, removal.rendered);
    }
  }

  async #renderRemoval(
    app: App,
    parent: AppNode,
    tree: AppTree,
  ): Promise<Pick<PossibleRemoval, 'node' | 'rendered'>> {
    const { cluster } = parent;
    const node = tree.nodeFor(app, parent.entry, parent);
    await tree.read(node);
    // A sandbox knows what goes with an app only from rendering it at the base.
    const unknown = this.run.clusters.environment(cluster).existing ? undefined : this.#baseErrorOf(app.name);
    const fault =
      node.inputs instanceof UserError
        ? node.inputs
        : unknown && new Unrendered(`It is removed, and what goes with it is not known: ${unknown.message}`);
    const rendered = fault ?? (await orUserError(renderApp(node.app, tree.siteOf(node))));
    return { node, rendered };
  }
}

export async function planRun(run: Run, settings: PlanSettings): Promise<PlannedApp> {
  const planner = new RunPlanner(run, await renderRun(run, settings.progress), settings);
  await planner.plan();
  const { results, config } = planner;
  const notices = {
    first: planner.notices.first,
    last: [...planner.notices.last, ...run.notices, ...config.notices],
  };
  const infoOf = (node: AppNode): Promise<ClusterInfo> => run.clusters.environment(node.cluster).info();
  return { plan: await joinResults([...results.values()], notices, run.base !== undefined, infoOf), config };
}
