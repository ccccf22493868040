import { Writer } from '../../cluster/changes.ts';
import type { Failure } from '../../cluster/failure.ts';
import {
  type Action,
  deletesObject,
  isWrite,
  KNOWN_AFTER_APPLY,
  type WriteAction,
} from '../../model/action.ts';
import { digestOf } from '../../model/digest.ts';
import { apiVersionOf, idOf, isKind, keyOf, type Resource } from '../../model/identity.ts';
import { at, type Json, listAt, mapLeaves, mapValues, recordAt } from '../../model/json.ts';
import { JOB, NAMESPACE, POD } from '../../model/kinds.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { podOf } from '../workloads/controller-pod.ts';
import { CLUSTER_KINDS, LASTING_KINDS, NAMESPACE_KINDS } from './kinds.ts';
import type { SimulatedWorkload } from './settle.ts';

// Makes the plan's changes in a simulation, as far as they bear on scheduling.

const RULE_KINDS = [...CLUSTER_KINDS, ...NAMESPACE_KINDS].filter((resource) => resource !== POD);

/** Why the workload's pods cannot be followed here. */
export function whyNotSimulated({ updated }: WriteAction): string | undefined {
  const spec = recordAt(podTemplateOf(updated), 'spec');
  if (!podOf(updated)) return 'a part of its pods is known only after the apply';
  if (at(updated, 'spec', 'paused') === true) return 'it is paused';
  if ((spec.schedulerName ?? 'default-scheduler') !== 'default-scheduler')
    return 'its pods have a scheduler of their own';
  if (listAt(spec, 'schedulingGates').length > 0) return 'its pods wait at a scheduling gate';
  return listAt(spec, 'resourceClaims').length > 0 ? 'its pods claim devices' : undefined;
}

/** What stands for a workload. A Job or CronJob is one run of one pod, under a name that is free. */
export function standIn({ id, updated }: WriteAction): SimulatedWorkload & { object: KubeObject } {
  const resource = LASTING_KINDS.find((kind) => isKind(id, kind));
  if (resource) return { resource, id, object: updated };
  const pod = podOf(updated);
  // A Pod's token volume has a name that is known only after the apply.
  const known = (value: Json): Json =>
    mapLeaves(value, (leaf) => (leaf === KNOWN_AFTER_APPLY ? 'unknown' : leaf));
  if (isKind(id, POD)) return { resource: POD, id, object: known(updated) as KubeObject };
  const name = `run-${digestOf(keyOf(id)).slice(0, 12)}`;
  const labels = mapValues(recordAt(pod, 'metadata', 'labels'), (value, key) =>
    /(?:job-name|controller-uid)$/.test(key) ? undefined : value,
  );
  const template = { metadata: { labels }, spec: pod?.spec };
  const object = {
    apiVersion: apiVersionOf(JOB),
    kind: JOB.kind,
    metadata: { namespace: id.namespace, name },
    spec: { template },
  };
  return { resource: JOB, id: idOf(object), object };
}

/** Undefined if it went through. */
export async function put(
  writer: Writer,
  resource: Resource,
  object: KubeObject,
): Promise<Failure | undefined> {
  const bare = withMetadata(object, { finalizers: undefined, ownerReferences: undefined });
  const created = await writer.update(resource, bare, 'kubeplan');
  const answer =
    !created.ok && created.failure.status === 404
      ? await writer.create(resource, bare, 'kubeplan', 'Warn')
      : created;
  return answer.ok ? undefined : answer.failure;
}

/** Namespaces, classes, quotas, claims and the like. One that does not fit here leaves the rollouts without it. */
export async function changeRules(writer: Writer, changes: readonly Action[]): Promise<boolean> {
  const rules = changes.flatMap((action) =>
    RULE_KINDS.filter((kind) => isKind(action.id, kind)).map((resource) => ({ action, resource })),
  );
  for (const isFirst of [true, false])
    await Promise.all(
      rules
        .filter(({ resource }) => !resource.namespaced === isFirst)
        .map(async ({ action, resource }) => {
          if (deletesObject(action) && resource !== NAMESPACE) await writer.delete(resource, action.id, {});
          if (isWrite(action)) await put(writer, resource, action.updated);
        }),
    );
  return rules.length > 0;
}
