import { type Address, addressOf } from '../paths.ts';
import { qualifiedName } from '../../model/identity.ts';
import type { KubeObject } from '../../model/object.ts';

/** The objects of one informer, by namespace and name. It always shows the latest whole state. */
export interface Store {
  readonly size: number;
  get(address: Address): KubeObject | undefined;
  list(): KubeObject[];
}

export interface ObjectEvent {
  readonly type: 'Added' | 'Modified' | 'Deleted';
  /** For Deleted, the last known state. */
  readonly object: KubeObject;
}

/** The objects that exist come first, as Added. Then one Sync, then the changes. */
export type InformerEvent = ObjectEvent | { readonly type: 'Sync'; readonly store: Store };

export const storeKey = (object: KubeObject): string => qualifiedName(addressOf(object));

interface Slot {
  event: InformerEvent;
}

/** One subscriber's own queue, so that a slow one never holds up another. */
export class Subscription implements AsyncIterable<InformerEvent> {
  readonly #queue = new Set<Slot>();
  /** With coalescing, each key's latest event that still waits. */
  readonly #latest: Map<string, Slot> | undefined;
  readonly #onCancel: () => void;
  #wake: (() => void) | undefined;
  #cancelled = false;

  constructor(coalesce: boolean, onCancel: () => void) {
    this.#latest = coalesce ? new Map() : undefined;
    this.#onCancel = onCancel;
  }

  push(event: InformerEvent): void {
    if (event.type === 'Sync') {
      this.#latest?.clear();
      this.#queue.add({ event });
    } else if (!this.#merge(event)) {
      const slot = { event };
      this.#queue.add(slot);
      this.#latest?.set(storeKey(event.object), slot);
    }
    this.#wake?.();
  }

  cancel(): void {
    this.#cancelled = true;
    this.#queue.clear();
    this.#latest?.clear();
    this.#onCancel();
    this.#wake?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<InformerEvent> {
    try {
      while (!this.#cancelled) {
        // A Set's iterator also yields what is added while it runs.
        for (const slot of this.#queue) {
          this.#queue.delete(slot);
          const key = slot.event.type === 'Sync' ? '' : storeKey(slot.event.object);
          if (this.#latest?.get(key) === slot) this.#latest.delete(key);
          yield slot.event;
        }
        if (!this.#cancelled) await new Promise<void>((wake) => (this.#wake = wake));
      }
    } finally {
      this.cancel();
    }
  }

  /** A Deleted and a following Added are not merged, since the second is a new object with another uid. */
  #merge(event: ObjectEvent): boolean {
    const key = storeKey(event.object);
    const slot = this.#latest?.get(key);
    if (!slot || slot.event.type === 'Deleted') return false;
    if (slot.event.type !== 'Added') slot.event = event;
    else if (event.type !== 'Deleted') slot.event = { type: 'Added', object: event.object };
    else {
      this.#queue.delete(slot);
      this.#latest?.delete(key);
    }
    return true;
  }
}
