import { oncePer, remember } from '../../model/collections.ts';
import { named } from '../../model/identity.ts';
import { LIMIT_RANGE, NAMESPACE, QUOTA } from '../../model/kinds.ts';
import { foundValue, type Lookup } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { topWorkloads, WORKLOAD_KINDS } from '../../objects/references/workloads.ts';

// The rules for pods that a namespace has, now or after the plan.

export interface NamespaceRules {
  readonly namespace: KubeObject | undefined;
  readonly ranges: readonly KubeObject[];
  readonly quotas: readonly KubeObject[];
}

export const rulesIn = oncePer((lookup: Lookup) => {
  const byName = new Map<string, Promise<NamespaceRules>>();
  return (name: string): Promise<NamespaceRules> =>
    remember(byName, name, async () => {
      const [namespace, ranges, quotas] = await Promise.all([
        lookup.get(named(NAMESPACE, '', name)),
        lookup.list(LIMIT_RANGE, name),
        lookup.list(QUOTA, name),
      ]);
      return {
        namespace: foundValue(namespace),
        ranges: foundValue(ranges) ?? [],
        quotas: foundValue(quotas) ?? [],
      };
    });
});

/** The live workloads and bare Pods that no other workload speaks for. */
export async function workloadsIn(lookup: Lookup, namespace: string): Promise<KubeObject[]> {
  const lists = await Promise.all(WORKLOAD_KINDS.map((kind) => lookup.list(kind, namespace)));
  return topWorkloads(lists.flatMap((found) => foundValue(found) ?? []));
}
