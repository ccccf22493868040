// Plans a run: its apps are rendered, and then planned cluster by cluster.
import type { RenderedApp } from '../deployers/deployer.ts';
import { groupBy, remember, unique } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import { idOf } from '../model/identity.ts';
import { ABSENT, foundValue } from '../model/lookup.ts';
import type { Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { withKindsOf } from '../report/config/kind-spellings.ts';
import { type AppNode, renderedOf } from './app-node.ts';
import { type AppOrder, orderApps } from './app-order.ts';
import { type BaseRequest, planAgainstBase } from './causes.ts';
import { coverageOf } from './coverage.ts';
import { isRemoved, type PlannedApp, type PlanSettings } from './plan-cluster.ts';
import { findRemovals, type RemovedApp } from './removals.ts';
import { renderApp, secretsNamedBy, withSecretOrigins } from './render-app.ts';
import { refuseSuspectInput, type RenderedRun, renderRun, type Run } from './render-run.ts';
import { type AppResult, joinResults, resultOfFault } from './results.ts';
import { isSameFault, obstacleOf } from './touched.ts';

/** The app as the planner gets it, after what only the two revisions together can tell. */
async function checkedAgainstBase(
  node: AppNode,
  rendered: RenderedApp,
  { branch, comparison }: RenderedRun,
): Promise<RenderedApp> {
  if (node.placement) return rendered;
  refuseSuspectInput(rendered);
  const base = renderedOf(comparison?.base.nodes.get(node.app.name));
  if (base && rendered.leftOut.length > 0 && base.manifests.length > rendered.manifests.length)
    throw new UserError(
      `without -R, ${enumerate(rendered.leftOut, 3)} would be left out, and objects that moved there would show as deleted. Pass -R.`,
    );
  // The branch may have removed the inventory's template along with everything else.
  const lacksTemplate = rendered.manifests.length === 0 && !rendered.app.inventory && base?.app.inventory;
  return lacksTemplate
    ? renderApp({ ...node.app, inventory: base.app.inventory }, branch.surroundingsOf(node))
    : rendered;
}

/** Tells the planner what the base and the live declaration took from Secrets, which the live objects may still hold. */
async function withEarlierSecrets(
  node: AppNode,
  rendered: RenderedApp,
  { branch, comparison }: RenderedRun,
): Promise<RenderedApp> {
  const lineage = (each: AppNode | undefined): AppNode[] => (each ? [each, ...lineage(each.parent)] : []);
  const before = comparison?.base.nodes.get(node.app.name);
  const values = [...lineage(node), ...lineage(before)].flatMap(
    (each) => renderedOf(each)?.secretValues ?? [],
  );
  const { existing } = branch.options.clusters.environment(node.hub);
  const declared = node.app.declaration?.object;
  const live = declared && foundValue((await existing?.get(idOf(declared))) ?? ABSENT);
  const [base, traced] = [renderedOf(before), secretsNamedBy(renderedOf(before)?.app.declaration?.object)];
  const named = [live, base ? undefined : declared].flatMap(secretsNamedBy);
  return withSecretOrigins(rendered, {
    values: unique([...rendered.secretValues, ...values]),
    base: base && [...base.manifests, ...base.hooks],
    isUntraced: existing !== undefined && named.some((name) => !traced.includes(name)),
  });
}

/** What is known of an app before its cluster is planned. Undefined if it is ready for that. */
function resultBeforePlanning(
  node: AppNode,
  fault: UserError | undefined,
  { comparison, inScope, touched }: RenderedRun,
): AppResult | undefined {
  if (!inScope.has(node.app.name)) return { node, state: 'untouched', fault: obstacleOf(node) };
  if (!fault) return undefined;
  const isAsAtBase = isSameFault(fault, comparison?.base.nodes.get(node.app.name)?.rendered);
  if (isAsAtBase && !touched.has(node.app.name) && !(fault instanceof Unrendered))
    return { node, state: 'untouched', fault };
  return isAsAtBase && !(fault instanceof Unrendered)
    ? { node, state: 'unrendered', fault, failsAtBase: true }
    : resultOfFault(node, fault);
}

/** The apps of one cluster that are ready to be planned. */
interface ClusterQueue {
  readonly key: string;
  readonly apps: readonly { readonly node: AppNode; readonly rendered: RenderedApp }[];
}

function requestFor(
  { key, apps }: ClusterQueue,
  removals: readonly RemovedApp[],
  run: Run,
  rendered: RenderedRun,
  order: AppOrder,
): BaseRequest {
  const { branch, comparison, inScope, neighbourhoods } = rendered;
  const neighbourhood = neighbourhoods.get(key);
  // In a live cluster, an inventory can list any object that another app has now.
  const isLive = run.clusters.environment(key).existing !== undefined;
  const neighbours = (neighbourhood?.apps ?? [])
    .flatMap((name) => renderedOf(branch.nodes.get(name)) ?? [])
    .filter(
      ({ manifests }) =>
        isLive || manifests.some((each) => neighbourhood?.isShared(each) || neighbourhood?.matters(each)),
    );
  return {
    apps: apps.map((each) => each.rendered),
    bases: [...(comparison?.base.nodes.values() ?? [])]
      .filter(({ app, cluster }) => cluster === key && inScope.has(app.name))
      .flatMap((node) => renderedOf(node) ?? []),
    neighbours: neighbourhood
      ? neighbours.map((each) => ({ rendered: each, matters: neighbourhood.matters }))
      : [],
    removals: removals.flatMap(({ node, rendered: removed, parent, declaration }) =>
      node.cluster === key && node.hub === key && !(removed instanceof UserError)
        ? [{ rendered: removed, parent, declaration }]
        : [],
    ),
    assumed: run.assumedIn(key),
    precedes: order.precedes,
    hasUntouched: neighbourhood !== undefined,
    hasBase: comparison !== undefined,
  };
}

export async function planRun(run: Run, settings: PlanSettings): Promise<PlannedApp> {
  const rendered = await renderRun(run, settings.progress);
  const order = orderApps(rendered.branch.nodes);
  const selected = new Set(rendered.selected);
  const nodes = order.sorted.filter((node) => selected.has(node));
  const results = new Map<string, AppResult | undefined>(nodes.map(({ app }) => [app.name, undefined]));

  const checked = nodes.map(async (node) => {
    const own = rendered.inScope.has(node.app.name) ? node.rendered : undefined;
    const ready =
      own && !(own instanceof UserError) ? await orUserError(checkedAgainstBase(node, own, rendered)) : own;
    results.set(
      node.app.name,
      resultBeforePlanning(node, ready instanceof UserError ? ready : undefined, rendered),
    );
    return ready && !(ready instanceof UserError)
      ? [{ node, rendered: await withEarlierSecrets(node, ready, rendered) }]
      : [];
  });
  const ready = (await Promise.all(checked)).flat();
  const removals = await Promise.all(
    (
      await findRemovals(
        ready.map(({ node }) => node),
        rendered,
      )
    ).map(async (removal) =>
      removal.rendered instanceof UserError
        ? removal
        : { ...removal, rendered: await withEarlierSecrets(removal.node, removal.rendered, rendered) },
    ),
  );

  // A hub comes before the clusters that its apps deploy to, so its plan has told by then which of those are removed.
  const queues = new Map(
    [...groupBy(ready, ({ node }) => node.cluster)].map(([key, apps]) => [key, [...apps]]),
  );
  const notices: Record<'first' | 'last', Notice[]> = { first: [], last: [] };
  let { config } = settings;
  for (const [key, apps] of queues) {
    queues.delete(key);
    const environment = run.clusters.environment(key);
    const planned = await orUserError(
      planAgainstBase(requestFor({ key, apps }, removals, run, rendered, order), environment, settings),
    );
    if (planned instanceof UserError) {
      if (queues.size === 0 && ![...results.values()].some((result) => result?.state === 'planned'))
        throw planned;
      for (const { node } of apps) results.set(node.app.name, resultOfFault(node, planned));
    } else {
      const settle = (node: AppNode, outcome: Plan | UserError | undefined): void => {
        if (outcome && results.get(node.app.name)?.state !== 'planned')
          results.set(
            node.app.name,
            outcome instanceof UserError
              ? resultOfFault(node, outcome)
              : { node, state: 'planned', plan: outcome },
          );
      };
      for (const { node } of apps) settle(node, planned.outcomes.get(node.app.name));
      for (const { node, rendered: removed } of removals.filter(
        (each) => each.node.hub === key && isRemoved(each, planned.outcomes),
      )) {
        if (removed instanceof UserError) settle(node, removed);
        else if (node.cluster === key) settle(node, planned.outcomes.get(node.app.name));
        else remember(queues, node.cluster, () => []).push({ node, rendered: removed });
      }
      notices.first.push(...planned.notices.first);
      notices.last.push(...planned.notices.last);
      config = withKindsOf(config, planned.config);
    }
    if (queues.size > 0) await environment.close();
  }

  const all = [...results.values()].filter((result) => result !== undefined);
  const coverage = await coverageOf(all, rendered);
  const plan = await joinResults(all, {
    rendered,
    order,
    listsApps: run.listsApps === true,
    notices: {
      first: notices.first,
      last: [...notices.last, ...run.notices, ...coverage.notices, ...config.notices],
    },
    infoOf: (node) => run.clusters.environment(node.cluster).info(),
  });
  return {
    plan: { ...plan, files: coverage.files, incomplete: [...run.incomplete, ...coverage.incomplete] },
    config,
  };
}
