import type { Cluster } from '../../cluster/cluster.ts';
import type { Plan } from '../../model/plan.ts';
import { toReport } from '../../report/report.ts';
import { writePrivateFile } from '../../system/private-file.ts';
import { connect } from '../connect.ts';
import { exitCodeOf } from '../exit-codes.ts';
import type { CheckFlags, OutputFlags } from '../flags.ts';
import { printReport } from '../output.ts';
import { type PlanFlags, planInput, readInput } from '../planning.ts';
import { note } from '../terminal.ts';

export interface Flags extends PlanFlags, OutputFlags, CheckFlags {
  readonly out?: string;
}

async function save(plan: Plan, cluster: Cluster, file: string): Promise<void> {
  const [{ clusterUid }, { serialisePlan }] = await Promise.all([
    import('../../apply/freshness.ts'),
    import('../../report/saved-plan.ts'),
  ]);
  writePrivateFile(file, serialisePlan({ clusterUid: await clusterUid(cluster.reader), plan }));
  note(`Saved the plan to ${file}. It holds the values of Secrets.`);
}

export async function run(flags: Flags): Promise<number> {
  const input = await readInput(flags);
  const { cluster } = await connect(flags);
  const plan = await planInput(input, cluster, flags);
  const report = toReport(plan, { showSecrets: flags.showSecrets === true });
  if (flags.out !== undefined) await save(plan, cluster, flags.out);
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
