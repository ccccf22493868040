// Each dry-run sees a quota as it is today. This adds up the whole change, against the quota as it will be.
import type { Failure } from '../../cluster/failure.ts';
import {
  type Action,
  errorResult,
  isWrite,
  withFindings,
  withResult,
  type WriteAction,
} from '../../model/action.ts';
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { isKind } from '../../model/identity.ts';
import { at, entriesOf, recordAt, setAt } from '../../model/json.ts';
import { QUOTA } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { formatQuantity, parseQuantity } from '../../model/quantity.ts';
import { asSentence } from '../../model/words.ts';
import type { AppContext } from '../context.ts';
import { isInScope, usageOf } from './usage.ts';

interface QuotaUsage {
  readonly quota: KubeObject;
  readonly used: Map<string, bigint>;
}

function growthOf({ resource, live, updated, id }: WriteAction): [string, bigint][] {
  if (!resource || !id.namespace) return [];
  const before = usageOf(live, resource);
  return [...usageOf(updated, resource)]
    .map(([name, amount]): [string, bigint] => [name, amount - (before.get(name) ?? 0n)])
    .filter(([, amount]) => amount > 0n);
}

/**
 * If quotas may not be listed, only the package's own are added up. The server has still checked each single object
 * against the others.
 */
async function quotasIn(
  namespace: string,
  planned: readonly Action[],
  { cluster }: AppContext,
): Promise<QuotaUsage[] | Failure> {
  const listed = await cluster.reader.list(QUOTA, namespace);
  if (!listed.ok && listed.failure.status !== 403) return listed.failure;
  const live = indexBy(
    [...(listed.ok ? listed.value.items : []), ...planned.flatMap((action) => action.live ?? [])],
    ({ metadata }) => metadata.name ?? '',
  );
  const incoming = indexBy(
    planned.filter(isWrite).map(({ updated }) => updated),
    ({ metadata }) => metadata.name ?? '',
  );
  return [...new Map([...live, ...incoming])].map(([name, quota]) => ({
    // A quota is enforced only once its controller has filled in the status, which for a live one may be never.
    quota: incoming.has(name) ? quota : setAt(quota, ['spec', 'hard'], recordAt(quota, 'status', 'hard')),
    used: new Map(
      entriesOf(recordAt(live.get(name), 'status', 'used')).map(([resource, amount]) => [
        resource,
        parseQuantity(amount),
      ]),
    ),
  }));
}

function charge(action: WriteAction, quotas: readonly QuotaUsage[]): Action {
  const growth = growthOf(action);
  const charged = quotas.filter(({ quota }) => isInScope(quota, action.updated));
  for (const { quota, used } of charged) {
    for (const [resource, amount] of growth) {
      const [hard, total] = [at(quota, 'spec', 'hard', resource), (used.get(resource) ?? 0n) + amount];
      if (hard === undefined || total <= parseQuantity(hard)) continue;
      const message = `With the rest of this change, ${resource} would come to ${formatQuantity(total)}, and the quota "${quota.metadata.name}" allows ${String(hard)}. Raise it, or ask for less.`;
      return withResult(action, errorResult('quota', message));
    }
  }
  for (const { used } of charged)
    for (const [resource, amount] of growth) used.set(resource, (used.get(resource) ?? 0n) + amount);
  return action;
}

/**
 * `actions` are in apply order. Usage that an update or a prune frees is not subtracted: the quota controller
 * recounts only later.
 */
export async function checkQuotas(
  actions: readonly Action[],
  context: AppContext,
): Promise<readonly Action[]> {
  const growing = new Set<Action>(actions.filter((action) => isWrite(action) && growthOf(action).length > 0));
  const planned = groupBy(
    actions.filter(({ id }) => isKind(id, QUOTA)),
    ({ id }) => id.namespace,
  );
  const namespaces = unique([...growing].map(({ id }) => id.namespace));
  const quotas = new Map(
    await Promise.all(
      namespaces.map(async (name) => [name, await quotasIn(name, planned.get(name) ?? [], context)] as const),
    ),
  );
  return actions.map((action) => {
    const found = growing.has(action) ? quotas.get(action.id.namespace) : undefined;
    if (!found || !isWrite(action)) return action;
    return Array.isArray(found)
      ? charge(action, found)
      : withFindings(action, [
          finding(
            'unverified',
            `The namespace's quotas could not be read, so the change was not added up: ${asSentence(found.message)}`,
          ),
        ]);
  });
}
