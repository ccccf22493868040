import { indexBy } from '../model/collections.ts';
import { compareText, keyOf, kindKey, type ObjectId } from '../model/identity.ts';

export interface Node {
  readonly id: ObjectId;
  /** Keys of the nodes that come first. Keys of other objects are ignored. */
  readonly needs: readonly string[];
}

/** The order of cli-utils. Other kinds follow these, and validating webhooks come last. */
const FIRST_KINDS = [
  'Namespace',
  'ResourceQuota',
  'StorageClass.storage.k8s.io',
  'CustomResourceDefinition.apiextensions.k8s.io',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'ServiceAccount',
  'Role.rbac.authorization.k8s.io',
  'ClusterRole.rbac.authorization.k8s.io',
  'RoleBinding.rbac.authorization.k8s.io',
  'ClusterRoleBinding.rbac.authorization.k8s.io',
  'ConfigMap',
  'Secret',
  'Service',
  'LimitRange',
  'PriorityClass.scheduling.k8s.io',
  'Deployment.apps',
  'StatefulSet.apps',
  'CronJob.batch',
  'PodDisruptionBudget.policy',
];
const RANKS = new Map(
  [...FIRST_KINDS, '', 'ValidatingWebhookConfiguration.admissionregistration.k8s.io'].map((kind, rank) => [
    kind,
    rank,
  ]),
);

const rankOf = (id: ObjectId): number => RANKS.get(kindKey(id)) ?? FIRST_KINDS.length;

export interface Ordering<T> {
  /** In apply order. The objects of one stage do not need each other, and can be applied together. */
  readonly ordered: readonly { readonly node: T; readonly stage: number }[];
  /** Each cycle, as the nodes around it. The edge that closes it is left out of the order. */
  readonly cycles: readonly (readonly T[])[];
}

/** Orders by kind, and moves an object to a later round where its kind alone would put it before what it needs. */
export function order<T extends Node>(nodes: readonly T[]): Ordering<T> {
  const sorted = nodes.toSorted(
    ({ id: a }, { id: b }) =>
      compareText(a.group, b.group) ||
      compareText(a.kind, b.kind) ||
      compareText(a.namespace, b.namespace) ||
      compareText(a.name, b.name),
  );
  const byKey = indexBy(sorted, ({ id }) => keyOf(id));
  const stages = new Map<T, number>();
  const cycles: T[][] = [];
  const stageAfter = (node: T, needed: number): number => {
    const rank = rankOf(node.id);
    return rank + RANKS.size * Math.ceil((needed + 1 - rank) / RANKS.size);
  };

  for (const root of sorted) {
    // Depth first with a stack of our own: a chain of depends-on can be as long as the package.
    const path = new Map<T, number>(stages.has(root) ? [] : [[root, 0]]);
    const stack = [...path.keys()];
    for (let node = stack.at(-1); node; node = stack.at(-1)) {
      const index = path.get(node) ?? 0;
      path.set(node, index + 1);
      const next = byKey.get(node.needs[index] ?? '');
      if (index >= node.needs.length) {
        const latest = node.needs.reduce(
          (most, key) => Math.max(most, stages.get(byKey.get(key) as T) ?? -1),
          -1,
        );
        stages.set(node, stageAfter(node, latest));
        path.delete(node);
        stack.pop();
      } else if (next && path.has(next)) cycles.push(stack.slice(stack.lastIndexOf(next)));
      else if (next && !stages.has(next)) {
        path.set(next, 0);
        stack.push(next);
      }
    }
  }
  return {
    ordered: sorted.map((node) => ({ node, stage: stages.get(node) ?? 0 })).sort((a, b) => a.stage - b.stage),
    cycles,
  };
}

/** A tool's own fixed order, which takes no notice of what objects need. Objects of one rank keep the input's order. */
export const fixedOrder =
  (rankOf: (id: ObjectId) => number) =>
  <T extends Node>(nodes: readonly T[]): Ordering<T> => ({
    ordered: nodes.toSorted((a, b) => rankOf(a.id) - rankOf(b.id)).map((node, stage) => ({ node, stage })),
    cycles: [],
  });
