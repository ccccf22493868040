import type { Action } from '../../model/action.ts';
import { at, entriesOf, recordAt } from '../../model/json.ts';
import { POD } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { formatQuantity, parseQuantity } from '../../model/quantity.ts';
import { isInScope, usageOf } from '../../plan/checks/usage.ts';
import { isBatch } from './controller-pod.ts';

// Adds up a namespace's pods as they will be once every rollout is through, against its quotas as they will be.

export interface Demand {
  readonly action: Action;
  /** The pods that it has now. */
  readonly before: readonly Pods[];
  readonly after: Pods | undefined;
  /** Whether it needs new pods for that. */
  readonly starts: boolean;
}

/** So many pods like this one. */
export interface Pods {
  readonly pod: KubeObject;
  readonly replicas: number;
}

const share = (quota: KubeObject, resource: string, all: readonly (Pods | undefined)[]): bigint =>
  all.reduce(
    (sum, pods) =>
      pods && isInScope(quota, pods.pod)
        ? sum + (usageOf(pods.pod, POD).get(resource) ?? 0n) * BigInt(pods.replicas)
        : sum,
    0n,
  );

/**
 * The reason for each action whose pods will not all fit. `live` is the quota as it is now, and `others` are the
 * pods that the plan leaves alone; they are needed only for what the live quota has not counted.
 */
export function overdrawn(
  quota: KubeObject,
  live: KubeObject | undefined,
  demands: readonly Demand[],
  others: readonly Pods[],
): { reasons: Map<Action, string>; excess: string | undefined } {
  const reasons = new Map<Action, string>();
  let excess: string | undefined;
  for (const [resource, hard] of entriesOf(recordAt(quota, 'spec', 'hard'))) {
    const of = (all: readonly (Pods | undefined)[]): bigint => share(quota, resource, all);
    const [used, freed] = [at(live, 'status', 'used', resource), of(demands.flatMap(({ before }) => before))];
    const staying = used === undefined ? of(others) : parseQuantity(used) - freed;
    let total =
      (staying > 0n ? staying : 0n) + of(demands.filter(({ starts }) => !starts).map(({ after }) => after));
    const reason = (amount: bigint): string =>
      `${resource} would come to ${formatQuantity(amount)}, and the quota "${quota.metadata.name}" allows ${String(hard)}.`;
    const isLowered =
      at(live, 'spec', 'hard', resource) === undefined ||
      parseQuantity(hard) < parseQuantity(at(live, 'spec', 'hard', resource));
    if (isLowered && total > parseQuantity(hard) && of(others) > 0n) excess ??= reason(total);

    // Those that grow the least go first, so that the one that needs the room is named.
    const starting = demands
      .filter(({ starts }) => starts)
      .map(({ action, before, after }) => ({ action, amount: of([after]), growth: of([after]) - of(before) }))
      .filter(({ amount }) => amount > 0n)
      .sort(
        (a, b) => Number(isBatch(a.action.id)) - Number(isBatch(b.action.id)) || Number(a.growth - b.growth),
      );
    for (const { action, amount } of starting) {
      if (total + amount > parseQuantity(hard))
        reasons.set(action, reasons.get(action) ?? reason(total + amount));
      else if (!isBatch(action.id)) total += amount;
    }
  }
  return { reasons, excess };
}
