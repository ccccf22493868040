// Which app is deployed before which: the config's entries in their order, a parent before its children, and `dependsOn`.
import { remember } from '../model/collections.ts';
import { keyOf, type ObjectId } from '../model/identity.ts';
import { order } from '../plan/order.ts';
import type { AppNode } from './app-node.ts';
import { appNameOf } from './roots.ts';

export interface AppOrder {
  readonly sorted: readonly AppNode[];
  /** Whether the first is sure to be deployed before the second. */
  precedes(first: string, second: string): boolean;
  /** The names of the apps that wait for each other, and so for ever. */
  readonly deadlocked: ReadonlySet<string>;
}

export function orderApps(nodes: ReadonlyMap<string, AppNode>): AppOrder {
  const rankOf = (name: string): number | undefined => nodes.get(name)?.rank;
  const earlierThan = (name: string): string[] => {
    const node = nodes.get(name);
    const dependencies = node?.placement?.dependsOn.map((id) => appNameOf(id, node.app)) ?? [];
    return [...(node?.parent ? [node.parent.app.name] : []), ...dependencies, ...(node?.app.after ?? [])];
  };
  const idFor = (name: string): ObjectId => ({ group: '', kind: '', namespace: '', name });
  const { ordered, cycles } = order(
    [...nodes].map(([name, node]) => ({
      node,
      id: idFor(name),
      needs: earlierThan(name).map((each) => keyOf(idFor(each))),
    })),
  );

  const ancestries = new Map<string, Set<string>>();
  const ancestryOf = (name: string): Set<string> =>
    remember(ancestries, name, () => {
      const ancestry = new Set(earlierThan(name));
      for (const each of ancestry) for (const earlier of earlierThan(each)) ancestry.add(earlier);
      return ancestry;
    });
  return {
    sorted: ordered.map(({ node }) => node.node).sort((a, b) => a.rank - b.rank),
    precedes: (first, second) =>
      rankOf(first) === rankOf(second)
        ? ancestryOf(second).has(first)
        : (rankOf(first) ?? Infinity) < (rankOf(second) ?? -1),
    deadlocked: new Set(cycles.flat().map(({ id }) => id.name)),
  };
}
