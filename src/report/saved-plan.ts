// A plan in a file, for `apply --plan`. Unlike the report it holds Secrets' values.
// The stored fields are named one by one in both directions, so that the types in memory can change and the files stay
// readable. schemas/saved-plan.schema.json describes them.
import { createHash } from 'node:crypto';

import {
  type Action,
  type ActionResult,
  type ErrorReason,
  type FlatResult,
  flatten,
  type SkipReason,
  type Spot,
} from '../model/action.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId, Resource } from '../model/identity.ts';
import { canonicalJson, stringifyJson } from '../model/json-text.ts';
import { type Json, type JsonObject, textAt } from '../model/json.ts';
import { type KubeObject, type Source, withMetadata } from '../model/object.ts';
import type { ClusterInfo, Incomplete, InventoryInfo, Plan } from '../model/plan.ts';
import { type FieldPath, formatFieldPath, parseFieldPath } from '../objects/diff/field-path.ts';
import type { FieldRule, ObjectFilter } from '../objects/diff/field-rules.ts';
import { normalise } from '../objects/diff/normalise.ts';

/** Version 2 adds `plan.mask`. A plan without masks stays version 1, which older releases can open. */
export const PLAN_FORMAT_VERSION = 2;
export const SAVED_PLAN_KIND = 'kubeplan-saved-plan';

export interface SavedPlan {
  /** The uid of kube-system, if the planner could read it. */
  readonly clusterUid?: string;
  readonly plan: Plan;
  /** The config's masks, which hold wherever the plan is shown. */
  readonly mask: readonly FieldRule[];
  /** Whether its messages may quote hidden values. Older files do not say, and are taken to. */
  readonly showSecrets: boolean;
}

interface StoredAction extends FlatResult {
  readonly id: ObjectId;
  readonly version: string;
  readonly source?: Source;
  readonly resource?: Resource;
  readonly desired?: KubeObject;
  readonly live?: KubeObject;
  readonly phases?: readonly string[];
  readonly needs: readonly string[];
  readonly stage: number;
  readonly movesOwnership?: boolean;
  readonly release?: boolean;
  readonly unignored?: FlatResult;
  readonly copiedSecrets?: readonly Spot[];
}

interface StoredPlan {
  readonly settings: { readonly manager: string; readonly force: boolean; readonly destroy: boolean };
  readonly record?: {
    readonly members: readonly ObjectId[];
    readonly leaving: readonly ObjectId[];
    readonly template?: JsonObject;
  };
  readonly cascade?: { readonly uids: readonly string[]; readonly unlisted: readonly string[] };
  readonly cluster: ClusterInfo;
  readonly inventory: InventoryInfo | null;
  readonly notices: readonly Notice[];
  readonly actions: readonly StoredAction[];
  readonly hooks?: readonly StoredAction[];
  readonly incomplete?: readonly Incomplete[];
  readonly redacted?: true;
  readonly mask?: readonly (ObjectFilter & { readonly paths: readonly string[] })[];
}

export const checksumOf = (content: Json): string =>
  createHash('sha256').update(canonicalJson(content)).digest('hex');

function encodeAction(action: Action): StoredAction {
  const { id, version, source, resource, desired, live, needs, stage, unignored, hiddenValues } = action;
  return {
    id,
    version,
    source,
    resource: resource && {
      group: resource.group,
      version: resource.version,
      kind: resource.kind,
      plural: resource.plural,
      namespaced: resource.namespaced,
    },
    desired,
    // Of the live object, the staleness check needs its content and uid, and nothing needs the rest.
    live: live && withMetadata(normalise(live), { uid: live.metadata.uid }),
    needs,
    stage,
    ...flatten(action),
    phases: action.phases,
    movesOwnership: action.type === 'Unchanged' ? action.movesOwnership : undefined,
    release: action.type === 'Skip' ? action.leavesInventory : undefined,
    unignored: unignored && flatten(unignored),
    copiedSecrets: hiddenValues,
  };
}

export function encodePlan({ clusterUid, plan, mask, showSecrets }: SavedPlan): string {
  const { settings, members, cluster, inventory, notices, actions } = plan;
  const stored: StoredPlan = {
    settings: { manager: settings.manager, force: settings.force, destroy: settings.destroy },
    record: members && {
      members: members.listed,
      leaving: members.pruneCandidates,
      template: members.template,
    },
    cascade: plan.cascade,
    cluster,
    inventory,
    notices,
    actions: actions.map(encodeAction),
    hooks: plan.hooks?.map(encodeAction),
    incomplete: plan.incomplete,
    redacted: !showSecrets || undefined,
    mask:
      mask.length > 0
        ? mask.map(({ kinds, namespaces, names, paths = [] }) => ({
            kinds,
            namespaces,
            names,
            paths: paths.map(formatFieldPath),
          }))
        : undefined,
  };
  const content = { clusterUid, plan: stored } as unknown as JsonObject;
  const formatVersion = stored.mask ? PLAN_FORMAT_VERSION : 1;
  return `${stringifyJson({ kind: SAVED_PLAN_KIND, formatVersion, sha256: checksumOf(content), ...content })}\n`;
}

type Damaged = (why: string) => Error;

function decodeResult(stored: FlatResult & Partial<StoredAction>, damaged: Damaged): ActionResult {
  const { type, verified, findings, original, updated, unknown, replace, conflicts, reason, message } =
    stored;
  const present = <T>(value: T | undefined): T => {
    if (value !== undefined) return value;
    throw damaged(`an action of the type ${type} is not whole`);
  };
  const base = { verified, findings };
  switch (type) {
    case 'Create':
      return { ...base, type, updated: present(updated), unknown };
    case 'Update':
      return {
        ...base,
        type,
        original: present(original),
        updated: present(updated),
        unknown,
        replace,
        message,
      };
    case 'Unchanged':
      return { ...base, type, movesOwnership: stored.movesOwnership };
    case 'Delete':
      return { ...base, type, original: present(original) };
    case 'Skip':
      return {
        ...base,
        type,
        reason: present(reason) as SkipReason,
        message: present(message),
        leavesInventory: stored.release,
      };
    case 'Error':
      return {
        ...base,
        type,
        reason: present(reason) as ErrorReason,
        message: present(message),
        conflicts,
        original,
        updated,
        unknown,
      };
  }
}

/** `document` has passed the schema. */
export function decodePlan(document: JsonObject, damaged: Damaged): SavedPlan {
  if (document.sha256 !== checksumOf({ clusterUid: document.clusterUid, plan: document.plan }))
    throw damaged('its checksum does not match');
  const {
    settings,
    record,
    cascade,
    cluster,
    inventory,
    notices,
    actions,
    hooks,
    incomplete,
    redacted,
    mask = [],
  } = document.plan as unknown as StoredPlan;
  const decodeAction = (stored: StoredAction): Action => {
    const { id, version, source, resource, desired, live, needs, stage, unignored, copiedSecrets } = stored;
    return {
      id,
      version,
      source,
      resource,
      desired,
      live,
      needs,
      stage,
      // Only plans for kubeplan's own apply are ever carried out.
      request: desired && { type: 'apply', manager: settings.manager, force: settings.force },
      ...decodeResult(stored, damaged),
      unignored: unignored && decodeResult(unignored, damaged),
      hiddenValues: copiedSecrets,
      phases: stored.phases,
    };
  };
  const decodePath = (text: string): FieldPath => {
    const path = parseFieldPath(text);
    if (path) return path;
    throw damaged('a mask has no valid path');
  };
  return {
    clusterUid: textAt(document, 'clusterUid'),
    plan: {
      settings: { manager: settings.manager, force: settings.force, destroy: settings.destroy },
      members: record && {
        listed: record.members,
        pruneCandidates: record.leaving,
        template: record.template,
      },
      cascade,
      cluster,
      inventory,
      notices,
      actions: actions.map(decodeAction),
      hooks: hooks?.map(decodeAction),
      incomplete,
    },
    showSecrets: !redacted,
    mask: mask.map(({ kinds, namespaces, names, paths }) => ({
      kinds,
      namespaces,
      names,
      paths: paths.map(decodePath),
    })),
  };
}
