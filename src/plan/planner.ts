// Plans the packages of one cluster together: what one app brings counts for another, and an object can move between two.
import type { Cluster } from '../cluster/cluster.ts';
import { type Action, blocksApply, deletesObject } from '../model/action.ts';
import { groupBy, lazily, oncePer } from '../model/collections.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { idOf, keyOf, type ObjectId } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { type Claim, withoutNeedlessImplied } from './checks/across-apps.ts';
import { checkApplies, checkTogether } from './checks/checks.ts';
import { markCrdImpact } from './checks/crd-impact.ts';
import { type AppContext, type Installer, withoutChange } from './context.ts';
import { skipUsersOf } from './dependencies.ts';
import { crdsAmong, resolveDesiredObjects } from './desired-objects.ts';
import { type AppPackage, type DraftPlan, finishDraft, startDraft } from './draft.ts';
import { factsOf } from './facts.ts';
import { planHooks, tryHooks } from './hooks/plan-hooks.ts';
import { planApplies } from './plan-applies.ts';
import { judgeMove, recreated } from './prune/moves.ts';
import { planPrunes } from './prune/plan-prunes.ts';
import { awaitsCrd } from './rules.ts';

export interface PlanRequest {
  readonly packages: readonly AppPackage[];
  readonly cluster: Cluster;
  /** Whether one app is sure to be deployed before another. */
  precedes(first: string, second: string): boolean;
  /** The objects of the cluster's other apps, which are not planned. */
  readonly bystanders: readonly Claim[];
  readonly install?: Installer;
  readonly onProgress?: (done: number, total: number) => void;
}

/** By the app's name. The error is for an app that its deployer refuses as a whole. */
export type PlansByApp = Map<string, Plan | UserError>;

/** Whether these actions delete the object, which for a declaration removes its app. */
export const deletesId = (actions: readonly Action[], id: ObjectId): boolean =>
  actions.some((action) => deletesObject(action.unignored ?? action) && keyOf(action.id) === keyOf(id));

class Planner {
  readonly #request: PlanRequest;
  readonly #shared: Pick<AppContext, 'cluster' | 'facts' | 'install'>;
  readonly #refused = new Map<string, UserError>();

  constructor(request: PlanRequest) {
    this.#request = request;
    this.#shared = { cluster: request.cluster, facts: factsOf(request.cluster), install: request.install };
  }

  async plan(): Promise<PlansByApp> {
    const certain = this.#request.packages.filter(({ removedWith }) => !removedWith);
    const deployed = await this.#planApplies(await this.#start(certain));
    const drafts = [...deployed, ...(await this.#planAllPrunes(deployed))];
    const prunes = drafts.flatMap((draft) => draft.prunes);
    await checkTogether(deployed, (all, context) => markCrdImpact(all, prunes, context));

    const byApp = groupBy(drafts, ({ app }) => app);
    const plans = await Promise.all([...byApp].map(async ([app, own]) => [app, await joined(own)] as const));
    return new Map<string, Plan | UserError>([...plans, ...this.#refused]);
  }

  /** A removal runs beside whatever else is deployed, unless it is the first step of the same app. */
  #precedes(first: AppPackage, second: AppPackage): boolean {
    if (first.app === second.app) return first.options.destroy && !second.options.destroy;
    return !first.options.destroy && this.#request.precedes(first.app, second.app);
  }

  async #unlessRefused<T>({ app }: AppPackage, task: Promise<T>): Promise<T[]> {
    const result = await orUserError(task);
    if (result instanceof UserError) this.#refused.set(app, result);
    return result instanceof UserError ? [] : [result];
  }

  async #start(packages: readonly AppPackage[]): Promise<DraftPlan[]> {
    const crds = groupBy(
      packages.flatMap((owner) =>
        [...crdsAmong(owner.package.manifests)].map(([kind, crd]) => ({ owner, kind, crd })),
      ),
      ({ kind }) => kind,
    );
    const resolved = await Promise.all(
      packages.map((given) => {
        const { rules } = given.package;
        const foreignCrd = (kind: string): KubeObject | undefined =>
          crds
            .get(kind)
            ?.find(
              ({ owner, crd }) =>
                !this.#precedes(given, owner) || (rules.traits.retries && awaitsCrd(rules, idOf(crd))),
            )?.crd;
        const resolving = resolveDesiredObjects(given.package, this.#request.cluster.mapper, foreignCrd);
        return this.#unlessRefused(
          given,
          resolving.then((objects) => ({ given, objects })),
        );
      }),
    );
    const started = withoutNeedlessImplied(resolved.flat()).map(({ given, objects }) =>
      this.#unlessRefused(given, startDraft(given, objects, this.#shared)),
    );
    return (await Promise.all(started)).flat();
  }

  /** The result is the drafts that their deployers do not refuse. */
  async #planApplies(drafts: readonly DraftPlan[]): Promise<DraftPlan[]> {
    const withHooks = drafts.filter(({ context, options }) => context.hooks?.length && !options.destroy);
    // Planning the applies may install a part of the change, so the base's hooks are tried before that.
    const hookBases = await Promise.all(
      withHooks.map(async (draft) => {
        const { baseHooks, context } = draft;
        return {
          draft,
          base: baseHooks && (await tryHooks(baseHooks, withoutChange(context), () => undefined)),
        };
      }),
    );
    const contextOf = await planApplies(
      drafts,
      (draft, other) => draft.context.rules.traits.retries === true || !this.#precedes(draft, other),
      this.#request.onProgress,
    );
    const crds = lazily(() => crdsAmong(drafts.flatMap(({ context }) => context.manifests)));
    await Promise.all(
      hookBases.map(async ({ draft, base }) => {
        draft.hooks = await planHooks(contextOf(draft), (kind) => crds().get(kind), base);
      }),
    );
    await checkApplies(drafts, this.#request.bystanders);
    return drafts.filter(({ app, context: { refusal }, applies, hooks = [] }) => {
      const isRefused = refusal !== undefined && ![...applies, ...hooks].some(blocksApply);
      if (isRefused) this.#refused.set(app, refusal);
      return !isRefused;
    });
  }

  /** Plans the prunes of these apps, and then of the apps that those prunes remove, to any depth. The latter are the result. */
  async #planAllPrunes(deployed: readonly DraftPlan[]): Promise<DraftPlan[]> {
    const wanted = groupBy(
      deployed.flatMap((draft) => [...draft.selected.keys()].map((key) => ({ key, draft }))),
      ({ key }) => key,
    );
    const removed: DraftPlan[] = [];
    let possible = this.#request.packages.filter(({ removedWith }) => removedWith);
    for (let round = deployed; round.length > 0;) {
      await Promise.all(
        round.map((draft) =>
          this.#planPrunes(draft, (key) => wanted.get(key)?.find((each) => each.draft !== draft)?.draft),
        ),
      );
      const due = removalsAfter(round, possible);
      possible = possible.filter(({ app }) => !due.some((each) => each.app === app));
      round = await this.#start(due);
      removed.push(...round);
    }
    return removed;
  }

  /** `newOwnerOf` gives the other app that wants an object. */
  async #planPrunes(draft: DraftPlan, newOwnerOf: (key: string) => DraftPlan | undefined): Promise<void> {
    const { context, objects } = draft;
    const candidates = (await draft.pruneCandidates).flatMap((leaving) => {
      const owner = newOwnerOf(keyOf(leaving.id));
      const arriving = owner && applyOf(owner, leaving.id);
      if (!owner || !arriving || leaving.type !== 'Delete') return [leaving];
      const sequence = this.#precedes(draft, owner)
        ? 'old-first'
        : this.#precedes(owner, draft)
          ? 'new-first'
          : 'either';
      const move = judgeMove(leaving, arriving, sequence, context, { old: draft.app, new: owner.app });
      replaceApply(owner, move.arriving);
      return move.leaving ?? [];
    });

    const { actions, notices } = await planPrunes(candidates, objects, draft.applies, context);
    draft.prunes = actions;
    draft.notices.push(...notices);
    if (context.rules.traits.skipsUsersOfPrunes) draft.applies = skipUsersOf(actions, draft.applies);
    await Promise.all(
      actions.map(async (deleted) => {
        const owner = deleted.type === 'Delete' ? newOwnerOf(keyOf(deleted.id)) : undefined;
        const arriving = owner && applyOf(owner, deleted.id);
        if (owner && arriving && this.#precedes(draft, owner))
          replaceApply(owner, await recreated(arriving, owner.context));
      }),
    );
  }
}

/** Those of the `possible` removals whose declarations these drafts delete. An app that two parents declare is removed once. */
function removalsAfter(drafts: readonly DraftPlan[], possible: readonly AppPackage[]): AppPackage[] {
  const finished = oncePer((draft: DraftPlan) => draft.finish([...draft.applies, ...draft.prunes]));
  const byApp = groupBy(drafts, ({ app }) => app);
  const due = possible.filter(
    ({ removedWith }) =>
      removedWith &&
      byApp.get(removedWith.parent)?.some((draft) => deletesId(finished(draft), removedWith.declaration)),
  );
  return [...groupBy(due, ({ app }) => app).values()].flatMap((own) =>
    own.filter(({ removedWith }) => removedWith === own[0].removedWith),
  );
}

/** One app's drafts as one plan, with its removal before what it deploys instead. */
async function joined(drafts: readonly DraftPlan[]): Promise<Plan> {
  const plans = await Promise.all(
    drafts.toSorted((a, b) => Number(b.options.destroy) - Number(a.options.destroy)).map(finishDraft),
  );
  return plans.reduce((earlier, plan) => ({
    ...plan,
    notices: [...earlier.notices, ...plan.notices],
    actions: [...earlier.actions, ...plan.actions],
  }));
}

/** An app's applies keep their order once they have been checked, so this is worked out once. */
const placesOfApplies = oncePer(
  ({ applies }: DraftPlan) => new Map(applies.map(({ id }, place) => [keyOf(id), place])),
);

const applyOf = (draft: DraftPlan, id: ObjectId): Action | undefined =>
  draft.applies[placesOfApplies(draft).get(keyOf(id)) ?? -1];

function replaceApply(draft: DraftPlan, action: Action): void {
  draft.applies[placesOfApplies(draft).get(keyOf(action.id)) ?? -1] = action;
}

export const makePlans = (request: PlanRequest): Promise<PlansByApp> => new Planner(request).plan();
