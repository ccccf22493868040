import type { Cluster } from '../../cluster/cluster.ts';
import type { Config } from '../../config/config.ts';
import { CONFIG_NAME } from '../../manifests/files.ts';
import { UserError } from '../../model/errors.ts';
import type { Plan } from '../../model/plan.ts';
import { toReport } from '../../report/report.ts';
import { writePrivateFile } from '../../system/private-file.ts';
import { exitCodeOf } from '../exit-codes.ts';
import type { CheckFlags, OutputFlags, ReviewFlags } from '../flags.ts';
import { printReport } from '../output.ts';
import { inputOf, type PlanFlags, planLoaded, readAndConnect, settingsFor } from '../planning.ts';
import { reportingOf, type Settings, settle } from '../settings.ts';
import { note } from '../terminal.ts';

export interface Flags extends PlanFlags, OutputFlags, CheckFlags, ReviewFlags {
  readonly out?: string;
}

async function save(plan: Plan, { mask }: Config, cluster: Cluster, file: string): Promise<void> {
  const [{ clusterUid }, { serialisePlan }] = await Promise.all([
    import('../../apply/freshness.ts'),
    import('../../report/saved-plan.ts'),
  ]);
  writePrivateFile(file, serialisePlan({ clusterUid: await clusterUid(cluster.reader), plan, mask }));
  note(`Saved the plan to ${file}. It holds the values of Secrets.`);
}

async function planLive(given: Settings<Flags>): Promise<{ plan: Plan; config: Config }> {
  const { loaded, session } = await readAndConnect(given.flags);
  const settings = settingsFor(given, session.cluster, loaded.manifests);
  const plan = await planLoaded(loaded, session.cluster, settings);
  if (settings.flags.out !== undefined)
    await save(plan, settings.config, session.cluster, settings.flags.out);
  return { plan, config: settings.config };
}

export async function run(given: Flags): Promise<number> {
  const isReview = given.base !== undefined || given.sandbox === true;
  if (isReview && given.out)
    throw new UserError(
      '--out cannot be used with --base or --sandbox: such a plan is for review, and cannot be applied.',
    );
  if (given.crds && !given.sandbox)
    throw new UserError('--crds loads CRDs into the sandbox. Pass --sandbox as well.');
  const confinement =
    given.untrusted || given.base ? await import('../../manifests/confinement.ts') : undefined;
  confinement?.confinePath(given.config ?? CONFIG_NAME);
  const settings = await settle({ ...given, untrusted: confinement !== undefined }, given.base !== undefined);
  const { flags } = settings;
  const input = inputOf(flags);
  await confinement?.confineInput({ ...input, files: [...input.files, ...(flags.crds ?? [])] });
  const { plan, config } = await (isReview
    ? (await import('../reviewing.ts')).planReview(settings)
    : planLive(settings));
  const report = toReport(plan, reportingOf({ flags, config }));
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
