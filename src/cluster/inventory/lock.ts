// One apply at a time holds an inventory, by an annotation on the inventory's own object. The API server's check of the
// resourceVersion lets only one of two writers set it, and it needs no right beyond writing the inventory.
// As in client-go's leader election, a lock has expired once it has been seen unrenewed for its duration. So no two
// machines' clocks are ever compared.
import { stringifyJson, tryParseJson } from '../../model/json-text.ts';
import { isEqual, type JsonObject, numberAt, textAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, withMarks, withoutMarks } from '../../model/object.ts';

const LOCK_ANNOTATION = 'kubeplan.dev/lock';
/** Earlier releases left this behind when they were killed. */
const PENDING_ANNOTATION = 'kubeplan.dev/pending';

export const LOCK_SECONDS = 15;

export interface InventoryLock extends JsonObject {
  readonly holder: string;
  /** Only has to differ from one renewal to the next. */
  readonly renewTime: string;
  readonly durationSeconds: number;
}

/** One that cannot be read is held by nobody known, and expires like any other. */
export function lockOn(inventoryObject: KubeObject | undefined): InventoryLock | undefined {
  const text = annotationOf(inventoryObject, LOCK_ANNOTATION);
  if (text === undefined) return undefined;
  const lock = tryParseJson(text);
  return {
    holder: textAt(lock, 'holder') ?? '',
    renewTime: textAt(lock, 'renewTime') ?? '',
    durationSeconds: Math.min(numberAt(lock, 'durationSeconds') ?? LOCK_SECONDS, 4 * LOCK_SECONDS),
  };
}

export function withLock(inventoryObject: KubeObject, lock: InventoryLock | undefined): KubeObject {
  const bare = withoutMarks(inventoryObject, 'annotations', [LOCK_ANNOTATION, PENDING_ANNOTATION]);
  return lock ? withMarks(bare, 'annotations', { [LOCK_ANNOTATION]: stringifyJson(lock) }) : bare;
}

/** Gives a function that is shown the lock again and again, and tells when it has gone unrenewed for its duration. */
export function expiryWatch(): (lock: InventoryLock, nowMs: number) => boolean {
  let seen: { readonly lock: InventoryLock; readonly sinceMs: number } | undefined;
  return (lock, nowMs) => {
    if (!seen || !isEqual(seen.lock, lock)) seen = { lock, sinceMs: nowMs };
    return nowMs - seen.sinceMs >= lock.durationSeconds * 1000;
  };
}
