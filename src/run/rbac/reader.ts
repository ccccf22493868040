// The reads that `plan --read-only` makes for a package.

import { crdOf } from '../../model/crd.ts';
import { isKind, type Resource } from '../../model/identity.ts';
import { textAt } from '../../model/json.ts';
import {
  CRD,
  INGRESS,
  INGRESS_CLASS,
  isBuiltInGroup,
  LIMIT_RANGE,
  MUTATING_WEBHOOKS,
  NAMESPACE,
  POLICY,
  POLICY_BINDING,
  PRIORITY_CLASS,
  PVC,
  QUOTA,
  RUNTIME_CLASS,
  SERVICE,
  SERVICE_ACCOUNT,
  SERVICE_CIDR,
  STORAGE_CLASS,
  VALIDATING_WEBHOOKS,
} from '../../model/kinds.ts';
import { clusterIpsOf, nodePortsOf } from '../../model/services.ts';
import { podTemplateOf } from '../../model/workloads.ts';
import type { Needs, Right } from './ci-identity.ts';
import { READ } from './needs.ts';

export function readRights({ objects, reads, absentNamespaces }: Needs): Right[] {
  const everywhere = (...resources: Resource[]): Right[] =>
    resources.map((resource) => ({ namespace: '', resource, verbs: READ }));
  const byName = (resource: Resource, name: string | undefined, namespace = ''): Right[] =>
    name ? [{ namespace, resource, verbs: ['get'], name }] : [];
  const rights = objects.flatMap(({ id, resource, manifest }): Right[] => {
    const [{ namespace }, template] = [id, podTemplateOf(manifest)];
    const around = namespace ? [QUOTA, LIMIT_RANGE, ...(template ? [SERVICE_ACCOUNT] : [])] : [];
    return [
      ...[resource, ...around].map((each) => ({ namespace, resource: each, verbs: READ })),
      ...byName(NAMESPACE, namespace),
      ...byName(CRD, isBuiltInGroup(id.group) ? undefined : crdOf(resource).name),
      ...byName(RUNTIME_CLASS, textAt(template, 'spec', 'runtimeClassName')),
      ...(template ? everywhere(PRIORITY_CLASS) : []),
      ...(isKind(id, PVC) ? everywhere(STORAGE_CLASS) : []),
      ...(isKind(id, INGRESS) ? everywhere(INGRESS_CLASS) : []),
      ...(isKind(id, SERVICE)
        ? [...byName(SERVICE_CIDR, 'kubernetes'), ...byName(SERVICE, 'kubernetes', 'default')]
        : []),
      ...(isKind(id, SERVICE) && clusterIpsOf(manifest).length + nodePortsOf(manifest).length > 0
        ? everywhere(SERVICE)
        : []),
    ];
  });
  return [
    ...rights,
    ...everywhere(POLICY, POLICY_BINDING, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS),
    ...reads,
  ].map((right) => (absentNamespaces.has(right.namespace) ? { ...right, namespace: '' } : right));
}
