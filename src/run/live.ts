import type { Cluster } from '../cluster/cluster.ts';
import { connect, type ConnectOptions, type Session } from '../cluster/connect.ts';
import { lazily } from '../model/collections.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import type { Environment } from './environment.ts';

export interface LiveEnvironment extends Environment {
  session(): Promise<Session>;
}

/** The user's own cluster. It is connected to on first use. */
export function liveEnvironment(options: ConnectOptions): LiveEnvironment {
  const session = lazily(() => connect(options));
  const cluster = async (): Promise<Cluster> => (await session()).cluster;
  return {
    type: 'live',
    session,
    cluster,
    namespace: async () => (await cluster()).namespace,
    async prepare(rendered, base) {
      const live = await cluster();
      const read = await rendered.readInventory(live);
      // Where the deployer keeps no record, what the base had shows what the branch removes.
      const previous =
        base &&
        read.inventory.sources.length === 0 &&
        (await resolveDesiredObjects(await base.readInventory(live), live.mapper));
      return {
        cluster: live,
        package: previous ? await rendered.assumeInventory(previous, live) : read,
        finish: (plan) => plan,
      };
    },
  };
}
