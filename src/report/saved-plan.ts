// A plan in a file, for `apply --plan`. Unlike the report it holds Secrets' values.
import { createHash } from 'node:crypto';
import { normalise } from '../diff/normalise.ts';
import { canonicalJson, stringifyJson } from '../model/json-text.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { withMetadata } from '../model/object.ts';
import type { Action, Plan } from '../model/plan.ts';

export const PLAN_FORMAT_VERSION = 1;
export const SAVED_PLAN_KIND = 'kubeplan-saved-plan';

export interface SavedPlan {
  /** The uid of kube-system, if the planner could read it. */
  readonly clusterUid?: string;
  readonly plan: Plan;
}

export const checksumOf = (content: Json): string =>
  createHash('sha256').update(canonicalJson(content)).digest('hex');

/** Of the live object, staleness needs its content and uid, and nothing needs the rest. */
const slim = (action: Action): Action => ({
  ...action,
  live: action.live && withMetadata(normalise(action.live), { uid: action.live.metadata.uid }),
});

export function serialisePlan({ clusterUid, plan }: SavedPlan): string {
  const content = { clusterUid, plan: { ...plan, actions: plan.actions.map(slim) } } as unknown as JsonObject;
  return `${stringifyJson({ kind: SAVED_PLAN_KIND, formatVersion: PLAN_FORMAT_VERSION, sha256: checksumOf(content), ...content })}\n`;
}
