import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { Writer } from '../../cluster/changes.ts';
import { type Address, addressOf } from '../../cluster/paths.ts';
import { Informer } from '../../cluster/informer/informer.ts';
import type { ObjectEvent, Store } from '../../cluster/informer/subscription.ts';
import type { Resource } from '../../model/identity.ts';
import { at, listAt, textAt } from '../../model/json.ts';
import { JOB, POD, PV, PVC } from '../../model/kinds.ts';
import { annotationOf, conditionOf, type KubeObject } from '../../model/object.ts';
import { controllerOf, isFinished } from '../../objects/references/workloads.ts';
import { placeholder, storeCopies } from '../../environments/control-plane/storage.ts';
import type { PlanningPlane } from '../../environments/control-plane/planning-plane.ts';

// Stands in for the kubelets and for volume provisioners: a bound pod runs, a deleted one goes, and a claim gets a volume.

/** So long ago that any `minReadySeconds` has passed. */
const LONG_AGO = '2000-01-01T00:00:00Z';
const BOUND = 'pv.kubernetes.io/bind-completed';

export const nodeOf = (pod: KubeObject): string | undefined => textAt(pod, 'spec', 'nodeName') || undefined;

/** Changes nothing that matters, and tells all who watch the object. */
export const touch = (writer: Writer, resource: Resource, address: Address): Promise<unknown> =>
  writer.patch(resource, address, {
    type: 'merge',
    body: { metadata: { annotations: { 'kubeplan.dev/touched': randomUUID() } } },
  });

export class Kubelet {
  /** The pods that the scheduler has evicted for others, by uid. */
  readonly preempted = new Map<string | undefined, KubeObject>();
  /** Grows with each change to a pod outside the `ignored` namespace. */
  moves = 0;
  readonly #pods: Informer;
  readonly #claims: Informer;
  readonly #writer: Writer;
  readonly #tasks = new Set<Promise<unknown>>();
  #unsynced = 2;

  constructor(
    readonly plane: PlanningPlane,
    readonly ignored: string,
  ) {
    this.#writer = new Writer(plane.transport);
    this.#pods = new Informer(plane.cluster.reader, POD, '');
    this.#claims = new Informer(plane.cluster.reader, PVC, '');
    void this.#serve(this.#pods, (event) => this.#run(event));
    void this.#serve(this.#claims, (event) => this.#provision(event));
  }

  get pods(): Store {
    return this.#pods.store;
  }

  get isIdle(): boolean {
    return this.#unsynced === 0 && this.#tasks.size === 0;
  }

  stop(): void {
    this.#pods.stop();
    this.#claims.stop();
  }

  async #serve(informer: Informer, handle: (event: ObjectEvent) => Promise<unknown>): Promise<void> {
    for await (const event of informer.subscribe()) {
      if (event.type === 'Sync') this.#unsynced--;
      else {
        const task: Promise<unknown> = handle(event).finally(() => this.#tasks.delete(task));
        this.#tasks.add(task);
      }
    }
  }

  async #run({ type, object: pod }: ObjectEvent): Promise<unknown> {
    const { uid, namespace, deletionTimestamp } = pod.metadata;
    if (namespace !== this.ignored) this.moves++;
    if (textAt(conditionOf(pod, 'DisruptionTarget'), 'reason') === 'PreemptionByScheduler')
      this.preempted.set(uid, pod);
    if (type === 'Deleted') return undefined;
    if (!nodeOf(pod)) return this.#announceVolumes(pod);
    if (deletionTimestamp) return this.#writer.delete(POD, addressOf(pod), { uid, gracePeriodSeconds: 0 });
    const ready = conditionOf(pod, 'Ready');
    if (isFinished(pod) || textAt(ready, 'status') === 'True') return undefined;
    // A new Job's pod gives its room back. One that was running already keeps it.
    const ends =
      textAt(controllerOf(pod), 'kind') === JOB.kind && textAt(pod, 'status', 'phase') === 'Pending';
    const status = ends
      ? { phase: 'Succeeded' }
      : { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: LONG_AGO }] };
    return this.#writer.patch(POD, addressOf(pod), {
      type: 'strategic',
      subresource: 'status',
      body: { metadata: { uid }, status },
    });
  }

  /** The scheduler can hear of a binding before its cache has it, and then waits minutes. Touching the claims has it look again. */
  async #announceVolumes(pod: KubeObject): Promise<void> {
    const awaitsVolume = (): boolean => {
      const latest = this.pods.get(addressOf(pod));
      return (
        latest !== undefined &&
        /unbound immediate|non-existent pv/.test(textAt(conditionOf(latest, 'PodScheduled'), 'message') ?? '')
      );
    };
    const claims = listAt(pod, 'spec', 'volumes').flatMap((volume) =>
      at(volume, 'ephemeral')
        ? `${pod.metadata.name}-${textAt(volume, 'name')}`
        : (textAt(volume, 'persistentVolumeClaim', 'claimName') ?? []),
    );
    for (let tries = 0; tries < 100 && awaitsVolume(); tries++) {
      await Promise.all(claims.map((name) => touch(this.#writer, PVC, { ...addressOf(pod), name })));
      await sleep(200);
    }
  }

  /** The volume can be reached from every node. */
  async #provision({ type, object: claim }: ObjectEvent): Promise<unknown> {
    if (type !== 'Added') return undefined;
    const volumeName = textAt(claim, 'spec', 'volumeName') || `pvc-${claim.metadata.uid}`;
    const address = { namespace: '', name: volumeName };
    const existing = await this.plane.cluster.reader.get(PV, address);
    if (existing.ok && !existing.value)
      await storeCopies(this.plane.etcd, [
        placeholder(PV, address, { spec: { hostPath: { path: '/' } }, status: { phase: 'Bound' } }),
      ]);
    if (annotationOf(claim, BOUND)) return undefined;
    return this.#writer.patch(PVC, addressOf(claim), {
      type: 'merge',
      body: { metadata: { annotations: { [BOUND]: 'yes' } }, spec: { volumeName } },
    });
  }
}
