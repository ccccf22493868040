import { execute, executeReviewed, untilUndisturbed } from '../../apply/execute.ts';
import { refreshPlan, refuseOtherCluster } from '../../apply/freshness.ts';
import type { ApplyEvent } from '../../apply/stages.ts';
import { resolveAccess } from '../../cluster/access.ts';
import { refuseUnwritable } from '../../deployers/registry.ts';
import type { Environment } from '../../environments/environment.ts';
import { liveEnvironment, type LiveEnvironment } from '../../environments/live.ts';
import { blocksApply, isChange, leavesInventory, needsWrite } from '../../model/action.ts';
import { parseDurationMs } from '../../model/duration.ts';
import { UserError } from '../../model/errors.ts';
import { describeId } from '../../model/identity.ts';
import { enumerate } from '../../model/words.ts';
import type { Config } from '../../report/config/config.ts';
import { outcomeLine, progressLine } from '../../report/formats/apply-progress.ts';
import { type ReportOptions, toReport } from '../../report/report.ts';
import { planApp, type PlannedApp } from '../../run/plan-cluster.ts';
import { configForStored, reportOptionsOf, storedOptionsOf } from '../../run/report.ts';
import { connectOptionsOf, inventoryOf, type PlanFlags } from '../app.ts';
import { confirm, requireTerminal } from '../confirm.ts';
import { EXIT, exitCodeOf } from '../exit-codes.ts';
import { flagName } from '../flag.ts';
import type { AppFlags, CheckFlags, FlagsOf, OutputFlags } from '../flags.ts';
import { CHART_FLAGS } from '../input.ts';
import { printReport } from '../output.ts';
import { renderOneApp } from '../run.ts';
import { planSettingsOf, settle, settleOneApp } from '../settings.ts';
import { readStored } from '../stored-file.ts';
import { note, print } from '../terminal.ts';

export type Flags = PlanFlags & OutputFlags & CheckFlags & AppFlags & FlagsOf<'execution'> & FlagsOf<'apply'>;

const CLIENT_SIDE_REFUSAL =
  "kubeplan applies server-side only, and --server-side=false or the config's serverSide says that this is deployed client-side. Use kubectl apply.";

const DECIDED_BY_THE_PLAN = [
  'filename',
  'recursive',
  'kustomize',
  'chart',
  ...CHART_FLAGS,
  'release',
  'selector',
  'allowEmpty',
  'inventory',
  'applyset',
  'inventoryPolicy',
  'fieldManager',
  'forceConflicts',
  'allowReplace',
  'namespace',
] as const;

type PlanToApply = Pick<PlannedApp, 'plan' | 'config'> & Pick<ReportOptions, 'isStored' | 'storedMask'>;

async function fromFile(
  file: string,
  flags: Flags,
  config: Config,
  environment: Environment,
): Promise<PlanToApply> {
  const extra =
    DECIDED_BY_THE_PLAN.find((name) => flags[name] !== undefined && flags[name] !== false) ??
    (flags.prune === false ? 'noPrune' : undefined);
  if (extra)
    throw new UserError(`${flagName(extra)} cannot be used with --plan: the saved plan decides that.`);
  const stored = await readStored(file);
  if (stored.is !== 'plan')
    throw new UserError(
      `${file} is a JSON report, which cannot be applied. Save a plan with "kubeplan plan --out FILE".`,
    );
  refuseUnwritable(stored.plan.inventory);
  const cluster = await environment.cluster();
  const isBlocked = stored.plan.actions.some(blocksApply);
  if (!isBlocked) await refuseOtherCluster(stored.plan, stored.clusterUid, cluster);
  return {
    ...storedOptionsOf(stored),
    config: configForStored(config, stored, cluster.mapper.kinds),
    plan: isBlocked ? stored.plan : await refreshPlan(stored.plan, cluster),
  };
}

/** Objects that were applied to `default` from there would otherwise move to the pod's namespace unnoticed. */
function refusePodNamespace(flags: Flags): void {
  const access = process.env.KUBERNETES_SERVICE_HOST ? resolveAccess(flags, process.env) : undefined;
  if (access?.namespaceIsPods)
    throw new UserError(
      `the context names no namespace, and in a pod that can mean the pod's own, "${access.namespace}", or "default". Pass -n to say which.`,
    );
}

function showProgress(event: ApplyEvent): void {
  if (event.type === 'locked') return note('waiting for another apply to release the inventory');
  note(
    event.type === 'settled'
      ? progressLine(event.action)
      : `waiting for ${enumerate(event.ids.map(describeId), 3)}`,
  );
}

/** Also `destroy`, which is an apply of nothing. */
export async function run(given: Flags): Promise<number> {
  // A saved plan names no app, but an app's entry may say where its cluster is.
  const settings = await (given.plan !== undefined && !given.app
    ? settle(given)
    : settleOneApp(given, given.destroy ? 'destroy' : 'apply'));
  const { flags } = settings;
  if (flags.serverSide === false) throw new UserError(CLIENT_SIDE_REFUSAL);
  const timeoutMs = parseDurationMs(flags.timeout ?? '5m') || Infinity;
  const first = liveEnvironment(connectOptionsOf(flags));
  if (flags.plan !== undefined)
    return showAndApply(await fromFile(flags.plan, given, settings.config, first), flags, first, timeoutMs);

  refusePodNamespace(flags);
  refuseUnwritable(inventoryOf(flags));
  const rendered = await renderOneApp(flags, first);
  return untilUndisturbed(async (isRepeat) => {
    if (isRepeat) note('The inventory has changed since that plan, so it is made again.');
    const environment = isRepeat ? liveEnvironment(connectOptionsOf(flags)) : first;
    const planned = await planApp(rendered, environment, { ...planSettingsOf(settings), applying: true });
    return showAndApply(planned, flags, environment, timeoutMs);
  });
}

async function showAndApply(
  { plan, config, isStored, storedMask }: PlanToApply,
  flags: Flags,
  environment: LiveEnvironment,
  timeoutMs: number,
): Promise<number> {
  const reporting = { ...reportOptionsOf(config, flags), isStored, storedMask };
  const report = toReport(plan, reporting);
  const asks = !flags.yes && flags.plan === undefined;
  // A program reads one document from stdout: the report with the outcomes, at the end.
  const forPeople = ['table', 'diff'].includes(flags.output ?? 'table');
  if (forPeople) await printReport(report, flags);
  else if (asks) await printReport(report, { ...flags, output: 'table' }, process.stderr);

  const code = exitCodeOf(report, flags);
  if (code !== EXIT.fine) {
    if (!forPeople)
      await printReport(
        { ...report, actions: report.actions.map((action) => ({ ...action, outcome: 'skipped' })) },
        flags,
      );
    note('Nothing was changed, because the plan does not pass.');
    return code;
  }
  if (asks) requireTerminal();
  const changesObjects =
    plan.settings.destroy ||
    plan.actions.some((action) => isChange(action) || leavesInventory(action) || needsWrite(action));
  if (asks && changesObjects)
    await confirm(
      `${plan.settings.destroy ? 'Destroy this' : 'Apply this plan'} in ${plan.cluster.context || plan.cluster.server}?`,
    );

  const executed = await (asks || flags.plan !== undefined ? executeReviewed : execute)({
    plan,
    session: await environment.session(),
    wait: flags.wait === true,
    secrecy: reporting,
    timeoutMs,
    onEvent: showProgress,
  });
  for (const { message } of executed.plan.notices.slice(plan.notices.length)) note(message);
  await (forPeople
    ? print(`${outcomeLine(executed.plan.actions)}\n`)
    : printReport(toReport(executed.plan, reporting), flags));
  return executed.succeeded ? EXIT.fine : EXIT.failed;
}
