// The benchmark's objects: equal parts ConfigMap, ServiceAccount, Service and Deployment, in ten namespaces.
import { Writer } from '../../src/cluster/changes.ts';
import { required } from '../../src/cluster/required.ts';
import { unique } from '../../src/model/collections.ts';
import { apiVersionOf, type Resource } from '../../src/model/identity.ts';
import { type JsonObject, setAt } from '../../src/model/json.ts';
import { CONFIG_MAP, DEPLOYMENT, NAMESPACE, SERVICE, SERVICE_ACCOUNT } from '../../src/model/kinds.ts';
import { type KubeObject, withMarks } from '../../src/model/object.ts';

export const KINDS = [CONFIG_MAP, SERVICE_ACCOUNT, SERVICE, DEPLOYMENT] as const;

export interface Item {
  readonly resource: Resource;
  readonly object: KubeObject;
}

function contentOf(resource: Resource, app: string): JsonObject {
  if (resource === CONFIG_MAP) return { data: { level: 'info', 'app.conf': `name = ${app}\nworkers = 4\n` } };
  if (resource === SERVICE)
    return { spec: { selector: { app }, ports: [{ name: 'http', port: 80, targetPort: 8080 }] } };
  if (resource !== DEPLOYMENT) return {};
  const container = {
    name: 'app',
    image: 'example.invalid/app:1',
    ports: [{ containerPort: 8080 }],
    env: [{ name: 'MODE', value: 'web' }],
    resources: { requests: { cpu: '100m' } },
  };
  return {
    spec: {
      replicas: 2,
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: { containers: [container] } },
    },
  };
}

export function itemOf(resource: Resource, namespace: string, name: string): Item {
  return {
    resource,
    object: {
      apiVersion: apiVersionOf(resource),
      kind: resource.kind,
      metadata: { name, namespace, labels: { app: name } },
      ...contentOf(resource, name),
    },
  };
}

export const packageOf = (size: number, prefix: string): Item[] =>
  Array.from({ length: size }, (_, index) =>
    itemOf(
      KINDS[index % 4] ?? CONFIG_MAP,
      `${prefix}-${Math.floor(index / 4) % 10}`,
      `app-${Math.floor(index / 40)}`,
    ),
  );

/** One object in a hundred gets a label. A Deployment also gets a new image and a ConfigMap new data, which have impact. */
export const withChanges = (items: readonly Item[]): Item[] =>
  items.map((item, index) => {
    if (index % 100 !== Math.floor(index / 100) % 4) return item;
    const labelled = withMarks(item.object, 'labels', { changed: 'yes' });
    const object = item.resource === CONFIG_MAP ? setAt(labelled, ['data', 'level'], 'debug') : labelled;
    return {
      ...item,
      object:
        item.resource === DEPLOYMENT
          ? setAt(object, ['spec', 'template', 'spec', 'containers', 0, 'image'], 'example.invalid/app:2')
          : object,
    };
  });

export async function seed(writer: Writer, items: readonly Item[]): Promise<void> {
  const apply = async ({ resource, object }: Item): Promise<unknown> =>
    required(
      await writer.apply(resource, object, { manager: 'kubectl', force: false }),
      'seed the benchmark',
    );
  const namespaces = unique(items.map(({ object }) => object.metadata.namespace));
  await Promise.all(
    namespaces.map((name) =>
      apply({ resource: NAMESPACE, object: { apiVersion: 'v1', kind: 'Namespace', metadata: { name } } }),
    ),
  );
  // A real cluster's controller gives each namespace this account. Without it, no pod gets as far as admission.
  await Promise.all(
    [...namespaces.map((namespace = '') => itemOf(SERVICE_ACCOUNT, namespace, 'default')), ...items].map(
      apply,
    ),
  );
}
