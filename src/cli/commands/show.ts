import { remask, toReport } from '../../report/report.ts';
import { withStoredGates } from '../../report/stored.ts';
import { configForStored, reportOptionsOf, storedOptionsOf } from '../../run/report.ts';
import { exitCodeOf } from '../exit-codes.ts';
import type { CheckFlags, OutputFlags } from '../flags.ts';
import { printReport } from '../output.ts';
import { settle } from '../settings.ts';
import { readStored } from '../stored-file.ts';
import { note } from '../terminal.ts';

export interface Flags extends OutputFlags, CheckFlags {}

export async function run(file: string, given: Flags): Promise<number> {
  const settings = await settle(given);
  const stored = await readStored(file);
  const config = configForStored(settings.config, stored);
  for (const { message } of config.notices) note(message);
  const options = { ...reportOptionsOf(config, given), ...storedOptionsOf(stored) };
  const report = stored.is === 'plan' ? toReport(stored.plan, options) : remask(stored.report, options);
  // Gates that tripped when the report was made are still shown, but only those given now decide the exit code.
  await printReport(stored.is === 'report' ? withStoredGates(report, stored.report) : report, settings.flags);
  return exitCodeOf(report, settings.flags);
}
