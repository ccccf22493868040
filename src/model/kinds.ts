// The built-in kinds that kubeplan treats specially. Their URLs are stable, so they need no discovery.
import type { Resource } from './identity.ts';

const namespaced = (group: string, kind: string, plural: string): Resource => ({
  group,
  version: 'v1',
  kind,
  plural,
  namespaced: true,
});
const clusterWide = (group: string, kind: string, plural: string): Resource => ({
  ...namespaced(group, kind, plural),
  namespaced: false,
});

export const RBAC_GROUP = 'rbac.authorization.k8s.io';
export const ADMISSION_GROUP = 'admissionregistration.k8s.io';

/** Some groups under k8s.io, such as the Gateway API's, are made by CRDs. */
export const isBuiltInGroup = (group: string): boolean =>
  /^(?:[a-z]*|(?:(?:rbac\.)?authorization|authentication|events|internal\.apiserver|storagemigration|networking|storage|scheduling|admissionregistration|apiextensions|apiregistration|node|coordination|discovery|certificates|resource|flowcontrol\.apiserver)\.k8s\.io)$/.test(
    group,
  );

export const CONFIG_MAP = namespaced('', 'ConfigMap', 'configmaps');
export const SECRET = namespaced('', 'Secret', 'secrets');
export const NAMESPACE = clusterWide('', 'Namespace', 'namespaces');
export const CRD = clusterWide(
  'apiextensions.k8s.io',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);
export const API_SERVICE = clusterWide('apiregistration.k8s.io', 'APIService', 'apiservices');
export const POD = namespaced('', 'Pod', 'pods');
export const SERVICE = namespaced('', 'Service', 'services');
export const SERVICE_ACCOUNT = namespaced('', 'ServiceAccount', 'serviceaccounts');
export const PVC = namespaced('', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const PV = clusterWide('', 'PersistentVolume', 'persistentvolumes');
export const NODE = clusterWide('', 'Node', 'nodes');
export const QUOTA = namespaced('', 'ResourceQuota', 'resourcequotas');
export const LIMIT_RANGE = namespaced('', 'LimitRange', 'limitranges');
export const JOB = namespaced('batch', 'Job', 'jobs');
export const CRON_JOB = namespaced('batch', 'CronJob', 'cronjobs');
export const DEPLOYMENT = namespaced('apps', 'Deployment', 'deployments');
export const STATEFUL_SET = namespaced('apps', 'StatefulSet', 'statefulsets');
export const DAEMON_SET = namespaced('apps', 'DaemonSet', 'daemonsets');
export const REPLICA_SET = namespaced('apps', 'ReplicaSet', 'replicasets');
export const REPLICATION_CONTROLLER = namespaced('', 'ReplicationController', 'replicationcontrollers');
export const CONTROLLER_REVISION = namespaced('apps', 'ControllerRevision', 'controllerrevisions');
export const EVENT = namespaced('', 'Event', 'events');
export const DISRUPTION_BUDGET = namespaced('policy', 'PodDisruptionBudget', 'poddisruptionbudgets');
export const CSI_NODE = clusterWide('storage.k8s.io', 'CSINode', 'csinodes');
export const INGRESS = namespaced('networking.k8s.io', 'Ingress', 'ingresses');
export const STORAGE_CLASS = clusterWide('storage.k8s.io', 'StorageClass', 'storageclasses');
export const PRIORITY_CLASS = clusterWide('scheduling.k8s.io', 'PriorityClass', 'priorityclasses');
export const RUNTIME_CLASS = clusterWide('node.k8s.io', 'RuntimeClass', 'runtimeclasses');
export const INGRESS_CLASS = clusterWide('networking.k8s.io', 'IngressClass', 'ingressclasses');
export const SERVICE_CIDR = clusterWide('networking.k8s.io', 'ServiceCIDR', 'servicecidrs');
export const POLICY = clusterWide(
  ADMISSION_GROUP,
  'ValidatingAdmissionPolicy',
  'validatingadmissionpolicies',
);
export const POLICY_BINDING = clusterWide(
  ADMISSION_GROUP,
  'ValidatingAdmissionPolicyBinding',
  'validatingadmissionpolicybindings',
);
export const MUTATING_WEBHOOKS = clusterWide(
  ADMISSION_GROUP,
  'MutatingWebhookConfiguration',
  'mutatingwebhookconfigurations',
);
export const VALIDATING_WEBHOOKS = clusterWide(
  ADMISSION_GROUP,
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);
export const ACCESS_REVIEW = clusterWide(
  'authorization.k8s.io',
  'SelfSubjectAccessReview',
  'selfsubjectaccessreviews',
);
export const ROLE = namespaced(RBAC_GROUP, 'Role', 'roles');
export const CLUSTER_ROLE = clusterWide(RBAC_GROUP, 'ClusterRole', 'clusterroles');

export const KPT_GROUP = 'kpt.dev';
export const RESOURCE_GROUP: Resource = {
  ...namespaced(KPT_GROUP, 'ResourceGroup', 'resourcegroups'),
  version: 'v1alpha1',
};
export const KPTFILE = { group: KPT_GROUP, kind: 'Kptfile' };
export const FLUX_KUSTOMIZATION = { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' };
export const FLUX_HELM_RELEASE = { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' };
