// What the end of a simulated rollout means for the reviewer.
import { unique } from '../../model/collections.ts';
import { finding, type Finding } from '../../model/finding.ts';
import { numberAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { count, enumerate } from '../../model/words.ts';
import { WITHHELD } from '../../objects/secrets/secrecy.ts';
import { nodeOf } from './kubelet.ts';
import {
  isDone,
  isSameObstacle,
  type Obstacle,
  progressOf,
  type Rollout,
  workloadOf,
} from './rollout-state.ts';

export const notSimulated = (why: string): Finding =>
  finding('unverified', `Its rollout was not simulated: ${why}.`);

export interface RolloutResult {
  readonly rollout: Rollout;
  readonly obstacle: Obstacle | undefined;
  /** What held it up before the change. */
  readonly earlier: Obstacle | undefined;
  readonly victims: readonly KubeObject[];
}

export function findingsOnRollout(
  { rollout, obstacle, earlier, victims }: RolloutResult,
  sensitive: boolean,
): Finding[] {
  const words = obstacle && (sensitive ? WITHHELD : obstacle.reason);
  const stuck = (): Finding => {
    if (!obstacle) return notSimulated('it did not finish, and no controller says why');
    if (earlier && isSameObstacle(earlier, obstacle))
      return finding('unverified', `It was stuck before this change, and stays so: ${words}`);
    const why =
      obstacle.by === 'scheduler'
        ? `No node takes a pod: ${words} A cluster autoscaler may add one.`
        : `A pod is refused: ${words}`;
    return finding('rollout-stuck', `${progressOf(rollout)}. ${why}`);
  };
  const evicts = `To make room, the scheduler preempts ${count(victims.length, 'pod')} of ${enumerate(unique(victims.map(workloadOf)).sort())}.`;
  return [
    ...(isDone(rollout) ? [] : [stuck()]),
    ...(victims.length > 0 ? [finding('rollout-stuck', evicts)] : []),
  ];
}

/** The preempted pods of other workloads in whose place one of this rollout's now runs. */
export function victimsOf(
  { pods }: Rollout,
  preempted: readonly KubeObject[],
  isNew: (pod: KubeObject) => boolean,
): KubeObject[] {
  const priorityOf = (pod: KubeObject): number => numberAt(pod, 'spec', 'priority') ?? 0;
  return preempted.filter((victim) =>
    pods.some(
      (pod) =>
        isNew(pod) &&
        nodeOf(pod) === nodeOf(victim) &&
        priorityOf(pod) > priorityOf(victim) &&
        workloadOf(pod) !== workloadOf(victim),
    ),
  );
}
