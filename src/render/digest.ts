// Sorts a report for a reviewer: the riskiest first, and what repeats told once.
import type { Change } from '../diff/changes.ts';
import { blocksApply, deletesObject } from '../model/action.ts';
import { groupBy } from '../model/collections.ts';
import type { Severity } from '../model/finding.ts';
import { isKind, keyOf } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import { textAt } from '../model/json.ts';
import { CRD } from '../model/kinds.ts';
import type { Report, ReportAction } from '../report/report.ts';
import { MASK } from '../secrets/secret-values.ts';
import { isWorthListing } from './phrases.ts';

export interface SharedChange {
  readonly change: Change;
  readonly actions: readonly ReportAction[];
}

export interface Digest {
  /** Every action that is worth a mention, the riskiest first. The Delete of a renamed object is left to its Create. */
  readonly ranked: readonly ReportAction[];
  readonly shared: readonly SharedChange[];
  /** An action's changes that are not among the shared ones. */
  ownChanges(action: ReportAction): readonly Change[];
}

const FEWEST_TO_SHARE = 3;

const has = ({ findings }: ReportAction, severity: Severity): boolean =>
  findings.some((finding) => finding.severity === severity);

const RISKS: readonly ((action: ReportAction) => boolean)[] = [
  (action) => blocksApply(action) || action.outcome === 'failed',
  (action) => action.gates !== undefined,
  (action) => has(action, 'danger'),
  deletesObject,
  (action) => has(action, 'warning'),
];

export const RISK_OF_A_DELETE = RISKS.indexOf(deletesObject);

/** 0 is the gravest. */
export const riskOf = (action: ReportAction): number =>
  [...RISKS, () => action.findings.some(({ code }) => code === 'rollout'), () => true].findIndex((holds) =>
    holds(action),
  );

export const needsAttention = (action: ReportAction): boolean => riskOf(action) < RISKS.length;

const keyOfChange = ({ path, before, after }: Change): string =>
  stringifyJson([path, before, before === undefined, after, after === undefined]);

export function digestOfReport({ actions }: Report): Digest {
  const renamed = new Set(
    actions.flatMap((action) =>
      action.renamedFrom ? [`${action.app} ${keyOf({ ...action, name: action.renamedFrom })}`] : [],
    ),
  );
  const isToldElsewhere = (action: ReportAction): boolean =>
    renamed.has(`${action.app} ${keyOf(action)}`) && action.findings.length === 0 && !action.gates;
  const ranked = actions
    .filter((action) => isWorthListing(action) && !isToldElsewhere(action))
    .sort((a, b) => riskOf(a) - riskOf(b));
  // Two masked values look alike whether or not they are, and CRDs of one operator repeat whole schemas.
  const all = ranked
    .filter(({ type, cause }) => type === 'Update' && cause !== 'drift')
    .flatMap((action) =>
      (action.changes ?? [])
        .filter(
          ({ path, after }) =>
            !textAt(after)?.startsWith(MASK) && !(isKind(action, CRD) && path.startsWith('spec.')),
        )
        .map((change) => ({ action, change })),
    );
  const groups = [...groupBy(all, ({ change }) => keyOfChange(change)).values()]
    .filter(({ length }) => length >= FEWEST_TO_SHARE)
    .sort((a, b) => b.length - a.length);
  const told = new Set(groups.flatMap((group) => group.map(({ change }) => change)));
  return {
    ranked,
    shared: groups.map((group) => ({ change: group[0].change, actions: group.map(({ action }) => action) })),
    ownChanges: ({ changes = [] }) => changes.filter((change) => !told.has(change)),
  };
}
