// Plans a run: its apps are rendered, and then planned cluster by cluster.
import type { App, RenderedApp } from '../deployers/deployer.ts';
import type { Environment } from '../environments/environment.ts';
import { type Action, sidesOf } from '../model/action.ts';
import { remember } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { asManifest } from '../model/identity.ts';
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
  type AppsRequest,
  type PlannedApp,
  type PlanSettings,
  refuseIncomplete,
  renderApp,
} from './plan-cluster.ts';
import { type RenderedRun, renderRun, type Run } from './render-run.ts';
import { type AppOrder, orderApps } from './sequence.ts';

/** Gathers what becomes of each app. */
class RunPlanner {
  readonly results = new Map<string, AppResult>();
  readonly notices: Record<'first' | 'last', Notice[]> = { first: [], last: [] };
  config: Config;
  readonly #order: AppOrder;
  /** The apps that have yet to be planned, by their cluster. */
  readonly #queues = new Map<string, RenderedApp[]>();
  readonly #removals = new Map<string, Promise<{ node: AppNode; rendered?: RenderedApp }>>();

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

    const removedWith: AppsRequest['removedWith'] = (name, deletes) => this.#removedWith(name, deletes, key);
    const { outcomes, notices, config } = await planAgainstBase(
      {
        ...common,
        apps,
        bases,
        neighbours,
        removedWith,
        hasUntouched: neighbourhood !== undefined,
        hasBase: base !== undefined,
      },
      environment,
      this.settings,
    );

    for (const [name, outcome] of outcomes) this.#settle(name, outcome);
    this.notices.first.push(...notices.first);
    this.notices.last.push(...notices.last);
    this.config = withKindsOf(this.config, config);
    return undefined;
  }

  async #removedWith(name: string, deletes: readonly Action[], cluster: string): Promise<RenderedApp[]> {
    const parent = this.results.get(name)?.node;
    const removals = deletes.flatMap((action) => {
      const object = action.live ?? sidesOf(action).original;
      const app =
        object && parent?.entry.app.follow
          ? declaredApp(asManifest(object), parent.app, parent.entry, 'destroy')
          : undefined;
      // An app can be among its own objects.
      const isAncestor = (node: AppNode | undefined): boolean =>
        node !== undefined && (node.app.name === app?.name || isAncestor(node.parent));
      return app && parent && !isAncestor(parent)
        ? [remember(this.#removals, app.name, () => this.#renderRemoval(app, parent, cluster))]
        : [];
    });
    return (await Promise.all(removals)).flatMap(({ node, rendered }) =>
      rendered && node.cluster === cluster ? [rendered] : [],
    );
  }

  async #renderRemoval(
    app: App,
    parent: AppNode,
    cluster: string,
  ): Promise<{ node: AppNode; rendered?: RenderedApp }> {
    const tree = this.rendered.base ?? this.rendered.branch;
    const node = tree.nodeFor(app, parent.entry, parent);
    await tree.read(node);
    // A sandbox knows what goes with an app only from rendering it at the base.
    const unknown = this.run.clusters.environment(cluster).existing ? undefined : this.#baseErrorOf(app.name);
    const fault =
      node.inputs instanceof UserError
        ? node.inputs
        : unknown && new Unrendered(`It is removed, and what goes with it is not known: ${unknown.message}`);
    const rendered = fault ?? (await orUserError(renderApp(node.app, tree.siteOf(node))));
    if (!this.results.has(app.name))
      this.results.set(app.name, {
        node,
        outcome: rendered instanceof UserError ? rendered : undefined,
        notices: [],
      });
    if (rendered instanceof UserError) return { node };
    if (node.cluster !== cluster) remember(this.#queues, node.cluster, () => []).push(rendered);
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
