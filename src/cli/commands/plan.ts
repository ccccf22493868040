import { UserError } from '../../model/errors.ts';
import type { Plan } from '../../model/plan.ts';
import { STDIN } from '../../renderers/input-paths.ts';
import type { Config } from '../../report/config/config.ts';
import { toReport } from '../../report/report.ts';
import type { PlannedApp } from '../../run/plan-cluster.ts';
import { planRun } from '../../run/plan-run.ts';
import type { Run } from '../../run/render-run.ts';
import { reportOptionsOf } from '../../run/report.ts';
import { exitCodeOf } from '../exit-codes.ts';
import { flagName } from '../flag.ts';
import { printReport } from '../output.ts';
import { type RunFlags, runOf } from '../run.ts';
import { planSettingsOf } from '../settings.ts';
import { note } from '../terminal.ts';

export type Flags = RunFlags;

const LIVE_ONLY = [
  'kubeconfig',
  'context',
  'server',
  'token',
  'as',
  'asGroup',
  'destroy',
  'readOnly',
] as const;

function refuseMisuse(flags: Flags): void {
  if ((flags.base || flags.sandbox || flags.follow || flags.assume) && flags.out)
    throw new UserError(
      '--out cannot be used with --base or --sandbox, --follow or --assume: such a plan is for review, and cannot be applied.',
    );
  if (flags.simulate && flags.out)
    throw new UserError('--out cannot be used with --simulate: such a plan is for review.');
  if (flags.crds && !flags.sandbox)
    throw new UserError('--crds loads CRDs into the sandbox. Pass --sandbox as well.');
  const live = flags.sandbox && LIVE_ONLY.find((name) => flags[name] !== undefined && flags[name] !== false);
  if (live)
    throw new UserError(`${flagName(live)} is about a live cluster, and cannot be used with --sandbox.`);
  if (flags.base && flags.filename?.includes(STDIN))
    throw new UserError('--base cannot read stdin at another revision. Pass files, -k or --chart.');
}

async function save(
  { plan, config }: PlannedApp,
  { apps: [app], clusters }: Run,
  file: string,
  showSecrets: boolean,
): Promise<void> {
  if (app?.overrides.serverSide === false)
    throw new UserError(
      '--out saves a plan for kubeplan apply, which is server-side. Leave out --out, and use kubectl apply.',
    );
  const [{ clusterUid }, { encodePlan }, { writePrivateFile }] = await Promise.all([
    import('../../apply/freshness.ts'),
    import('../../report/saved-plan.ts'),
    import('../../system/private-file.ts'),
  ]);
  const { reader } = await clusters.environment(clusters.keyOf(app?.destination ?? {}, undefined)).cluster();
  writePrivateFile(
    file,
    encodePlan({ clusterUid: await clusterUid(reader), plan, mask: config.mask, showSecrets }),
  );
  note(`Saved the plan to ${file}. It holds the values of Secrets.`);
}

export async function planOf(given: Flags): Promise<{ plan: Plan; config: Config; flags: Flags }> {
  refuseMisuse(given);
  const { run: wanted, ...settled } = await runOf(given);
  const [flags, settings] = [{ ...given, ...settled.flags }, planSettingsOf(settled)];
  const planned = await planRun(wanted, settings);
  if (flags.out !== undefined) await save(planned, wanted, flags.out, settings.showSecrets);
  return { ...planned, flags };
}

export async function run(given: Flags): Promise<number> {
  const { plan, config, flags } = await planOf(given);
  const report = toReport(plan, reportOptionsOf(config, flags));
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
