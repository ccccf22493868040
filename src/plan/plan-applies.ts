// Plans every apply. Objects that were rejected get another round once it is known what else the change brings.
import { succeeded } from '../cluster/failure.ts';
import { readMany } from '../cluster/read-many.ts';
import { type Action, errorResult } from '../model/action.ts';
import { remember } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { MUTATION } from '../model/object.ts';
import type { PlannedAction } from './cache.ts';
import type { AppContext, PlanContext } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import { prerequisiteOf } from './dry-run/prerequisites.ts';
import { mutationCycles } from './mutations/resolve.ts';
import { type PendingWrites, pendingWritesOf } from './pending-writes.ts';
import { planObject } from './plan-object.ts';

export async function planApplies(
  desiredObjects: ReadonlyMap<string, DesiredObject>,
  base: AppContext,
  onProgress?: (done: number, total: number) => void,
): Promise<Action[]> {
  const readable = [...desiredObjects].flatMap(([key, { id, servedAs, problem }]) =>
    servedAs && !problem && !base.cache.recall(key) ? [{ id, resource: servedAs }] : [],
  );
  for (const { id } of readable) if (id.namespace) base.facts.namespace(id.namespace).catch(() => undefined);
  const reads = readMany(base.cluster.reader, readable);
  const plannedActions = new Map<string, Promise<PlannedAction>>();
  let done = 0;

  const contextWith = (pendingWrites: PendingWrites): PlanContext => ({
    ...base,
    pendingWrites,
    plannedAction(key) {
      const desiredObject = desiredObjects.get(key);
      return desiredObject && firstRound(key, desiredObject).then(({ action }) => action);
    },
  });
  const cyclic = base.rules.mutates ? mutationCycles([...desiredObjects.values()]) : undefined;
  const problem = errorResult(
    'invalid',
    `${MUTATION}: its value depends on itself. Remove one substitution of the cycle.`,
  );
  const run = async (
    key: string,
    desiredObject: DesiredObject,
    context: PlanContext,
  ): Promise<PlannedAction> =>
    planObject(
      cyclic?.has(key) ? { ...desiredObject, problem } : desiredObject,
      (await reads.get(key)) ?? succeeded(undefined),
      context,
    );
  const alone = contextWith(pendingWritesOf([]));
  const firstRound = (key: string, desiredObject: DesiredObject): Promise<PlannedAction> =>
    remember(plannedActions, key, async () => {
      const planned = base.cache.recall(key) ?? (await run(key, desiredObject, alone));
      base.cache.note(key, planned);
      onProgress?.(++done, desiredObjects.size);
      return planned;
    });

  const tried = new Set<string>();
  for (;;) {
    const all = await Promise.all(
      [...desiredObjects].map(async ([key, desiredObject]) => ({
        key,
        desiredObject,
        ...(await firstRound(key, desiredObject)),
      })),
    );
    const actions = all.map(({ action }) => action);
    const context = contextWith(pendingWritesOf(actions));
    const retriable = all.filter(({ key, rejection, action }) => {
      const prerequisite =
        rejection &&
        action.desired &&
        prerequisiteOf(rejection, action.desired, action.live, context.pendingWrites);
      const attempt = `${key} ${prerequisite?.providers.map(({ id }) => keyOf(id)).join()}`;
      return prerequisite && !tried.has(attempt) && tried.add(attempt);
    });
    if (retriable.length === 0) return actions;
    for (const { key, desiredObject } of retriable) plannedActions.set(key, run(key, desiredObject, context));
  }
}
