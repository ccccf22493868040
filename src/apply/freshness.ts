// Decides whether a saved plan may still be carried out.
import type { Cluster } from '../cluster/cluster.ts';
import { succeeded } from '../cluster/failure.ts';
import { readMany, type Wanted } from '../cluster/read-many.ts';
import { Reader } from '../cluster/reader.ts';
import { required } from '../cluster/required.ts';
import { formatOf } from '../cluster/inventory/formats.ts';
import { indexBy } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { describeId, keyOf, qualifiedName, splitApiVersion } from '../model/identity.ts';
import { NAMESPACE } from '../model/kinds.ts';
import { ID_LABEL, labelOf } from '../model/object.ts';
import type { ClusterInfo, Plan } from '../model/plan.ts';
import { driftOf } from '../objects/ssa/drift.ts';

/** A cluster keeps the uid of kube-system for life, whatever address it is reached at. */
export async function clusterUid(reader: Reader): Promise<string | undefined> {
  const result = await reader.get(NAMESPACE, { namespace: '', name: 'kube-system' });
  return !result.ok && result.failure.status === 403
    ? undefined
    : required(result, 'identify the cluster')?.metadata.uid;
}

async function checkCluster(plan: Plan, savedUid: string | undefined, cluster: Cluster): Promise<void> {
  const uid = savedUid && (await clusterUid(cluster.reader));
  if (uid ? uid === savedUid : plan.cluster.server === cluster.info.server) return;
  const describe = ({ context, server }: ClusterInfo): string =>
    context ? `${context} (${server})` : server;
  throw new UserError(
    `the plan was made for another cluster: ${describe(plan.cluster)}, not this ${describe(cluster.info)}. Pass --context, or plan again.`,
  );
}

async function inventoryDrift({ inventory, members }: Plan, reader: Reader): Promise<string[]> {
  const format = inventory && formatOf(inventory);
  if (!inventory || !format || !members) return [];
  const name = `the inventory ${qualifiedName(inventory)}`;
  const inventoryObject = required(await reader.get(format.resource, inventory), `read ${name}`);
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

/** The plan with its objects as they are now. Throws if it is for another cluster, or if anything in it has changed. */
export async function refreshPlan(plan: Plan, savedUid: string | undefined, cluster: Cluster): Promise<Plan> {
  await checkCluster(plan, savedUid, cluster);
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
  const changes = [
    ...(await inventoryDrift(plan, cluster.reader)),
    ...checked.flatMap(({ action, drift }) => (drift ? [`${describeId(action.id)} ${drift}`] : [])),
  ];
  if (changes.length === 0) return { ...plan, actions: checked.map(({ action }) => action) };
  const more = changes.length > MOST_NAMED ? [`and ${changes.length - MOST_NAMED} more`] : [];
  throw new UserError(
    [
      'the saved plan is stale, and nothing was applied. Plan again. Since it was made:',
      ...changes.slice(0, MOST_NAMED),
      ...more,
    ].join('\n  '),
  );
}
