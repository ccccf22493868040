import type { ClusterFlags } from '../cli/flags.ts';
import { type Access, resolveAccess } from '../cluster/access.ts';
import { type Cluster, openCluster } from '../cluster/cluster.ts';
import { parseDurationMs } from '../model/duration.ts';
import { Transport } from './http/transport.ts';

export interface Session {
  readonly access: Access;
  readonly transport: Transport;
  readonly cluster: Cluster;
}

export async function connect(flags: ClusterFlags): Promise<Session> {
  const access = resolveAccess(flags, process.env);
  const requestTimeoutMs =
    flags.requestTimeout === undefined ? undefined : parseDurationMs(flags.requestTimeout);
  const transport = new Transport(access, { concurrency: flags.concurrency, requestTimeoutMs });
  return { access, transport, cluster: await openCluster(access, transport) };
}
