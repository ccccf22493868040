import { isChange } from '../model/action.ts';
import type { Report } from '../report/document.ts';
import type { CheckFlags } from './flags.ts';

export const EXIT = { fine: 0, changes: 1, noPlan: 2, failed: 3, gate: 4, incomplete: 5 } as const;

const OF_VERDICT = { error: EXIT.failed, gate: EXIT.gate, incomplete: EXIT.incomplete };

export function exitCodeOf({ verdict, actions }: Report, flags: CheckFlags): number {
  if (verdict !== 'pass') return OF_VERDICT[verdict];
  return flags.exitCode && actions.some(isChange) ? EXIT.changes : EXIT.fine;
}
