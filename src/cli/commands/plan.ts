import { toReport } from '../../report/report.ts';
import { connect } from '../connect.ts';
import { exitCodeOf } from '../exit-codes.ts';
import type { OutputFlags } from '../flags.ts';
import { printReport } from '../output.ts';
import { type PlanFlags, planInput, readInput } from '../planning.ts';

export interface Flags extends PlanFlags, OutputFlags {
  readonly exitCode?: boolean;
}

export async function run(flags: Flags): Promise<number> {
  const input = await readInput(flags);
  const { cluster } = await connect(flags);
  const report = toReport(await planInput(input, cluster, flags), {
    showSecrets: flags.showSecrets === true,
  });
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
