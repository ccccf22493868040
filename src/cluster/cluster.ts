import type { Resource } from '../model/identity.ts';
import { textAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { ClusterInfo } from '../model/plan.ts';
import type { Access } from './access.ts';
import { DryRunner } from './changes.ts';
import { discover, discoverVersion, FIRST_CONTACT_MS } from './discovery.ts';
import type { Failure } from './failure.ts';
import type { Transport } from './http/transport.ts';
import { Mapper } from './mapper.ts';
import { Reader } from './reader.ts';
import { required } from './required.ts';

/** A cluster as planning sees it: it can be read and asked what would happen, and nothing else. */
export interface Cluster {
  readonly info: ClusterInfo;
  /** The namespace of objects that name none. */
  readonly namespace: string;
  readonly mapper: Mapper;
  readonly reader: Reader;
  readonly dryRun: DryRunner;
  dryRunAs(user: string): DryRunner;
  /** The identity only reads. What it may not read is then skipped, where otherwise it is an Error. */
  readonly readOnly: boolean;
  /** Why a refusal says nothing about the object, as a sentence: a local API server lacks some of what its cluster has. */
  excuse(resource: Resource, failure: Failure, object: KubeObject): string | undefined;
}

async function discoverMapper(reader: Reader, server: string): Promise<Mapper> {
  return new Mapper(await discover(reader, server), (group, version) =>
    discoverVersion(reader, group, version),
  );
}

export async function openCluster(access: Access, transport: Transport): Promise<Cluster> {
  const reader = new Reader(transport);
  const server = access.server.origin + access.server.pathname.replace(/\/$/, '');
  const [mapper, about] = await Promise.all([
    discoverMapper(reader, server),
    reader.document('/version', {
      patienceMs: FIRST_CONTACT_MS,
      expects: (answer) => 'gitVersion' in answer,
    }),
  ]);
  const version = textAt(required(about, `reach the cluster at ${server}`), 'gitVersion') ?? '';
  return {
    info: { context: access.context, server, version },
    namespace: access.namespace,
    mapper,
    reader,
    dryRun: new DryRunner(transport),
    dryRunAs: (user) => new DryRunner(transport.impersonating(user)),
    readOnly: transport.readOnly,
    excuse: () => undefined,
  };
}
