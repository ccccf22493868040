// What one plan has learnt from the server, so that the next asks again only about what has changed since.

import type { Result } from '../cluster/failure.ts';
import type { Presence } from '../cluster/read-by-identity.ts';
import { crdOf } from '../model/crd.ts';
import { isKind, keyOf, type ObjectId } from '../model/identity.ts';
import { isEqual, type Json, textAt } from '../model/json.ts';
import {
  ADMISSION_GROUP,
  CLAIM,
  CLUSTER_ROLE,
  CRD,
  INGRESS,
  LIMIT_RANGE,
  POD,
  QUOTA,
  ROLE,
  SERVICE,
  SERVICE_ACCOUNT,
} from '../model/kinds.ts';
import { annotationOf, type KubeObject, MUTATION } from '../model/object.ts';
import { type Action, isWrite } from '../model/plan.ts';
import { nodePortsOf } from '../model/services.ts';
import type { Prediction } from './predict.ts';
import type { Target } from './targets.ts';

interface Entry {
  readonly target: Target;
  readonly prediction?: Prediction;
}

/** Whether a change to this object can alter what the server says about another that does not name it. */
function influenceOf(changed: ObjectId): ((action: Action) => boolean) | undefined {
  const isNeighbour = ({ id }: Action): boolean => id.namespace === changed.namespace;
  if (changed.group === ADMISSION_GROUP) return () => true;
  if (isKind(changed, CRD))
    return ({ resource }) => resource !== undefined && crdOf(resource).name === changed.name;
  if (isKind(changed, QUOTA)) return (action) => isNeighbour(action) && isWrite(action);
  if (isKind(changed, LIMIT_RANGE) || isKind(changed, SERVICE_ACCOUNT))
    return (action) => isNeighbour(action) && (isKind(action.id, POD) || isKind(action.id, CLAIM));
  if (isKind(changed, SERVICE))
    return (action) =>
      isWrite(action) && isKind(action.id, SERVICE) && nodePortsOf(action.desired).length > 0;
  if (isKind(changed, ROLE) || isKind(changed, CLUSTER_ROLE))
    return ({ desired }) => textAt(desired, 'roleRef', 'name') === changed.name;
  return changed.kind.endsWith('Class')
    ? (action) => isWrite(action) && [POD, CLAIM, INGRESS].some((kind) => isKind(action.id, kind))
    : undefined;
}

/** A refusal can have its cause in any object, a fault may have passed, and a mutation may read a status. */
const isLasting = ({ action, refusal }: Prediction): boolean =>
  !refusal &&
  !annotationOf(action.desired, MUTATION) &&
  !['unavailable', 'forbidden', 'dependency'].includes(action.reason ?? '');

const withoutSource = ({ source, ...rest }: Target): Json => rest as unknown as Json;
const asksTheSame = (a: Target, b: Target): boolean => isEqual(withoutSource(a), withoutSource(b));

export class Memo {
  #entries = new Map<string, Entry>();
  /** Objects that have left the package. */
  readonly sightings = new Map<string, Presence>();
  readonly deletions = new Map<string, Result<KubeObject>>();

  /** Takes the next plan's targets. A manifest that has changed, come or gone counts as a change to its object. */
  align(targets: ReadonlyMap<string, Target>): void {
    const before = this.#entries;
    this.#entries = new Map();
    const changed = [...before].flatMap(([key, { target }]) => (targets.has(key) ? [] : [target.id]));
    for (const [key, target] of targets) {
      const known = before.get(key);
      if (before.size > 0 && (!known || !asksTheSame(known.target, target))) changed.push(target.id);
      this.#entries.set(key, { target, prediction: known?.prediction });
    }
    this.forget(changed);
  }

  /** Drops what is known about these objects, and about those that depend on them. */
  forget(ids: readonly ObjectId[]): void {
    if (ids.length === 0) return;
    const keys = new Set(ids.map(keyOf));
    const influences = ids.flatMap((id) => influenceOf(id) ?? []);
    for (const [key, { target, prediction }] of this.#entries) {
      const action = prediction?.action;
      if (
        action &&
        ([key, ...action.needs].some((each) => keys.has(each)) || influences.some((alters) => alters(action)))
      )
        this.#entries.set(key, { target });
    }
    const isWide = ids.some((id) => id.group === ADMISSION_GROUP || isKind(id, CRD));
    for (const known of [this.sightings, this.deletions]) {
      if (isWide) known.clear();
      for (const key of keys) known.delete(key);
    }
  }

  /** Nothing keeps what is known about any other stray current. */
  keepStrays(ids: readonly ObjectId[]): void {
    const keys = new Set(ids.map(keyOf));
    for (const known of [this.sightings, this.deletions])
      for (const key of known.keys()) if (!keys.has(key)) known.delete(key);
  }

  recall(key: string): Prediction | undefined {
    const { target, prediction } = this.#entries.get(key) ?? {};
    return prediction && { action: { ...prediction.action, source: target?.source } };
  }

  note(key: string, prediction: Prediction): void {
    const entry = this.#entries.get(key);
    if (entry && isLasting(prediction)) this.#entries.set(key, { ...entry, prediction });
  }
}
