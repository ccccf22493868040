import { createHash } from 'node:crypto';

import type { Failure } from '../../cluster/failure.ts';
import { Informer } from '../../cluster/informer/informer.ts';
import { fieldTerm } from '../../cluster/paths.ts';
import { Reader } from '../../cluster/reader.ts';
import { idOf, isKind, kindKey, named, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { at, isEmpty, without } from '../../model/json.ts';
import { CRD, FLUX_KUSTOMIZATION, QUOTA } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import { counts, type Interest } from './interests.ts';

/** Kinds whose status has a say in a plan: what is served, what a quota has left, and Flux's inventory. */
const TELLING_STATUS: Readonly<Record<string, readonly string[]>> = {
  [kindKey(CRD)]: ['status'],
  [kindKey(QUOTA)]: ['status'],
  [kindKey(FLUX_KUSTOMIZATION)]: ['status', 'inventory'],
};

/** A digest of all that a plan takes from a live object. An update of the status alone leaves it as it is. */
function signatureOf(object: KubeObject): string {
  const owners = managedEntries(object)
    .map(({ time, fieldsV1 = {}, ...entry }) => ({ ...entry, fieldsV1: without(fieldsV1, 'f:status') }))
    .filter(({ fieldsV1 }) => !isEmpty(fieldsV1))
    .map(canonicalJson)
    .sort();
  const status = TELLING_STATUS[kindKey(idOf(object))];
  const content = [
    object.metadata.uid,
    normalise(object),
    annotationOf(object, LAST_APPLIED),
    owners,
    status && at(object, ...status),
  ];
  return createHash('sha256')
    .update(canonicalJson(content.map((part) => part ?? null)))
    .digest('base64');
}

export interface Listener {
  /** The object has come, gone or changed in more than its status. */
  onChange(id: ObjectId, interest: Interest): void;
  onHealth(): void;
}

/** Watches one collection, and tells of the changes that a plan can see. */
export class Observer {
  /** Settles once the collection has been listed, or has failed to be. */
  readonly ready: Promise<void>;
  /** Why changes may be going unseen. */
  fault: Failure | undefined;
  readonly interest: Interest;
  readonly #informer: Informer;
  readonly #listener: Listener;
  /** By namespace and name. */
  readonly #seen: Map<string, { readonly id: ObjectId; readonly signature: string }>;
  /** A plan may have read the objects before they were first listed. */
  #startedLate = false;
  #markReady = (): void => undefined;

  /** It takes over from `predecessor`, so that nothing is missed between the two. */
  constructor(reader: Reader, interest: Interest, listener: Listener, predecessor?: Observer) {
    [this.interest, this.#listener] = [interest, listener];
    predecessor?.stop();
    this.#seen = new Map(predecessor ? predecessor.#seen : []);
    this.ready = new Promise((resolve) => (this.#markReady = resolve));
    const [only, ...others] = isKind(interest.resource, CRD) ? [] : (interest.names ?? []);
    this.#informer = new Informer(reader, interest.resource, interest.namespace, {
      labelSelector: interest.labelSelector,
      // This spares the server, and suits a right that is limited to the one name.
      fieldSelector: only && others.length === 0 ? fieldTerm('metadata.name', only) : undefined,
      keep: (object) => counts(interest, object),
      identityOnly: true,
      onHealth: (fault) => this.#setFault(fault),
    });
    void this.#follow();
  }

  stop(): void {
    this.#informer.stop();
    this.#markReady();
  }

  #setFault(fault: Failure | undefined): void {
    if (fault) {
      this.#startedLate = true;
      this.#markReady();
    }
    if (fault?.status === 403 && this.interest.optional) this.#informer.stop();
    if (fault?.status === this.fault?.status) return;
    this.fault = fault;
    this.#listener.onHealth();
  }

  async #follow(): Promise<void> {
    for await (const event of this.#informer.subscribe({ coalesce: true })) {
      if (event.type !== 'Sync') {
        this.#record(idOf(event.object), event.type === 'Deleted' ? undefined : signatureOf(event.object));
        continue;
      }
      for (const { id } of this.#seen.values()) if (!event.store.get(id)) this.#record(id, undefined);
      const { resource, namespace, names = [] } = this.interest;
      if (this.#startedLate)
        for (const name of names) this.#listener.onChange(named(resource, namespace, name), this.interest);
      this.#markReady();
    }
  }

  #record(id: ObjectId, signature: string | undefined): void {
    const key = qualifiedName(id);
    if (this.#seen.get(key)?.signature === signature) return;
    if (signature) this.#seen.set(key, { id, signature });
    else this.#seen.delete(key);
    this.#listener.onChange(id, this.interest);
  }
}
