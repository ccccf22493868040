import { readinessOf } from '../../objects/readiness.ts';
import { withoutPodName } from '../../cluster/rejection.ts';
import { describeId, idOf, isKind, named } from '../../model/identity.ts';
import { at, numberAt, textAt } from '../../model/json.ts';
import { DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICATION_CONTROLLER, STATEFUL_SET } from '../../model/kinds.ts';
import { conditionOf, type KubeObject, labelOf } from '../../model/object.ts';
import { asSentence, count } from '../../model/words.ts';
import { controllerOf, isFinished } from '../../objects/references/workloads.ts';
import { isBatch, replicasOf } from '../workloads/controller-pod.ts';
import { nodeOf } from './kubelet.ts';

// Reads from a workload's objects how far its rollout has come, and what holds it up.

export interface Rollout {
  readonly workload: KubeObject;
  /** A Deployment's ReplicaSets. */
  readonly sets: readonly KubeObject[];
  readonly pods: readonly KubeObject[];
}

const counted = (object: KubeObject, field: string): number => numberAt(object, 'status', field) ?? 0;

function isObserved(object: KubeObject): boolean {
  if (isKind(idOf(object), JOB)) return at(object, 'status', 'startTime') !== undefined;
  return (
    isKind(idOf(object), POD) ||
    counted(object, 'observedGeneration') >= (numberAt(object.metadata, 'generation') ?? 0)
  );
}

export function isDone({ workload, pods }: Rollout): boolean {
  if (isKind(idOf(workload), POD) || isKind(idOf(workload), JOB)) return pods.some(nodeOf);
  if (!isObserved(workload)) return false;
  if (isKind(idOf(workload), REPLICATION_CONTROLLER))
    return counted(workload, 'readyReplicas') >= replicasOf(workload);

  // With OnDelete, old pods stay, and only missing ones are made.
  if (textAt(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete')
    return counted(workload, 'readyReplicas') + counted(workload, 'numberReady') >= replicasOf(workload);
  return readinessOf(workload, 0).state === 'ready';
}

export const isUnschedulable = (pod: KubeObject): boolean =>
  !nodeOf(pod) && textAt(conditionOf(pod, 'PodScheduled'), 'status') === 'False';

/** Whether the controllers have seen all that there is: their statuses count the pods, and the scheduler has tried each. */
export function isCaughtUp({ workload, sets, pods }: Rollout): boolean {
  const running = pods.filter((pod) => nodeOf(pod) && !isFinished(pod)).length;
  return (
    [workload, ...sets].every(isObserved) &&
    pods.every((pod) => !pod.metadata.deletionTimestamp && (nodeOf(pod) || isUnschedulable(pod))) &&
    counted(workload, 'readyReplicas') +
      counted(workload, 'numberReady') +
      counted(workload, 'numberMisscheduled') >=
      running
  );
}

export interface Obstacle {
  readonly by: 'scheduler' | 'controller';
  readonly reason: string;
}

/** `events` are those about failed creates, the oldest first. */
export function obstacleOf(
  { workload, sets, pods }: Rollout,
  events: readonly KubeObject[],
): Obstacle | undefined {
  const [unplaced] = pods
    .filter(isUnschedulable)
    .map((pod) => textAt(conditionOf(pod, 'PodScheduled'), 'message') ?? '')
    .sort();
  if (unplaced !== undefined)
    return {
      by: 'scheduler',
      reason: asSentence(
        unplaced.replace(/(?:\s*no new claims to deallocate,)?\s*preemption: .*|(?<=\.) not found$/s, ''),
      ),
    };
  const owners = [workload, ...sets.filter((set) => replicasOf(set) > counted(set, 'replicas'))].map(
    ({ metadata }) => metadata.uid,
  );
  const refusal = textAt(
    events.findLast((event) => owners.includes(textAt(event, 'involvedObject', 'uid'))),
    'message',
  );
  return refusal === undefined
    ? undefined
    : {
        by: 'controller',
        reason: asSentence(withoutPodName(refusal.replace('(combined from similar events): ', ''))),
      };
}

/** Counts and amounts move with a rollout, while the cause stays. */
export const isSameObstacle = (a: Obstacle, b: Obstacle): boolean => {
  const causesOf = ({ reason }: Obstacle): string[] =>
    reason
      .replace(/, requested: .*|\.$/g, '')
      .split(/[:,] /)
      .map((part) => part.replace(/^[\d/ ]+/, ''));
  return causesOf(b).every((cause) => causesOf(a).includes(cause));
};

export function progressOf({ workload, pods }: Rollout): string {
  const id = idOf(workload);
  if (isKind(id, POD) || isBatch(id)) return 'Its pod does not start';
  const made =
    numberAt(workload, 'status', 'updatedReplicas') ?? numberAt(workload, 'status', 'updatedNumberScheduled');
  const isRolling = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET].some((kind) => isKind(id, kind));
  const fresh = Math.max(0, (made ?? (isRolling ? 0 : pods.length)) - pods.filter(isUnschedulable).length);
  const old = pods.filter(nodeOf).length - fresh;
  return `The rollout stops with ${fresh} of ${count(replicasOf(workload), 'pod')} updated and running${old > 0 ? `, and ${old} old` : ''}`;
}

/** The workload that a pod is known by. A Deployment's ReplicaSets have its name, and a hash. */
export function workloadOf(pod: KubeObject): string {
  const [owner, hash, { namespace }] = [controllerOf(pod), labelOf(pod, 'pod-template-hash'), idOf(pod)];
  const [kind, name] = [textAt(owner, 'kind'), textAt(owner, 'name')];
  if (!kind || !name) return describeId(idOf(pod));
  return describeId(
    hash && name.endsWith(`-${hash}`)
      ? named(DEPLOYMENT, namespace, name.slice(0, -hash.length - 1))
      : { group: '', kind, namespace, name },
  );
}
