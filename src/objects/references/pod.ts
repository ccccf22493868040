// Everything about where a pod runs and how it is reached.
import { isIP } from 'node:net';
import { groupBy, unique } from '../../model/collections.ts';
import { idOf, isKind, keyOf, named, type ObjectId } from '../../model/identity.ts';
import { at, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { NODE, POD, STATEFUL_SET } from '../../model/kinds.ts';
import { ABSENT, type Found, foundValue, type Lookup } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import { type BrokenLink, brokenLink, notFound } from './broken-link.ts';
import { referencesOf } from './references.ts';
import { POD_LISTENERS, type Scope } from './stackable.ts';
import { type ListenerLink, resolveVolumes, type VolumeLinks } from './volumes.ts';

export interface ListenerAddress {
  readonly address: string;
  readonly addressType: string;
  readonly ports: JsonObject;
}

export interface ResolvedVolume extends Omit<VolumeLinks, 'listener' | 'secret'> {
  readonly listener?: ListenerLink & { readonly addresses: readonly ListenerAddress[] };
  /** `addresses` are the names and IPs that its scopes stand for. */
  readonly secret?: {
    readonly class?: string;
    readonly scopes: readonly string[];
    readonly addresses: readonly string[];
  };
}

export interface ResolvedPod {
  /** Absent for the template of a workload that has no pods. */
  readonly name?: string;
  readonly ips: readonly string[];
  readonly headlessService?: string;
  readonly dnsNames: readonly string[];
  readonly node?: {
    readonly name: string;
    readonly internalAddresses: readonly string[];
    readonly externalAddresses: readonly string[];
  };
  /** Null if a broken link hides it. */
  readonly tiedToNode: boolean | null;
  readonly volumes: readonly ResolvedVolume[];
  readonly references: readonly (ObjectId & {
    readonly optional: boolean;
    readonly state: Found<unknown>['state'];
  })[];
  readonly errors: readonly BrokenLink[];
}

async function nodeOf(
  pod: KubeObject,
  lookup: Lookup,
): Promise<{ node?: ResolvedPod['node']; errors: BrokenLink[] }> {
  const name = textAt(pod, 'spec', 'nodeName');
  if (!name)
    return { errors: [brokenLink('NoNode', idOf(pod), undefined, 'is not scheduled yet', 'pending')] };
  const id = named(NODE, '', name);
  const found = await lookup.get(id);
  const ofType = (type: string): string[] =>
    listAt(foundValue(found), 'status', 'addresses')
      .filter((entry) => at(entry, 'type') === type)
      .map((entry) => textAt(entry, 'address') ?? '');
  const [internal, external] = [ofType('InternalIP'), ofType('ExternalIP')];
  const node = { name, internalAddresses: internal.filter(isIP), externalAddresses: external.filter(isIP) };
  return {
    node,
    errors:
      found.state === 'found'
        ? illegal([...internal, ...external], id, undefined)
        : [notFound('GetNode', id, undefined, found)],
  };
}

const illegal = (ips: readonly string[], owner: ObjectId, volume: string | undefined): BrokenLink[] =>
  ips
    .filter((ip) => !isIP(ip))
    .map((ip) => brokenLink('IllegalAddress', owner, volume, `has "${ip}", which is not an IP address`));

/** `needed` are the volumes that a secret's scope names. For other listener volumes, having no address yet is no fault. */
async function listenerAddresses(
  pod: KubeObject,
  volumes: readonly string[],
  needed: readonly string[],
  lookup: Lookup,
): Promise<{ addresses: Map<string, ListenerAddress[]>; errors: BrokenLink[] }> {
  const { uid } = pod.metadata;
  const id = named(POD_LISTENERS, idOf(pod).namespace, `pod-${uid}`);
  const found = uid && volumes.length > 0 ? await lookup.get(id) : ABSENT;
  const addresses = new Map(
    volumes.map((volume) => [
      volume,
      listAt(foundValue(found), 'spec', 'listeners', volume, 'ingressAddresses').map((entry) => ({
        address: textAt(entry, 'address') ?? '',
        addressType: textAt(entry, 'addressType') ?? '',
        ports: recordAt(entry, 'ports'),
      })),
    ]),
  );
  const errors = [...addresses].flatMap(([volume, entries]) => {
    if (entries.length > 0)
      return illegal(
        entries.filter(({ addressType }) => addressType === 'IP').map(({ address }) => address),
        id,
        volume,
      );
    if (!needed.includes(volume)) return [];
    if (!uid) return [brokenLink('NoPodUid', idOf(pod), volume, 'has no uid')];
    return [
      found.state === 'found'
        ? brokenLink('NoPodListenerAddresses', id, volume, 'has no addresses for this volume')
        : notFound('GetPodListeners', id, volume, found),
    ];
  });
  return { addresses, errors };
}

async function referenceStates(owner: KubeObject, lookup: Lookup): Promise<ResolvedPod['references']> {
  const byObject = [...groupBy(referencesOf(owner), ({ id }) => keyOf(id)).values()];
  return Promise.all(
    byObject.map(async (uses) => ({
      ...uses[0].id,
      optional: uses.every(({ optional }) => optional),
      state: (await lookup.get(uses[0].id)).state,
    })),
  );
}

/** `owner` is a Pod, or a workload that stands for the pods it does not have yet. */
export async function resolvePod(
  owner: KubeObject,
  lookup: Lookup,
  clusterDomain: string,
): Promise<ResolvedPod> {
  const id = idOf(owner);
  const isPod = isKind(id, POD);
  const [links, { node, errors: nodeErrors }, references] = await Promise.all([
    resolveVolumes(owner, lookup, !isPod),
    isPod ? nodeOf(owner, lookup) : { node: undefined, errors: [] },
    referenceStates(owner, lookup),
  ]);
  const needed = links.volumes
    .flatMap(({ secret }) => secret?.scopes ?? [])
    .flatMap((scope) => (scope.type === 'listener-volume' ? [scope.name] : []));
  const listeners = await listenerAddresses(
    owner,
    node ? links.volumes.filter(({ listener }) => listener).map(({ name }) => name) : [],
    needed,
    lookup,
  );

  const reported = listAt(owner, 'status', 'podIPs').map((entry) => textAt(entry, 'ip') ?? '');
  const ips = reported.filter(isIP);
  const serviceName = (name: string): string => `${name}.${id.namespace}.svc.${clusterDomain}`;
  const subdomain =
    (isKind(id, STATEFUL_SET)
      ? textAt(owner, 'spec', 'serviceName')
      : textAt(podTemplateOf(owner), 'spec', 'subdomain')) || undefined;
  const namesAs = (host: string): string[] =>
    subdomain ? [serviceName(subdomain), ...(isPod ? [`${host}.${serviceName(subdomain)}`] : [])] : [];
  const addressesFor = (scope: Scope): readonly string[] => {
    switch (scope.type) {
      case 'node':
        return node ? [node.name, ...node.internalAddresses, ...node.externalAddresses] : [];
      case 'pod':
        return [...namesAs(id.name), ...ips];
      case 'service':
        return [serviceName(scope.name)];
      case 'listener-volume':
        return listeners.addresses.get(scope.name)?.map(({ address }) => address) ?? [];
    }
  };
  return {
    name: isPod ? id.name : undefined,
    ips,
    headlessService: subdomain,
    dnsNames: namesAs(textAt(owner, 'spec', 'hostname') || id.name),
    node,
    tiedToNode: links.tiedToNode ?? null,
    volumes: links.volumes.map(({ listener, secret, ...volume }) => ({
      ...volume,
      listener: listener && { ...listener, addresses: listeners.addresses.get(volume.name) ?? [] },
      secret: secret && {
        class: secret.class,
        scopes: secret.scopes.map((scope) => ('name' in scope ? `${scope.type}=${scope.name}` : scope.type)),
        addresses: unique(secret.scopes.flatMap(addressesFor)),
      },
    })),
    references,
    errors: [...links.errors, ...nodeErrors, ...illegal(reported, id, undefined), ...listeners.errors],
  };
}
