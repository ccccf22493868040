// Holds the inventory's lock during an apply, and keeps the inventory a superset of what exists at every moment.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { Writer } from '../cluster/changes.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Session } from '../cluster/connect.ts';
import { failed, type Failure, failureOf, isNotFound, type Result, succeeded } from '../cluster/failure.ts';
import type { InventoryFormat } from '../cluster/inventory/format.ts';
import { blankInventoryObject } from '../cluster/inventory/formats.ts';
import { expiryWatch, LOCK_SECONDS, lockOn, withLock } from '../cluster/inventory/lock.ts';
import { readByIdentity } from '../cluster/read-by-identity.ts';
import { Reader } from '../cluster/reader.ts';
import { required } from '../cluster/required.ts';
import { UserError } from '../model/errors.ts';
import { keyOf, type ObjectId, qualifiedName } from '../model/identity.ts';
import { isEqual } from '../model/json.ts';
import { ID_LABEL, type KubeObject, labelOf, withMetadata } from '../model/object.ts';
import type { InventoryInfo, InventoryMembers } from '../model/plan.ts';
import { normalise } from '../objects/diff/normalise.ts';

const RENEW_EVERY_MS = 3000;
/** No write starts later than this after a renewal, which leaves it a third of the lock's duration to land. */
const TRUSTED_MS = (LOCK_SECONDS * 1000 * 2) / 3;
const POLL_MS = 250;
const MOST_ATTEMPTS = 30;
const MANAGER = 'kubeplan';

/** Something has written the inventory since the plan read it, so the plan may prune what another apply has just kept. */
export class InventoryChanged extends UserError {}

const LOCK_LOST: Failure = {
  ...failureOf(409, { message: 'This apply stalled, and another has taken the inventory over' }, ''),
  isSafe: true,
};

/** The inventory's next state; undefined deletes it. */
type Edit = (inventoryObject: KubeObject) => Promise<KubeObject | undefined> | KubeObject;

/** An entry that may be dropped: if its object is gone, or exists and `hasLeft`. */
export interface DroppableEntry {
  readonly id: ObjectId;
  readonly hasLeft: (live: KubeObject) => boolean;
  /** The API has told this run that the object is gone. */
  readonly wasDeleted: boolean;
}

export class InventoryWriter {
  readonly #cluster: Cluster;
  readonly #reader: Reader;
  readonly #writer: Writer;
  readonly #info: InventoryInfo;
  readonly #format: InventoryFormat;
  readonly #members: InventoryMembers | undefined;
  readonly #holder = randomUUID();
  readonly #name: string;
  #state: 'free' | 'held' | 'lost' = 'free';
  /** By the wall clock, which unlike the monotonic one goes on while the machine sleeps. */
  #renewedAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #renewing: Promise<Failure | undefined> | undefined;

  constructor(
    { cluster, transport }: Pick<Session, 'cluster' | 'transport'>,
    info: InventoryInfo,
    format: InventoryFormat,
    members: InventoryMembers | undefined,
  ) {
    // A renewal must not wait behind thousands of writes.
    const client = transport.with({ skipsQueue: true });
    [this.#cluster, this.#reader, this.#writer] = [cluster, new Reader(client), new Writer(client)];
    [this.#info, this.#format, this.#members] = [info, format, members];
    this.#name = `the inventory ${qualifiedName(info)}`;
  }

  /**
   * Takes the lock and lists `members` beside the old ones, in one write, before any object is written. If another apply
   * has had the inventory since the plan, it waits until that has ended, and throws `InventoryChanged`.
   * `isOptional`: no member comes or goes, so an identity that may not write the inventory can go on without the lock.
   */
  async open(
    members: readonly ObjectId[],
    wait: { readonly until: number; onWait(): void },
    isOptional: boolean,
  ): Promise<void> {
    const { membersOf, withMembers } = this.#format;
    const hasExpired = expiryWatch();
    for (let polls = 0; ; polls++) {
      const startedAt = Date.now();
      const live = required(await this.#read(), `read ${this.#name}`);
      const lock = lockOn(live);
      // The answer to our own write was lost.
      if (lock?.holder === this.#holder) break;
      if (live && lock) {
        if (hasExpired(lock, performance.now())) await this.#tryWrite(live, withLock(live, undefined));
        else if (Date.now() >= wait.until)
          throw new UserError(
            `nothing was changed, because another apply is still using ${this.#name}. Try again later, or raise --timeout.`,
          );
        else {
          if (polls === 0) wait.onWait();
          await sleep(POLL_MS);
        }
        continue;
      }
      if (live?.metadata.resourceVersion !== this.#members?.resourceVersion)
        throw new InventoryChanged(`nothing was changed, because ${this.#name} keeps changing. Try again.`);
      const before = live ?? this.#blank();
      const answer = await this.#write(
        live,
        this.#locked(withMembers(before, [...membersOf(before), ...members])),
      );
      if (!answer.ok && answer.failure.status === 403 && isOptional) return;
      this.#renewedAt = startedAt;
      if (isRace(answer, live) && polls < MOST_ATTEMPTS) continue;
      required(answer, `write ${this.#name}`);
      break;
    }
    this.#state = 'held';
    this.#timer = setInterval(() => void this.#renew().catch(() => undefined), RENEW_EVERY_MS).unref();
  }

  /** Why no object may be written now: the lock may have passed to another apply. */
  async objection(): Promise<Failure | undefined> {
    if (this.#state === 'lost') return LOCK_LOST;
    return this.#state === 'held' && Date.now() - this.#renewedAt > TRUSTED_MS ? this.#renew() : undefined;
  }

  /**
   * Gives up the lock, lists `members`, and drops those of `leaving` that are gone or let go.
   * The inventory is deleted if `isSpent` says so of the entries that are left. Otherwise those are the result.
   */
  async close(
    members: readonly ObjectId[],
    leaving: readonly DroppableEntry[],
    isSpent?: (left: readonly ObjectId[]) => boolean,
  ): Promise<ObjectId[] | undefined> {
    clearInterval(this.#timer);
    await this.#renewing;
    const { entryKey, membersOf, withMembers } = this.#format;
    let left: ObjectId[] = [];
    const answer = await this.#change(async (inventoryObject) => {
      if ((lockOn(inventoryObject)?.holder ?? this.#holder) !== this.#holder)
        throw new UserError(`another apply is using ${this.#name}.`);
      const dropped = new Set((await this.#droppable(leaving)).map(entryKey));
      left = [...membersOf(inventoryObject).filter((id) => !dropped.has(entryKey(id))), ...members];
      return isSpent?.(left) ? undefined : withLock(withMembers(inventoryObject, left), undefined);
    });
    required(answer, `write ${this.#name}`);
    this.#state = 'free';
    return isSpent?.(left) ? undefined : left;
  }

  /** For an apply that ends early. If this fails too, the lock expires by itself. */
  async abandon(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#state !== 'held') return;
    this.#state = 'lost';
    const read = await this.#read();
    if (read.ok && read.value && lockOn(read.value)?.holder === this.#holder)
      await this.#write(read.value, withLock(read.value, undefined));
  }

  #renew(): Promise<Failure | undefined> {
    const renew = async (): Promise<Failure | undefined> => {
      const startedAt = Date.now();
      const answer = await this.#change((inventoryObject) => {
        if (lockOn(inventoryObject)?.holder !== this.#holder) this.#state = 'lost';
        return this.#state === 'held' ? this.#locked(inventoryObject) : inventoryObject;
      }, false);
      if (this.#state !== 'held') return LOCK_LOST;
      if (answer.ok) this.#renewedAt = startedAt;
      return answer.ok ? undefined : answer.failure;
    };
    return (this.#renewing ??= renew().finally(() => (this.#renewing = undefined)));
  }

  #locked(inventoryObject: KubeObject): KubeObject {
    const lock = { holder: this.#holder, renewTime: new Date().toISOString(), durationSeconds: LOCK_SECONDS };
    return withLock(inventoryObject, lock);
  }

  #blank(): KubeObject {
    return blankInventoryObject(this.#format, this.#info, this.#members?.template);
  }

  #read(): Promise<Result<KubeObject | undefined>> {
    return this.#reader.get(this.#format.resource, this.#info);
  }

  async #droppable(leaving: readonly DroppableEntry[]): Promise<ObjectId[]> {
    const { reader, mapper } = this.#cluster;
    const presences = await readByIdentity(
      reader,
      mapper,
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

  /** Reads, edits and writes back, on the condition that nobody wrote in between. */
  async #change(edit: Edit, mayCreate = true): Promise<Result<unknown>> {
    for (let tries = 1; ; tries++) {
      const read = await this.#read();
      if (!read.ok) return read;
      const live = read.value;
      if (live && labelOf(live, ID_LABEL) !== this.#info.id)
        return failed(failureOf(409, { message: `It no longer has the id "${this.#info.id}"` }, ''));
      const next = await edit(live ?? this.#blank());
      const answer = await this.#write(live, live || mayCreate ? next : undefined);
      if (!isRace(answer, live) || tries === MOST_ATTEMPTS) return answer;
      await sleep(Math.random() * 20 * tries);
    }
  }

  async #tryWrite(live: KubeObject, next: KubeObject): Promise<void> {
    const answer = await this.#write(live, next);
    if (!isRace(answer, live)) required(answer, `write ${this.#name}`);
  }

  async #write(live: KubeObject | undefined, next: KubeObject | undefined): Promise<Result<unknown>> {
    const { resource } = this.#format;
    if (!live) return next ? this.#writer.create(resource, next, MANAGER) : succeeded(undefined);
    if (!next)
      return this.#writer.delete(resource, this.#info, {
        uid: live.metadata.uid,
        resourceVersion: live.metadata.resourceVersion,
      });
    // Field ownership would repeat every entry and double the object's size, so it is cleared.
    return isEqual(normalise(live), normalise(next))
      ? succeeded(undefined)
      : this.#writer.update(resource, withMetadata(next, { managedFields: [{}] }), MANAGER);
  }
}

const isRace = (answer: Result<unknown>, live: KubeObject | undefined): boolean =>
  !answer.ok && (answer.failure.status === 409 || (live !== undefined && isNotFound(answer.failure)));
