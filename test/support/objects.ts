import { stringifyJson } from '../../src/model/json-text.ts';

export const OWNER = 'config.k8s.io/owning-inventory';
export const ID_LABEL = 'cli-utils.sigs.k8s.io/inventory-id';
export const DEPENDS_ON = 'config.kubernetes.io/depends-on';
export const KEEP = { 'cli-utils.sigs.k8s.io/on-remove': 'keep' };

export const stream = (objects) => objects.map((object) => `${stringifyJson(object)}\n`).join('');

export const object = (apiVersion, kind, name, rest = {}) => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { name, ...rest.metadata },
});
export const withMeta = (base, metadata) => ({ ...base, metadata: { ...base.metadata, ...metadata } });
export const annotated = (base, annotations) =>
  withMeta(base, { annotations: { ...base.metadata.annotations, ...annotations } });
export const inNamespace = (namespace, ...objects) => objects.map((each) => withMeta(each, { namespace }));

export const configMap = (name, data = { a: '1' }) => object('v1', 'ConfigMap', name, { data });
export const secret = (name, stringData) => object('v1', 'Secret', name, { stringData });
export const namespace = (name, labels = undefined) =>
  object('v1', 'Namespace', name, { metadata: { labels } });
export const serviceAccount = (name, rest = {}) => object('v1', 'ServiceAccount', name, rest);
export const service = (name, spec = {}) =>
  object('v1', 'Service', name, { spec: { ports: [{ port: 80 }], ...spec } });
export const claim = (name, spec = {}) =>
  object('v1', 'PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
  });

export const podSpec = (container = {}, rest = {}) => ({
  containers: [{ name: 'app', image: 'example.invalid/app:1', ...container }],
  ...rest,
});
export const pod = (name, spec = podSpec()) => object('v1', 'Pod', name, { spec });
export const workload = (kind, name, template = podSpec(), spec = {}) =>
  object('apps/v1', kind, name, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: template },
      ...spec,
    },
  });
export const deployment = (name, template = podSpec(), spec = {}) =>
  workload('Deployment', name, template, spec);
export const job = (name, template = podSpec()) =>
  object('batch/v1', 'Job', name, { spec: { template: { spec: { restartPolicy: 'Never', ...template } } } });

const RBAC = 'rbac.authorization.k8s.io';
export const rule = (resources, verbs, apiGroups = ['']) => ({ apiGroups, resources, verbs });
export const role = (name, rules, kind = 'Role') => object(`${RBAC}/v1`, kind, name, { rules });
export const binding = (name, roleRef, user, kind = 'RoleBinding') =>
  object(`${RBAC}/v1`, kind, name, {
    roleRef: { apiGroup: RBAC, kind: roleRef.kind, name: roleRef.metadata.name },
    subjects: [{ kind: 'User', name: user }],
  });

export const crdVersion = (spec, name = 'v1', rest = {}) => ({
  name,
  served: true,
  storage: name === 'v1',
  ...rest,
  schema: { openAPIV3Schema: { type: 'object', properties: { spec, status: ANYTHING } } },
});
export const ANYTHING = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
export const crd = (
  group,
  kind,
  versions = [crdVersion(ANYTHING)],
  scope = 'Namespaced',
  plural = `${kind.toLowerCase()}s`,
) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope, names: { kind, plural }, versions },
  });
