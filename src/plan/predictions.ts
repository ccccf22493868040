// Predicts every apply. Objects that were refused get another round once it is known what else the change brings.
import { succeeded } from '../cluster/failure.ts';
import { readMany } from '../cluster/read-many.ts';
import { remember } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { MUTATION } from '../model/object.ts';
import { type Action, errorVerdict } from '../model/plan.ts';
import { type Arrivals, arrivalsOf, liftOf } from './arriving/prerequisites.ts';
import type { BaseContext, PlanContext } from './context.ts';
import { mutationCycles } from './mutate.ts';
import { predict, type Prediction } from './predict.ts';
import type { Target } from './targets.ts';

export async function predictAll(
  targets: ReadonlyMap<string, Target>,
  base: BaseContext,
  onProgress?: (done: number, total: number) => void,
): Promise<Action[]> {
  const readable = [...targets].flatMap(([key, { id, servedAs, problem }]) =>
    servedAs && !problem && !base.memo.recall(key) ? [{ id, resource: servedAs }] : [],
  );
  for (const { id } of readable) if (id.namespace) base.facts.namespace(id.namespace).catch(() => undefined);
  const observations = readMany(base.cluster.reader, readable);
  const predictions = new Map<string, Promise<Prediction>>();
  let done = 0;

  const contextWith = (arrivals: Arrivals): PlanContext => ({
    ...base,
    arrivals,
    predictionOf(key) {
      const target = targets.get(key);
      return target && firstRound(key, target).then(({ action }) => action);
    },
  });
  const cyclic = base.inventory.mutates ? mutationCycles([...targets.values()]) : undefined;
  const problem = errorVerdict(
    'invalid',
    `${MUTATION}: its value depends on itself. Remove one substitution of the cycle.`,
  );
  const run = async (key: string, target: Target, context: PlanContext): Promise<Prediction> =>
    predict(
      cyclic?.has(key) ? { ...target, problem } : target,
      (await observations.get(key)) ?? succeeded(undefined),
      context,
    );
  const alone = contextWith(arrivalsOf([]));
  const firstRound = (key: string, target: Target): Promise<Prediction> =>
    remember(predictions, key, async () => {
      const prediction = base.memo.recall(key) ?? (await run(key, target, alone));
      base.memo.note(key, prediction);
      onProgress?.(++done, targets.size);
      return prediction;
    });

  const tried = new Set<string>();
  for (;;) {
    const all = await Promise.all(
      [...targets].map(async ([key, target]) => ({ key, target, ...(await firstRound(key, target)) })),
    );
    const actions = all.map(({ action }) => action);
    const context = contextWith(arrivalsOf(actions));
    const liftable = all.filter(({ key, refusal, action }) => {
      const lift =
        refusal && action.desired && liftOf(refusal, action.desired, action.live, context.arrivals);
      const attempt = `${key} ${lift?.providers.map(({ id }) => keyOf(id)).join()}`;
      return lift && !tried.has(attempt) && tried.add(attempt);
    });
    if (liftable.length === 0) return actions;
    for (const { key, target } of liftable) predictions.set(key, run(key, target, context));
  }
}
