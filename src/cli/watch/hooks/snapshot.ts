// The objects of one binding as its hook sees them, and which changes are news to it.

import { createHash } from 'node:crypto';
import { type Address, addressOf } from '../../../cluster/paths.ts';
import { type ObjectEvent, storeKey } from '../../../cluster/informer/subscription.ts';
import { compareText } from '../../../model/identity.ts';
import { canonicalJson } from '../../../model/json-text.ts';
import type { Json, JsonObject } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import type { WatchEvent } from './hook-config.ts';
import type { JqFilter } from './jq.ts';

export interface Item extends JsonObject {
  readonly object?: KubeObject;
  readonly filterResult?: Json;
}

export type Counts = Record<Lowercase<WatchEvent>, number>;

export const noCounts = (): Counts => ({ added: 0, modified: 0, deleted: 0 });

interface Cached extends Address {
  readonly item: Item;
  readonly checksum: string;
  readonly resourceVersion?: string;
}

export class Snapshot {
  readonly #cached = new Map<string, Cached>();
  readonly #filter: JqFilter | undefined;
  readonly #keepsObjects: boolean;

  constructor(filter: JqFilter | undefined, keepsObjects: boolean) {
    [this.#filter, this.#keepsObjects] = [filter, keepsObjects];
  }

  /** By namespace, then name. */
  items(): Item[] {
    return [...this.#cached.values()]
      .sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name))
      .map(({ item }) => item);
  }

  /** Takes in a change, and gives its item unless the filter sees no difference. The filter's fault is thrown. */
  record({ type, object }: ObjectEvent): Item | undefined {
    const key = storeKey(object);
    const known = this.#cached.get(key);
    if (type === 'Deleted') {
      this.#cached.delete(key);
      // Of an object that went during a gap, the event has only the identity.
      return known && known.resourceVersion === object.metadata.resourceVersion
        ? known.item
        : this.#itemOf(object);
    }
    const item = this.#itemOf(object);
    const checksum = createHash('sha256')
      .update(canonicalJson(this.#filter ? (item.filterResult ?? null) : object))
      .digest('base64');
    this.#cached.set(key, {
      ...addressOf(object),
      item,
      checksum,
      resourceVersion: object.metadata.resourceVersion,
    });
    return known?.checksum === checksum ? undefined : item;
  }

  /** Without a namespace, all of it. */
  drop(namespace?: string): void {
    for (const [key, cached] of this.#cached)
      if (!namespace || cached.namespace === namespace) this.#cached.delete(key);
  }

  #itemOf(object: KubeObject): Item {
    return {
      ...(this.#keepsObjects && { object }),
      ...(this.#filter && { filterResult: this.#filter(object) }),
    };
  }
}
