import { capabilitiesOf } from '../cluster/capabilities.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { connect, type ConnectOptions, type Session } from '../cluster/connect.ts';
import { lookupIn } from '../cluster/lookup.ts';
import { indexBy, lazily } from '../model/collections.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import type { PackageSource } from '../plan/package-source.ts';
import type { Package } from '../plan/rules.ts';
import { baseOf, type ClusterChange, type Environment, FULL_COVERAGE, type Prepared } from './environment.ts';

export interface LiveEnvironment extends Environment {
  session(): Promise<Session>;
}

/** Where the deployer keeps no record, what the base had shows what the branch removes. */
export async function packageIn(
  cluster: Cluster,
  rendered: PackageSource,
  base: PackageSource | undefined,
): Promise<Package> {
  const read = await rendered.readInventory(cluster);
  const hasRecord = read.inventory.info !== null || read.inventory.sources.length > 0;
  return base && !hasRecord
    ? rendered.assumeInventory(
        await resolveDesiredObjects(await base.readInventory(cluster), cluster.mapper),
        cluster,
      )
    : read;
}

/** The user's own cluster. It is connected to on first use. */
export function liveEnvironment(options: ConnectOptions): LiveEnvironment {
  const session = lazily(() => connect(options));
  const cluster = async (): Promise<Cluster> => (await session()).cluster;
  const lookup = lazily(async () => lookupIn(await cluster()));
  async function prepare({ bases, assumed }: ClusterChange): Promise<Prepared> {
    const [live, byName] = [await cluster(), indexBy(bases, ({ app }) => app.name)];
    const finish: Prepared['finish'] = (actions) => actions;
    return {
      cluster: live,
      coverage: FULL_COVERAGE,
      finish,
      surroundings: live,
      notices: async () => [],
      assumed,
      packageFor: async (rendered) => ({
        package: await packageIn(live, rendered, byName.get(rendered.app.name)),
        finish,
      }),
    };
  }
  return {
    existing: {
      get: async (id) => (await lookup()).get(id),
      list: async (...args) => (await lookup()).list(...args),
      isReadOnly: options.readOnly === true,
    },
    session,
    cluster,
    info: async () => (await cluster()).info,
    namespace: async () => (await cluster()).namespace,
    capabilities: async () => capabilitiesOf(await cluster()),
    prepare,
    prepareBase: (change) => prepare(baseOf(change)),
    close: async () => undefined,
  };
}
