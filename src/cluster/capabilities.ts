import { apiVersionsOf, type Capabilities } from '../model/capabilities.ts';
import { unique } from '../model/collections.ts';
import { apiVersionOf } from '../model/identity.ts';
import type { Cluster } from './cluster.ts';

export const capabilitiesOf = ({ info, mapper }: Cluster): Capabilities => ({
  version: info.version,
  apiVersions: unique([
    ...mapper.versions.map(apiVersionOf),
    ...apiVersionsOf(mapper.versions.flatMap(({ resources }) => resources)),
  ]),
});
