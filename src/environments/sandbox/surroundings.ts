// What the real cluster has around the base's objects, from its controllers or its administrators.
import { type Patch, Writer } from '../../cluster/changes.ts';
import type { Session } from '../../cluster/connect.ts';
import type { Transport } from '../../cluster/http/transport.ts';
import type { Address } from '../../cluster/paths.ts';
import { required } from '../../cluster/required.ts';
import { groupBy, indexBy } from '../../model/collections.ts';
import {
  describeId,
  DNS_LABEL,
  DNS_NAME,
  idOf,
  isKind,
  keyOf,
  type ObjectId,
  type Resource,
} from '../../model/identity.ts';
import { at, type JsonObject, mapValues, numberAt, recordAt, textAt } from '../../model/json.ts';
import { POD, PRIORITY_CLASS, PVC, QUOTA, RUNTIME_CLASS, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { formatQuantity } from '../../model/quantity.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import { isInScope, usageOf } from '../../plan/checks/usage.ts';
import { type Copy, placeholder } from '../control-plane/storage.ts';
import { manifestsAndHooks, type SandboxContents } from './contents.ts';
import type { Seeded } from './seed.ts';

/** Admission refuses a Pod whose account or class is missing, and the real cluster has more of those than the repository. */
export function standInsForPods({ deployed, branch }: SandboxContents): Copy[] {
  const declared = new Set(
    [...deployed, ...branch].flatMap(({ package: given }) =>
      given.manifests.flatMap(({ object }) => {
        const id = idOf(object);
        return ['', id.namespace || given.namespace].map((namespace) => keyOf({ ...id, namespace }));
      }),
    ),
  );
  const wanted = [...deployed, ...branch].flatMap(({ package: given }) =>
    manifestsAndHooks(given).flatMap(({ object: pod }) => {
      if (!isKind(idOf(pod), POD)) return [];
      const namespace = pod.metadata.namespace || given.namespace;
      const classAt = (field: string): Address => ({ namespace: '', name: textAt(pod, 'spec', field) ?? '' });
      return [
        placeholder(SERVICE_ACCOUNT, { namespace, name: serviceAccountOf(pod) }),
        placeholder(PRIORITY_CLASS, classAt('priorityClassName'), {
          value: (numberAt(pod, 'spec', 'priority') ?? 0) | 0,
        }),
        placeholder(RUNTIME_CLASS, classAt('runtimeClassName'), { handler: 'unknown' }),
      ];
    }),
  );
  return wanted.filter(({ resource, object }) => {
    const id = idOf(object);
    const isBuiltIn = resource === SERVICE_ACCOUNT ? id.name === 'default' : id.name.startsWith('system-');
    const isAddress = DNS_NAME.test(id.name) && (!resource.namespaced || DNS_LABEL.test(id.namespace));
    return isAddress && !isBuiltIn && !declared.has(keyOf(id));
  });
}

async function setStatus(
  transport: Transport,
  resource: Resource,
  id: ObjectId,
  status: JsonObject,
): Promise<void> {
  const patch: Patch = {
    type: 'merge',
    body: { status },
    manager: 'kube-controller-manager',
    subresource: 'status',
  };
  required(
    await new Writer(transport).patch(resource, id, patch),
    `set the status of ${describeId(id)} in the sandbox`,
  );
}

/** No controller runs here to bind a claim, and only a bound one may grow. */
export async function bindClaims(seeded: readonly Seeded[], { transport }: Session): Promise<void> {
  const claims = seeded.filter(
    ({ app, desiredObject, problem }) => app !== undefined && !problem && isKind(desiredObject.id, PVC),
  );
  await Promise.all(
    claims.map(({ desiredObject: { id }, desired }) =>
      setStatus(transport, PVC, id, {
        phase: 'Bound',
        capacity: at(desired, 'spec', 'resources', 'requests'),
      }),
    ),
  );
}

/** What pods use is added up from their workloads, among the findings. */
const isAboutPods = (resource: string): boolean =>
  resource !== 'requests.storage' &&
  /^(?:(?:count\/)?pods$|cpu$|memory$|ephemeral-storage$|hugepages-|requests\.|limits\.)/.test(resource);

/** The status that its controller would give a quota. The real cluster has more objects, so it has used at least this. */
export function quotaStatusOf(quota: KubeObject, objects: readonly Copy[]): JsonObject {
  const hard = mapValues(recordAt(quota, 'spec', 'hard'), (amount, resource) =>
    isAboutPods(resource) ? undefined : amount,
  );
  const usages = objects
    .filter(({ object }) => isInScope(quota, object))
    .map(({ object, resource }) => usageOf(object, resource));
  const used = mapValues(hard, (_amount, resource) =>
    formatQuantity(usages.reduce((sum, usage) => sum + (usage.get(resource) ?? 0n), 0n)),
  );
  return { hard, used };
}

/** A quota is enforced only as its status has it. */
export async function countQuotas(seeded: readonly Seeded[], { transport }: Session): Promise<void> {
  const held = indexBy(
    seeded.filter(({ problem }) => !problem),
    ({ desiredObject }) => keyOf(desiredObject.id),
  );
  const copies = [...held.values()].flatMap(({ desiredObject: { resource }, desired }) =>
    resource ? [{ resource, object: desired }] : [],
  );
  const byNamespace = groupBy(copies, ({ object }) => idOf(object).namespace);
  await Promise.all(
    copies
      .filter(({ resource }) => isKind(resource, QUOTA))
      .map(({ object }) =>
        setStatus(
          transport,
          QUOTA,
          idOf(object),
          quotaStatusOf(object, byNamespace.get(idOf(object).namespace) ?? []),
        ),
      ),
  );
}
