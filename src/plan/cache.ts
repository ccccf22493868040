// What one plan has learnt from the server, so that the next asks again only about what has changed since.

import type { Result } from '../cluster/failure.ts';
import type { Presence } from '../cluster/read-by-identity.ts';
import type { Rejection } from '../cluster/rejection.ts';
import { type Action, hasReason, isWrite } from '../model/action.ts';
import { crdOf } from '../model/crd.ts';
import { isKind, keyOf, type ObjectId } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import { isEqual, type Json, textAt } from '../model/json.ts';
import {
  ADMISSION_GROUP,
  CLUSTER_ROLE,
  CRD,
  INGRESS,
  LIMIT_RANGE,
  POD,
  PVC,
  QUOTA,
  ROLE,
  SERVICE,
  SERVICE_ACCOUNT,
} from '../model/kinds.ts';
import { annotationOf, type KubeObject, MUTATION } from '../model/object.ts';
import { nodePortsOf } from '../model/services.ts';
import type { DesiredObject } from './desired-objects.ts';

export interface PlannedAction {
  readonly action: Action;
  /** The rejection behind an Error. Another object of the change may turn out to remove its cause. */
  readonly rejection?: Rejection;
  /** The same with the live values of ignored fields, if the deployer knows nothing of the ignore rules. */
  readonly ignoring?: Action;
}

interface Entry {
  readonly desiredObject: DesiredObject;
  readonly planned?: PlannedAction;
}

/** Whether a change to this object can alter what the server says about another that does not name it. */
function influenceOf(changed: ObjectId): ((action: Action) => boolean) | undefined {
  const isNeighbour = ({ id }: Action): boolean => id.namespace === changed.namespace;
  if (changed.group === ADMISSION_GROUP) return () => true;
  if (isKind(changed, CRD))
    return ({ resource }) => resource !== undefined && crdOf(resource).name === changed.name;
  if (isKind(changed, QUOTA)) return (action) => isNeighbour(action) && isWrite(action);
  if (isKind(changed, LIMIT_RANGE) || isKind(changed, SERVICE_ACCOUNT))
    return (action) => isNeighbour(action) && (isKind(action.id, POD) || isKind(action.id, PVC));
  if (isKind(changed, SERVICE))
    return (action) =>
      isWrite(action) && isKind(action.id, SERVICE) && nodePortsOf(action.desired).length > 0;
  if (isKind(changed, ROLE) || isKind(changed, CLUSTER_ROLE))
    return ({ desired }) => textAt(desired, 'roleRef', 'name') === changed.name;
  return changed.kind.endsWith('Class')
    ? (action) => isWrite(action) && [POD, PVC, INGRESS].some((kind) => isKind(action.id, kind))
    : undefined;
}

/**
 * Whether an answer may be cached. A rejection may not, since any other object can be its cause; nor may a passing
 * fault; nor may a mutation, which can read a status that no watch reports.
 */
const isLasting = ({ action, rejection }: PlannedAction): boolean =>
  !rejection &&
  !annotationOf(action.desired, MUTATION) &&
  !hasReason(action, 'unavailable', 'forbidden', 'dependency');

const withoutSource = ({ source, ...rest }: DesiredObject): Json => rest as unknown as Json;
const asksTheSame = (a: DesiredObject, b: DesiredObject): boolean =>
  isEqual(withoutSource(a), withoutSource(b));

export class PlanCache {
  #basis = '';
  #entries = new Map<string, Entry>();
  /** Objects that have left the package. */
  readonly presences = new Map<string, Presence>();
  readonly deletions = new Map<string, Result<KubeObject>>();

  /** Forgets everything if `basis`, which is what the cached answers took for granted, is not what it was. */
  assume(basis: unknown): void {
    const text = stringifyJson(basis);
    if (text !== this.#basis)
      for (const known of [this.#entries, this.presences, this.deletions]) known.clear();
    this.#basis = text;
  }

  /** Takes the next plan's objects. A manifest that has changed, come or gone counts as a change to its object. */
  align(desiredObjects: ReadonlyMap<string, DesiredObject>): void {
    const before = this.#entries;
    this.#entries = new Map();
    const changed = [...before].flatMap(([key, { desiredObject }]) =>
      desiredObjects.has(key) ? [] : [desiredObject.id],
    );
    for (const [key, desiredObject] of desiredObjects) {
      const known = before.get(key);
      if (before.size > 0 && (!known || !asksTheSame(known.desiredObject, desiredObject)))
        changed.push(desiredObject.id);
      this.#entries.set(key, { desiredObject, planned: known?.planned });
    }
    this.forget(changed);
  }

  /** Drops what is known about these objects, and about those that depend on them. */
  forget(ids: readonly ObjectId[]): void {
    if (ids.length === 0) return;
    const keys = new Set(ids.map(keyOf));
    const influences = ids.flatMap((id) => influenceOf(id) ?? []);
    for (const [key, { desiredObject, planned }] of this.#entries) {
      const action = planned?.action;
      if (
        action &&
        ([key, ...action.needs].some((each) => keys.has(each)) || influences.some((alters) => alters(action)))
      )
        this.#entries.set(key, { desiredObject });
    }
    const isWide = ids.some((id) => id.group === ADMISSION_GROUP || isKind(id, CRD));
    for (const known of [this.presences, this.deletions]) {
      if (isWide) known.clear();
      for (const key of keys) known.delete(key);
    }
  }

  /** Drops what is known about former prune candidates: they are no longer watched, so it would go stale. */
  keepPruneCandidates(ids: readonly ObjectId[]): void {
    const keys = new Set(ids.map(keyOf));
    for (const known of [this.presences, this.deletions])
      for (const key of known.keys()) if (!keys.has(key)) known.delete(key);
  }

  recall(key: string): PlannedAction | undefined {
    const { desiredObject, planned } = this.#entries.get(key) ?? {};
    const moved = (action: Action): Action => ({ ...action, source: desiredObject?.source });
    return (
      planned && { action: moved(planned.action), ignoring: planned.ignoring && moved(planned.ignoring) }
    );
  }

  note(key: string, planned: PlannedAction): void {
    const entry = this.#entries.get(key);
    if (entry && isLasting(planned)) this.#entries.set(key, { ...entry, planned });
  }
}
