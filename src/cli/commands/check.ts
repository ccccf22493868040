// The pull-request check: `plan`, with its base from the forge, other defaults, and a comment.
import { UserError } from '../../model/errors.ts';
import type { Report } from '../../report/document.ts';
import { toReport } from '../../report/report.ts';
import { reportOptionsOf } from '../../run/report.ts';
import { installMissingPrograms } from '../../system/install.ts';
import { exitCodeOf } from '../exit-codes.ts';
import type { FlagsOf } from '../flags.ts';
import { currentDescription } from '../forges/api.ts';
import { cloneOf, comparisonOf, refuseOtherCheckout } from '../forges/base.ts';
import { type CheckResult, patternsAcceptedIn, postComment } from '../forges/comment.ts';
import { ciJobOf } from '../forges/detect.ts';
import type { CiJob } from '../forges/forge.ts';
import { printReport } from '../output.ts';
import type { RunFlags } from '../run.ts';
import { note } from '../terminal.ts';
import { planOf } from './plan.ts';

export type Flags = RunFlags & FlagsOf<'check'>;

const DEFAULT_GATE = 'danger';

/** The flags for `plan`. The kubeconfig's cluster is asked only if a flag says so. */
export function withCheckDefaults(given: Flags): Flags {
  if (given.planDefaults) return given;
  const namesCluster = Boolean(given.context ?? given.kubeconfig ?? given.server) || given.readOnly === true;
  return { discover: true, follow: true, sandbox: !namesCluster, ...given };
}

async function check(given: Flags, job: CiJob): Promise<{ report: Report; flags: RunFlags }> {
  const { pullRequest } = job;
  const clone = await cloneOf(job, given.filename?.[0] ?? given.kustomize ?? given.chart ?? given.config);
  if (pullRequest?.mayHaveTargetCheckedOut) await refuseOtherCheckout(clone);
  const comparison = given.withoutBase ? undefined : await comparisonOf(clone, given.base);
  if (comparison && given.base === undefined)
    note(`Comparing with ${comparison.targetBranch ?? 'the base'} at ${comparison.base.slice(0, 7)}.`);
  installMissingPrograms({ offline: given.offline === true, note });
  const { plan, config, flags } = await planOf({
    ...withCheckDefaults(given),
    untrusted: true,
    base: comparison?.base,
    forgeTargetBranch: comparison?.targetBranch,
    fromFork: pullRequest?.isFromFork === true,
  });

  // With a base, these two keys are the base's. Without one they would be the branch's own.
  const setsFailOn = config.setsFailOn && (comparison !== undefined || !pullRequest);
  const acceptInDescription =
    config.acceptInDescription && comparison !== undefined && pullRequest !== undefined;
  const hasGate = given.planDefaults || given.failOn !== undefined || setsFailOn;
  const accepted = acceptInDescription ? patternsAcceptedIn(await currentDescription(pullRequest)) : [];
  const options = reportOptionsOf(
    { ...config, failOn: hasGate ? config.failOn : [...config.failOn, DEFAULT_GATE] },
    { ...flags, accept: [...(flags.accept ?? []), ...accepted] },
  );
  return { report: toReport(plan, { ...options, acceptInDescription }), flags };
}

export async function run(given: Flags): Promise<number> {
  const job = ciJobOf(process.env);
  // No program that renders the branch's files needs it.
  delete process.env.KUBEPLAN_TOKEN;
  const thread = given.comment === false ? undefined : job.pullRequest;
  if (thread?.api && given.showSecrets)
    throw new UserError('--show-secrets would put Secrets into the comment. Pass --no-comment as well.');
  const comment = async (result: CheckResult): Promise<void> => {
    const problem =
      thread &&
      (await postComment(thread, result, { id: given.commentId ?? job.name ?? '', label: given.commentId }));
    if (problem) note(problem);
  };
  const { report, flags } = await check(given, job).catch(async (error: unknown) => {
    // Otherwise the comment of an earlier push would stay, and pass for this one's.
    await comment(
      error instanceof UserError
        ? `kubeplan: ${error.message}`
        : "kubeplan: internal error. The job's log has more.",
    );
    throw error;
  });
  await comment(report);
  await printReport(report, flags);
  return exitCodeOf(report, flags);
}
