import { remask, toReport } from '../../report/report.ts';
import { exitCodeOf } from '../exit-codes.ts';
import type { CheckFlags, OutputFlags } from '../flags.ts';
import { printReport } from '../output.ts';
import { readStored } from '../stored-file.ts';

export interface Flags extends OutputFlags, CheckFlags {}

export async function run(file: string, flags: Flags): Promise<number> {
  const stored = await readStored(file);
  const masking = { showSecrets: flags.showSecrets === true };
  const report = stored.is === 'plan' ? toReport(stored.plan, masking) : remask(stored.report, masking);
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
