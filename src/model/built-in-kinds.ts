// The names by which kubectl knows the built-in kinds, for when there is no cluster to ask. A test holds them to discovery.
import type { GroupKind } from './identity.ts';

/** What a kind can be called on kubectl's command line. */
export interface KindNames extends GroupKind {
  readonly plural: string;
  /** Singular and short names. */
  readonly aliases: readonly string[];
  /** Names for sets of kinds, such as `all`. */
  readonly categories: readonly string[];
}

/** `Kind`, followed by `/short` for each short name and `+category` for each category. */
const BY_GROUP: Readonly<Record<string, string>> = {
  '': `Binding ComponentStatus/cs ConfigMap/cm Endpoints/ep Event/ev LimitRange/limits Namespace/ns Node/no
    PersistentVolumeClaim/pvc PersistentVolume/pv Pod/po+all PodTemplate ReplicationController/rc+all ResourceQuota/quota
    Secret ServiceAccount/sa Service/svc+all`,
  'admissionregistration.k8s.io': `MutatingWebhookConfiguration+api-extensions ValidatingWebhookConfiguration+api-extensions
    ValidatingAdmissionPolicy+api-extensions ValidatingAdmissionPolicyBinding+api-extensions
    MutatingAdmissionPolicy+api-extensions MutatingAdmissionPolicyBinding+api-extensions`,
  'apiextensions.k8s.io': 'CustomResourceDefinition/crd/crds+api-extensions',
  'apiregistration.k8s.io': 'APIService+api-extensions',
  apps: 'ControllerRevision DaemonSet/ds+all Deployment/deploy+all ReplicaSet/rs+all StatefulSet/sts+all',
  autoscaling: 'HorizontalPodAutoscaler/hpa+all',
  batch: 'CronJob/cj+all Job+all',
  'certificates.k8s.io': 'CertificateSigningRequest/csr',
  'coordination.k8s.io': 'Lease',
  'discovery.k8s.io': 'EndpointSlice',
  'events.k8s.io': 'Event/ev',
  'flowcontrol.apiserver.k8s.io': 'FlowSchema PriorityLevelConfiguration',
  'networking.k8s.io': 'IngressClass Ingress/ing IPAddress/ip NetworkPolicy/netpol ServiceCIDR',
  'node.k8s.io': 'RuntimeClass',
  policy: 'PodDisruptionBudget/pdb',
  'rbac.authorization.k8s.io': 'ClusterRoleBinding ClusterRole RoleBinding Role',
  'resource.k8s.io': 'DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice',
  'scheduling.k8s.io': 'PriorityClass/pc',
  'storage.k8s.io':
    'CSIDriver CSINode CSIStorageCapacity StorageClass/sc VolumeAttachment VolumeAttributesClass/vac',
};

/** The plural by the convention that all built-in kinds, and most custom ones, follow. */
export const usualPlural = (kind: string): string =>
  kind === 'Endpoints'
    ? 'endpoints'
    : `${kind
        .toLowerCase()
        .replace(/(?<=[^aeiou])y$/, 'ie')
        .replace(/(?:s|x|ch|sh)$/, '$&e')}s`;

export const builtInKinds = (): KindNames[] =>
  Object.entries(BY_GROUP).flatMap(([group, entries]) =>
    entries.split(/\s+/).map((entry) => {
      const [names = '', ...categories] = entry.split('+');
      const [kind = '', ...aliases] = names.split('/');
      return { group, kind, plural: usualPlural(kind), aliases, categories };
    }),
  );
