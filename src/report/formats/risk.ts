// How urgently a reviewer needs to see an action.
import { blocksApply, deletesObject } from '../../model/action.ts';
import type { Severity } from '../../model/finding.ts';
import type { ReportAction } from '../document.ts';

const has = ({ findings }: ReportAction, severity: Severity): boolean =>
  findings.some((finding) => finding.severity === severity);

export const hasWarning = (action: ReportAction): boolean => has(action, 'warning');

/** A hook that leaves the package only stops running. */
const deletes = (action: ReportAction): boolean => deletesObject(action) && !action.phases;

const RISKS: readonly ((action: ReportAction) => boolean)[] = [
  (action) => blocksApply(action) || action.outcome === 'failed',
  (action) => action.gates !== undefined || action.accepted !== undefined,
  (action) => has(action, 'danger'),
  deletes,
  hasWarning,
  (action) => action.findings.some(({ code }) => code === 'rollout'),
  () => true,
];

export const RISK_OF_A_DELETE = RISKS.indexOf(deletes);

/** 0 is the gravest. */
export const riskOf = (action: ReportAction): number => RISKS.findIndex((holds) => holds(action));

/** An error, a gate, a danger or a deletion. These come first, and nothing of theirs is folded. */
export const needsAttention = (action: ReportAction): boolean => riskOf(action) <= RISK_OF_A_DELETE;

export const byRisk = (actions: readonly ReportAction[]): ReportAction[] =>
  actions.toSorted((a, b) => riskOf(a) - riskOf(b));
