// Helm reaches the cluster only through this. It forwards nothing but GETs, as the identity that we plan with, and it
// sees what `lookup` reads.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

import type { Cluster } from '../../cluster/cluster.ts';
import type { Failure, Result } from '../../cluster/failure.ts';
import { collectionPath, objectPath, withQuery } from '../../cluster/paths.ts';
import { indexBy, oncePer, remember } from '../../model/collections.ts';
import { apiVersionOf, isKind, type Resource } from '../../model/identity.ts';
import { canonicalJson, stringifyJson } from '../../model/json-text.ts';
import { isRecord, type JsonObject, listAt, textAt } from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { labelOf } from '../../model/object.ts';
import type { InventorySource } from '../../plan/rules.ts';
import { scratchDirectory } from '../../system/cleanup.ts';

export interface ProxyOptions {
  readonly cluster: Cluster;
  /** Kinds that are served by the time that Helm renders, though not yet now. */
  readonly arriving: readonly Resource[];
  /** Where the release is stored, if not in its own namespace. */
  readonly storageNamespace: string;
  /** Whether Helm may read more than which kinds there are. */
  readonly readsObjects: boolean;
  /** What Helm gets for a Secret. Undefined is for one that does not exist. */
  secretFor(secret: JsonObject): JsonObject | undefined;
}

export interface HelmProxy {
  /** The environment in which Helm can reach nothing else. */
  readonly env: NodeJS.ProcessEnv;
  /** What Helm has read, apart from its own records. */
  readonly reads: InventorySource[];
  /** The reads that have failed. */
  readonly failures: { readonly read: InventorySource; readonly failure: Failure }[];
  close(): void;
}

type Answer = readonly [status: number, body: JsonObject];
const status = (code: number, reason: string): Answer => [
  code,
  { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: reason },
];
const NOT_FOUND = status(404, 'NotFound');
const answerOf = (result: Result<JsonObject>): Answer =>
  result.ok ? [200, result.value] : status(result.failure.status || 503, result.failure.reason);

const ANY = { expects: () => true };
const discoveryOf = oncePer(({ reader }: Cluster) => {
  const documents = new Map<string, Promise<Result<JsonObject>>>();
  return (path: string) => remember(documents, path, () => reader.document(path, ANY));
});

async function discovery(path: string, { cluster, arriving }: ProxyOptions): Promise<Answer> {
  const groupVersion = path.replace(/^\/apis?\//, '');
  if (cluster.mapper.versions.some((entry) => entry.unavailable && apiVersionOf(entry) === groupVersion))
    return status(503, 'ServiceUnavailable');
  const [code, body] = answerOf(await discoveryOf(cluster)(path));
  if (path === '/apis' && code === 200) {
    const groups = indexBy(listAt(body, 'groups').filter(isRecord), (group) => textAt(group, 'name') ?? '');
    for (const resource of arriving) {
      const version = { groupVersion: apiVersionOf(resource), version: resource.version };
      const group = groups.get(resource.group) ?? { name: resource.group, preferredVersion: version };
      groups.set(resource.group, {
        ...group,
        versions: [...indexBy([...listAt(group, 'versions'), version], canonicalJson).values()],
      });
    }
    return [200, { ...body, groups: [...groups.values()] }];
  }
  const known = listAt(body, 'resources');
  const added = arriving
    .filter(
      (resource) =>
        apiVersionOf(resource) === groupVersion &&
        !known.some((each) => textAt(each, 'name') === resource.plural),
    )
    .map(({ kind, plural, namespaced }) => ({
      kind,
      name: plural,
      singularName: kind.toLowerCase(),
      namespaced,
      verbs: ['get', 'list'],
    }));
  return added.length > 0
    ? [200, { apiVersion: 'v1', kind: 'APIResourceList', groupVersion, resources: [...known, ...added] }]
    : [code, body];
}

const DISCOVERY = /^\/(?:version|api(?:\/[\w.-]+)?|apis(?:\/[\w.-]+\/[\w.-]+)?)$/;
/** No subresource: some of those reach into a pod or a node. */
const OBJECTS =
  /^\/(?:api|apis\/([\w.-]+))\/([\w.-]+)(?:\/namespaces\/([^/]+)(?=\/))?\/([\w.-]+)(?:\/([^/]+))?$/;

export async function startHelmProxy(options: ProxyOptions): Promise<HelmProxy> {
  const { cluster, storageNamespace, readsObjects, secretFor } = options;
  const [reads, failures]: [HelmProxy['reads'], HelmProxy['failures']] = [[], []];

  async function answer({ pathname, searchParams }: URL): Promise<Answer> {
    if (DISCOVERY.test(pathname)) return discovery(pathname, options);
    const [, group = '', version, namespace = '', plural, name] =
      OBJECTS.exec(pathname)?.map((part) => part && decodeURIComponent(part)) ?? [];
    const resource = cluster.mapper.versions
      .find((entry) => entry.group === group && entry.version === version)
      ?.resources.find((each) => each.plural === plural);
    if (!resource || !readsObjects) return NOT_FOUND;
    // `lookup` takes no selector, so a request with one is for Helm's own records.
    const labelSelector = searchParams.get('labelSelector');
    if (labelSelector)
      return answerOf(
        await cluster.reader.document(
          withQuery(collectionPath(resource, storageNamespace), { labelSelector }),
          ANY,
        ),
      );

    const read = { resource, namespace, name, shapesInput: true };
    const result = await cluster.reader.document(
      name ? objectPath(resource, { namespace, name }) : collectionPath(resource, namespace),
      ANY,
    );
    reads.push(read);
    if (!result.ok && result.failure.status !== 404) failures.push({ read, failure: result.failure });
    if (!result.ok) return answerOf(result);
    // With HELM_DRIVER=configmap, a release's record is a ConfigMap, and holds its Secrets.
    const guarded = (object: JsonObject): JsonObject | undefined =>
      isKind(resource, SECRET) || (isKind(resource, CONFIG_MAP) && labelOf(object, 'owner') === 'helm')
        ? secretFor(object)
        : object;
    const body = name
      ? guarded(result.value)
      : {
          ...result.value,
          items: listAt(result.value, 'items')
            .filter(isRecord)
            .map(guarded)
            .filter((item) => item !== undefined),
        };
    return body ? [200, body] : NOT_FOUND;
  }

  // Over plain HTTP Helm sends no token, so the path is what keeps other programs of this machine out.
  const prefix = `/${randomBytes(24).toString('hex')}`;
  const server = createServer(({ method, url = '' }, response) => {
    const isAllowed = method === 'GET' && url.startsWith(`${prefix}/`);
    void (
      isAllowed
        ? answer(new URL(`http://proxy${url.slice(prefix.length)}`))
        : Promise.resolve(status(403, 'Forbidden'))
    )
      .catch(() => status(500, 'InternalError'))
      .then(([code, body]) =>
        response.writeHead(code, { 'content-type': 'application/json' }).end(stringifyJson(body)),
      );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const scratch = scratchDirectory('kubeplan-helm-');
  const name = 'kubeplan';
  const clusters = [
    { name, cluster: { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}` } },
  ];
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters,
    contexts: [{ name, context: { cluster: name } }],
  };
  writeFileSync(join(scratch.path, 'kubeconfig'), stringifyJson(kubeconfig));
  return {
    env: {
      ...Object.fromEntries(
        Object.keys(process.env)
          .filter((key) => key.startsWith('HELM_KUBE'))
          .map((key) => [key, undefined]),
      ),
      KUBECONFIG: join(scratch.path, 'kubeconfig'),
      KUBECACHEDIR: scratch.path,
      HELM_QPS: '10000',
      HELM_BURST_LIMIT: '10000',
    },
    reads,
    failures,
    close() {
      server.close().closeAllConnections();
      scratch.remove();
    },
  };
}
