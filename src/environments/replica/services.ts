import { addressOf } from '../../cluster/paths.ts';
import { unique } from '../../model/collections.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { SERVICE, SERVICE_CIDR } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { nodePortsOf } from '../../model/services.ts';
import { serviceRangesOf } from '../control-plane/service-ranges.ts';
import { clusterWide, ReplicaSource } from './source.ts';
import { copiesOf, type Copy } from '../control-plane/storage.ts';

export interface ServiceFacts {
  /** The Services that hold a node port which the package pins. The API server reserves ports only at its start. */
  readonly holders: readonly Copy[];
  readonly ranges: readonly string[];
  readonly areRangesInferred: boolean;
}

export async function readServices(
  source: ReplicaSource,
  objects: readonly KubeObject[],
): Promise<ServiceFacts> {
  const wanted = objects.filter((object) => isKind(idOf(object), SERVICE));
  if (wanted.length === 0) return { holders: [], ranges: [], areRangesInferred: false };
  const pinned = new Set(wanted.flatMap(nodePortsOf));
  const keep = (service: KubeObject): boolean => nodePortsOf(service).some((port) => pinned.has(port));
  const namespaces = unique(wanted.map((service) => idOf(service).namespace));
  const holders = async (): Promise<readonly KubeObject[]> =>
    (await source.list(SERVICE, '', { keep })) ??
    (
      await Promise.all(namespaces.map(async (name) => (await source.list(SERVICE, name, { keep })) ?? []))
    ).flat();
  // The ranges can be inferred, so a refusal of these reads is kept out of the notice `replica-incomplete`.
  const quiet = new ReplicaSource(source.cluster);
  const [held, [cidr]] = await Promise.all([
    pinned.size > 0 ? holders() : [],
    quiet.named(SERVICE_CIDR, clusterWide(['kubernetes'])),
  ]);
  const samples = cidr
    ? []
    : await quiet.named(SERVICE, [{ namespace: 'default', name: 'kubernetes' }, ...wanted.map(addressOf)]);
  return {
    holders: copiesOf(SERVICE, held),
    ranges: serviceRangesOf(
      cidr?.object,
      samples.map(({ object }) => object),
      wanted,
    ),
    areRangesInferred: !cidr,
  };
}
