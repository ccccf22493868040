import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { Writer } from '../../cluster/changes.ts';
import type { Address } from '../../cluster/paths.ts';
import { required } from '../../cluster/required.ts';
import type { PlanningPlane } from '../../environments/control-plane/planning-plane.ts';
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { idOf, isKind, keyOf, type ObjectId, type Resource } from '../../model/identity.ts';
import { numberAt, textAt } from '../../model/json.ts';
import { DEPLOYMENT, EVENT, POD, REPLICA_SET } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { controllerOf } from '../../objects/references/workloads.ts';
import type { Controllers } from './controllers.ts';
import { LASTING_KINDS } from './kinds.ts';
import { Kubelet, touch } from './kubelet.ts';
import { isCaughtUp, isDone, isUnschedulable, type Rollout } from './rollout-state.ts';

// Lets rollouts run until they finish or nothing moves. No pause can tell that: a busy machine is slow, and a controller
// that was refused waits ever longer to try again. So each controller is made to look once more, and is seen to have done so.

export interface Simulator {
  readonly plane: PlanningPlane;
  readonly kubelet: Kubelet;
  readonly controllers: Controllers;
}

export interface SimulatedWorkload {
  readonly resource: Resource;
  readonly id: ObjectId;
}

export const CANARY_NAMESPACE = 'kubeplan-simulation';
const LONGEST_MS = 300_000;
const POLL_MS = 100;

async function readRollouts(
  { plane, kubelet }: Simulator,
  workloads: readonly SimulatedWorkload[],
): Promise<Map<string, Rollout>> {
  const kinds = unique([REPLICA_SET, ...workloads.map(({ resource }) => resource)]).filter(
    (resource) => resource !== POD,
  );
  const lists = await Promise.all(
    kinds.map(
      async (resource) =>
        required(await plane.cluster.reader.list(resource, ''), 'read the simulation').items,
    ),
  );
  const objects = [...lists.flat(), ...kubelet.pods.list()];
  const [byKey, byOwner] = [
    indexBy(objects, (object) => keyOf(idOf(object))),
    groupBy(objects, (object) => textAt(controllerOf(object), 'uid') ?? ''),
  ];
  const ownedBy = ({ metadata }: KubeObject): KubeObject[] => byOwner.get(metadata.uid ?? 'none') ?? [];
  return new Map(
    workloads.flatMap(({ id }): [string, Rollout][] => {
      const workload = byKey.get(keyOf(id));
      if (!workload) return [];
      const sets = isKind(id, DEPLOYMENT) ? ownedBy(workload) : [];
      return [
        [
          keyOf(id),
          {
            workload,
            sets,
            pods: isKind(id, POD)
              ? [workload]
              : (isKind(id, DEPLOYMENT) ? sets : [workload]).flatMap(ownedBy),
          },
        ],
      ];
    }),
  );
}

/** A change to its spec has a controller try again at once, and `observedGeneration` tells when it has. This one alters nothing else. */
function nudge(writer: Writer, { resource, id }: SimulatedWorkload, { workload }: Rollout): Promise<unknown> {
  const minReadySeconds = (numberAt(workload, 'spec', 'minReadySeconds') ?? 0) ^ 1;
  if (LASTING_KINDS.includes(resource))
    return writer.patch(resource, id, { type: 'merge', body: { spec: { minReadySeconds } } });
  return resource === POD ? Promise.resolve() : touch(writer, resource, id);
}

/** The scheduler hears of pods in order. Once it has turned this one down, it knows of every pod that went before. */
async function createCanary(writer: Writer): Promise<Address> {
  const address = { namespace: CANARY_NAMESPACE, name: randomUUID() };
  const spec = {
    containers: [{ name: 'none', image: 'none' }],
    nodeSelector: { 'kubeplan.dev/nowhere': '' },
  };
  required(
    await writer.create(POD, { apiVersion: 'v1', kind: POD.kind, metadata: address, spec }, 'kubeplan'),
    'run the simulation',
  );
  return address;
}

/** Each workload's last state, by key. `isCutShort` means that things still moved when the time was up. */
export async function settle(
  simulator: Simulator,
  workloads: readonly SimulatedWorkload[],
): Promise<{ rollouts: Map<string, Rollout>; isCutShort: boolean }> {
  const { plane, kubelet, controllers } = simulator;
  const writer = new Writer(plane.transport);
  let probe: { moves: number; canary: Address } | undefined;
  for (const deadline = Date.now() + LONGEST_MS; ; await sleep(POLL_MS)) {
    controllers.check();
    const { moves } = kubelet;
    const rollouts = await readRollouts(simulator, workloads);
    const open = workloads.flatMap((workload) => {
      const rollout = rollouts.get(keyOf(workload.id));
      return rollout && !isDone(rollout) ? [{ workload, rollout }] : [];
    });
    const isWhole = kubelet.isIdle && rollouts.size === workloads.length;
    if ((isWhole && open.length === 0) || Date.now() > deadline)
      return { rollouts, isCutShort: open.length > 0 };

    const canary = probe && kubelet.pods.get(probe.canary);
    if (probe && !(canary && isUnschedulable(canary))) continue;
    if (
      !kubelet.isIdle ||
      !open.every(({ rollout }) => isCaughtUp(rollout)) ||
      !(await controllers.areIdle()) ||
      kubelet.moves !== moves
    )
      continue;
    if (probe?.moves === moves) return { rollouts, isCutShort: false };
    await Promise.all(open.map(({ workload, rollout }) => nudge(writer, workload, rollout)));
    probe = { moves, canary: await createCanary(writer) };
  }
}

/** The controllers' reports of pods and claims that they could not create, the oldest first. */
export async function failedCreates({ cluster }: PlanningPlane): Promise<KubeObject[]> {
  const { items } = required(
    await cluster.reader.list(EVENT, '', { fieldSelector: 'reason=FailedCreate' }),
    'read the simulation',
  );
  return items.toSorted((a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion));
}
