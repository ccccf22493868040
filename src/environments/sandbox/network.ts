// The real cluster's Service ranges are flags of its API server, which no manifest states. The Services show what they must allow.
import { isIP } from 'node:net';

import { unique } from '../../model/collections.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { setAt, textAt, textsAt } from '../../model/json.ts';
import { SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterIpsOf, nodePortsOf } from '../../model/services.ts';
import { serviceRangesOf } from '../control-plane/service-ranges.ts';

const DEFAULT_PORTS = { first: 30_000, last: 32_767 };

export interface ServiceNetwork {
  readonly serviceRanges: readonly string[] | undefined;
  readonly apiServerFlags: readonly string[];
}

const servicesAmong = (objects: readonly KubeObject[]): KubeObject[] =>
  objects.filter((object) => isKind(idOf(object), SERVICE));

/** Undefined if the usual sandbox will do. The first pinned address of a family decides its range. */
export function networkFor(
  before: readonly KubeObject[],
  after: readonly KubeObject[],
): ServiceNetwork | undefined {
  const services = servicesAmong([...before, ...after]).map((service) =>
    textAt(service, 'spec', 'ipFamilyPolicy') === 'RequireDualStack'
      ? setAt(service, ['spec', 'ipFamilies'], ['IPv4', 'IPv6'])
      : service,
  );
  const needsRanges = services.some(
    (service) => clusterIpsOf(service).some(isIP) || textsAt(service, 'spec', 'ipFamilies').includes('IPv6'),
  );
  // Only a real write checks the range of a node port. A new one outside it gets the finding `port-range`.
  const needsPorts = servicesAmong(before)
    .flatMap(nodePortsOf)
    .some((port) => port < DEFAULT_PORTS.first || port > DEFAULT_PORTS.last);
  return needsRanges || needsPorts
    ? {
        serviceRanges: needsRanges ? serviceRangesOf(undefined, [], services) : undefined,
        apiServerFlags: needsPorts ? ['--service-node-port-range=1-65535'] : [],
      }
    : undefined;
}

/** A Service that holds the node ports which only the branch pins, so that the server gives none of them to one of the base. */
export function nodePortReservation(
  before: readonly KubeObject[],
  after: readonly KubeObject[],
): KubeObject | undefined {
  const held = new Set(servicesAmong(before).flatMap(nodePortsOf));
  const ports = unique(servicesAmong(after).flatMap(nodePortsOf)).filter(
    (port) => !held.has(port) && port >= DEFAULT_PORTS.first && port <= DEFAULT_PORTS.last,
  );
  return ports.length === 0
    ? undefined
    : {
        apiVersion: 'v1',
        kind: SERVICE.kind,
        metadata: { namespace: 'default', name: 'kubeplan-reserved-ports' },
        spec: { type: 'NodePort', ports: ports.map((port) => ({ name: `p${port}`, port, nodePort: port })) },
      };
}
