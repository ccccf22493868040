import type { Cluster } from '../../cluster/cluster.ts';
import { type Result, succeeded } from '../../cluster/failure.ts';
import { type Address, isPathSegment } from '../../cluster/paths.ts';
import { readMany } from '../../cluster/read-many.ts';
import type { ListOptions } from '../../cluster/reader.ts';
import { required } from '../../cluster/required.ts';
import { indexBy, remember } from '../../model/collections.ts';
import { keyOf, kindKey, named, qualifiedName, type Resource } from '../../model/identity.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { copiesOf, type Copy, placeholder } from '../control-plane/storage.ts';

/** The live cluster as a replica reads it. What may not be read is noted; any other fault ends the run. */
export class ReplicaSource {
  /** The kinds of which something may not be read. */
  readonly hidden = new Set<string>();
  readonly #lists = new Map<string, Promise<readonly KubeObject[] | undefined>>();

  constructor(readonly cluster: Cluster) {}

  #permitted<T>(resource: Resource, result: Result<T>): T | 'hidden' {
    if (result.ok || result.failure.status !== 403)
      return required(result, `copy ${resource.plural} from the cluster`);
    this.hidden.add(resource.kind);
    return 'hidden';
  }

  /** Undefined if they may not be listed. A kind that the cluster does not serve has no objects. */
  list(
    resource: Resource,
    namespace = '',
    options?: ListOptions,
  ): Promise<readonly KubeObject[] | undefined> {
    const read = async (): Promise<readonly KubeObject[] | undefined> => {
      const { mapper, reader } = this.cluster;
      if (!mapper.serves(resource)) return [];
      const page = this.#permitted(resource, await reader.list(resource, namespace, options));
      return page === 'hidden' ? undefined : page.items;
    };
    return options ? read() : remember(this.#lists, `${kindKey(resource)} ${namespace}`, read);
  }

  async listed(resource: Resource, namespace = '', options?: ListOptions): Promise<Copy[]> {
    return copiesOf(resource, (await this.list(resource, namespace, options)) ?? []);
  }

  /** Those that exist. One that may not be read gets a placeholder, if that has a `content`. */
  async named(resource: Resource, addresses: readonly Address[], content?: JsonObject): Promise<Copy[]> {
    const wanted = [...indexBy(addresses, qualifiedName).values()]
      .filter(({ namespace, name }) => name && [namespace, name].every(isPathSegment))
      .map(({ namespace, name }) => ({ resource, id: named(resource, namespace, name) }));
    if (!this.cluster.mapper.serves(resource)) return [];
    const reads = readMany(this.cluster.reader, wanted);
    const copies = wanted.map(async ({ id }) => {
      const object = this.#permitted(resource, (await reads.get(keyOf(id))) ?? succeeded(undefined));
      return object === 'hidden'
        ? content
          ? [placeholder(resource, id, content)]
          : []
        : object
          ? [{ resource, object }]
          : [];
    });
    return (await Promise.all(copies)).flat();
  }
}

export const clusterWide = (names: Iterable<string>): Address[] =>
  [...names].map((name) => ({ namespace: '', name }));
