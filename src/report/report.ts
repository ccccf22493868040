// The public JSON report. Every output format is drawn from it, so nothing past here sees a Secret's value.
import { type Change, changesBetween } from '../diff/changes.ts';
import { maskSpots, secretSpots } from '../diff/mask.ts';
import { type Operation, patchBetween } from '../diff/patch.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId } from '../model/identity.ts';
import type { Source } from '../model/object.ts';
import {
  type Action,
  ACTION_TYPES,
  type ActionType,
  type ClusterInfo,
  type InventoryInfo,
  type Plan,
  type Verdict,
} from '../model/plan.ts';

export const REPORT_FORMAT_VERSION = 1;

export interface ReportAction extends ObjectId, Verdict {
  readonly version: string;
  readonly source?: Source;
  readonly patch?: readonly Operation[];
  readonly changes?: readonly Change[];
}

export type Summary = Readonly<Record<Lowercase<ActionType>, number>>;

export interface Report {
  readonly formatVersion: number;
  readonly cluster: ClusterInfo;
  readonly inventory: InventoryInfo | null;
  readonly notices: readonly Notice[];
  readonly summary: Summary;
  readonly actions: readonly ReportAction[];
}

export interface Masking {
  readonly showSecrets: boolean;
}

export const summarise = (actions: readonly Pick<Verdict, 'type'>[]): Summary =>
  Object.fromEntries(
    ACTION_TYPES.map((type) => [type.toLowerCase(), actions.filter((action) => action.type === type).length]),
  ) as Summary;

function toReportAction(action: Action, masking: Masking): ReportAction {
  const { type, id, version, source, verified, reason, message, unknown, conflicts, findings } = action;
  const { original, updated } = maskSpots(action, masking.showSecrets ? [] : secretSpots(action));
  const difference = original &&
    updated && {
      patch: type === 'Update' ? patchBetween(original, updated) : undefined,
      changes: changesBetween(original, updated),
    };
  const { group, kind, namespace, name } = id;
  return {
    type,
    group,
    version,
    kind,
    namespace,
    name,
    source,
    verified,
    reason,
    message,
    original,
    updated,
    ...difference,
    unknown,
    conflicts,
    findings,
  };
}

export const toReport = (plan: Plan, masking: Masking): Report => ({
  formatVersion: REPORT_FORMAT_VERSION,
  cluster: plan.cluster,
  inventory: plan.inventory,
  notices: plan.notices,
  summary: summarise(plan.actions),
  actions: plan.actions.map((action) => toReportAction(action, masking)),
});
