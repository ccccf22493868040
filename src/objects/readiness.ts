// The kstatus rules, except that a Job is ready only when it completes, and a failed Pod is a failure.
import { idOf, kindKey } from '../model/identity.ts';
import { at, listAt, numberAt, textAt, textsAt } from '../model/json.ts';
import { CRD } from '../model/kinds.ts';
import { conditionOf, type KubeObject } from '../model/object.ts';
import { count, enumerate } from '../model/words.ts';

export type Readiness =
  { readonly state: 'ready' } | { readonly state: 'waiting' | 'failed'; readonly why: string };

const READY: Readiness = { state: 'ready' };
const waiting = (why: string): Readiness => ({ state: 'waiting', why });
const failure = (why: string): Readiness => ({ state: 'failed', why });

const UNSCHEDULABLE_GRACE_MS = 15_000;

const holds = (object: KubeObject, type: string): boolean =>
  textAt(conditionOf(object, type), 'status') === 'True';
const reasonOf = (object: KubeObject, type: string): string | undefined =>
  textAt(conditionOf(object, type), 'reason');

function explain(object: KubeObject, type: string): string {
  const condition = conditionOf(object, type);
  const details = [textAt(condition, 'reason'), textAt(condition, 'message')].filter(Boolean).join(': ');
  return `${type} is ${textAt(condition, 'status') ?? 'not reported'}${details && ` (${details})`}`;
}

const counted = (object: KubeObject, field: string): number => numberAt(object, 'status', field) ?? 0;
const replicasOf = (object: KubeObject): number => numberAt(object, 'spec', 'replicas') ?? 1;

/** The first of the status counts that is below what is wanted, or else pods that have yet to go. */
function shortfall(
  object: KubeObject,
  wanted: number,
  counts: Readonly<Record<string, string>>,
): Readiness | undefined {
  const [field, word] = Object.entries(counts).find(([name]) => counted(object, name) < wanted) ?? [];
  if (field) return waiting(`${counted(object, field)} of ${count(wanted, 'pod')} ${word}`);
  const extra = 'replicas' in counts ? counted(object, 'replicas') - wanted : 0;
  return extra > 0 ? waiting(`${count(extra, 'old pod')} still running`) : undefined;
}

function deployment(object: KubeObject): Readiness {
  if (reasonOf(object, 'Progressing') === 'ProgressDeadlineExceeded')
    return failure(explain(object, 'Progressing'));
  const short = shortfall(object, replicasOf(object), {
    replicas: 'created',
    updatedReplicas: 'updated',
    readyReplicas: 'ready',
    availableReplicas: 'available',
  });
  if (short) return holds(object, 'ReplicaFailure') ? waiting(explain(object, 'ReplicaFailure')) : short;
  const hasDeadline = (numberAt(object, 'spec', 'progressDeadlineSeconds') ?? Infinity) < 2 ** 31 - 1;
  if (hasDeadline && reasonOf(object, 'Progressing') !== 'NewReplicaSetAvailable')
    return waiting(explain(object, 'Progressing'));
  return holds(object, 'Available') ? READY : waiting(explain(object, 'Available'));
}

function statefulSet(object: KubeObject): Readiness {
  if (textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete') return READY;
  const short = shortfall(object, replicasOf(object), { replicas: 'created', readyReplicas: 'ready' });
  const partition = numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition');
  if (short || partition !== undefined)
    return (
      short ??
      shortfall(object, replicasOf(object) - (partition ?? 0), { updatedReplicas: 'updated' }) ??
      READY
    );
  const settled = at(object, 'status', 'currentRevision') === at(object, 'status', 'updateRevision');
  return (
    shortfall(object, replicasOf(object), { currentReplicas: 'current' }) ??
    (settled ? READY : waiting('the new revision is not rolled out'))
  );
}

function daemonSet(object: KubeObject): Readiness {
  if (at(object, 'status', 'observedGeneration') === undefined)
    return waiting('its controller has not seen it');
  const counts = {
    currentNumberScheduled: 'scheduled',
    updatedNumberScheduled: 'updated',
    numberAvailable: 'available',
    numberReady: 'ready',
  };
  return shortfall(object, counted(object, 'desiredNumberScheduled'), counts) ?? READY;
}

function replicaSet(object: KubeObject): Readiness {
  if (holds(object, 'ReplicaFailure')) return waiting(explain(object, 'ReplicaFailure'));
  return (
    shortfall(object, replicasOf(object), {
      replicas: 'created',
      fullyLabeledReplicas: 'labelled',
      availableReplicas: 'available',
      readyReplicas: 'ready',
    }) ?? READY
  );
}

function pod(object: KubeObject, now: number): Readiness {
  const phase = textAt(object, 'status', 'phase') ?? 'Pending';
  if (phase === 'Succeeded' || (phase === 'Running' && holds(object, 'Ready'))) return READY;
  if (phase === 'Failed') return failure('the pod has failed');
  const crashing = listAt(object, 'status', 'containerStatuses').find(
    (status) => textAt(status, 'state', 'waiting', 'reason') === 'CrashLoopBackOff',
  );
  if (crashing) return failure(`the container ${textAt(crashing, 'name')} is in CrashLoopBackOff`);
  if (reasonOf(object, 'PodScheduled') !== 'Unschedulable')
    return waiting(phase === 'Running' ? explain(object, 'Ready') : `the pod is ${phase}`);
  const age = now - Date.parse(textAt(object.metadata, 'creationTimestamp') ?? '');
  return (age > UNSCHEDULABLE_GRACE_MS ? failure : waiting)(explain(object, 'PodScheduled'));
}

function job(object: KubeObject): Readiness {
  if (holds(object, 'Complete')) return READY;
  if (holds(object, 'Failed')) return failure(explain(object, 'Failed'));
  return waiting(at(object, 'spec', 'suspend') === true ? 'it is suspended' : 'it has not completed');
}

function definition(object: KubeObject): Readiness {
  const isFalse = (type: string): boolean => textAt(conditionOf(object, type), 'status') === 'False';
  if (isFalse('NamesAccepted')) return failure(explain(object, 'NamesAccepted'));
  if (holds(object, 'Established')) return READY;
  return (isFalse('Established') && reasonOf(object, 'Established') !== 'Installing' ? failure : waiting)(
    explain(object, 'Established'),
  );
}

const BY_KIND: Readonly<Record<string, (object: KubeObject, now: number) => Readiness>> = {
  'Deployment.apps': deployment,
  'StatefulSet.apps': statefulSet,
  'DaemonSet.apps': daemonSet,
  'ReplicaSet.apps': replicaSet,
  Pod: pod,
  'Job.batch': job,
  [kindKey(CRD)]: definition,
  PersistentVolumeClaim: (object) =>
    textAt(object, 'status', 'phase') === 'Bound' ? READY : waiting('it is not bound to a volume'),
  Service: (object) =>
    textAt(object, 'spec', 'type') === 'LoadBalancer' && !textAt(object, 'spec', 'clusterIP')
      ? waiting('it has no cluster IP')
      : READY,
};

export function readinessOf(object: KubeObject, now: number): Readiness {
  if (object.metadata.deletionTimestamp) return waiting('it is being deleted');
  const observed = numberAt(object, 'status', 'observedGeneration');
  if (observed !== undefined && observed !== (numberAt(object.metadata, 'generation') ?? observed))
    return waiting('its controller has not seen the latest change');
  const signal = listAt(object, 'status', 'conditions')
    .map((condition) => textAt(condition, 'type') ?? '')
    .find((type) => ['Reconciling', 'Stalled'].includes(type) && holds(object, type));
  if (signal) return (signal === 'Stalled' ? failure : waiting)(explain(object, signal));
  const rule = BY_KIND[kindKey(idOf(object))];
  if (rule) return rule(object, now);
  return conditionOf(object, 'Ready') === undefined || holds(object, 'Ready')
    ? READY
    : waiting(explain(object, 'Ready'));
}

/** For an object that was deleted: ready once it is gone, or another has taken its name. */
export function absenceOf(object: KubeObject | undefined, uid: string | undefined): Readiness {
  if (!object || object.metadata.uid !== uid) return READY;
  const finalizers = [...textsAt(object, 'metadata', 'finalizers'), ...textsAt(object, 'spec', 'finalizers')];
  return waiting(
    finalizers.length > 0
      ? `its deletion waits for the ${finalizers.length === 1 ? 'finalizer' : 'finalizers'} ${enumerate(finalizers)}`
      : 'it is still being deleted',
  );
}
