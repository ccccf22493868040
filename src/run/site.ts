// What a deployer may ask while it renders an app.
import { lookupIn } from '../cluster/lookup.ts';
import type { Site } from '../deployers/deployer.ts';
import { capabilitiesOf } from '../deployers/reading.ts';
import { lazily } from '../model/collections.ts';
import { describeId } from '../model/identity.ts';
import { foundOrAbsent } from '../model/lookup.ts';
import type { SourceAccess } from '../sources/access.ts';
import type { Environment } from './environment.ts';

const NOT_IN_SANDBOX = { state: 'unknown', why: 'a sandbox has only what the repository holds' } as const;

/** An object of the cluster, as if it were a manifest. */
export function clusterFinder({ type, cluster }: Environment): Site['find'] {
  const lookup = lazily(async () => lookupIn(await cluster()));
  return async (id) => {
    const found = type === 'sandbox' ? NOT_IN_SANDBOX : await (await lookup()).get(id);
    return found.state === 'found'
      ? foundOrAbsent({ object: found.value, source: { file: describeId(id), line: 1 } })
      : found;
  };
}

/** For an app by itself. `isDeployed` is what a sandbox is to assume. */
export const siteFor = (environment: Environment, sources: SourceAccess, isDeployed = false): Site => ({
  cluster: environment.cluster,
  namespace: environment.namespace,
  capabilities: async () => capabilitiesOf(await environment.cluster()),
  arriving: async () => [],
  find: clusterFinder(environment),
  sources,
  deployed: environment.type === 'sandbox' ? (isDeployed ? 'yes' : 'no') : 'record',
});
