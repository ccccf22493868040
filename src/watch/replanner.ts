import type { Cluster } from '../cluster/cluster.ts';
import { lookupIn } from '../cluster/lookup.ts';
import { Reader } from '../cluster/reader.ts';
import { withImpact } from '../impact/impact.ts';
import type { Deployer, Opened } from '../inventory/inventory.ts';
import { openInventory } from '../inventory/open.ts';
import type { Located } from '../inventory/reference.ts';
import { keyOf, type ObjectId } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import type { Plan } from '../model/plan.ts';
import { PlanCache } from '../plan/cache.ts';
import type { PlanOptions } from '../plan/context.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import { makePlan } from '../plan/planner.ts';
import { pruneCandidates } from '../plan/prune/plan-prunes.ts';
import { interestsIn } from './interests.ts';
import type { Listener } from './observer.ts';
import { Observers } from './observers.ts';

/** The input, as one reading of the files gave it. */
export interface Wish {
  readonly input: Located;
  optionsFor(deployer: Deployer | undefined): PlanOptions;
}

/** Makes one plan after another, and asks the server again only about what has changed in between. */
export class Replanner {
  readonly observers: Observers;
  #cache = new PlanCache();
  /** What the memo's predictions took for granted. */
  #basis = '';
  #changed = new Map<string, ObjectId>();
  #opened: { readonly input: Located; readonly inventory: Opened } | undefined;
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

  async plan({ input, optionsFor }: Wish, cluster: Cluster): Promise<Plan> {
    const first = await this.#observe(input, cluster);
    // The inventory is read before it can be watched, so a new watch means one more reading.
    const inventory = this.#inventoryChanged ? await this.#observe(input, cluster) : first;
    const [{ manifests }, options] = [inventory, optionsFor(inventory.deployer)];

    const basis = stringifyJson([options, inventory.info, inventory.revision]);
    if (basis !== this.#basis) this.#cache = new PlanCache();
    this.#basis = basis;
    this.#cache.forget([...this.#changed.values()]);
    this.#changed.clear();
    return withImpact(
      await makePlan({ manifests, cluster, inventory, options, cache: this.#cache }),
      lookupIn(cluster),
    );
  }

  async #observe(input: Located, cluster: Cluster): Promise<Opened> {
    const inventory = await this.#inventory(input, cluster);
    const desiredObjects = await resolveDesiredObjects(inventory.manifests, cluster, false);
    const candidates = await Promise.all(
      pruneCandidates(inventory.members, desiredObjects).map(async (id) => {
        const mapping = await cluster.mapper.find(id);
        return { id, resource: mapping.state === 'served' ? mapping.resource : undefined };
      }),
    );
    const objects = [
      ...desiredObjects.map(({ id, servedAs }) => ({ id, resource: servedAs })),
      ...candidates,
    ];
    await this.observers.follow(interestsIn(objects, inventory.sources));
    return inventory;
  }

  async #inventory(input: Located, cluster: Cluster): Promise<Opened> {
    if (this.#opened?.input === input && !this.#inventoryChanged) return this.#opened.inventory;
    [this.#opened, this.#inventoryChanged] = [undefined, false];
    const inventory = await openInventory(input, cluster);
    this.#opened = { input, inventory };
    return inventory;
  }
}
