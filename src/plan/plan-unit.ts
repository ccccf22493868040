// One package as a part of a cluster's plan, and what is known of it at each step.
import type { Action } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { describeId, keyOf } from '../model/identity.ts';
import type { Plan } from '../model/plan.ts';
import { selects } from '../model/selector.ts';
import { count } from '../model/words.ts';
import { PlanCache } from './cache.ts';
import type { AppContext, PlanOptions } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import { factsOf } from './facts.ts';
import { withHiddenValues } from './hidden-values.ts';
import { withCopiedSecrets } from './mutations/copied-secrets.ts';
import { pruneCandidates, readPruneCandidates } from './prune/candidates.ts';
import { refusePackage } from './refuse-package.ts';
import type { Package } from './rules.ts';
import { actingAsDeployer } from './service-account.ts';

export interface PlanUnit {
  /** The app's name. An app has two units if its deployer removes one thing and deploys another. */
  readonly app: string;
  readonly package: Package;
  readonly options: PlanOptions;
  /** From an earlier plan with the same options and inventory. */
  readonly cache?: PlanCache;
  /** Adds what the environment knows beyond the cluster's answers. */
  finish(actions: readonly Action[]): readonly Action[];
}

/** A unit while it is planned. */
export interface Work {
  readonly unit: PlanUnit;
  readonly context: AppContext;
  /** The whole package, also what `-l` leaves out. */
  readonly objects: readonly DesiredObject[];
  readonly selected: ReadonlyMap<string, DesiredObject>;
  readonly candidates: Promise<Action[]>;
  readonly notices: Notice[];
  applies: Action[];
  prunes: readonly Action[];
}

export async function startWork(
  unit: PlanUnit,
  objects: readonly DesiredObject[],
  shared: Pick<AppContext, 'cluster' | 'facts' | 'install'>,
): Promise<Work> {
  const { options, cache = new PlanCache() } = unit;
  const { cluster, notices } = await actingAsDeployer(unit.package, shared.cluster);
  const facts =
    cluster === shared.cluster ? shared.facts : { ...shared.facts, denialOf: factsOf(cluster).denialOf };
  const context: AppContext = { ...unit.package, ...shared, cluster, facts, options, cache };
  const selected = indexBy(
    objects.filter(({ object }) => selects(options.selector, object)),
    ({ id }) => keyOf(id),
  );
  await refusePackage(objects, [...selected.values()], context);
  cache.align(selected);
  const candidates = readPruneCandidates(objects, context);
  // It is awaited later, and the plan may end on another error first.
  candidates.catch(() => undefined);
  return { unit, context, objects, selected, candidates, notices, applies: [], prunes: [] };
}

export async function finishWork({
  unit,
  context,
  objects,
  selected,
  notices,
  applies,
  prunes,
}: Work): Promise<Plan> {
  const { inventory, rules, options, cluster } = context;
  const ignored = applies.reduce((sum, action) => sum + (action.ignoredFields ?? 0), 0);
  const { labels, annotations } = inventory.object?.template?.metadata ?? {};
  const missing = options.destroy && !inventory.object?.live ? inventory.object : undefined;
  const needed = applies.filter(({ id, live }) => !live || selected.get(keyOf(id))?.implied !== 'if-absent');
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
      ...context.notices,
      ...noticeIf(selected.size === 0 && objects.length > 0, 'nothing-selected', 'No manifest matches -l.'),
      ...noticeIf(
        ignored > 0,
        'ignored',
        `Ignore rules keep the live value of ${count(ignored, 'field')} where the manifests differ.`,
      ),
      ...noticeIf(
        missing,
        'no-inventory',
        `${missing && describeId(missing.id)} does not exist, so there is nothing to destroy.`,
      ),
      ...notices,
    ],
    actions: await withCopiedSecrets(
      withHiddenValues(rules.conclude(unit.finish([...needed, ...prunes])), selected, context.secretValues),
    ),
  };
}
