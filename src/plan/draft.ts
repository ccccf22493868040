// What the planner is given for one app, and that app's plan while it is being made.
import type { Action } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { describeId, keyOf, type ObjectId } from '../model/identity.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { selects } from '../model/selector.ts';
import { count } from '../model/words.ts';
import { PlanCache, type PlannedAction } from './cache.ts';
import type { AppContext, PlanOptions } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import { factsOf } from './facts.ts';
import { withCopiedSecrets, withHiddenValues } from './hidden-values.ts';
import { asDisplayed, withFieldsIgnored } from './ignore.ts';
import { pruneCandidates, readPruneCandidates } from './prune/candidates.ts';
import { refusePackage } from './refuse-package.ts';
import type { Package } from './rules.ts';
import { actingAsDeployer } from './service-account.ts';

/** A package with what its environment adds to it. */
export interface PreparedPackage {
  readonly package: Package;
  /** From an earlier plan with the same options and inventory. */
  readonly cache?: PlanCache;
  /** Adds what the environment knows beyond the cluster's answers. */
  finish(actions: readonly Action[]): readonly Action[];
}

/** An app has two of these if its deployer removes one thing and deploys another, as when a release is renamed. */
export interface AppPackage extends PreparedPackage {
  readonly app: string;
  readonly options: PlanOptions;
  /** The app's hooks at the base revision. Undefined if the run has no base. */
  readonly baseHooks?: readonly Manifest[];
  /** For an app that may be removed. It is planned only if the plan of `parent` deletes `declaration`. */
  readonly removedWith?: { readonly parent: string; readonly declaration: ObjectId };
}

/** Each step of the planner fills in or revises the actions. They say what the deployer really does. */
export interface DraftPlan extends AppPackage {
  readonly context: AppContext;
  /** The whole package, also what `-l` leaves out. */
  readonly objects: readonly DesiredObject[];
  readonly selected: ReadonlyMap<string, DesiredObject>;
  /** The members that have left the package and still exist. */
  readonly pruneCandidates: Promise<Action[]>;
  readonly notices: Notice[];
  /** By key, the objects that were dry-run a second time, with ignore rules that the deployer knows nothing of. */
  readonly triedBothWays: Map<string, PlannedAction>;
  applies: Action[];
  prunes: readonly Action[];
  hooks?: readonly Action[];
}

export async function startDraft(
  given: AppPackage,
  objects: readonly DesiredObject[],
  shared: Pick<AppContext, 'cluster' | 'facts' | 'install'>,
): Promise<DraftPlan> {
  const { options, cache = new PlanCache() } = given;
  const { cluster, notices } = await actingAsDeployer(given.package, shared.cluster);
  const facts =
    cluster === shared.cluster ? shared.facts : { ...shared.facts, denialOf: factsOf(cluster).denialOf };
  const followsIgnore = given.package.rules.traits.isNative === true;
  const context: AppContext = {
    ...given.package,
    ...shared,
    cluster,
    facts,
    cache,
    options: followsIgnore ? options : { ...options, ignore: [] },
    displayIgnore: followsIgnore ? [] : options.ignore,
  };
  const selected = indexBy(
    objects.filter(({ object }) => selects(options.selector, object)),
    ({ id }) => keyOf(id),
  );
  await refusePackage(objects, [...selected.values()], context);
  cache.align(selected);
  const candidates = readPruneCandidates(objects, context);
  // It is awaited later, and the plan may end on another error first.
  candidates.catch(() => undefined);
  return {
    ...given,
    context,
    objects,
    selected,
    pruneCandidates: candidates,
    notices,
    triedBothWays: new Map(),
    applies: [],
    prunes: [],
  };
}

async function finalActions(draft: DraftPlan): Promise<readonly Action[]> {
  const { context, selected, applies, prunes } = draft;
  const { rules, secretOrigins, displayIgnore } = context;
  const needed = applies.filter(({ id, live }) => !live || selected.get(keyOf(id))?.implied !== 'if-absent');
  const finish = (actions: readonly Action[]): Promise<readonly Action[]> => {
    const finished = draft.finish(actions);
    return withCopiedSecrets(
      withHiddenValues(rules.conclude?.(finished) ?? finished, selected, secretOrigins),
    );
  };
  const real = await finish([...needed, ...prunes]);
  const ignoring =
    draft.triedBothWays.size > 0
      ? await finish([
          ...needed.map((action) => withFieldsIgnored(action, draft.triedBothWays.get(keyOf(action.id)))),
          ...prunes,
        ])
      : real;
  return displayIgnore.length > 0 ? asDisplayed(real, ignoring, displayIgnore) : real;
}

export async function finishDraft(draft: DraftPlan): Promise<Plan> {
  const { context, objects, selected, notices } = draft;
  const { inventory, rules, options, cluster } = context;
  const actions = await finalActions(draft);
  const ignored = actions.reduce((sum, action) => sum + (action.ignoredFields ?? 0), 0);
  const { labels, annotations } = inventory.object?.template?.metadata ?? {};
  const missing = options.destroy && !inventory.object?.live ? inventory.object : undefined;
  return {
    settings: { manager: rules.manager, force: rules.force, destroy: options.destroy },
    members: inventory.info
      ? {
          listed: inventory.members,
          pruneCandidates: pruneCandidates(inventory.members, objects),
          template: { labels, annotations },
          resourceVersion: inventory.object?.live?.metadata.resourceVersion,
        }
      : undefined,
    cluster: cluster.info,
    inventory: inventory.info,
    notices: [
      ...context.notices,
      ...noticeIf(selected.size === 0 && objects.length > 0, 'nothing-selected', 'No manifest matches -l.'),
      ...noticeIf(
        ignored > 0,
        'ignored',
        `Ignore rules keep the live value of ${count(ignored, 'field')} where the manifests differ.`,
      ),
      ...noticeIf(
        missing,
        'no-inventory',
        `${missing && describeId(missing.id)} does not exist, so there is nothing to destroy.`,
      ),
      ...notices,
    ],
    actions,
    hooks: draft.hooks,
  };
}
