import { createHash } from 'node:crypto';
import { normalise } from '../../objects/diff/normalise.ts';
import { idOf, kindKey } from '../../model/identity.ts';
import { canonicalJson } from '../../model/json-text.ts';
import { at, isEmpty, without } from '../../model/json.ts';
import { CRD, FLUX_KUSTOMIZATION, QUOTA } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';

/** Kinds whose status has a say in a plan: what is served, what a quota has left, and Flux's inventory. */
const TELLING_STATUS: Readonly<Record<string, readonly string[]>> = {
  [kindKey(CRD)]: ['status'],
  [kindKey(QUOTA)]: ['status'],
  [kindKey(FLUX_KUSTOMIZATION)]: ['status', 'inventory'],
};

/** A digest of all that a plan takes from a live object. An update of the status alone leaves it as it is. */
export function signatureOf(object: KubeObject): string {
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
