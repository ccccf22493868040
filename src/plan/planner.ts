import type { Cluster } from '../cluster/cluster.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { checkCapacity } from '../inventory/record.ts';
import { indexBy } from '../model/collections.ts';
import { crdOf } from '../model/crd.ts';
import { UserError } from '../model/errors.ts';
import { describeId, keyOf } from '../model/identity.ts';
import { NAMESPACE } from '../model/kinds.ts';
import { describeSource, type Manifest } from '../model/object.ts';
import type { Action, Plan } from '../model/plan.ts';
import { selects } from '../model/selector.ts';
import { count } from '../model/words.ts';
import type { BaseContext, PlanOptions } from './context.ts';
import { withCopiedSecrets } from './copied-secrets.ts';
import { namespaceKey, needsOf, orderApplies } from './dependencies.ts';
import { factsOf } from './facts.ts';
import { Memo } from './memo.ts';
import { predictAll } from './predictions.ts';
import { leavers, observeStrays, planPrunes } from './prune.ts';
import { resolveTargets, type Target } from './targets.ts';
import { markChangedAdmission } from './together/admission.ts';
import { checkCollisions } from './together/collisions.ts';
import { markCrdImpact } from './together/crd-impact.ts';
import { checkQuotas } from './together/quota.ts';

export interface PlanRequest {
  readonly manifests: readonly Manifest[];
  readonly cluster: Cluster;
  readonly inventory: Inventory;
  readonly options: PlanOptions;
  /** From an earlier plan with the same options and inventory. */
  readonly memo?: Memo;
  readonly onProgress?: (done: number, total: number) => void;
}

function refuseHolderAsManifest(targets: readonly Target[], { holder }: Inventory): void {
  const clash = holder && targets.find(({ id }) => keyOf(id) === keyOf(holder));
  if (clash)
    throw new UserError(
      `${describeSource(clash.source)}: ${describeId(clash.id)} is also the inventory. Rename one of the two.`,
    );
}

/** Apply could not create the inventory. The check is skipped for an identity that may not read namespaces. */
async function refuseHomeless(
  targets: readonly Target[],
  { cluster, inventory, options }: PlanRequest,
): Promise<void> {
  const namespace = inventory.holder?.namespace;
  if (
    !namespace ||
    inventory.live ||
    options.destroy ||
    targets.some(({ id }) => keyOf(id) === namespaceKey(namespace))
  )
    return;
  const home = await cluster.reader.get(NAMESPACE, { namespace: '', name: namespace });
  if (home.ok && !home.value)
    throw new UserError(
      `the inventory's namespace "${namespace}" does not exist. Add it to the package, or create it first.`,
    );
}

/** What no single object's dry-run can show. Which object gets a port or the last of a quota depends on the order. */
async function judgeTogether(
  predicted: readonly Action[],
  strays: readonly Action[],
  known: ReadonlySet<string> | undefined,
  context: BaseContext,
): Promise<readonly Action[]> {
  const ordered = orderApplies(predicted, known);
  const fitted = await checkQuotas(await checkCollisions(ordered, strays, context), context);
  const settled = fitted.every((action, index) => action === ordered[index])
    ? ordered
    : orderApplies(fitted, known);
  return markCrdImpact(await markChangedAdmission(settled, context), strays, context);
}

export async function makePlan(request: PlanRequest): Promise<Plan> {
  const { manifests, cluster, inventory, options, onProgress, memo = new Memo() } = request;
  const targets = await resolveTargets(manifests, cluster, options.enforceNamespace);
  refuseHolderAsManifest(targets, inventory);
  const selected = indexBy(
    targets.filter(({ object }) => selects(options.selector, object)),
    ({ id }) => keyOf(id),
  );
  if (inventory.info)
    checkCapacity(inventory.info, inventory.live, [
      ...inventory.members,
      ...[...selected.values()].map(({ id }) => id),
    ]);
  await refuseHomeless([...selected.values()], request);

  memo.align(selected);
  const context: BaseContext = { cluster, inventory, options, memo, facts: factsOf(cluster) };
  const [predicted, strays] = await Promise.all([
    predictAll(selected, context, onProgress),
    observeStrays(targets, context),
  ]);
  const known = inventory.deployer ? undefined : new Set([...targets, ...strays].map(({ id }) => keyOf(id)));
  const applies = await judgeTogether(predicted, strays, known, context);
  const wanted = targets.map(({ id, object, resource, servedAs }) => {
    const served = resource ?? servedAs;
    return { id, needs: needsOf(id, object, served && crdOf(served)) };
  });
  const prunes = await planPrunes(strays, wanted, applies, context);
  const hidden = predicted.reduce((sum, action) => sum + (action.hidden ?? 0), 0);
  const remarks = [
    selected.size === 0 &&
      targets.length > 0 && { code: 'nothing-selected', message: 'No manifest matches -l.' },
    hidden > 0 && {
      code: 'ignored',
      message: `Ignore rules keep the live value of ${count(hidden, 'field')} where the manifests differ.`,
    },
    options.destroy &&
      inventory.holder &&
      !inventory.live && {
        code: 'no-inventory',
        message: `${describeId(inventory.holder)} does not exist, so there is nothing to destroy.`,
      },
  ].filter((notice) => typeof notice === 'object');
  const { manager, force, destroy } = options;
  const { labels, annotations } = inventory.template?.metadata ?? {};
  return {
    settings: { manager, force, destroy },
    record: inventory.info
      ? {
          members: inventory.members,
          leaving: leavers(inventory.members, targets),
          template: { labels, annotations },
        }
      : undefined,
    cluster: cluster.info,
    inventory: inventory.info,
    notices: [...inventory.notices, ...remarks, ...prunes.notices],
    actions: await withCopiedSecrets([...applies, ...prunes.actions]),
  };
}
