// Turns what discovery has found into entries of the config, so that both take one path from there on.
import { dirname, join, relative } from 'node:path';

import { unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { type JsonObject, mapLeaves, recordAt, without } from '../model/json.ts';
import { enumerate } from '../model/words.ts';
import type { DiscoveredApp, Discovery, RootInput } from '../run/discovery/discover.ts';
import { ownRepository } from '../sources/own-repository.ts';
import type { Revisions } from '../sources/revision.ts';
import { realPath } from '../system/repository.ts';

/** `top` is the way from the config's directory to the top of the repository. */
export function entryOf({ name, cluster, tool }: DiscoveredApp, input: RootInput, top: string): JsonObject {
  const paths = mapLeaves(without({ ...input }), (path) => join(top, String(path)));
  return without({ name, context: cluster, ...recordAt(paths), follow: tool ? true : undefined });
}

export interface DiscoveredConfig extends Discovery {
  readonly entries: readonly JsonObject[];
  readonly entriesAtBase: readonly JsonObject[];
  /** The way from the config's directory to the top of the repository. */
  readonly top: string;
}

export async function discoverIn(
  { workTree, base }: Revisions,
  configFile: string,
): Promise<DiscoveredConfig> {
  const { discover } = await import('../run/discovery/discover.ts');
  const found = discover(
    workTree.files,
    base?.files,
    await ownRepository(workTree, { given: [], ofForge: undefined }).remotes(),
  );
  const top = relative(realPath(dirname(configFile)), workTree.root) || '.';
  return {
    ...found,
    top,
    entries: found.apps.map((app) => entryOf(app, app.input, top)),
    entriesAtBase: found.apps.map((app) => entryOf(app, app.inputAtBase, top)),
  };
}

/** A discovered cluster's name keeps sandboxes apart. It is no context of the kubeconfig, so a live plan is for one of them. */
export function inOneCluster(entries: readonly JsonObject[], discovered: DiscoveredConfig): JsonObject[] {
  const isFound = (entry: JsonObject): boolean => discovered.apps.some(({ name }) => name === entry.name);
  const clusters = unique(entries.filter(isFound).map(({ context }) => String(context)));
  if (clusters.length > 1)
    throw new UserError(
      `this repository has the clusters ${enumerate(clusters, 8)}, and a context is one of them. Choose its root with --app, such as --app ${clusters[0]}, or give each its context in .kubeplan.yaml.`,
    );
  return entries.map((entry) => (isFound(entry) ? without(entry, 'context') : entry));
}
