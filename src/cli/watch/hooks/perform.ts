// Carries out a hook's operations: the only writes of a watch.

import { setTimeout as sleep } from 'node:timers/promises';
import { type DeleteOptions, Writer } from '../../../cluster/changes.ts';
import { failed, failureOf, isNotFound, type Result, succeeded } from '../../../cluster/failure.ts';
import type { Address } from '../../../cluster/paths.ts';
import { Reader } from '../../../cluster/reader.ts';
import { serverWords } from '../../../cluster/server-words.ts';
import { UserError } from '../../../model/errors.ts';
import { isKind, qualifiedName, type Resource } from '../../../model/identity.ts';
import { isEqual } from '../../../model/json.ts';
import { SECRET } from '../../../model/kinds.ts';
import { isKubeObject, type KubeObject, withMetadata } from '../../../model/object.ts';
import { compileJq } from './jq.ts';
import type { MonitorHost } from './monitor.ts';
import type { HookOperation } from './operations.ts';

export interface Performer extends Pick<MonitorHost, 'cluster' | 'rediscover'> {
  readonly writer: Writer;
}

const MANAGER = 'kubeplan-hook';
const MOST_ATTEMPTS = 5;
const DELETE_WAIT_MS = 20_000;

interface Place {
  readonly resource: Resource;
  readonly address: Address;
  readonly reader: Reader;
  readonly writer: Writer;
}

/** Read, edit and write back, again if another write came between. */
async function rewrite(
  { resource, address, reader, writer }: Place,
  edit: (live: KubeObject) => KubeObject,
  subresource?: string,
): Promise<Result<unknown>> {
  for (let attempt = 1; ; attempt++) {
    const read = await reader.get(resource, address);
    if (!read.ok) return read;
    if (!read.value) return failed(failureOf(404, { reason: 'NotFound', message: 'it does not exist' }, ''));
    const next = edit(read.value);
    if (isEqual(next, read.value)) return read;
    const answer = await writer.update(
      resource,
      withMetadata(next, { resourceVersion: read.value.metadata.resourceVersion }),
      MANAGER,
      subresource,
    );
    if (answer.ok || answer.failure.status !== 409 || attempt === MOST_ATTEMPTS) return answer;
  }
}

async function remove(
  { resource, address, reader, writer }: Place,
  propagation: DeleteOptions['propagation'],
): Promise<Result<unknown>> {
  const answer = await writer.delete(resource, address, { propagation });
  if (!answer.ok || propagation !== 'Foreground') return answer;
  for (const deadline = Date.now() + DELETE_WAIT_MS; Date.now() < deadline; await sleep(250)) {
    const read = await reader.get(resource, address);
    if (!read.ok || !read.value || read.value.metadata.uid !== answer.value.metadata.uid) return read;
  }
  throw new UserError(
    `${resource.kind} ${qualifiedName(address)} is still there ${DELETE_WAIT_MS / 1000} s after its delete`,
  );
}

async function send(operation: HookOperation, place: Place): Promise<Result<unknown>> {
  const { resource, address, writer } = place;
  if (operation.is === 'delete') return remove(place, operation.propagation);
  if ('object' in operation) {
    const object = withMetadata(operation.object, { namespace: address.namespace || undefined });
    const created = await writer.create(resource, object, MANAGER);
    if (created.ok || created.failure.reason !== 'AlreadyExists' || operation.is === 'Create') return created;
    return operation.is === 'CreateOrUpdate' ? rewrite(place, () => object) : succeeded(undefined);
  }
  const { is, patch, subresource } = operation;
  if (is !== 'JQPatch')
    return writer.patch(resource, address, {
      type: is === 'JSONPatch' ? 'json' : 'merge',
      body: patch,
      manager: MANAGER,
      subresource,
      once: is === 'JSONPatch',
    });
  const filter = await compileJq(String(patch));
  return rewrite(
    place,
    (live) => {
      const result = filter(live);
      if (isKubeObject(result)) return result;
      throw new UserError(`the jqFilter of a JQPatch must give the whole ${live.kind}`);
    },
    subresource,
  );
}

/** A failure is thrown. */
export async function perform(
  operation: HookOperation,
  { cluster, rediscover, writer }: Performer,
): Promise<void> {
  const { kind, apiVersion, name } = operation;
  const resource =
    cluster.mapper.named(kind, apiVersion) ?? (await rediscover()).mapper.named(kind, apiVersion);
  if (!resource) throw new UserError(`the patch file names ${kind}, which the cluster does not serve`);
  const address = { name, namespace: resource.namespaced ? operation.namespace || cluster.namespace : '' };
  const answer = await send(operation, { resource, address, reader: cluster.reader, writer });
  const mayBeMissing = operation.is === 'delete' || ('patch' in operation && operation.ignoreMissing);
  if (answer.ok || (mayBeMissing && isNotFound(answer.failure))) return;
  const words = serverWords(answer.failure, isKind(resource, SECRET));
  throw new UserError(`its ${operation.is} of ${resource.kind} ${qualifiedName(address)} failed: ${words}`);
}
