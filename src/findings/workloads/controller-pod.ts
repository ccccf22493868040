import { type Action, isReplace, isWrite, KNOWN_AFTER_APPLY, sidesOf } from '../../model/action.ts';
import { apiVersionOf, type GroupKind, idOf, isKind, kindKey, type Resource } from '../../model/identity.ts';
import { at, isEqual, leavesIn, listAt, mapValues, numberAt, recordAt, textAt } from '../../model/json.ts';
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
import type { KubeObject } from '../../model/object.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { claimTemplatesOf } from '../../objects/references/references.ts';
import { isFinished } from '../../objects/references/workloads.ts';

// The Pod that a workload's controller would create, and how many of them it keeps.

/** The kind that owns each workload's pods, and the labels that it adds to them. */
const OWNERS: Readonly<Record<string, readonly [owner: Resource, labels: readonly string[]]>> = {
  [kindKey(DEPLOYMENT)]: [REPLICA_SET, ['pod-template-hash']],
  [kindKey(REPLICA_SET)]: [REPLICA_SET, []],
  [kindKey(REPLICATION_CONTROLLER)]: [REPLICATION_CONTROLLER, []],
  [kindKey(STATEFUL_SET)]: [
    STATEFUL_SET,
    ['controller-revision-hash', 'statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'],
  ],
  [kindKey(DAEMON_SET)]: [DAEMON_SET, ['controller-revision-hash', 'pod-template-generation']],
  [kindKey(JOB)]: [JOB, ['job-name', 'batch.kubernetes.io/job-name']],
  [kindKey(CRON_JOB)]: [JOB, ['job-name', 'batch.kubernetes.io/job-name']],
};

const NO_UID = '00000000-0000-0000-0000-000000000000';

export const hasController = (kind: GroupKind): boolean => Object.hasOwn(OWNERS, kindKey(kind));

/** Its pods come and go, so they hold no share of a quota or a node for good. */
export const isBatch = (kind: GroupKind): boolean => isKind(kind, JOB) || isKind(kind, CRON_JOB);

export const labelsAddedBy = (kind: GroupKind): readonly string[] => OWNERS[kindKey(kind)]?.[1] ?? [];

/** A Job gets by with one pod at a time. So does a DaemonSet that has not counted its nodes. */
export function replicasOf(workload: KubeObject): number {
  const id = idOf(workload);
  if (isBatch(id)) return at(workload, 'spec', 'suspend') === true || isFinished(workload) ? 0 : 1;
  return (
    (isKind(id, DAEMON_SET)
      ? numberAt(workload, 'status', 'desiredNumberScheduled')
      : numberAt(workload, 'spec', 'replicas')) ?? 1
  );
}

/** Whether a controller makes new pods because of this action. */
export function startsPods(action: Action): boolean {
  if (!isWrite(action) || !hasController(action.id) || !podTemplateOf(action.updated)) return false;
  const { original, updated } = sidesOf(action);
  return (
    replicasOf(action.updated) > 0 &&
    (!original ||
      isReplace(action) ||
      replicasOf(action.updated) > replicasOf(original) ||
      (at(original, 'spec', 'paused') === true && at(updated, 'spec', 'paused') !== true) ||
      !isEqual(podTemplateOf(original), podTemplateOf(updated)))
  );
}

/** Undefined if a part of its spec is known only after the apply. Policies often exempt or demand an owner, so it has one. */
export function podOf(workload: KubeObject): KubeObject | undefined {
  const [id, template] = [idOf(workload), podTemplateOf(workload)];
  const [owner] = OWNERS[kindKey(id)] ?? [];
  if (!owner) return isKind(id, POD) ? workload : undefined;
  if (!template || [...leavesIn(template.spec)].some(([leaf]) => leaf === KNOWN_AFTER_APPLY))
    return undefined;

  const claims = claimTemplatesOf(workload).map((claim) => textAt(claim, 'metadata', 'name'));
  const volumes = [
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${id.name}-0` } })),
    ...listAt(template, 'spec', 'volumes').filter((volume) => !claims.includes(textAt(volume, 'name'))),
  ];
  const labels = {
    ...Object.fromEntries(labelsAddedBy(id).map((key) => [key, '0'])),
    ...mapValues(recordAt(template, 'metadata', 'labels'), (value) =>
      value === KNOWN_AFTER_APPLY ? NO_UID : value,
    ),
  };
  return {
    apiVersion: 'v1',
    kind: POD.kind,
    metadata: {
      generateName: `${id.name}-`,
      namespace: id.namespace,
      labels,
      annotations: at(template, 'metadata', 'annotations'),
      ownerReferences: [
        { apiVersion: apiVersionOf(owner), kind: owner.kind, name: id.name, uid: NO_UID, controller: true },
      ],
    },
    spec: { ...recordAt(template, 'spec'), volumes },
  };
}
