// Decides whether a plan that was saved, or that has waited, may still be carried out.
import type { Cluster } from '../cluster/cluster.ts';
import { succeeded } from '../cluster/failure.ts';
import { formatOf } from '../cluster/inventory/formats.ts';
import { readMany, type Wanted } from '../cluster/read-many.ts';
import { Reader } from '../cluster/reader.ts';
import { required } from '../cluster/required.ts';
import type { Action } from '../model/action.ts';
import { indexBy } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { describeId, keyOf, qualifiedName, splitApiVersion } from '../model/identity.ts';
import { NAMESPACE } from '../model/kinds.ts';
import { ID_LABEL, type KubeObject, labelOf } from '../model/object.ts';
import type { ClusterInfo, Plan } from '../model/plan.ts';
import { driftOf } from '../objects/ssa/drift.ts';
import { excessOver, findCascades } from '../plan/prune/cascade.ts';

/** A cluster keeps the uid of kube-system for life, whatever address it is reached at. */
export async function clusterUid(reader: Reader): Promise<string | undefined> {
  const result = await reader.get(NAMESPACE, { namespace: '', name: 'kube-system' });
  return !result.ok && result.failure.status === 403
    ? undefined
    : required(result, 'identify the cluster')?.metadata.uid;
}

export async function refuseOtherCluster(
  plan: Plan,
  savedUid: string | undefined,
  cluster: Cluster,
): Promise<void> {
  const uid = savedUid && (await clusterUid(cluster.reader));
  if (uid ? uid === savedUid : plan.cluster.server === cluster.info.server) return;
  const describe = ({ context, server }: ClusterInfo): string =>
    context ? `${context} (${server})` : server;
  throw new UserError(
    `the plan was made for another cluster: ${describe(plan.cluster)}, not this ${describe(cluster.info)}. Pass --context, or plan again.`,
  );
}

async function readInventoryObject({ inventory }: Plan, reader: Reader): Promise<KubeObject | undefined> {
  const format = inventory && formatOf(inventory);
  return inventory && format
    ? required(await reader.get(format.resource, inventory), `read the inventory ${qualifiedName(inventory)}`)
    : undefined;
}

function inventoryDrift({ inventory, members }: Plan, inventoryObject: KubeObject | undefined): string[] {
  const format = inventory && formatOf(inventory);
  if (!inventory || !format || !members) return [];
  const name = `the inventory ${qualifiedName(inventory)}`;
  if (inventoryObject && labelOf(inventoryObject, ID_LABEL) !== inventory.id)
    return [`${name} has another id`];
  const [before, now] = [
    indexBy(members.listed, keyOf),
    indexBy(inventoryObject ? format.membersOf(inventoryObject) : [], keyOf),
  ];
  const only = (these: typeof now, those: typeof now, verb: string): string[] =>
    [...these].filter(([key]) => !those.has(key)).map(([, id]) => `${name} ${verb} ${describeId(id)}`);
  return [...only(now, before, 'now lists'), ...only(before, now, 'no longer lists')];
}

const MOST_NAMED = 20;

function refuseIfAny(changes: readonly string[]): void {
  if (changes.length === 0) return;
  const more = changes.length > MOST_NAMED ? [`and ${changes.length - MOST_NAMED} more`] : [];
  throw new UserError(
    [
      'the plan is stale, and nothing was applied. Plan again. Since it was made:',
      ...changes.slice(0, MOST_NAMED),
      ...more,
    ].join('\n  '),
  );
}

/** Those of the plan's `actions` that would now delete more than the plan showed, each with a phrase that says what. */
export async function excessDeletes(
  plan: Plan,
  actions: readonly Action[],
  cluster: Pick<Cluster, 'reader' | 'mapper'>,
): Promise<{ action: Action; phrase: string }[]> {
  const cascades = await findCascades(actions, cluster);
  const excessOf = cascades.length > 0 ? excessOver(plan) : undefined;
  return cascades.flatMap((cascade) => {
    const phrase = excessOf?.(cascade);
    return phrase ? [{ action: cascade.action, phrase }] : [];
  });
}

/** Throws if the plan would now delete more than it showed. */
export async function refuseExcessDeletes(plan: Plan, cluster: Cluster): Promise<void> {
  const excess = await excessDeletes(plan, plan.actions, cluster);
  refuseIfAny(excess.map(({ action, phrase }) => `deleting ${describeId(action.id)} ${phrase}`));
}

/** The plan with its objects as they are now. Throws if anything in it has changed. */
export async function refreshPlan(plan: Plan, cluster: Cluster): Promise<Plan> {
  // The inventory is read first, so an apply that starts during the other reads shows in its version.
  const inventoryObject = await readInventoryObject(plan, cluster.reader);
  const wanted = await Promise.all(
    plan.actions.map(async ({ id, live, resource }): Promise<Wanted[]> => {
      if (live && resource)
        return [{ id, resource: { ...resource, version: splitApiVersion(live.apiVersion).version } }];
      const mapping = await cluster.mapper.find(id);
      if (mapping.state === 'unavailable')
        throw new UserError(`cannot check ${describeId(id)}: ${mapping.why}.`);
      return mapping.state === 'served' ? [{ id, resource: mapping.resource }] : [];
    }),
  );
  const reads = readMany(cluster.reader, wanted.flat());
  const checked = await Promise.all(
    plan.actions.map(async (action) => {
      const live = required(
        (await reads.get(keyOf(action.id))) ?? succeeded(undefined),
        `check ${describeId(action.id)}`,
      );
      return { action: { ...action, live }, drift: driftOf(action.live, live) };
    }),
  );
  refuseIfAny([
    ...inventoryDrift(plan, inventoryObject),
    ...checked.flatMap(({ action, drift }) => (drift ? [`${describeId(action.id)} ${drift}`] : [])),
  ]);
  return {
    ...plan,
    members: plan.members && { ...plan.members, resourceVersion: inventoryObject?.metadata.resourceVersion },
    actions: checked.map(({ action }) => action),
  };
}
