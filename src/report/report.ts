// The public JSON report. Every output format is drawn from it, so nothing past here sees a Secret's value.
import { type Change, changesBetween } from '../diff/changes.ts';
import { maskSpots, secretSpots } from '../diff/mask.ts';
import { type Operation, patchBetween } from '../diff/patch.ts';
import type { Notice } from '../model/finding.ts';
import type { ObjectId } from '../model/identity.ts';
import type { Source } from '../model/object.ts';
import {
  ACTION_TYPES,
  type ActionType,
  type ClusterInfo,
  type InventoryInfo,
  type Outcome,
  type Plan,
  type Verdict,
} from '../model/plan.ts';

export const REPORT_FORMAT_VERSION = 1;

export interface ReportAction extends ObjectId, Omit<Verdict, 'movesOwnership' | 'release'> {
  readonly outcome?: Outcome;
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

type Unmasked = Omit<ReportAction, 'patch' | 'changes'>;

/** The fields are named one by one: their order is part of the format, and nothing else may get in. */
function toReportAction(action: Unmasked, masking: Masking): ReportAction {
  const {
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
    unknown,
    conflicts,
    replace,
    outcome,
    findings,
  } = action;
  const { original, updated } = maskSpots(action, masking.showSecrets ? [] : secretSpots(action));
  const difference = original &&
    updated && {
      patch: type === 'Update' ? patchBetween(original, updated) : undefined,
      changes: changesBetween(original, updated),
    };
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
    replace,
    outcome,
    findings,
  };
}

/** Also for a report that was read back, which may have been made with --show-secrets. Masking twice changes nothing. */
export const remask = (
  {
    cluster,
    inventory,
    notices,
    actions,
  }: Pick<Report, 'cluster' | 'inventory' | 'notices'> & { readonly actions: readonly Unmasked[] },
  masking: Masking,
): Report => ({
  formatVersion: REPORT_FORMAT_VERSION,
  cluster,
  inventory,
  notices,
  summary: summarise(actions),
  actions: actions.map((action) => toReportAction(action, masking)),
});

export const toReport = (plan: Plan, masking: Masking): Report =>
  remask({ ...plan, actions: plan.actions.map((action) => ({ ...action, ...action.id })) }, masking);
