import type { Cluster } from '../cluster/cluster.ts';
import { type Action, blocksApply } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { noticeIf } from '../model/finding.ts';
import { describeId, keyOf } from '../model/identity.ts';
import type { Plan } from '../model/plan.ts';
import { selects } from '../model/selector.ts';
import { count } from '../model/words.ts';
import { PlanCache } from './cache.ts';
import { markChangedAdmission } from './checks/admission.ts';
import { checkCollisions } from './checks/collisions.ts';
import { markCrdImpact } from './checks/crd-impact.ts';
import { checkCrdNames } from './checks/crd-names.ts';
import { checkQuotas } from './checks/quota.ts';
import { checkDefaultPriority, markTooLarge } from './checks/storage-limits.ts';
import type { AppContext, PlanOptions } from './context.ts';
import { orderApplies, skipUsersOf } from './dependencies.ts';
import { resolveDesiredObjects } from './desired-objects.ts';
import { factsOf } from './facts.ts';
import { withHiddenValues } from './hidden-values.ts';
import { withCopiedSecrets } from './mutations/copied-secrets.ts';
import { planApplies } from './plan-applies.ts';
import { pruneCandidates, readPruneCandidates } from './prune/candidates.ts';
import { planPrunes } from './prune/plan-prunes.ts';
import { refusePackage } from './refuse-package.ts';
import type { Package } from './rules.ts';
import { actingAsDeployer } from './service-account.ts';

export interface PlanRequest {
  readonly package: Package;
  readonly cluster: Cluster;
  readonly options: PlanOptions;
  /** From an earlier plan with the same options and inventory. */
  readonly cache?: PlanCache;
  readonly onProgress?: (done: number, total: number) => void;
}

/** What no single object's dry-run can show. Which object gets a port or the last of a quota depends on the order. */
async function checkAcrossObjects(
  planned: readonly Action[],
  candidates: readonly Action[],
  known: ReadonlySet<string>,
  context: AppContext,
): Promise<readonly Action[]> {
  const ordered = orderApplies(planned, known, context.rules);
  const allocated = checkDefaultPriority(
    checkCrdNames(await checkCollisions(ordered, candidates, context), context),
  );
  const fitted = await checkQuotas(allocated, context);
  const settled = fitted.every((action, index) => action === ordered[index])
    ? ordered
    : orderApplies(fitted, known, context.rules);
  return (await markChangedAdmission(settled, context)).map(markTooLarge);
}

export async function makePlan({
  package: app,
  cluster: own,
  options,
  onProgress,
  cache = new PlanCache(),
}: PlanRequest): Promise<Plan> {
  const { inventory, rules } = app;
  const { cluster, notices } = await actingAsDeployer(app, own);
  const context: AppContext = { ...app, cluster, options, cache, facts: factsOf(cluster) };
  const objects = await resolveDesiredObjects(app, cluster.mapper);
  const selected = indexBy(
    objects.filter(({ object }) => selects(options.selector, object)),
    ({ id }) => keyOf(id),
  );
  await refusePackage(objects, [...selected.values()], context);

  cache.align(selected);
  const [planned, candidates] = await Promise.all([
    planApplies(selected, context, onProgress),
    readPruneCandidates(objects, context),
  ]);
  const known = new Set([...objects, ...candidates].map(({ id }) => keyOf(id)));
  const checked = await checkAcrossObjects(planned, candidates, known, context);
  if (app.refusal && !checked.some(blocksApply)) throw app.refusal;
  const prunes = await planPrunes(candidates, objects, checked, context);
  const applies = await markCrdImpact(
    rules.skipsUsersOfPrunes ? skipUsersOf(prunes.actions, checked) : checked,
    prunes.actions,
    context,
  );

  const ignored = planned.reduce((sum, action) => sum + (action.ignoredFields ?? 0), 0);
  const { labels, annotations } = inventory.object?.template?.metadata ?? {};
  return {
    settings: { manager: rules.manager, force: rules.force, destroy: options.destroy },
    members: inventory.info
      ? {
          listed: inventory.members,
          pruneCandidates: pruneCandidates(inventory.members, objects),
          template: { labels, annotations },
        }
      : undefined,
    cluster: cluster.info,
    inventory: inventory.info,
    notices: [
      ...app.notices,
      ...notices,
      ...noticeIf(selected.size === 0 && objects.length > 0, 'nothing-selected', 'No manifest matches -l.'),
      ...noticeIf(
        ignored > 0,
        'ignored',
        `Ignore rules keep the live value of ${count(ignored, 'field')} where the manifests differ.`,
      ),
      ...(options.destroy && inventory.object && !inventory.object.live
        ? [
            {
              code: 'no-inventory',
              message: `${describeId(inventory.object.id)} does not exist, so there is nothing to destroy.`,
            },
          ]
        : []),
      ...prunes.notices,
    ],
    actions: await withCopiedSecrets(
      withHiddenValues([...applies, ...prunes.actions], selected, app.secretValues),
    ),
  };
}
