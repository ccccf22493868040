// Between workloads and their pods.
import { groupByEach, oncePer, unique } from '../../model/collections.ts';
import { type GroupKind, idOf, isKind } from '../../model/identity.ts';
import { at, entriesOf, type Json, listAt, recordAt, textAt } from '../../model/json.ts';
import {
  CRON_JOB,
  DAEMON_SET,
  DEPLOYMENT,
  JOB,
  POD,
  REPLICA_SET,
  REPLICATION_CONTROLLER,
  STATEFUL_SET,
} from '../../model/kinds.ts';
import { type Found, foundOrAbsent, type Lookup } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Selector, selectorFrom, selects } from '../../model/selector.ts';

export const WORKLOAD_KINDS: readonly GroupKind[] = [
  DEPLOYMENT,
  STATEFUL_SET,
  DAEMON_SET,
  REPLICA_SET,
  REPLICATION_CONTROLLER,
  CRON_JOB,
  JOB,
  POD,
];

export const controllerOf = (object: KubeObject): Json | undefined =>
  listAt(object, 'metadata', 'ownerReferences').find((owner) => at(owner, 'controller') === true);

/** A pod or Job that has run its course, or is on its way out. */
export const isFinished = (object: KubeObject): boolean =>
  object.metadata.deletionTimestamp !== undefined ||
  (object.kind === POD.kind && ['Succeeded', 'Failed'].includes(textAt(object, 'status', 'phase') ?? '')) ||
  (object.kind === JOB.kind &&
    listAt(object, 'status', 'conditions').some(
      (condition) =>
        ['Complete', 'Failed'].includes(textAt(condition, 'type') ?? '') &&
        at(condition, 'status') === 'True',
    ));

/** What is not finished, and not made by a workload: that speaks for its ReplicaSets, Jobs and Pods. */
export const topWorkloads = (objects: readonly KubeObject[]): KubeObject[] =>
  objects.filter(
    (object) =>
      !WORKLOAD_KINDS.some(({ kind }) => kind === textAt(controllerOf(object), 'kind')) &&
      !isFinished(object),
  );

const byLabel = oncePer((pods: readonly KubeObject[]) =>
  groupByEach(pods, (pod) =>
    entriesOf(recordAt(pod, 'metadata', 'labels')).map(([key, value]) => `${key}=${String(value)}`),
  ),
);

/** The pods that a selector selects. Only those with its rarest label are looked at. */
function selectedBy(selector: Selector, pods: readonly KubeObject[]): KubeObject[] {
  const candidates = selector
    .filter(({ operator, values }) => operator === 'In' && values.length === 1)
    .map(({ key, values }) => byLabel(pods).get(`${key}=${values[0]}`) ?? [])
    .reduce<readonly KubeObject[]>((fewest, each) => (each.length < fewest.length ? each : fewest), pods);
  return selector.length > 0 ? candidates.filter((pod) => selects(selector, pod)) : [];
}

export async function podsOf(workload: KubeObject, lookup: Lookup): Promise<Found<readonly KubeObject[]>> {
  const id = idOf(workload);
  if (isKind(id, POD)) return foundOrAbsent([workload]);
  const [pods, jobs] = await Promise.all([
    lookup.list(POD, id.namespace),
    isKind(id, CRON_JOB) ? lookup.list(JOB, id.namespace) : foundOrAbsent([]),
  ]);
  if (pods.state !== 'found' || jobs.state !== 'found') return pods.state === 'found' ? jobs : pods;
  const selecting = [
    workload,
    ...jobs.value.filter((job) => at(controllerOf(job), 'uid') === workload.metadata.uid),
  ].map((each) => {
    const selector = at(each, 'spec', 'selector');
    return selectorFrom(isKind(id, REPLICATION_CONTROLLER) ? { matchLabels: selector } : selector);
  });
  // Selectors overlap. A pod that has a controller belongs to the workload that named it.
  const isOurs = (pod: KubeObject): boolean =>
    (textAt(controllerOf(pod), 'name') ?? id.name).startsWith(id.name);
  return foundOrAbsent(
    unique(selecting.flatMap((selector) => selectedBy(selector, pods.value))).filter(isOurs),
  );
}
