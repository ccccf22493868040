// The planner's view of a replica. Each object that it reads from the cluster is copied before it sees it, so the replica
// holds just what the plan needs. It gets the copy as the replica gives it back, which is what a dry-run is compared with.

import type { Session } from '../../cluster/connect.ts';
import { type Result, succeeded } from '../../cluster/failure.ts';
import type { Mapper } from '../../cluster/mapper.ts';
import type { Address } from '../../cluster/paths.ts';
import { type LiveRead, readMany } from '../../cluster/read-many.ts';
import { type ListOptions, type Page, Reader } from '../../cluster/reader.ts';
import { remember } from '../../model/collections.ts';
import { idOf, keyOf, type Resource } from '../../model/identity.ts';
import { isBuiltInGroup } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { PlanningPlane } from '../control-plane/planning-plane.ts';
import { copiesOf, storeCopies } from '../control-plane/storage.ts';

export class CopyingReader extends Reader {
  /** The objects as the cluster has them, by key. */
  readonly originals = new Map<string, KubeObject>();
  readonly #copies = new Map<string, Promise<KubeObject>>();
  readonly #stores = new Map<string, Promise<void>>();
  readonly #live: Mapper;
  readonly #plane: Promise<PlanningPlane>;

  constructor({ transport, cluster }: Session, plane: Promise<PlanningPlane>) {
    super(transport);
    [this.#live, this.#plane] = [cluster.mapper, plane];
  }

  /** A replica of another Kubernetes version may serve a kind, or a version of it, that the cluster does not. */
  #inCluster(resource: Resource): Resource | undefined {
    return this.#live.serves(resource) || !isBuiltInGroup(resource.group)
      ? resource
      : this.#live.preferred(resource);
  }

  override async get(resource: Resource, address: Address): Promise<LiveRead> {
    const served = this.#inCluster(resource);
    const read = served ? await super.get(served, address) : succeeded(undefined);
    return served && read.ok && read.value
      ? succeeded((await this.#copy(served, resource, [read.value]))[0])
      : read;
  }

  /** The planner reads its own objects by lists with `keep`, so only those are copied. Other lists are for checks. */
  override async page(
    resource: Resource,
    namespace: string,
    options: ListOptions,
    limit: number,
    token?: string,
  ): Promise<Result<Page>> {
    const served = this.#inCluster(resource);
    if (!served) return succeeded({ items: [], resourceVersion: '' });
    const page = await super.page(served, namespace, options, limit, token);
    return page.ok && options.keep && !options.metadataOnly
      ? succeeded({ ...page.value, items: await this.#copy(served, resource, page.value.items) })
      : page;
  }

  /** An object is copied once, so later changes in the cluster cannot race with its dry-run. One that the replica cannot hold stays as it was read. */
  #copy(served: Resource, wanted: Resource, objects: readonly KubeObject[]): Promise<KubeObject[]> {
    const fresh = objects.filter((object) => !this.originals.has(keyOf(idOf(object))));
    const stored = this.#plane.then(({ etcd }) => storeCopies(etcd, copiesOf(served, fresh)));
    const keyIn = (object: KubeObject): string => `${wanted.version} ${keyOf(idOf(object))}`;
    const unread = objects.filter((object) => !this.#copies.has(keyIn(object)));
    for (const object of fresh) {
      this.originals.set(keyOf(idOf(object)), object);
      this.#stores.set(keyOf(idOf(object)), stored);
    }
    const reads = Promise.all([
      this.#plane,
      stored,
      ...unread.map((object) => this.#stores.get(keyOf(idOf(object)))),
    ]).then(([{ cluster }]) =>
      readMany(
        cluster.reader,
        unread.map((object) => ({ id: idOf(object), resource: wanted })),
      ),
    );
    const readBack = async (object: KubeObject): Promise<KubeObject> => {
      const read = await (await reads).get(keyOf(idOf(object)));
      return (read?.ok && read.value) || object;
    };
    const copies = Promise.all(
      objects.map((object) => remember(this.#copies, keyIn(object), () => readBack(object))),
    );
    return Promise.all([copies, reads]).then(([all]) => all);
  }
}
