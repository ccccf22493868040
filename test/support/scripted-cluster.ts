// A cluster whose answers are written by hand, for the planner's own decisions. It accepts every dry-run that a test does
// not refuse, and knows no defaults and no admission: what a real server answers is for the e2e tests.
import { DryRunner } from '../../src/cluster/changes.ts';
import { failed, failureOf, succeeded } from '../../src/cluster/failure.ts';
import { Mapper } from '../../src/cluster/mapper.ts';
import { collectionPath, objectPath } from '../../src/cluster/paths.ts';
import { Reader } from '../../src/cluster/reader.ts';
import { groupBy } from '../../src/model/collections.ts';
import { resourcesDefinedBy } from '../../src/model/crd.ts';
import { idOf } from '../../src/model/identity.ts';
import { applyLocally } from '../../src/objects/ssa/local-apply.ts';
import { makePlans } from '../../src/plan/planner.ts';
import { withMeta } from './objects.ts';

const BUILT_IN = {
  '': 'ConfigMap Secret Service ServiceAccount Pod PersistentVolumeClaim ResourceQuota LimitRange /Namespace /PersistentVolume',
  apps: 'Deployment StatefulSet',
  batch: 'Job',
  'rbac.authorization.k8s.io': 'Role RoleBinding /ClusterRole',
  'apiextensions.k8s.io': '/CustomResourceDefinition',
  'scheduling.k8s.io': '/PriorityClass',
  'storage.k8s.io': '/StorageClass',
  'admissionregistration.k8s.io':
    '/ValidatingWebhookConfiguration /ValidatingAdmissionPolicy /ValidatingAdmissionPolicyBinding',
};

const KINDS = Object.entries(BUILT_IN).flatMap(([group, words]) =>
  words.split(' ').map((word) => {
    const kind = word.replace('/', '');
    const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s`;
    return { group, version: 'v1', kind, plural, namespaced: !word.startsWith('/') };
  }),
);

export const refusal = (status, message, rest = {}) => failureOf(status, { message, ...rest }, '');

/** `refuse` is shown each request with its parsed body, and may give a failure. Objects without a namespace are in `shop`. */
export function scriptedCluster(given = [], refuse = (request) => request && undefined) {
  const crds = given.filter(({ kind }) => kind === 'CustomResourceDefinition');
  const resources = [...KINDS, ...resourcesDefinedBy(crds)].map((resource) => ({
    ...resource,
    verbs: ['list', 'delete'],
    aliases: [],
    categories: [],
  }));
  const versions = [...groupBy(resources, ({ group, version }) => `${group}/${version}`).values()];
  const mapper = new Mapper(
    versions.map((own) => ({ group: own[0].group, version: own[0].version, resources: own })),
    async () => undefined,
  );
  const stored = given.map((object) => {
    const resource = mapper.preferred(idOf(object));
    const namespace = resource.namespaced ? (object.metadata.namespace ?? 'shop') : undefined;
    const live = withMeta(object, { namespace, uid: `uid-${object.metadata.name}`, resourceVersion: '5' });
    const lists = [collectionPath(resource, ''), collectionPath(resource, namespace ?? '')];
    return { live, path: objectPath(resource, idOf(live)), lists };
  });
  const isCollection = (path) => resources.some(({ plural }) => path.endsWith(`/${plural}`));
  const sent = [];

  function answer({ method, path, body, manager }) {
    const live = stored.find((each) => each.path === path)?.live;
    if (method === 'GET' && isCollection(path))
      return succeeded({
        items: stored.filter(({ lists }) => lists.includes(path)).map((each) => each.live),
      });
    if (method === 'POST') return { ...succeeded(body), status: 201 };
    if (method === 'PATCH' && !Array.isArray(body))
      return succeeded(applyLocally(live, body, manager).object);
    if (method === 'PUT') return succeeded(body);
    return live
      ? succeeded(live)
      : failed(refusal(404, 'absent', { reason: 'NotFound', details: { name: path } }));
  }
  const client = {
    async send({ method, path: target, body }) {
      const { pathname: path, searchParams: query } = new URL(target, 'https://cluster.invalid');
      const [manager, force] = [query.get('fieldManager'), query.has('force')];
      const request = { method, path, body: body && JSON.parse(body), manager, force };
      if (method !== 'GET') sent.push(request);
      const failure = refuse(request);
      return failure ? failed(failure) : answer(request);
    },
    stream: async () => failed(refusal(405, 'no watches')),
    reconnect: () => undefined,
  };
  const dryRun = new DryRunner(client);
  return {
    info: { context: 'scripted', server: 'https://cluster.invalid', version: 'v1.34.0' },
    namespace: 'default',
    mapper,
    reader: new Reader(client),
    dryRun,
    dryRunAs: () => dryRun,
    readOnly: false,
    excuse: () => undefined,
    /** Every request but the reads. */
    sent,
  };
}

/** Each app is deployed after those that stand before it in `order`. */
export const planAll = (cluster, packages, { order = [], ...more } = {}) =>
  makePlans({
    packages,
    cluster,
    bystanders: [],
    precedes: (first, second) => order.includes(first) && order.indexOf(first) < order.indexOf(second),
    ...more,
  });

/** Such as `web Error invalid` or `data Delete +data-loss`. */
export const describeAction = ({ id, type, reason, replace, findings }) =>
  [id.name, type, reason, replace && 'replace', ...findings.map(({ code }) => `+${code}`)]
    .filter(Boolean)
    .join(' ');
