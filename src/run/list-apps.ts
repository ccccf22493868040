// A run that asks no cluster: the tree of its apps, and their manifests.
import { posix } from 'node:path';

import type { Progress } from '../environments/environment.ts';
import { groupBy } from '../model/collections.ts';
import { withoutCredentials } from '../model/words.ts';
import type { ListedApp } from '../report/formats/app-tree.ts';
import type { Revision } from '../sources/revision.ts';
import type { RenderClusters } from './app-graph.ts';
import type { AppNode } from './app-node.ts';
import { keyWithoutKubeconfig } from './clusters.ts';
import { findApps, type Run } from './render-run.ts';
import { directoriesOf, obstacleOf } from './touched.ts';

/** Each context or destination is a cluster of its own, about which nothing is known. */
export const NO_CLUSTERS: RenderClusters = {
  keyOf: keyWithoutKubeconfig,
  environment: () => ({
    existing: undefined,
    namespace: async () => 'default',
    capabilities: async () => undefined,
  }),
  isGiven: () => true,
};

function pathOf(node: AppNode, { root, files }: Revision): string | null {
  const { path } = directoriesOf(node, root).find(({ isSecret }) => !isSecret) ?? {};
  if (path === undefined) return null;
  return !node.placement && files.typeOf(path) === 'file' ? posix.dirname(path) : path;
}

/** Each app comes before those that it declares. Only the apps that may declare others are rendered. */
export async function listApps(run: Run<RenderClusters>, progress: Progress): Promise<ListedApp[]> {
  const nodes = await findApps(run, progress);
  const children = groupBy(nodes, ({ parent }) => (parent && nodes.includes(parent) ? parent.app.name : ''));
  const below = (name: string): AppNode[] =>
    (children.get(name) ?? []).flatMap((node) => [node, ...below(node.app.name)]);
  return below('').map((node) => ({
    name: node.app.name,
    parent: node.parent?.app.name ?? null,
    deployer: node.app.deployer,
    path: pathOf(node, run.sources.branch.own.revision),
    cluster: withoutCredentials(node.cluster.replace(/^ → /, '')) || null,
    message: obstacleOf(node)?.message,
  }));
}
