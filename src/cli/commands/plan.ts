import type { Cluster } from '../../cluster/cluster.ts';
import { withBaseRules } from '../../config/config.ts';
import type { App } from '../../deployers/deployer.ts';
import { CONFIG_NAME } from '../../manifests/files.ts';
import { STDIN } from '../../manifests/load.ts';
import { IN_WORK_TREE } from '../../manifests/patterns.ts';
import { UserError } from '../../model/errors.ts';
import { toReport } from '../../report/report.ts';
import type { Environment } from '../../run/environment.ts';
import { liveEnvironment } from '../../run/live.ts';
import { loadApp, planApp, type PlannedApp, type PlanSettings } from '../../run/plan-app.ts';
import { reportingOf } from '../../run/report.ts';
import { workTreeSources } from '../../run/sources.ts';
import { openRevision, type Revision } from '../../sources/revision.ts';
import { writePrivateFile } from '../../system/private-file.ts';
import { appOf, connectOptionsOf, type PlanFlags } from '../app.ts';
import { exitCodeOf } from '../exit-codes.ts';
import { type CheckFlags, flagName, type OutputFlags, type ReviewFlags } from '../flags.ts';
import { printReport } from '../output.ts';
import { planSettingsOf, settle } from '../settings.ts';
import { note, withProgress } from '../terminal.ts';

export interface Flags extends PlanFlags, OutputFlags, CheckFlags, ReviewFlags {
  readonly out?: string;
}

const LIVE_ONLY = ['kubeconfig', 'context', 'server', 'token', 'as', 'asGroup', 'destroy'] as const;

function refuseMisuse(flags: Flags): void {
  if ((flags.base || flags.sandbox) && flags.out)
    throw new UserError(
      '--out cannot be used with --base or --sandbox: such a plan is for review, and cannot be applied.',
    );
  if (flags.serverSide === false && flags.out)
    throw new UserError(
      '--out saves a plan for kubeplan apply, which is server-side. Leave out --out, and use kubectl apply.',
    );
  if (flags.crds && !flags.sandbox)
    throw new UserError('--crds loads CRDs into the sandbox. Pass --sandbox as well.');
  const live = flags.sandbox && LIVE_ONLY.find((name) => flags[name] !== undefined);
  if (live)
    throw new UserError(`${flagName(live)} is about a live cluster, and cannot be used with --sandbox.`);
  if (flags.base && flags.filename?.includes(STDIN))
    throw new UserError('--base cannot read stdin at another revision. Pass files, -k or --chart.');
}

async function environmentOf(flags: Flags): Promise<Environment> {
  if (!flags.sandbox) return liveEnvironment(connectOptionsOf(flags));
  const { sandboxEnvironment } = await import('../../run/sandbox.ts');
  return sandboxEnvironment({
    crds: flags.crds ?? [],
    concurrency: flags.concurrency,
    progress: withProgress,
    note,
  });
}

async function planWithBase(
  app: App,
  revision: Revision,
  flags: Flags,
  environment: Environment,
  settings: PlanSettings,
): Promise<PlannedApp> {
  const { configAt, planAgainstBase } = await import('../../run/base.ts');
  const config = withBaseRules(settings.config, await configAt(revision, flags.config));
  return planAgainstBase(
    app,
    revision,
    environment,
    { ...settings, config },
    workTreeSources('.', {}, revision),
  );
}

async function save({ plan, config }: PlannedApp, { reader }: Cluster, file: string): Promise<void> {
  const [{ clusterUid }, { encodePlan }] = await Promise.all([
    import('../../apply/freshness.ts'),
    import('../../report/saved-plan.ts'),
  ]);
  writePrivateFile(file, encodePlan({ clusterUid: await clusterUid(reader), plan, mask: config.mask }));
  note(`Saved the plan to ${file}. It holds the values of Secrets.`);
}

export async function run(given: Flags): Promise<number> {
  refuseMisuse(given);
  const confinement =
    given.untrusted || given.base ? await import('../../manifests/confinement.ts') : undefined;
  confinement?.confinePath(given.config ?? CONFIG_NAME);
  const settled = await settle({ ...given, untrusted: confinement !== undefined }, given.base !== undefined);
  const [{ flags }, settings] = [settled, planSettingsOf(settled)];
  refuseMisuse({ ...given, serverSide: flags.serverSide });
  const near = [...(flags.filename ?? []), flags.kustomize, flags.chart].find(Boolean) ?? '.';
  const revision = flags.base ? await openRevision(flags.base, near) : undefined;
  const app = appOf(flags, [IN_WORK_TREE, ...(revision ? [revision.locate] : [])]);
  await confinement?.confineInput({ ...app.input, files: [...app.input.files, ...(flags.crds ?? [])] });

  const environment = await environmentOf(flags);
  const planned = await (revision
    ? planWithBase(app, revision, flags, environment, settings)
    : planApp(await loadApp(app, environment), environment, settings));
  if (flags.out !== undefined) await save(planned, await environment.cluster(), flags.out);
  const report = toReport(planned.plan, reportingOf(planned.config, settings.showSecrets));
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
