// How urgently a reviewer needs to see an action.
import { blocksApply, deletesObject } from '../../model/action.ts';
import type { Severity } from '../../model/finding.ts';
import type { ReportAction } from '../report.ts';

const has = ({ findings }: ReportAction, severity: Severity): boolean =>
  findings.some((finding) => finding.severity === severity);

export const hasWarning = (action: ReportAction): boolean => has(action, 'warning');

const RISKS: readonly ((action: ReportAction) => boolean)[] = [
  (action) => blocksApply(action) || action.outcome === 'failed',
  (action) => action.gates !== undefined,
  (action) => has(action, 'danger'),
  deletesObject,
  hasWarning,
  (action) => action.findings.some(({ code }) => code === 'rollout'),
  () => true,
];

export const RISK_OF_A_DELETE = RISKS.indexOf(deletesObject);

/** 0 is the gravest. */
export const riskOf = (action: ReportAction): number => RISKS.findIndex((holds) => holds(action));

/** An error, a gate, a danger or a deletion. These come first, and nothing of theirs is folded. */
export const needsAttention = (action: ReportAction): boolean => riskOf(action) <= RISK_OF_A_DELETE;

export const byRisk = (actions: readonly ReportAction[]): ReportAction[] =>
  actions.toSorted((a, b) => riskOf(a) - riskOf(b));
