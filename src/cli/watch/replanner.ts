import type { Cluster } from '../../cluster/cluster.ts';
import { Reader } from '../../cluster/reader.ts';
import type { RenderedApp } from '../../deployers/deployer.ts';
import { FULL_COVERAGE, type Prepared } from '../../environments/environment.ts';
import { keyOf, type ObjectId } from '../../model/identity.ts';
import { PlanCache } from '../../plan/cache.ts';
import { resolveDesiredObjects } from '../../plan/desired-objects.ts';
import { pruneCandidates } from '../../plan/prune/candidates.ts';
import type { Package } from '../../plan/rules.ts';
import { planApp, type PlannedApp, type PlanSettings } from '../../run/plan-cluster.ts';
import { interestsIn } from './interests.ts';
import type { Listener } from './observer.ts';
import { Observers } from './observers.ts';

/** The app and the config, as one reading of the files gave them. */
export interface WatchedApp {
  readonly rendered: RenderedApp;
  readonly settings: PlanSettings;
}

/** Makes one plan after another, and asks the server again only about what has changed in between. */
export class Replanner {
  readonly observers: Observers;
  readonly #cache = new PlanCache();
  #changed = new Map<string, ObjectId>();
  #read: { readonly rendered: RenderedApp; readonly package: Package } | undefined;
  #inventoryChanged = false;

  constructor(reader: Reader, listener: Listener) {
    this.observers = new Observers(reader, {
      onHealth: () => listener.onHealth(),
      onChange: (id, interest) => {
        this.#changed.set(keyOf(id), id);
        this.#inventoryChanged ||= interest.holdsInventory === true;
        listener.onChange(id, interest);
      },
    });
  }

  /** Something has changed that the last plan did not see. */
  get hasNews(): boolean {
    return this.#changed.size > 0 || this.#inventoryChanged;
  }

  /** For an object whose change the server may not have acted on at once. */
  touch(id: ObjectId): void {
    this.#changed.set(keyOf(id), id);
  }

  plan({ rendered, settings }: WatchedApp, cluster: Cluster): Promise<PlannedApp> {
    const prepare = async (): Promise<Prepared> => {
      const first = await this.#observe(rendered, cluster);
      // The inventory's watch starts only after it has been read. It is read again, so that no change in between is
      // missed.
      const current = this.#inventoryChanged ? await this.#observe(rendered, cluster) : first;
      this.#cache.forget([...this.#changed.values()]);
      this.#changed.clear();
      return {
        cluster,
        coverage: FULL_COVERAGE,
        finish: (actions) => actions,
        surroundings: cluster,
        notices: async () => [],
        assumed: [],
        packageFor: async () => ({ package: current, cache: this.#cache, finish: (actions) => actions }),
      };
    };
    return planApp(rendered, { prepare }, settings);
  }

  async #observe(rendered: RenderedApp, cluster: Cluster): Promise<Package> {
    const read = await this.#packageOf(rendered, cluster);
    const desired = await resolveDesiredObjects(read, cluster.mapper);
    const candidates = await Promise.all(
      pruneCandidates(read.inventory.members, desired).map(async (id) => {
        const mapping = await cluster.mapper.find(id);
        return { id, resource: mapping.state === 'served' ? mapping.resource : undefined };
      }),
    );
    const objects = [...desired.map(({ id, servedAs }) => ({ id, resource: servedAs })), ...candidates];
    await this.observers.follow(interestsIn(objects, read.inventory.sources));
    return read;
  }

  async #packageOf(rendered: RenderedApp, cluster: Cluster): Promise<Package> {
    if (this.#read?.rendered === rendered && !this.#inventoryChanged) return this.#read.package;
    [this.#read, this.#inventoryChanged] = [undefined, false];
    this.#read = { rendered, package: await rendered.readInventory(cluster) };
    return this.#read.package;
  }
}
