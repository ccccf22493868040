import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

import { indexBy, unique } from '../../model/collections.ts';
import { qualifiedName, type Resource } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { at, type Json, numberAt, textAt } from '../../model/json.ts';
import { isKubeObject, type KubeObject } from '../../model/object.ts';
import { type Failure, failureOf, networkFailure } from '../failure.ts';
import type { Address } from '../paths.ts';
import { type ListOptions, Reader } from '../reader.ts';
import { type ObjectEvent, type Store, storeKey, Subscription } from './subscription.ts';

interface Frame {
  readonly type: string;
  readonly object: Json | undefined;
}

/** The events of a watch, one JSON object a line. A stream that breaks or is garbled throws. */
async function* framesOf(stream: Readable): AsyncGenerator<Frame> {
  let partial = '';
  for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      const frame = tryParseJson(line);
      const type = textAt(frame, 'type');
      if (!type) throw new Error('the watch sent something that is no event');
      yield { type, object: at(frame, 'object') };
    }
  }
  if (partial !== '') throw new Error('the watch was cut off');
}

export interface InformerOptions extends Omit<ListOptions, 'metadataOnly'> {
  /** Told of each fault, also of a watch that is slow to open, and with undefined when the store is current again. */
  readonly onHealth?: (fault: Failure | undefined) => void;
  /** The store keeps only each object's identity. A subscriber that is there from the start still gets whole objects. */
  readonly identityOnly?: boolean;
}

const LONGEST_BACKOFF_MS = 5000;
const SHORTEST_HEALTHY_WATCH_MS = 1000;
/** A gateway, or a server that is starting, may hold a watch unanswered. That must show as soon as drift would: in 2 s. */
const LONGEST_LAPSE_MS = 1500;
const LAPSE = networkFailure(new Error('the server has not opened the watch'));

/** The version is too old for the server, or, after a restore, too new. */
const needsRelist = ({ status, causes }: Failure): boolean =>
  status === 410 || status === 404 || causes.some(({ reason }) => reason === 'ResourceVersionTooLarge');

const identityOf = ({
  apiVersion,
  kind,
  metadata: { name, namespace, uid, resourceVersion },
}: KubeObject): KubeObject => ({ apiVersion, kind, metadata: { name, namespace, uid, resourceVersion } });

/** Keeps a store of one collection current: list, then watch. Changes during a gap arrive as their net effect. */
export class Informer {
  readonly store: Store;
  readonly #reader: Reader;
  readonly #resource: Resource;
  readonly #namespace: string;
  readonly #options: InformerOptions;
  readonly #subscribers = new Set<Subscription>();
  readonly #stopping = new AbortController();
  #objects = new Map<string, KubeObject>();
  #synced = false;
  /** Where the watch resumes; undefined means that a list comes first. */
  #resourceVersion: string | undefined;
  #started = false;
  /** Runs while no watch is open and no fault says why. */
  #lapse: NodeJS.Timeout | undefined;

  /** An empty namespace means all of them. Nothing is sent until the first subscriber comes. */
  constructor(reader: Reader, resource: Resource, namespace: string, options: InformerOptions = {}) {
    [this.#reader, this.#resource, this.#namespace, this.#options] = [reader, resource, namespace, options];
    const objects = (): Map<string, KubeObject> => this.#objects;
    this.store = Object.freeze({
      get size() {
        return objects().size;
      },
      get: (address: Address) => objects().get(qualifiedName(address)),
      list: () => [...objects().values()],
    });
  }

  subscribe({ coalesce = false } = {}): Subscription {
    const subscription: Subscription = new Subscription(coalesce, () =>
      this.#subscribers.delete(subscription),
    );
    this.#subscribers.add(subscription);
    if (this.#stopping.signal.aborted) subscription.cancel();
    else if (this.#synced) this.#greet(subscription);
    if (!this.#started) void this.#run();
    this.#started = true;
    return subscription;
  }

  /** Ends the watch and every subscription, and empties the store. */
  stop(): void {
    this.#stopping.abort();
    clearTimeout(this.#lapse);
    for (const subscription of this.#subscribers) subscription.cancel();
    this.#objects = new Map();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    for (let faults = 0; !signal.aborted;) {
      const [startedAt, listing] = [Date.now(), this.#resourceVersion === undefined];
      const fault = await (listing ? this.#list() : this.#watch()).catch(networkFailure);
      if (signal.aborted) return;
      if (fault && needsRelist(fault)) this.#resourceVersion = undefined;
      if (fault && fault.status !== 410) this.#report(fault);
      else this.#lapse ??= setTimeout(() => this.#options.onHealth?.(LAPSE), LONGEST_LAPSE_MS);
      if (listing && !fault) continue;
      // Only a watch that lasted shows that the server is well; one that ends at once must not be renewed in a loop.
      faults = !listing && Date.now() - startedAt >= SHORTEST_HEALTHY_WATCH_MS ? 0 : faults + 1;
      const pause = Math.min(LONGEST_BACKOFF_MS, 50 * 2 ** faults) * (0.5 + Math.random() / 2);
      if (faults > 0)
        await sleep(Math.max(pause, fault?.retryAfterMs ?? 0), undefined, { signal }).catch(() => undefined);
    }
  }

  #report(fault: Failure | undefined): void {
    clearTimeout(this.#lapse);
    this.#lapse = undefined;
    this.#options.onHealth?.(fault);
  }

  async #list(): Promise<Failure | undefined> {
    const listed = await this.#reader.list(this.#resource, this.#namespace, this.#options);
    if (!listed.ok) return listed.failure;
    if (this.#stopping.signal.aborted) return undefined;
    const [before, after] = [this.#objects, indexBy(listed.value.items, storeKey)];
    this.#objects = after;
    this.#resourceVersion = listed.value.resourceVersion;
    if (this.#synced)
      for (const key of unique([...before.keys(), ...after.keys()]))
        this.#announce(before.get(key), after.get(key));
    else for (const subscription of this.#subscribers) this.#greet(subscription);
    if (this.#options.identityOnly) this.#objects = indexBy(listed.value.items.map(identityOf), storeKey);
    this.#synced = true;
    return undefined;
  }

  async #watch(): Promise<Failure | undefined> {
    const timeoutSeconds = 300 + Math.floor(Math.random() * 300);
    const from = { resourceVersion: this.#resourceVersion ?? '', timeoutSeconds };
    const opened = await this.#reader.watch(
      this.#resource,
      this.#namespace,
      this.#options,
      from,
      this.#stopping.signal,
    );
    if (!opened.ok) return opened.failure;
    this.#report(undefined);
    const overdue = setTimeout(
      () => {
        this.#reader.reconnect();
        opened.value.destroy(new Error('the watch went silent'));
      },
      (timeoutSeconds + 30) * 1000,
    );
    try {
      for await (const { type, object } of framesOf(opened.value)) {
        if (type === 'ERROR') return failureOf(numberAt(object, 'code') ?? 500, object, '');
        if (this.#stopping.signal.aborted || !isKubeObject(object)) continue;
        this.#resourceVersion = object.metadata.resourceVersion;
        if (type !== 'BOOKMARK') this.#record(object, type === 'DELETED');
      }
      return undefined;
    } finally {
      clearTimeout(overdue);
    }
  }

  #record(object: KubeObject, deleted: boolean): void {
    const key = storeKey(object);
    const known = this.#objects.get(key);
    if (deleted || this.#options.keep?.(object) === false) {
      if (this.#objects.delete(key)) this.#announce(object, undefined);
    } else {
      this.#objects.set(key, this.#options.identityOnly ? identityOf(object) : object);
      this.#announce(known, object);
    }
  }

  #announce(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const emit = (event: ObjectEvent): void =>
      this.#subscribers.forEach((subscription) => subscription.push(event));
    if (before && after && before.metadata.uid === after.metadata.uid) {
      if (before.metadata.resourceVersion !== after.metadata.resourceVersion)
        emit({ type: 'Modified', object: after });
      return;
    }
    if (before) emit({ type: 'Deleted', object: before });
    if (after) emit({ type: 'Added', object: after });
  }

  #greet(subscription: Subscription): void {
    for (const object of this.#objects.values()) subscription.push({ type: 'Added', object });
    subscription.push({ type: 'Sync', store: this.store });
  }
}
