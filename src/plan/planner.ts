import type { Cluster } from '../cluster/cluster.ts';
import type { Action } from '../model/action.ts';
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
import { checkQuotas } from './checks/quota.ts';
import type { AppContext, PlanOptions } from './context.ts';
import { orderApplies } from './dependencies.ts';
import { resolveDesiredObjects } from './desired-objects.ts';
import { factsOf } from './facts.ts';
import { withCopiedSecrets } from './mutations/copied-secrets.ts';
import { planApplies } from './plan-applies.ts';
import { pruneCandidates, readPruneCandidates } from './prune/candidates.ts';
import { planPrunes } from './prune/plan-prunes.ts';
import { refusePackage } from './refuse-package.ts';
import type { Package } from './rules.ts';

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
  const fitted = await checkQuotas(await checkCollisions(ordered, candidates, context), context);
  const settled = fitted.every((action, index) => action === ordered[index])
    ? ordered
    : orderApplies(fitted, known, context.rules);
  return markCrdImpact(await markChangedAdmission(settled, context), candidates, context);
}

export async function makePlan({
  package: app,
  cluster,
  options,
  onProgress,
  cache = new PlanCache(),
}: PlanRequest): Promise<Plan> {
  const { inventory, rules } = app;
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
  const applies = await checkAcrossObjects(planned, candidates, known, context);
  const prunes = await planPrunes(candidates, objects, applies, context);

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
    actions: await withCopiedSecrets([...applies, ...prunes.actions]),
  };
}
