// Plans the packages of one cluster together: what one app brings counts for another, and an object can move between two.
import type { Cluster } from '../cluster/cluster.ts';
import { type Action, blocksApply, deletesObject } from '../model/action.ts';
import { groupBy, oncePer } from '../model/collections.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { idOf, keyOf } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { checkRivals, type Claim, isClaimed, withoutNeedlessImplied } from './checks/across-apps.ts';
import { acrossApps, checkAcrossObjects } from './checks/checks.ts';
import { markCrdImpact } from './checks/crd-impact.ts';
import type { AppContext, Installer } from './context.ts';
import { skipUsersOf } from './dependencies.ts';
import { crdsAmong, resolveDesiredObjects } from './desired-objects.ts';
import { factsOf } from './facts.ts';
import { type Applying, planApplies } from './plan-applies.ts';
import { finishWork, type PlanUnit, startWork, type Work } from './plan-unit.ts';
import { judgeMove, recreated } from './prune/moves.ts';
import { planPrunes } from './prune/plan-prunes.ts';

export interface PlanRequest {
  readonly units: readonly PlanUnit[];
  readonly cluster: Cluster;
  /** Whether one app is sure to be deployed before another. */
  precedes(first: string, second: string): boolean;
  /** The objects of the cluster's other apps, which are not planned. */
  readonly bystanders: readonly Claim[];
  /** What else is removed by these Deletes of an app, because their objects declare apps in turn. */
  removedWith(app: string, deletes: readonly Action[]): Promise<readonly PlanUnit[]>;
  readonly install?: Installer;
  readonly onProgress?: (done: number, total: number) => void;
}

export interface PlannedUnit {
  readonly unit: PlanUnit;
  /** The error is for a package that its deployer refuses as a whole. */
  readonly outcome: Plan | UserError;
}

class Planner {
  readonly #request: PlanRequest;
  readonly #shared: Pick<AppContext, 'cluster' | 'facts' | 'install'>;
  readonly #refused = new Map<PlanUnit, UserError>();

  constructor(request: PlanRequest) {
    this.#request = request;
    this.#shared = { cluster: request.cluster, facts: factsOf(request.cluster), install: request.install };
  }

  async plan(): Promise<PlannedUnit[]> {
    const applying = await this.#planApplies(await this.#start(this.#request.units));
    const wanted = groupBy(
      applying.flatMap((work) => [...work.selected.keys()].map((key) => ({ key, work }))),
      ({ key }) => key,
    );
    const [units, works] = [[...this.#request.units], [...applying]];
    for (let round = applying; round.length > 0;) {
      await Promise.all(
        round.map((work) =>
          this.#planPrunes(work, (key) => wanted.get(key)?.find((each) => each.work !== work)?.work),
        ),
      );
      const removed = await Promise.all(
        round.map(({ unit, applies, prunes }) =>
          this.#request.removedWith(unit.app, unit.finish([...applies, ...prunes]).filter(deletesObject)),
        ),
      );
      round = await this.#start(removed.flat());
      units.push(...removed.flat());
      works.push(...round);
    }

    const [first] = applying;
    const prunes = works.flatMap((work) => work.prunes);
    const marked = first
      ? await acrossApps(
          applying.map(({ applies }) => applies),
          (all) => markCrdImpact(all, prunes, first.context),
        )
      : [];
    for (const [index, work] of applying.entries()) work.applies = marked[index] ?? [];
    const plans = new Map(
      await Promise.all(works.map(async (work) => [work.unit, await finishWork(work)] as const)),
    );
    return units.flatMap((unit) => {
      const outcome = this.#refused.get(unit) ?? plans.get(unit);
      return outcome ? [{ unit, outcome }] : [];
    });
  }

  /** A removal runs beside whatever else is deployed, unless it is the first step of the same app. */
  #precedes(first: PlanUnit, second: PlanUnit): boolean {
    if (first.app === second.app) return first.options.destroy && !second.options.destroy;
    return !first.options.destroy && this.#request.precedes(first.app, second.app);
  }

  async #unlessRefused<T>(unit: PlanUnit, task: Promise<T>): Promise<T[]> {
    const result = await orUserError(task);
    if (result instanceof UserError) this.#refused.set(unit, result);
    return result instanceof UserError ? [] : [result];
  }

  async #start(units: readonly PlanUnit[]): Promise<Work[]> {
    const crds = groupBy(
      units.flatMap((unit) =>
        [...crdsAmong(unit.package.manifests)].map(([kind, crd]) => ({ unit, kind, crd })),
      ),
      ({ kind }) => kind,
    );
    const resolved = await Promise.all(
      units.map((unit) => {
        const { rules } = unit.package;
        const foreignCrd = (kind: string): KubeObject | undefined =>
          crds
            .get(kind)
            ?.find(
              ({ unit: other, crd }) =>
                !this.#precedes(unit, other) || (rules.retries && rules.awaitsCrd(idOf(crd))),
            )?.crd;
        return this.#unlessRefused(
          unit,
          resolveDesiredObjects(unit.package, this.#request.cluster.mapper, foreignCrd),
        );
      }),
    );
    const objects = withoutNeedlessImplied(resolved.map((each) => each.flat()));
    const started = units.map((unit, index) =>
      this.#refused.has(unit)
        ? []
        : this.#unlessRefused(unit, startWork(unit, objects[index] ?? [], this.#shared)),
    );
    return (await Promise.all(started)).flat();
  }

  /** The result is those that their deployers do not refuse. */
  async #planApplies(works: readonly Work[]): Promise<Work[]> {
    const [first] = works;
    if (!first) return [];
    const unitOf = new Map<Applying, PlanUnit>();
    const apps = works.map(({ unit, context, selected }) => {
      const app: Applying = {
        context,
        selected,
        sees: (other) => context.rules.retries || !this.#precedes(unit, unitOf.get(other) ?? unit),
      };
      unitOf.set(app, unit);
      return app;
    });
    const whenRead = Promise.all(works.map(({ candidates }) => candidates));
    const [planned, candidates] = await Promise.all([
      planApplies(apps, whenRead, this.#request.onProgress),
      whenRead,
    ]);

    const claimOf = ({ unit, selected, context }: Work, { id }: Action): Claim | undefined => {
      const desiredObject = selected.get(keyOf(id));
      return desiredObject && { app: unit.app, manager: context.rules.manager, desiredObject };
    };
    const claims = groupBy(
      [
        ...works.flatMap((work, index) =>
          (planned[index] ?? []).filter(isClaimed).flatMap((action) => claimOf(work, action) ?? []),
        ),
        ...this.#request.bystanders,
      ],
      ({ desiredObject }) => keyOf(desiredObject.id),
    );
    const checking = works.map((work, index) => ({
      context: work.context,
      known: new Set([...work.objects, ...(candidates[index] ?? [])].map(({ id }) => keyOf(id))),
      actions: (planned[index] ?? []).map((action) => {
        const [own, all = []] = [claimOf(work, action), claims.get(keyOf(action.id))];
        const rivals = all.filter(
          ({ app, desiredObject }) => app !== work.unit.app && !desiredObject.implied,
        );
        return own && !own.desiredObject.implied && isClaimed(action)
          ? checkRivals(action, own, rivals)
          : action;
      }),
    }));
    const checked = await checkAcrossObjects(checking, candidates.flat(), first.context);

    return works.filter((work, index) => {
      const { refusal } = work.context;
      work.applies = checked[index] ?? [];
      if (refusal && !work.applies.some(blocksApply)) this.#refused.set(work.unit, refusal);
      return !this.#refused.has(work.unit);
    });
  }

  /** `heirOf` gives the other app that wants an object. */
  async #planPrunes(work: Work, heirOf: (key: string) => Work | undefined): Promise<void> {
    const { unit, context, objects } = work;
    const placeIn = (heir: Work, { id }: Action): number => placesOfApplies(heir).get(keyOf(id)) ?? -1;
    const candidates = (await work.candidates).flatMap((leaving) => {
      const heir = heirOf(keyOf(leaving.id));
      const arriving = heir?.applies[placeIn(heir, leaving)];
      if (!heir || !arriving || leaving.type !== 'Delete') return [leaving];
      const sequence = this.#precedes(unit, heir.unit)
        ? 'old-first'
        : this.#precedes(heir.unit, unit)
          ? 'new-first'
          : 'either';
      const move = judgeMove(leaving, arriving, sequence, context, { old: unit.app, new: heir.unit.app });
      replaceApply(heir, move.arriving);
      return move.leaving ?? [];
    });

    const { actions, notices } = await planPrunes(candidates, objects, work.applies, context);
    work.prunes = actions;
    work.notices.push(...notices);
    if (context.rules.skipsUsersOfPrunes) work.applies = skipUsersOf(actions, work.applies);
    await Promise.all(
      actions.map(async (deleted) => {
        const heir = deleted.type === 'Delete' ? heirOf(keyOf(deleted.id)) : undefined;
        const arriving = heir?.applies[placeIn(heir, deleted)];
        if (heir && arriving && this.#precedes(unit, heir.unit))
          replaceApply(heir, await recreated(arriving, heir.context));
      }),
    );
  }
}

/** An app's applies keep their order once they have been checked. */
const placesOfApplies = oncePer(
  ({ applies }: Work) => new Map(applies.map(({ id }, place) => [keyOf(id), place])),
);

function replaceApply(work: Work, action: Action): void {
  work.applies[placesOfApplies(work).get(keyOf(action.id)) ?? -1] = action;
}

export const makePlans = (request: PlanRequest): Promise<PlannedUnit[]> => new Planner(request).plan();
