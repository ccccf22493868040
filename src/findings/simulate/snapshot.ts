import { randomUUID } from 'node:crypto';

import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/required.ts';
import { ReplicaSource } from '../../environments/replica/source.ts';
import { type Copy, placeholder } from '../../environments/control-plane/storage.ts';
import { type Action, deletesObject, sidesOf } from '../../model/action.ts';
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, isKind, keyOf, named, type Resource } from '../../model/identity.ts';
import { at, type Json, type JsonObject, setAt, textAt } from '../../model/json.ts';
import {
  CONTROLLER_REVISION,
  DAEMON_SET,
  DEPLOYMENT,
  NAMESPACE,
  NODE,
  POD,
  PRIORITY_CLASS,
  PVC,
  REPLICA_SET,
  RUNTIME_CLASS,
  STATEFUL_SET,
} from '../../model/kinds.ts';
import { type KubeObject, type Manifest, withMetadata } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { referencesOf } from '../../objects/references/references.ts';
import { controllerOf, isFinished } from '../../objects/references/workloads.ts';
import { CLUSTER_KINDS, CONTROLLER_KINDS, NAMESPACE_KINDS } from './kinds.ts';

// Reads what a simulation starts from. Only the workloads that change get a controller there: other pods just take up room.

export interface SimulationSource {
  /** The live cluster, or a sandbox that holds the base. */
  readonly cluster: Cluster;
  readonly hasLiveObjects: boolean;
  readonly assumed: readonly Manifest[];
}

export interface Snapshot {
  readonly copies: readonly Copy[];
  /** The kinds that may not be read. */
  readonly hidden: readonly string[];
}

/** Throws unless the nodes and all pods may be listed. */
export async function requireRights({ reader }: Cluster): Promise<void> {
  for (const resource of [NODE, POD]) {
    const page = await reader.page(resource, '', { metadataOnly: true }, 1);
    if (!page.ok && page.failure.status === 403)
      throw new UserError(
        `--simulate needs the right to list ${resource.plural} in the whole cluster. "kubeplan rbac --simulate" prints the rights; or use --sandbox, with nodes from --assume.`,
      );
    required(page, `list ${resource.plural}`);
  }
}

const slim = ({ resource, object }: Copy): Copy => ({
  resource,
  object: setAt(withMetadata(object, { managedFields: undefined }), ['status', 'images'], undefined),
});

/** The uids of these objects, and of all that they own. */
function withDependents(
  owners: readonly (KubeObject | undefined)[],
  copies: readonly Copy[],
): Set<Json | undefined> {
  const owned = groupBy(copies, ({ object }) => textAt(controllerOf(object), 'uid') ?? '');
  const uids = new Set(owners.flatMap((owner) => owner?.metadata.uid ?? []));
  for (const uid of uids)
    for (const { object } of owned.get(uid) ?? []) if (object.metadata.uid) uids.add(object.metadata.uid);
  return uids;
}

/** What stands in for a class or claim that is out of sight. */
const STAND_INS: readonly (readonly [Resource, JsonObject])[] = [
  [NAMESPACE, { status: { phase: 'Active' } }],
  [PRIORITY_CLASS, { value: 0 }],
  [RUNTIME_CLASS, { handler: 'unknown' }],
  [PVC, { spec: { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1' } } } }],
];

export async function readSnapshot(
  { cluster, hasLiveObjects, assumed }: SimulationSource,
  changes: readonly Action[],
  workloads: readonly Action[],
): Promise<Snapshot> {
  const source = new ReplicaSource(cluster);
  // A sandbox has no pods, so all of its workloads have to make theirs.
  const namespaces = hasLiveObjects ? unique(workloads.map(({ id }) => id.namespace)) : [''];
  const lists = await Promise.all([
    ...CLUSTER_KINDS.map((resource) =>
      source.listed(resource, '', { keep: (object) => !isFinished(object) || resource !== POD }),
    ),
    ...namespaces.flatMap((namespace) =>
      [...NAMESPACE_KINDS, ...CONTROLLER_KINDS].map((resource) => source.listed(resource, namespace)),
    ),
  ]);
  const read = lists.flat();
  const needed = workloads
    .filter(({ live }) => live)
    .flatMap(({ id }) =>
      isKind(id, DEPLOYMENT)
        ? [DEPLOYMENT, REPLICA_SET]
        : isKind(id, STATEFUL_SET) || isKind(id, DAEMON_SET)
          ? [id, CONTROLLER_REVISION]
          : [id],
    );
  const lacking = unique(needed.map(({ kind }) => kind)).filter((kind) => source.hidden.has(kind));
  if (lacking.length > 0)
    throw new UserError(
      `--simulate needs the right to list each ${enumerate(lacking)} in ${enumerate(namespaces)}. "kubeplan rbac --simulate" prints the rights.`,
    );

  // No garbage collector runs, so what the plan deletes is left out from the start, with its pods.
  const doomed = changes.filter(
    (action) => deletesObject(action) && (podTemplateOf(action.live) || isKind(action.id, NAMESPACE)),
  );
  const gone = withDependents(
    doomed.map(({ live }) => live),
    read,
  );
  const goneNamespaces = new Set(doomed.filter(({ id }) => isKind(id, NAMESPACE)).map(({ id }) => id.name));
  const moving = withDependents(
    workloads.map(({ live }) => live),
    read,
  );
  const kept = read.filter(
    ({ resource, object: { metadata } }) =>
      !gone.has(metadata.uid) &&
      !goneNamespaces.has(metadata.namespace ?? '') &&
      (!hasLiveObjects || !CONTROLLER_KINDS.includes(resource) || moving.has(metadata.uid)),
  );

  const liveNodes = new Set(
    hasLiveObjects
      ? kept.filter(({ resource }) => resource === NODE).map(({ object }) => object.metadata.name)
      : [],
  );
  const nodes = assumed
    .map(({ object }) => object)
    .filter((object) => isKind(idOf(object), NODE) && !liveNodes.has(object.metadata.name))
    .map((node) => ({
      resource: NODE,
      object: withMetadata(node, { namespace: undefined, uid: randomUUID() }),
    }));
  const roomless = nodes.find(
    ({ object }) => !at(object, 'status', 'allocatable', 'pods') && !at(object, 'status', 'capacity', 'pods'),
  );
  if (roomless)
    throw new UserError(
      `--assume: ${describeId(idOf(roomless.object))} has no size. Give it status.allocatable, with cpu, memory and pods.`,
    );
  if (liveNodes.size + nodes.length === 0)
    throw new UserError(
      `--simulate has no nodes to run pods on. Pass Node manifests with --assume, such as the output of "kubectl get nodes -o yaml".`,
    );

  const known = new Set(
    [...kept.map(({ object }) => idOf(object)), ...changes.map(({ id }) => id)].map(keyOf),
  );
  const users = [
    ...kept.filter(({ resource }) => resource === POD || !hasLiveObjects).map(({ object }) => object),
    ...workloads.flatMap((action) => sidesOf(action).updated ?? []),
  ];
  const wanted = users.flatMap((user) => [
    named(NAMESPACE, '', idOf(user).namespace),
    ...(isKind(idOf(user), POD) && user.metadata.uid ? [] : referencesOf(user).map(({ id }) => id)),
  ]);
  const standIns = [...indexBy(wanted, keyOf).values()].flatMap((id) => {
    const [resource, content] = STAND_INS.find(([kind]) => isKind(id, kind)) ?? [];
    const isOutOfSight = !hasLiveObjects || source.hidden.has(id.kind);
    return resource &&
      id.name &&
      isOutOfSight &&
      !known.has(keyOf(id)) &&
      !(resource === PRIORITY_CLASS && id.name.startsWith('system-'))
      ? [placeholder(resource, id, content)]
      : [];
  });
  return { copies: [...standIns, ...kept, ...nodes].map(slim), hidden: [...source.hidden].sort() };
}
