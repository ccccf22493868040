import { blocksApply, isChange } from '../model/action.ts';
import type { Report } from '../report/report.ts';
import type { CheckFlags } from './flags.ts';

export const EXIT = { fine: 0, changes: 1, noPlan: 2, failed: 3, gate: 4 } as const;

export function exitCodeOf(report: Report, flags: CheckFlags): number {
  const { actions, apps = [] } = report;
  if (
    actions.some((action) => blocksApply(action) || action.outcome === 'failed') ||
    apps.some(({ state }) => state === 'failed')
  )
    return EXIT.failed;
  if ([...actions, ...apps].some(({ gates }) => gates)) return EXIT.gate;
  return flags.exitCode && report.actions.some(isChange) ? EXIT.changes : EXIT.fine;
}
