import type { Cluster } from '../cluster/cluster.ts';
import { lookupIn } from '../cluster/lookup.ts';
import { Reader } from '../cluster/reader.ts';
import { withImpact } from '../findings/impact.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { openInventory } from '../inventory/open.ts';
import type { Reference } from '../inventory/reference.ts';
import { keyOf, type ObjectId } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import type { PlanOptions } from '../plan/context.ts';
import { Memo } from '../plan/memo.ts';
import { makePlan } from '../plan/planner.ts';
import { leavers } from '../plan/prune.ts';
import { resolveTargets, type Target } from '../plan/targets.ts';
import { interestsIn } from './interests.ts';
import type { Listener } from './observer.ts';
import { Observers } from './observers.ts';

/** The input, as one reading of the files gave it. */
export interface Wish {
  readonly reference: Reference | undefined;
  readonly manifests: readonly Manifest[];
  readonly options: PlanOptions;
}

/** Makes one plan after another, and asks the server again only about what has changed in between. */
export class Replanner {
  readonly observers: Observers;
  #memo = new Memo();
  /** What the memo's predictions took for granted. */
  #basis = '';
  #changed = new Map<string, ObjectId>();
  #opened: { readonly reference: string; readonly inventory: Inventory } | undefined;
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

  async plan({ reference, manifests, options }: Wish, cluster: Cluster): Promise<Plan> {
    const targets = await resolveTargets(manifests, cluster, options.enforceNamespace);
    const first = await this.#observe(targets, reference, cluster);
    // The inventory is read before it can be watched, so a new watch means one more reading.
    const inventory = this.#inventoryChanged ? await this.#observe(targets, reference, cluster) : first;

    const basis = stringifyJson([options, inventory.info, inventory.revision]);
    if (basis !== this.#basis) this.#memo = new Memo();
    this.#basis = basis;
    this.#memo.forget([...this.#changed.values()]);
    this.#changed.clear();
    return withImpact(
      await makePlan({ manifests, cluster, inventory, options, memo: this.#memo }),
      lookupIn(cluster),
    );
  }

  async #observe(
    targets: readonly Target[],
    reference: Reference | undefined,
    cluster: Cluster,
  ): Promise<Inventory> {
    const inventory = await this.#inventory(reference, cluster);
    const strays = await Promise.all(
      leavers(inventory.members, targets).map(async (id) => {
        const mapping = await cluster.mapper.find(id);
        return { id, resource: mapping.state === 'served' ? mapping.resource : undefined };
      }),
    );
    const objects = [...targets.map(({ id, servedAs }) => ({ id, resource: servedAs })), ...strays];
    await this.observers.follow(interestsIn(objects, inventory.sources));
    return inventory;
  }

  async #inventory(wanted: Reference | undefined, cluster: Cluster): Promise<Inventory> {
    const reference = stringifyJson(wanted ?? null);
    if (this.#opened?.reference === reference && !this.#inventoryChanged) return this.#opened.inventory;
    [this.#opened, this.#inventoryChanged] = [undefined, false];
    const inventory = await openInventory(wanted, cluster);
    this.#opened = { reference, inventory };
    return inventory;
  }
}
