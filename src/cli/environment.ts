// Turns the flags into the place where the dry-runs go.

import type { ConnectOptions } from '../cluster/connect.ts';
import { KPT_READING } from '../deployers/kpt/files.ts';
import type { Environment } from '../environments/environment.ts';
import { liveEnvironment } from '../environments/live.ts';
import { lazily } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { idOf, isKind } from '../model/identity.ts';
import { CRD } from '../model/kinds.ts';
import { loadFiles } from '../renderers/files/load.ts';
import { type Clusters, liveClusters, sandboxClusters } from '../run/clusters.ts';
import { connectOptionsOf } from './app.ts';
import type { ClusterFlags, ReplicaFlags, ReviewFlags } from './flags.ts';
import { note, withProgress } from './terminal.ts';

async function minorAskedFor({ kubeVersion }: ReplicaFlags): Promise<number | undefined> {
  return kubeVersion === undefined
    ? undefined
    : (await import('../environments/control-plane/versions.ts')).parseKubeVersion(kubeVersion);
}

/** Opens a live cluster, or with --read-only its replica. */
export async function openerFor(flags: ReplicaFlags): Promise<(connection: ConnectOptions) => Environment> {
  const minor = await minorAskedFor(flags);
  if (!flags.readOnly && minor !== undefined)
    throw new UserError('--kube-version is for a local API server. Pass --read-only or --sandbox as well.');
  if (!flags.readOnly) return liveEnvironment;
  const { replicaEnvironment } = await import('../environments/replica/environment.ts');
  return (connection) => replicaEnvironment(connection, { minor, note });
}

export async function clustersOf(
  flags: ClusterFlags & ReplicaFlags & ReviewFlags,
  startsAtOnce: boolean,
): Promise<Clusters> {
  if (!flags.sandbox) return liveClusters(connectOptionsOf(flags), await openerFor(flags));
  const [{ sandboxEnvironment }, { findBinaries }, { binariesOfVersion }, minor] = await Promise.all([
    import('../environments/sandbox/sandbox.ts'),
    import('../environments/control-plane/binaries.ts'),
    import('../environments/control-plane/versions.ts'),
    minorAskedFor(flags),
  ]);
  const options = {
    crds: lazily(async () =>
      (await loadFiles(flags.crds ?? [], true, undefined, KPT_READING)).manifests.filter(({ object }) =>
        isKind(idOf(object), CRD),
      ),
    ),
    concurrency: flags.concurrency,
    progress: withProgress,
    binaries: lazily(() =>
      minor === undefined ? findBinaries(process.env, note) : binariesOfVersion(minor, process.env, note),
    ),
  };
  return sandboxClusters(() => sandboxEnvironment(options), startsAtOnce);
}
