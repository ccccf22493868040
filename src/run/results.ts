// What becomes of each app, and all of that as one plan. A run with one app is that app's plan, and its fault is the run's.
import { declarationOf } from '../deployers/deployer.ts';
import { deployerDeclaredBy } from '../deployers/registry.ts';
import { type Action, isChange, skipResult, withFindings } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { orUserError, Unrendered, UserError } from '../model/errors.ts';
import { finding, type Finding, type Notice, noticeIf } from '../model/finding.ts';
import { describeId, idOf, keyOf, splitApiVersion } from '../model/identity.ts';
import type { AppOutcome, ClusterInfo, Plan } from '../model/plan.ts';
import { count, enumerate } from '../model/words.ts';
import { type AppNode, renderedOf } from './app-node.ts';
import type { AppOrder } from './app-order.ts';
import type { PlannedApps } from './plan-cluster.ts';
import type { RenderedRun } from './render-run.ts';
import { changeDetector, isBootstrap } from './touched.ts';

export type AppResult = { readonly node: AppNode } & (
  | { readonly state: 'planned'; readonly plan: Plan }
  /** `fault` is why it cannot be rendered, as before the branch. */
  | { readonly state: 'untouched'; readonly fault?: UserError }
  /** With `failsAtBase`, the branch touches it, and it fails just as it did before. */
  | { readonly state: 'unrendered'; readonly fault: UserError; readonly failsAtBase?: true }
  | { readonly state: 'failed'; readonly fault: UserError }
);

export const resultOfFault = (node: AppNode, fault: UserError): AppResult => ({
  node,
  state: fault instanceof Unrendered ? 'unrendered' : 'failed',
  fault,
});

export function faultMessage(result: AppResult): string {
  const message = result.state === 'planned' ? '' : (result.fault?.message ?? '');
  const isOld = result.state === 'untouched' || (result.state === 'unrendered' && result.failsAtBase);
  return message && isOld ? `As before the branch: ${message}` : message;
}

const planOf = (result: AppResult | undefined): Plan | undefined =>
  result?.state === 'planned' ? result.plan : undefined;

export interface JoinOptions {
  readonly rendered: RenderedRun;
  readonly order: AppOrder;
  readonly listsApps: boolean;
  /** About the clusters and the run: those to tell before an app's own, and after. */
  readonly notices: PlannedApps['notices'];
  infoOf(node: AppNode): Promise<ClusterInfo>;
}

function noticesOn(result: AppResult, { rendered: { comparison }, order }: JoinOptions): Notice[] {
  const [{ app, parent }, plan] = [result.node, planOf(result)];
  const declarations = app.follow
    ? []
    : (plan?.actions ?? []).filter((action) => isChange(action) && deployerDeclaredBy(action.id));
  const before = comparison?.base.nodes.get(app.name)?.rendered;
  const kept = new Set(renderedOf(result.node)?.children?.map(({ name }) => name));
  const orphans = (renderedOf(comparison?.base.nodes.get(app.name))?.children ?? [])
    .filter(({ name, intent }) => plan && intent === 'apply' && !kept.has(name))
    .map(({ name }) => name);
  return [
    ...noticeIf(
      orphans.length > 0,
      'release-stays',
      `No longer deployed, and left in the cluster: ${enumerate(orphans, 20)}. helmfile uninstalls only a release that has installed: false.`,
    ),
    ...noticeIf(
      order.deadlocked.has(app.name),
      'dependency-cycle',
      'Its dependsOn leads back to itself, so it is never deployed. Remove one of them.',
    ),
    ...(plan && before instanceof UserError
      ? noticeIf(
          true,
          'base-not-applied',
          `There is nothing to compare it with, because of a fault in the base revision: ${before.message}`,
        )
      : []),
    ...(plan?.notices ?? []),
    ...noticeIf(
      declarations.length > 0,
      'not-followed',
      `The plan does not show the objects that are deployed by ${enumerate(
        declarations.map(({ id }) => describeId(id)),
        3,
      )}. Pass --follow to plan those too.`,
    ),
    ...noticeIf(
      plan && app.follow && !parent && !app.declaration && !plan.inventory && !comparison,
      'removals-unseen',
      `Apps that were removed from ${app.name} cannot be seen, since nothing records what it had. Pass --base or --inventory.`,
    ),
  ];
}

/** An object that is left out on purpose is shown if the branch adds or changes it, so that gates see it. */
function ignoredActions({ node }: AppResult, { comparison }: RenderedRun): Action[] {
  const [before, ignored = []] = [
    renderedOf(comparison?.base.nodes.get(node.app.name))?.ignored,
    renderedOf(node)?.ignored,
  ];
  const isChanged = changeDetector(before, ignored);
  return (comparison ? ignored : [])
    .filter(({ object }) => isChanged(idOf(object)))
    .map(({ object, source }) => ({
      id: idOf(object),
      version: splitApiVersion(object.apiVersion).version,
      source,
      desired: object,
      needs: [],
      stage: 0,
      cause: 'change',
      ...skipResult(
        'ignored',
        'It is marked as local config, or a .krmignore names its file, so it is not applied.',
      ),
    }));
}

function outcomeOf(result: AppResult, options: JoinOptions, listed: ReadonlySet<string>): AppOutcome {
  const [{ app, parent }, plan] = [result.node, planOf(result)];
  const isHiddenRoot = parent && !listed.has(parent.app.name) && isBootstrap(parent, options.rendered.branch);
  return {
    name: app.name,
    parent: isHiddenRoot ? undefined : parent?.app.name,
    deployer: app.deployer,
    source: app.intent === 'apply' && parent ? app.declaration?.source : undefined,
    state: result.state,
    message: faultMessage(result) || undefined,
    cluster: plan?.cluster,
    inventory: plan?.inventory,
    notices: noticesOn(result, options),
  };
}

/** What the object that declares an app has to say about that app. */
function declarationFindings(child: AppResult, deleted: readonly Action[]): Finding[] {
  if (child.state === 'unrendered')
    return [finding('unverified', `What it deploys is not shown: ${child.fault.message}`)];
  const names = enumerate(deleted.map(({ id }) => describeId(id)));
  return deleted.length > 0
    ? [finding('cascade', `Deleting it also deletes ${count(deleted.length, 'object')}: ${names}.`)]
    : [];
}

function joinedActions(results: readonly AppResult[], rendered: RenderedRun): Action[] {
  const declared = indexBy(
    results.filter(({ node }) => node.app.declaration),
    ({ node: { app, parent } }) => `${parent?.app.name} ${keyOf(idOf(declarationOf(app).object))}`,
  );
  const childOf = ({ node }: AppResult, { id }: Action): AppResult | undefined =>
    declared.get(`${node.app.name} ${keyOf(id)}`);
  const deletedWith = (result: AppResult | undefined): Action[] =>
    result?.node.app.intent === 'destroy'
      ? (planOf(result)?.actions ?? [])
          .filter(({ type }) => type === 'Delete')
          .flatMap((action) => [action, ...deletedWith(childOf(result, action))])
      : [];
  return results.flatMap((result) => {
    const plan = planOf(result);
    return (plan ? [...plan.actions, ...ignoredActions(result, rendered)] : []).map((action) => {
      const child = childOf(result, action);
      return withFindings(
        { ...action, app: result.node.app.name },
        child ? declarationFindings(child, deletedWith(child)) : [],
      );
    });
  });
}

const distinct = (notices: readonly Notice[]): Notice[] => [
  ...indexBy(notices, ({ message }) => message).values(),
];

export async function joinResults(results: readonly AppResult[], options: JoinOptions): Promise<Plan> {
  const { rendered, notices, listsApps, infoOf } = options;
  const [first, second] = results;
  if (!first) throw new UserError('there is no app to plan.');
  const lead = planOf(first);
  if (!second && !listsApps) {
    if (first.state === 'failed' || (first.state === 'unrendered' && !first.node.app.follow))
      throw first.fault;
    const all = [...notices.first, ...noticesOn(first, options), ...notices.last];
    if (lead)
      return {
        ...lead,
        notices: distinct(all),
        actions: [...lead.actions, ...ignoredActions(first, rendered)],
      };
  }
  const reached =
    lead ??
    (await orUserError(infoOf(first.node)).then((cluster) =>
      cluster instanceof UserError ? results.map(planOf).find(Boolean) : { cluster },
    ));
  const listed = new Set(results.map(({ node }) => node.app.name));
  return {
    apps: results.map((result) => outcomeOf(result, options, listed)),
    settings: lead?.settings ?? { manager: '', force: false, destroy: false },
    cluster: reached?.cluster ?? { context: '', server: '', version: '' },
    inventory: lead?.inventory ?? null,
    notices: distinct([...notices.first, ...notices.last]),
    actions: joinedActions(results, rendered),
    hooks: results.flatMap((result) =>
      (planOf(result)?.hooks ?? []).map((hook) => ({ ...hook, app: result.node.app.name })),
    ),
  };
}
