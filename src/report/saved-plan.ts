// A plan in a file, for `apply --plan`. Unlike the report it holds Secrets' values.
import { createHash } from 'node:crypto';
import { formatFieldPath } from '../diff/field-path.ts';
import type { FieldRule } from '../diff/field-rules.ts';
import { normalise } from '../diff/normalise.ts';
import { canonicalJson, stringifyJson } from '../model/json-text.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { withMetadata } from '../model/object.ts';
import type { Action, Plan } from '../model/plan.ts';

/** Version 2 adds `plan.mask`. A plan without masks stays version 1, which older releases can open. */
export const PLAN_FORMAT_VERSION = 2;
export const SAVED_PLAN_KIND = 'kubeplan-saved-plan';

export interface SavedPlan {
  /** The uid of kube-system, if the planner could read it. */
  readonly clusterUid?: string;
  readonly plan: Plan;
  /** The config's masks, which hold wherever the plan is shown. */
  readonly mask: readonly FieldRule[];
}

export const checksumOf = (content: Json): string =>
  createHash('sha256').update(canonicalJson(content)).digest('hex');

/** Of the live object, staleness needs its content and uid, and nothing needs the rest. */
const slim = (action: Action): Action => ({
  ...action,
  live: action.live && withMetadata(normalise(action.live), { uid: action.live.metadata.uid }),
});

export function serialisePlan({ clusterUid, plan, mask }: SavedPlan): string {
  const masks = mask.map(({ kinds, namespaces, names, paths }) => ({
    kinds,
    namespaces,
    names,
    paths: paths?.map(formatFieldPath),
  }));
  const content = {
    clusterUid,
    plan: { ...plan, actions: plan.actions.map(slim), mask: masks.length > 0 ? masks : undefined },
  } as unknown as JsonObject;
  const formatVersion = masks.length > 0 ? PLAN_FORMAT_VERSION : 1;
  return `${stringifyJson({ kind: SAVED_PLAN_KIND, formatVersion, sha256: checksumOf(content), ...content })}\n`;
}
