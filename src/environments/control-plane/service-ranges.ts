// A replica's Service ranges decide which IP families and pinned addresses it accepts, so they have to be the cluster's.

import { isIP } from 'node:net';

import { unique } from '../../model/collections.ts';
import { textAt, textsAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterIpsOf } from '../../model/services.ts';

const addressesOf = (services: readonly KubeObject[]): string[] =>
  services.flatMap(clusterIpsOf).filter(isIP);

/** The widest range that the API server takes, around one address. It drops the host's bits itself. */
const rangeAround = (address: string): string => `${address}/${isIP(address) === 6 ? 108 : 12}`;

/** For a family that only headless Services show. */
const ANY_RANGE: Readonly<Record<string, string>> = { IPv4: '10.96.0.0/12', IPv6: 'fd00::/108' };

/** A cluster before 1.33 does not tell its ranges. They are then inferred from `live` Services, or else `wanted` ones. */
export function serviceRangesOf(
  cidr: KubeObject | undefined,
  live: readonly KubeObject[],
  wanted: readonly KubeObject[],
): string[] {
  if (cidr) return textsAt(cidr, 'spec', 'cidrs');
  const addresses = addressesOf([...live, ...wanted]);
  const families = unique([
    ...live.flatMap((service) => textsAt(service, 'spec', 'ipFamilies')),
    ...(live.length > 0 ? [] : ['IPv4']),
    ...addresses.map((address) => `IPv${isIP(address)}`),
    ...wanted.flatMap((service) => textsAt(service, 'spec', 'ipFamilies')),
  ]);
  return families.flatMap((family) => {
    const address = addresses.find((each) => `IPv${isIP(each)}` === family);
    return address ? rangeAround(address) : (textAt(ANY_RANGE, family) ?? []);
  });
}
