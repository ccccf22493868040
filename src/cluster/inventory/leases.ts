// Marks the entries that a running apply has listed and may not have created yet, so that another apply does not
// take them for gone. A lease is no lock: the lease of a killed run only keeps its entries listed until it expires.
import { createHash } from 'node:crypto';
import { stringifyJson, tryParseJson } from '../../model/json-text.ts';
import {
  entriesOf,
  isEmpty,
  type JsonObject,
  mapValues,
  recordAt,
  setAt,
  textAt,
  without,
} from '../../model/json.ts';
import { annotationOf, type KubeObject } from '../../model/object.ts';

const PENDING_ANNOTATION = 'kubeplan.dev/pending';

const DIGEST_LENGTH = 8;
/** An object's annotations hold 256 KiB in all. Past this, a lease covers every entry. */
const MOST_BYTES = 200_000;
const EVERYTHING = '*';

export interface Lease extends JsonObject {
  readonly expires: string;
  /** Short digests of the entries' keys, joined by commas. A collision only keeps an entry a little longer. */
  readonly entries: string;
}

const digestOf = (key: string): string =>
  createHash('sha256').update(key).digest('base64url').slice(0, DIGEST_LENGTH);

export const leaseFor = (keys: readonly string[], expiresAt: number): Lease => ({
  expires: new Date(expiresAt).toISOString(),
  entries: keys.map(digestOf).join(','),
});

/** The unexpired leases, by run. */
const leasesOf = (inventoryObject: KubeObject, now: number): JsonObject =>
  mapValues(recordAt(tryParseJson(annotationOf(inventoryObject, PENDING_ANNOTATION) ?? '')), (lease) =>
    Date.parse(textAt(lease, 'expires') ?? '') > now ? lease : undefined,
  );

/** Sets or, with no lease, ends one run's lease. Expired ones go too. */
export function withLease(
  inventoryObject: KubeObject,
  run: string,
  lease: Lease | undefined,
  now: number,
): KubeObject {
  const others = without(leasesOf(inventoryObject, now), run);
  const fits = lease && stringifyJson(others).length + lease.entries.length <= MOST_BYTES;
  const leases = lease ? { ...others, [run]: fits ? lease : { ...lease, entries: EVERYTHING } } : others;
  return setAt(
    inventoryObject,
    ['metadata', 'annotations', PENDING_ANNOTATION],
    isEmpty(leases) ? undefined : stringifyJson(leases),
  );
}

/** Tells whether a run other than this one may be about to create the entry with a given key. */
export function pendingElsewhere(
  inventoryObject: KubeObject,
  run: string,
  now: number,
): (key: string) => boolean {
  const digests = new Set(
    entriesOf(without(leasesOf(inventoryObject, now), run)).flatMap(([, lease]) =>
      (textAt(lease, 'entries') ?? '').split(','),
    ),
  );
  return (key) => digests.size > 0 && (digests.has(EVERYTHING) || digests.has(digestOf(key)));
}
