import type { GroupKind } from '../../model/identity.ts';
import { type Json, textAt } from '../../model/json.ts';
import {
  API_SERVICE,
  CLUSTER_ROLE,
  DEPLOYMENT,
  FLUX_HELM_RELEASE,
  FLUX_KUSTOMIZATION,
  INGRESS,
  INGRESS_CLASS,
  MUTATING_WEBHOOKS,
  PRIORITY_CLASS,
  RBAC_GROUP,
  REPLICA_SET,
  REPLICATION_CONTROLLER,
  ROLE,
  RUNTIME_CLASS,
  SECRET,
  SERVICE,
  SERVICE_ACCOUNT,
  STATEFUL_SET,
  VALIDATING_WEBHOOKS,
} from '../../model/kinds.ts';
import { LISTENER, LISTENER_CLASS } from './stackable.ts';

// The references that are one name at one place. To follow another, add a row.

export type Target = GroupKind & { readonly namespaced: boolean };

export interface ReferenceRow {
  readonly from: readonly GroupKind[];
  /** Keys between dots, with lists searched on the way. It leads to a name, or to a map with a `name`. */
  readonly path: string;
  /** The kinds that it can name. The first is meant unless the map has a `kind`. */
  readonly to: readonly [Target, ...Target[]];
  /** How a message names the place. */
  readonly place: string;
  /** Paths from that map to the port or listener that the target must have. */
  readonly keys?: readonly string[];
  /** The map may name any other namespaced kind too. */
  readonly isOpen?: boolean;
  /** The map may have a `namespace`. */
  readonly crosses?: boolean;
  readonly unless?: (reference: Json) => boolean;
}

const inGroup = (group: string, ...kinds: string[]): GroupKind[] => kinds.map((kind) => ({ group, kind }));

const GATEWAY_GROUP = 'gateway.networking.k8s.io';
export const GATEWAY: Target = { group: GATEWAY_GROUP, kind: 'Gateway', namespaced: true };
const ROUTES = inGroup(GATEWAY_GROUP, 'HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute');
const AUTOSCALER = inGroup('autoscaling', 'HorizontalPodAutoscaler');

const INGRESS_BACKEND = {
  from: [INGRESS],
  to: [SERVICE],
  place: 'a backend',
  keys: ['port.name', 'port.number'],
  // For AWS's controller, this port name makes the "Service" the name of an annotation.
  unless: (backend: Json) => textAt(backend, 'port', 'name') === 'use-annotation',
} as const;

export const REFERENCE_TABLE: readonly ReferenceRow[] = [
  { ...INGRESS_BACKEND, path: 'spec.defaultBackend.service' },
  { ...INGRESS_BACKEND, path: 'spec.rules.http.paths.backend.service' },
  { from: [INGRESS], path: 'spec.tls.secretName', to: [SECRET], place: 'its TLS' },
  { from: [INGRESS], path: 'spec.ingressClassName', to: [INGRESS_CLASS], place: 'ingressClassName' },
  {
    from: ROUTES,
    path: 'spec.rules.backendRefs',
    to: [SERVICE],
    place: 'a backend',
    keys: ['port'],
    crosses: true,
  },
  {
    from: ROUTES,
    path: 'spec.parentRefs',
    to: [GATEWAY, SERVICE],
    place: 'parentRefs',
    keys: ['sectionName'],
    crosses: true,
  },
  {
    from: AUTOSCALER,
    path: 'spec.scaleTargetRef',
    to: [DEPLOYMENT, STATEFUL_SET, REPLICA_SET, REPLICATION_CONTROLLER],
    place: 'scaleTargetRef',
    isOpen: true,
  },
  { from: inGroup(RBAC_GROUP, 'RoleBinding'), path: 'roleRef', to: [ROLE, CLUSTER_ROLE], place: 'roleRef' },
  { from: inGroup(RBAC_GROUP, 'ClusterRoleBinding'), path: 'roleRef', to: [CLUSTER_ROLE], place: 'roleRef' },
  {
    from: [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS],
    path: 'webhooks.clientConfig.service',
    to: [SERVICE],
    place: 'a webhook',
    keys: ['port'],
    crosses: true,
  },
  {
    from: [API_SERVICE],
    path: 'spec.service',
    to: [SERVICE],
    place: 'the API',
    keys: ['port'],
    crosses: true,
  },
  { from: [SERVICE_ACCOUNT], path: 'imagePullSecrets', to: [SECRET], place: 'imagePullSecrets' },
  ...[FLUX_KUSTOMIZATION, FLUX_HELM_RELEASE].map((kind): ReferenceRow => ({
    from: [kind],
    path: 'spec.dependsOn',
    to: [{ ...kind, namespaced: true }],
    place: 'dependsOn',
    crosses: true,
    // The Flux Operator makes the root Kustomization, so that is in no plan.
    unless: (dependency) => textAt(dependency, 'name') === 'flux-system',
  })),
  { from: [LISTENER], path: 'spec.className', to: [LISTENER_CLASS], place: 'className' },
];

/** The same for every kind with a pod template, from the template on. */
export const TEMPLATE_TABLE: readonly Omit<ReferenceRow, 'from'>[] = [
  { path: 'spec.imagePullSecrets', to: [SECRET], place: 'imagePullSecrets' },
  { path: 'spec.priorityClassName', to: [PRIORITY_CLASS], place: 'priorityClassName' },
  { path: 'spec.runtimeClassName', to: [RUNTIME_CLASS], place: 'runtimeClassName' },
];
