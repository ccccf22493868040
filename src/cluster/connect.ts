import { type Access, type AccessOptions, resolveAccess } from './access.ts';
import { type Cluster, openCluster } from './cluster.ts';
import type { Transport, TransportOptions } from './http/transport.ts';

export type ConnectOptions = AccessOptions & TransportOptions;

/** A cluster, with the means to write to it. Planning is given only the `cluster`. */
export interface Session {
  readonly access: Access;
  readonly transport: Transport;
  readonly cluster: Cluster;
}

export async function connect(options: ConnectOptions): Promise<Session> {
  const access = resolveAccess(options, process.env);
  const transport = new (await import('./http/transport.ts')).Transport(access, options);
  return { access, transport, cluster: await openCluster(access, transport) };
}

/** The cluster with the kinds that it serves now. */
export const rediscover = ({ access, transport }: Session): Promise<Cluster> =>
  openCluster(access, transport);
