// Carries out actions stage by stage, and keeps what became of each.
import { type Action, isReplace, isWrite, leavesInventory, needsWrite, sidesOf } from '../model/action.ts';
import { groupBy, indexBy, unique } from '../model/collections.ts';
import { describeId, isKind, keyOf, type ObjectId, type Resource } from '../model/identity.ts';
import { CRD, NAMESPACE } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { asSentence } from '../model/words.ts';
import { declaredDependencies } from '../plan/depends-on.ts';
import { sourceKeysOf } from '../plan/mutations/annotation.ts';
import { applyObject, replaceObject } from './apply-object.ts';
import { deleteObject, releaseObject } from './delete-object.ts';
import { excessDeletes } from './freshness.ts';
import { type PlanStep, stepFailed, type StepResult, type Worker } from './step.ts';
import { type Goal, untilGone, untilReady, waitFor } from './wait.ts';

export type ApplyEvent =
  | { readonly type: 'settled'; readonly action: Action }
  | { readonly type: 'waiting'; readonly ids: readonly ObjectId[] }
  /** Another apply holds the inventory. */
  | { readonly type: 'locked' };

const stagesOf = (actions: readonly Action[]): Action[][] => [
  ...groupBy(actions, ({ stage }) => String(stage)).values(),
];

const isPrune = (action: Action): boolean => action.type === 'Delete' || leavesInventory(action);

const isStep = (action: Action): action is PlanStep => action.resource !== undefined;

export class Stages {
  readonly #worker: Worker;
  readonly #report: (event: ApplyEvent) => void;
  readonly #byKey: ReadonlyMap<string, Action>;
  readonly #results = new Map<Action, StepResult>();
  /** For each object, the prunes that need it and so go before it. */
  readonly #prunedUsers: ReadonlyMap<string, readonly { readonly user: Action }[]>;

  constructor(worker: Worker, report: (event: ApplyEvent) => void) {
    const { actions } = worker.plan;
    [this.#worker, this.#report] = [worker, report];
    this.#byKey = indexBy(actions, ({ id }) => keyOf(id));
    this.#prunedUsers = groupBy(
      actions
        .filter(({ type }) => type === 'Delete')
        .flatMap((user) => user.needs.map((key) => ({ key, user }))),
      ({ key }) => key,
    );
  }

  resultOf(action: Action): StepResult {
    return this.#results.get(action) ?? { outcome: 'skipped' };
  }

  withOutcome(action: Action): Action {
    const result = this.resultOf(action);
    return { ...action, execution: result.outcome === 'done' ? { outcome: 'done' } : result };
  }

  async apply(actions: readonly Action[]): Promise<void> {
    for (const stage of stagesOf(
      actions.filter((action) => action.type !== 'Skip' && !this.#results.has(action)),
    )) {
      await this.awaitReady(
        unique(
          stage
            .filter(isWrite)
            .flatMap((action) => this.#needsOf(action).filter((need) => mustBeReady(action, need))),
        ),
        this.#worker.deadline(),
      );
      const refusals = await this.#refusedDeletes(stage);
      await Promise.all(
        stage.map(async (action) => {
          if (!isStep(action) || !needsWrite(action))
            return void this.#results.set(action, { outcome: 'done', object: action.live });
          // A Namespace that exists serves its objects, even if its own update failed.
          const blocker = this.#needsOf(action).find(
            (need) => this.#hasFailed(need) && !(isKind(need.id, NAMESPACE) && need.live),
          );
          this.#settle(
            action,
            blocker
              ? waitsOn(blocker, 'was not applied')
              : (refusals.get(action) ??
                  (await (isReplace(action)
                    ? replaceObject(this.#worker, action)
                    : applyObject(this.#worker, action, action.live)))),
          );
        }),
      );
    }
  }

  async prune(actions: readonly Action[]): Promise<void> {
    const usersOf = (action: Action): Action[] =>
      (this.#prunedUsers.get(keyOf(action.id)) ?? []).map(({ user }) => user);
    for (const stage of stagesOf(actions.filter(isPrune))) {
      await this.awaitGone(
        unique(stage.flatMap((action) => usersOf(action).filter((user) => declares(user.live, action)))),
        this.#worker.deadline(),
      );
      const refusals = await this.#refusedDeletes(stage);
      await Promise.all(
        stage.filter(isStep).map(async (action) => {
          if (leavesInventory(action)) {
            const result = await releaseObject(this.#worker, action);
            return result.outcome === 'done' ? undefined : this.#settle(action, result);
          }
          const blocker = usersOf(action).find((user) => this.#hasFailed(user));
          this.#settle(
            action,
            blocker
              ? waitsOn(blocker, 'was not deleted')
              : (refusals.get(action) ?? (await deleteObject(this.#worker, action))),
          );
        }),
      );
    }
  }

  /** Skips these prunes because of an apply that did not succeed. */
  holdBack(prunes: readonly Action[], unfinished: Action): void {
    const message = `Nothing is pruned, because ${describeId(unfinished.id)} did not succeed. It stays in the inventory: fix that, and apply again.`;
    for (const action of prunes.filter(isPrune))
      this.#settle(action, {
        outcome: 'skipped',
        reason: action.type === 'Skip' ? action.reason : 'dependency',
        message,
      });
  }

  awaitReady(actions: readonly Action[], deadline: number): Promise<void> {
    return this.#await(actions, untilReady, deadline, 'Applied, but not ready');
  }

  awaitGone(actions: readonly Action[], deadline: number): Promise<void> {
    return this.#await(actions, untilGone, deadline, 'Deleted, but not gone');
  }

  /** Gives deleted objects a moment to go, without calling it a failure if they stay. */
  async linger(actions: readonly Action[], deadline: number): Promise<void> {
    await this.#await(actions, untilGone, deadline, undefined);
  }

  async #await(
    actions: readonly Action[],
    toGoal: (id: ObjectId, resource: Resource, seen: KubeObject) => Goal,
    deadline: number,
    fault: string | undefined,
  ): Promise<void> {
    const goals = new Map(
      actions.filter(isStep).flatMap((action) => {
        const result = this.resultOf(action);
        return result.outcome === 'done' && result.object
          ? [[toGoal(action.id, action.resource, result.object), action] as const]
          : [];
      }),
    );
    const states = await waitFor(this.#worker.reader, [...goals.keys()], deadline, (open) =>
      this.#report({ type: 'waiting', ids: open.map(({ id }) => id) }),
    );
    for (const [goal, action] of goals) {
      const state = states.get(goal);
      if (!state || state.state === 'ready') this.#results.set(action, { outcome: 'done' });
      else if (fault)
        this.#settle(
          action,
          stepFailed(
            undefined,
            `${fault}${state.state === 'waiting' ? ' in time' : ''}: ${asSentence(state.why)}`,
          ),
        );
    }
  }

  /** The API has no precondition on what a delete takes with it, so that is looked at as late as can be. */
  async #refusedDeletes(stage: readonly Action[]): Promise<Map<Action, StepResult>> {
    const excess = await excessDeletes(this.#worker.plan, stage, this.#worker);
    return new Map(
      excess.map(({ action, phrase }) => [
        action,
        stepFailed('conflict', `Deleting it ${phrase}. It was not touched: plan again.`),
      ]),
    );
  }

  #needsOf(action: Action): Action[] {
    return action.needs.flatMap((key) => this.#byKey.get(key) ?? []).filter(({ source }) => source);
  }

  #hasFailed(action: Action): boolean {
    return (this.#results.get(action)?.outcome ?? 'done') !== 'done';
  }

  #settle(action: Action, result: StepResult): void {
    this.#results.set(action, result);
    this.#report({ type: 'settled', action: this.withOutcome(action) });
  }
}

const declares = (object: KubeObject | undefined, need: Action): boolean =>
  declaredDependencies(object).ids.some((id) => keyOf(id) === keyOf(need.id));

/** A CRD must be established, and what `depends-on` names, or gives a late value, must be ready. For the rest, existing is enough. */
const mustBeReady = (action: Action, need: Action): boolean =>
  isKind(need.id, CRD) ||
  declares(action.desired, need) ||
  (sidesOf(action).unknown !== undefined && sourceKeysOf(action.desired).includes(keyOf(need.id)));

const waitsOn = (blocker: Action, what: string): StepResult => ({
  outcome: 'skipped',
  reason: 'dependency',
  message: `${describeId(blocker.id)} ${what}, and has to go first. Fix that, and apply again.`,
});
