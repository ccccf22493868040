import type { Cluster } from '../cluster/cluster.ts';
import { checkCapacity } from '../inventory/formats.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { indexBy } from '../model/collections.ts';
import { crdOf } from '../model/crd.ts';
import { UserError } from '../model/errors.ts';
import { describeId, keyOf } from '../model/identity.ts';
import { NAMESPACE } from '../model/kinds.ts';
import { describeSource, type Manifest } from '../model/object.ts';
import type { Action, Plan } from '../model/plan.ts';
import { selects } from '../model/selector.ts';
import { count } from '../model/words.ts';
import { PlanCache } from './cache.ts';
import { markChangedAdmission } from './checks/admission.ts';
import { checkCollisions } from './checks/collisions.ts';
import { markCrdImpact } from './checks/crd-impact.ts';
import { checkQuotas } from './checks/quota.ts';
import type { BaseContext, PlanOptions } from './context.ts';
import { namespaceKey, needsOf, orderApplies } from './dependencies.ts';
import { type DesiredObject, resolveDesiredObjects } from './desired-objects.ts';
import { factsOf } from './facts.ts';
import { withCopiedSecrets } from './mutations/copied-secrets.ts';
import { planApplies } from './plan-applies.ts';
import { planPrunes, pruneCandidates, readPruneCandidates } from './prune/plan-prunes.ts';

export interface PlanRequest {
  readonly manifests: readonly Manifest[];
  readonly cluster: Cluster;
  readonly inventory: Inventory;
  readonly options: PlanOptions;
  /** From an earlier plan with the same options and inventory. */
  readonly cache?: PlanCache;
  readonly onProgress?: (done: number, total: number) => void;
}

function refuseHolderAsManifest(
  desiredObjects: readonly DesiredObject[],
  { inventoryObject }: Inventory,
): void {
  const clash = inventoryObject && desiredObjects.find(({ id }) => keyOf(id) === keyOf(inventoryObject));
  if (clash)
    throw new UserError(
      `${describeSource(clash.source)}: ${describeId(clash.id)} is also the inventory. Rename one of the two.`,
    );
}

/** Apply could not create the inventory. The check is skipped for an identity that may not read namespaces. */
async function refuseMissingNamespace(
  desiredObjects: readonly DesiredObject[],
  { cluster, inventory, options }: PlanRequest,
): Promise<void> {
  const namespace = inventory.inventoryObject?.namespace;
  if (
    !namespace ||
    inventory.live ||
    options.destroy ||
    desiredObjects.some(({ id }) => keyOf(id) === namespaceKey(namespace))
  )
    return;
  const namespaceObject = await cluster.reader.get(NAMESPACE, { namespace: '', name: namespace });
  if (namespaceObject.ok && !namespaceObject.value)
    throw new UserError(
      `the inventory's namespace "${namespace}" does not exist. Add it to the package, or create it first.`,
    );
}

/** What no single object's dry-run can show. Which object gets a port or the last of a quota depends on the order. */
async function checkAcrossObjects(
  predicted: readonly Action[],
  candidates: readonly Action[],
  known: ReadonlySet<string> | undefined,
  context: BaseContext,
): Promise<readonly Action[]> {
  const ordered = orderApplies(predicted, known);
  const fitted = await checkQuotas(await checkCollisions(ordered, candidates, context), context);
  const settled = fitted.every((action, index) => action === ordered[index])
    ? ordered
    : orderApplies(fitted, known);
  return markCrdImpact(await markChangedAdmission(settled, context), candidates, context);
}

export async function makePlan(request: PlanRequest): Promise<Plan> {
  const { manifests, cluster, inventory, options, onProgress, cache = new PlanCache() } = request;
  const desiredObjects = await resolveDesiredObjects(manifests, cluster, options.enforceNamespace);
  refuseHolderAsManifest(desiredObjects, inventory);
  const selected = indexBy(
    desiredObjects.filter(({ object }) => selects(options.selector, object)),
    ({ id }) => keyOf(id),
  );
  if (inventory.info)
    checkCapacity(inventory.info, inventory.live, [
      ...inventory.members,
      ...[...selected.values()].map(({ id }) => id),
    ]);
  await refuseMissingNamespace([...selected.values()], request);

  cache.align(selected);
  const context: BaseContext = { cluster, inventory, options, cache, facts: factsOf(cluster) };
  const [predicted, candidates] = await Promise.all([
    planApplies(selected, context, onProgress),
    readPruneCandidates(desiredObjects, context),
  ]);
  const known = inventory.deployer
    ? undefined
    : new Set([...desiredObjects, ...candidates].map(({ id }) => keyOf(id)));
  const applies = await checkAcrossObjects(predicted, candidates, known, context);
  const wanted = desiredObjects.map(({ id, object, resource, servedAs }) => {
    const served = resource ?? servedAs;
    return { id, needs: needsOf(id, object, served && crdOf(served)) };
  });
  const prunes = await planPrunes(candidates, wanted, applies, context);
  const hidden = predicted.reduce((sum, action) => sum + (action.hidden ?? 0), 0);
  const remarks = [
    selected.size === 0 &&
      desiredObjects.length > 0 && { code: 'nothing-selected', message: 'No manifest matches -l.' },
    hidden > 0 && {
      code: 'ignored',
      message: `Ignore rules keep the live value of ${count(hidden, 'field')} where the manifests differ.`,
    },
    options.destroy &&
      inventory.inventoryObject &&
      !inventory.live && {
        code: 'no-inventory',
        message: `${describeId(inventory.inventoryObject)} does not exist, so there is nothing to destroy.`,
      },
  ].filter((notice) => typeof notice === 'object');
  const { manager, force, destroy } = options;
  const { labels, annotations } = inventory.template?.metadata ?? {};
  return {
    settings: { manager, force, destroy },
    record: inventory.info
      ? {
          members: inventory.members,
          leaving: pruneCandidates(inventory.members, desiredObjects),
          template: { labels, annotations },
        }
      : undefined,
    cluster: cluster.info,
    inventory: inventory.info,
    notices: [...inventory.notices, ...remarks, ...prunes.notices],
    actions: await withCopiedSecrets([...applies, ...prunes.actions]),
  };
}
