// What the built-in admission plugins consult about a package's objects.

import type { Address } from '../../cluster/paths.ts';
import { type GroupKind, idOf, isKind } from '../../model/identity.ts';
import { textAt } from '../../model/json.ts';
import {
  INGRESS,
  INGRESS_CLASS,
  LIMIT_RANGE,
  NAMESPACE,
  POD,
  PRIORITY_CLASS,
  PVC,
  QUOTA,
  RUNTIME_CLASS,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { podTemplateOf, serviceAccountOf } from '../../model/workloads.ts';
import { clusterWide, type ReplicaSource } from './source.ts';
import { copiesOf, type Copy } from '../control-plane/storage.ts';

const ACTIVE = { spec: { finalizers: ['kubernetes'] }, status: { phase: 'Active' } };

export async function readNamespaces(source: ReplicaSource, names: readonly string[]): Promise<Copy[]> {
  const lists = names.flatMap((name) =>
    [QUOTA, LIMIT_RANGE].map((resource) => source.listed(resource, name)),
  );
  return (await Promise.all([source.named(NAMESPACE, clusterWide(names), ACTIVE), ...lists])).flat();
}

/** ServiceAccounts and classes. One that may not be read is taken to exist, so that no pod is refused for want of it. */
export async function readAccountsAndClasses(
  source: ReplicaSource,
  objects: readonly KubeObject[],
): Promise<Copy[]> {
  const pods = objects.flatMap((object) => {
    const template = podTemplateOf(object);
    return template ? [{ namespace: idOf(object).namespace, template }] : [];
  });
  const namedAt = (field: string): Address[] =>
    clusterWide(pods.flatMap(({ template }) => textAt(template, 'spec', field) ?? []));
  const has = (kind: GroupKind): boolean => objects.some((object) => isKind(idOf(object), kind));
  const accounts = pods.flatMap(({ namespace, template }) =>
    [serviceAccountOf(template), 'default'].map((name) => ({ namespace, name })),
  );
  // Any class may be the default, so all of a kind count.
  const priorities = async (): Promise<Copy[]> => {
    const all = await source.list(PRIORITY_CLASS);
    const own = namedAt('priorityClassName').filter(({ name }) => !name.startsWith('system-'));
    return all ? copiesOf(PRIORITY_CLASS, all) : source.named(PRIORITY_CLASS, own, { value: 0 });
  };
  const copies = await Promise.all([
    source.named(SERVICE_ACCOUNT, accounts, {}),
    source.named(RUNTIME_CLASS, namedAt('runtimeClassName'), { handler: 'unknown' }),
    has(POD) || has(PRIORITY_CLASS) || namedAt('priorityClassName').length > 0 ? priorities() : [],
    has(PVC) ? source.listed(STORAGE_CLASS) : [],
    has(INGRESS) ? source.listed(INGRESS_CLASS) : [],
  ]);
  return copies.flat();
}
