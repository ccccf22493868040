// Keeps the inventory a superset of what exists, at every moment of an apply and whatever else is running.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isNotFound, type Result, succeeded } from '../cluster/failure.ts';
import { Mapper } from '../cluster/mapper.ts';
import { readByIdentity } from '../cluster/read-by-identity.ts';
import { required } from '../cluster/required.ts';
import { normalise } from '../objects/diff/normalise.ts';
import type { InventoryFormat } from '../cluster/inventory/format.ts';
import { blankInventoryObject } from '../cluster/inventory/formats.ts';
import { leaseFor, pendingElsewhere, withLease } from '../cluster/inventory/leases.ts';
import { UserError } from '../model/errors.ts';
import { keyOf, type ObjectId, qualifiedName } from '../model/identity.ts';
import { isEqual } from '../model/json.ts';
import { ID_LABEL, type KubeObject, labelOf, withMetadata } from '../model/object.ts';
import type { InventoryInfo } from '../model/plan.ts';
import type { Worker } from './step.ts';

const LEASE_MS = 10 * 60_000;
const MOST_ATTEMPTS = 30;
const MANAGER = 'kubeplan';

/** The inventory's next state; undefined deletes it. */
type Edit = (inventoryObject: KubeObject) => Promise<KubeObject | undefined> | KubeObject;

export class InventoryWriter {
  readonly #worker: Worker;
  readonly #mapper: Mapper;
  readonly #info: InventoryInfo;
  readonly #format: InventoryFormat;
  readonly #run = randomUUID();
  #renewal: NodeJS.Timeout | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(worker: Worker, mapper: Mapper, info: InventoryInfo, format: InventoryFormat) {
    [this.#worker, this.#mapper, this.#info, this.#format] = [worker, mapper, info, format];
  }

  /** Lists old and new together, before the first object is written. `creating` are held by a lease until `close`. */
  async open(members: readonly ObjectId[], creating: readonly ObjectId[]): Promise<void> {
    const enter: Edit = (inventoryObject) => {
      const lease =
        creating.length > 0
          ? leaseFor(creating.map(this.#format.entryKey), Date.now() + LEASE_MS)
          : undefined;
      return withLease(
        this.#format.withMembers(inventoryObject, [...this.#format.membersOf(inventoryObject), ...members]),
        this.#run,
        lease,
        Date.now(),
      );
    };
    await this.#change(enter);
    // If a renewal fails, `close` still lists everything that this run has made.
    if (creating.length > 0)
      this.#renewal = setInterval(
        () => void this.#change(enter).catch(() => undefined),
        LEASE_MS / 3,
      ).unref();
  }

  /**
   * Lists `members`, and drops those of `leaving` that are gone or let go. Whoever creates an entry meanwhile either
   * holds a lease that we see, or has finished and we find the object, or makes our write fail.
   * The inventory is deleted if `isSpent` says so of the entries that are left. Otherwise those are the result.
   */
  async close(
    members: readonly ObjectId[],
    leaving: readonly DroppableEntry[],
    isSpent?: (left: readonly ObjectId[]) => boolean,
  ): Promise<ObjectId[] | undefined> {
    clearInterval(this.#renewal);
    const { entryKey, membersOf, withMembers } = this.#format;
    let left: ObjectId[] = [];
    await this.#change(async (inventoryObject) => {
      const isPending = pendingElsewhere(inventoryObject, this.#run, Date.now());
      const dropped = new Set(
        (await this.#droppable(leaving.filter(({ id }) => !isPending(entryKey(id))))).map(entryKey),
      );
      left = [...membersOf(inventoryObject).filter((id) => !dropped.has(entryKey(id))), ...members];
      return isSpent?.(left)
        ? undefined
        : withLease(withMembers(inventoryObject, left), this.#run, undefined, Date.now());
    });
    return isSpent?.(left) ? undefined : left;
  }

  async #droppable(leaving: readonly DroppableEntry[]): Promise<ObjectId[]> {
    const presences = await readByIdentity(
      this.#worker.reader,
      this.#mapper,
      leaving.map(({ id }) => id),
    );
    const droppable = leaving.filter(({ id, hasLeft, wasDeleted }) => {
      const presence = presences.get(keyOf(id));
      if (presence?.state === 'live') return hasLeft(presence.live);
      // This run may have deleted the object's CRD too, and the identity may lack the rights to prove that.
      const isUnserved = presence?.state === 'refused' && presence.failure.status === 404;
      return presence?.state === 'gone' || (wasDeleted && isUnserved);
    });
    return droppable.map(({ id }) => id);
  }

  /** Read, edit and write back on the condition that nobody wrote in between. */
  #change(edit: Edit): Promise<void> {
    const attempt = async (): Promise<void> => {
      const what = `the inventory ${qualifiedName(this.#info)}`;
      for (let tries = 1; ; tries++) {
        const live = required(
          await this.#worker.reader.get(this.#format.resource, this.#info),
          `read ${what}`,
        );
        if (live && labelOf(live, ID_LABEL) !== this.#info.id)
          throw new UserError(`${what} no longer has the id "${this.#info.id}". Plan again.`);
        const answer = await this.#write(
          live,
          await edit(
            live ?? blankInventoryObject(this.#format, this.#info, this.#worker.plan.members?.template),
          ),
        );
        const isRace =
          !answer.ok && (answer.failure.status === 409 || (live !== undefined && isNotFound(answer.failure)));
        if (!isRace || tries === MOST_ATTEMPTS) return void required(answer, `write ${what}`);
        await sleep(Math.random() * 20 * tries);
      }
    };
    const result = this.#writing.then(attempt);
    this.#writing = result.catch(() => undefined);
    return result;
  }

  async #write(live: KubeObject | undefined, next: KubeObject | undefined): Promise<Result<unknown>> {
    const { writer } = this.#worker;
    const { resource } = this.#format;
    if (!live) return next ? writer.create(resource, next, MANAGER) : succeeded(undefined);
    if (!next)
      return writer.delete(resource, this.#info, {
        uid: live.metadata.uid,
        resourceVersion: live.metadata.resourceVersion,
      });
    // Field ownership would repeat every entry and double the object's size, so it is cleared.
    return isEqual(normalise(live), normalise(next))
      ? succeeded(undefined)
      : writer.update(resource, withMetadata(next, { managedFields: [{}] }), MANAGER);
  }
}

/** An entry that may be dropped: if its object is gone, or exists and `hasLeft`. */
export interface DroppableEntry {
  readonly id: ObjectId;
  readonly hasLeft: (live: KubeObject) => boolean;
  /** The API has told this run that the object is gone. */
  readonly wasDeleted: boolean;
}
