// No admission policy can confine writes to admission configuration, so the identity from `kubeplan rbac` may only
// read it. Its difference is then worked out locally.
import type { Rejection } from '../../cluster/rejection.ts';
import type { ObjectId } from '../../model/identity.ts';
import { isList, isRecord, type Json, type JsonObject, mapValues, recordAt } from '../../model/json.ts';
import { ADMISSION_GROUP } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { PlanOptions } from '../context.ts';

export const isUncheckable = (id: ObjectId, rejection: Rejection, options: PlanOptions): boolean =>
  id.group === ADMISSION_GROUP && !options.applying && rejection.type === 'rbac';

export const NO_RIGHT = 'This identity may not dry-run admission configuration.';

const MATCH = { matchPolicy: 'Equivalent', namespaceSelector: {}, objectSelector: {} };

/** By the key under which a value stands. Without them, a value that is replaced whole would always seem to change. */
const DEFAULTS: JsonObject = {
  rules: { scope: '*' },
  resourceRules: { scope: '*' },
  excludeResourceRules: { scope: '*' },
  service: { port: 443 },
  matchConstraints: MATCH,
  matchResources: MATCH,
  webhooks: { ...MATCH, failurePolicy: 'Fail', timeoutSeconds: 10 },
};

export function withAdmissionDefaults(object: KubeObject): KubeObject {
  const fill = (value: Json, key: string): Json =>
    isList(value)
      ? value.map((item) => fill(item, key))
      : isRecord(value) && key !== 'metadata'
        ? { ...recordAt(DEFAULTS, key), ...mapValues(value, fill) }
        : value;
  return fill(object, '') as KubeObject;
}
