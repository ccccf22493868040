import type { Cluster } from '../../../cluster/cluster.ts';
import type { ListOptions } from '../../../cluster/reader.ts';
import { Informer } from '../../../cluster/informer/informer.ts';
import type { ObjectEvent } from '../../../cluster/informer/subscription.ts';
import { orUserError, UserError } from '../../../model/errors.ts';
import { apiVersionOf, type Resource } from '../../../model/identity.ts';
import { NAMESPACE } from '../../../model/kinds.ts';
import { asSentence } from '../../../model/words.ts';
import type { MonitorSpec, WatchEvent } from './hook-config.ts';
import type { JqFilter } from './jq.ts';
import { type Counts, type Item, noCounts, Snapshot } from './snapshot.ts';

export interface MonitorHost {
  readonly cluster: Cluster;
  rediscover(): Promise<Cluster>;
  log(message: string): void;
}

export interface MonitorListener {
  /** The snapshot is whole. This is called once, before any event. */
  onSynced(): void;
  onEvent(type: WatchEvent, item: Item): void;
}

const LOOK_AGAIN_MS = 2000;

/** The watches behind one `kubernetes` binding. */
export class Monitor {
  readonly snapshot: Snapshot;
  /** The snapshot is whole, or cannot be for now. The monitor then keeps trying. */
  readonly settled: Promise<void>;
  readonly counts = { sinceStart: noCounts(), sinceLastRun: noCounts() };
  /**
   * `unserved`: the cluster lacks the kind, so the empty snapshot is right. `listing`: the snapshot may still lack
   * objects.
   */
  state: 'listing' | 'unserved' | 'synced' = 'listing';
  readonly #spec: MonitorSpec;
  readonly #host: MonitorHost;
  readonly #listener: MonitorListener;
  /** By namespace. The watch of the namespaces themselves has a key that none can have. */
  readonly #informers = new Map<string, Informer[]>();
  readonly #unlisted = new Set<Informer>();
  #timer: NodeJS.Timeout | undefined;
  #complaint: string | undefined;
  #stopped = false;
  #settle = (): void => undefined;

  constructor(spec: MonitorSpec, filter: JqFilter | undefined, host: MonitorHost, listener: MonitorListener) {
    [this.#spec, this.#host, this.#listener] = [spec, host, listener];
    this.snapshot = new Snapshot(filter, spec.keepsObjects);
    this.settled = new Promise((resolve) => (this.#settle = resolve));
    void this.#open();
  }

  stop(): void {
    this.#stopped = true;
    this.#close();
    this.#settle();
  }

  async #open(): Promise<void> {
    const { kind, apiVersion, namespaces } = this.#spec;
    const cluster = await orUserError(this.#host.rediscover());
    if (this.#stopped) return;
    if (cluster instanceof UserError) return this.#startOver(cluster.message);
    const resource = cluster.mapper.named(kind, apiVersion);
    this.state =
      resource ||
      cluster.mapper.versions.some(
        (entry) => entry.unavailable && (!apiVersion || apiVersionOf(entry) === apiVersion),
      )
        ? 'listing'
        : 'unserved';
    if (!resource)
      return this.#startOver(
        `the cluster does not serve ${kind}${apiVersion ? ` in ${apiVersion}` : ''}. The binding starts when it does.`,
      );
    if (!resource.namespaced) return this.#watchIn('', resource);
    if (!('labelSelector' in namespaces))
      return namespaces.forEach((namespace) => this.#watchIn(namespace, resource));
    const informer = this.#follow(
      NAMESPACE,
      '',
      namespaces,
      ({
        type,
        object: {
          metadata: { name = '' },
        },
      }) => {
        if (type === 'Added') this.#watchIn(name, resource);
        if (type === 'Deleted') this.#leave(name);
      },
    );
    this.#informers.set('/', [informer]);
  }

  #watchIn(namespace: string, resource: Resource): void {
    const { labelSelector, fieldSelectors } = this.#spec;
    this.#informers.set(
      namespace,
      fieldSelectors.map((fieldSelector) =>
        this.#follow(resource, namespace, { labelSelector, fieldSelector }, (event) => this.#record(event)),
      ),
    );
  }

  #leave(namespace: string): void {
    for (const informer of this.#informers.get(namespace) ?? []) {
      informer.stop();
      this.#listed(informer);
    }
    this.#informers.delete(namespace);
    this.snapshot.drop(namespace);
  }

  #follow(
    resource: Resource,
    namespace: string,
    selectors: ListOptions,
    onEvent: (event: ObjectEvent) => void,
  ): Informer {
    const informer = new Informer(this.#host.cluster.reader, resource, namespace, {
      ...selectors,
      identityOnly: true,
      onHealth: (fault) =>
        this.#complain(
          fault && `cannot watch ${resource.plural}: ${asSentence(fault.message)} It keeps trying.`,
        ),
    });
    this.#unlisted.add(informer);
    void (async () => {
      for await (const event of informer.subscribe()) {
        if (event.type === 'Sync') this.#listed(informer);
        else onEvent(event);
      }
    })();
    return informer;
  }

  #listed(informer: Informer): void {
    if (!this.#unlisted.delete(informer) || this.#unlisted.size > 0 || this.state === 'synced') return;
    this.state = 'synced';
    this.#listener.onSynced();
    this.#settle();
  }

  #record(event: ObjectEvent): void {
    try {
      const item = this.snapshot.record(event);
      if (this.state !== 'synced') return;
      for (const counts of Object.values(this.counts)) counts[event.type.toLowerCase() as keyof Counts]++;
      if (item) this.#listener.onEvent(event.type, item);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (this.state === 'synced') this.#host.log(`${error.message}. The event is dropped.`);
      else this.#startOver(`${error.message}. The binding starts when it no longer does.`);
    }
  }

  #startOver(why: string): void {
    this.#close();
    this.#complain(why);
    this.#timer = setTimeout(() => void this.#open(), LOOK_AGAIN_MS);
  }

  /** A lasting fault is told once. */
  #complain(message: string | undefined): void {
    if (message && message !== this.#complaint) this.#host.log(message);
    if (message) this.#settle();
    if (message || this.state === 'synced') this.#complaint = message;
  }

  #close(): void {
    clearTimeout(this.#timer);
    for (const informer of [...this.#informers.values()].flat()) informer.stop();
    this.#informers.clear();
    this.#unlisted.clear();
    this.snapshot.drop();
  }
}
