import { unique } from '../../model/collections.ts';
import { remask, toReport } from '../../report/report.ts';
import { configForStored, reportingOf } from '../../run/report.ts';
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
  const reporting = { ...reportingOf(config, given.showSecrets === true), isStored: true };
  const report = stored.is === 'plan' ? toReport(stored.plan, reporting) : remask(stored.report, reporting);
  // Gates that tripped when the report was made are still shown, but only those given now decide the exit code.
  const earlier = stored.is === 'report' ? stored.report.actions : [];
  const actions = report.actions.map((action, index) => {
    const gates = unique([...(earlier[index]?.gates ?? []), ...(action.gates ?? [])]);
    return gates.length > 0 ? { ...action, gates } : action;
  });
  const apps = report.apps?.map((app, index) => ({
    ...app,
    gates: app.gates ?? (stored.is === 'report' ? stored.report.apps?.[index]?.gates : undefined),
  }));
  await printReport({ ...report, apps, actions }, settings.flags);
  return exitCodeOf(report, settings.flags);
}
