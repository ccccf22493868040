import type { Resource } from '../../src/model/identity.ts';
import { type JsonObject, recordAt, setAt } from '../../src/model/json.ts';
import { DEPLOYMENT, NAMESPACE, NODE, POD, REPLICA_SET } from '../../src/model/kinds.ts';
import { withMetadata } from '../../src/model/object.ts';
import { type Copy, placeholder, storeCopies } from '../../src/environments/control-plane/storage.ts';
import { startControlPlane } from '../../src/environments/control-plane/control-plane.ts';
import { atMost, binaries, compare, fileOf, kubeplan } from './harness.ts';
import { itemOf } from './workload.ts';

// Ten rollouts of ten replicas, on 100 nodes with 3,000 pods. The source cluster is filled through etcd, and has no controllers.

const [NODES, WORKLOADS, REPLICAS, CHANGED] = [100, 300, 10, 10];

const numbered = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));

function workloadCopies(index: number): Copy[] {
  const address = { namespace: `load-${index % 10}`, name: `app-${index}` };
  const spec = {
    ...recordAt(itemOf(DEPLOYMENT, address.namespace, address.name).object, 'spec'),
    replicas: REPLICAS,
  };
  const owned = (resource: Resource, name: string, owner: Copy, content: JsonObject): Copy => {
    const { object } = placeholder(resource, { ...address, name }, content);
    const ownerReferences = [
      {
        apiVersion: 'apps/v1',
        kind: owner.resource.kind,
        name: owner.object.metadata.name,
        uid: owner.object.metadata.uid,
        controller: true,
      },
    ];
    return { resource, object: withMetadata(object, { labels: { app: address.name }, ownerReferences }) };
  };
  const deployment = placeholder(DEPLOYMENT, address, { spec });
  const set = owned(REPLICA_SET, `${address.name}-old`, deployment, { spec });
  const pods = numbered(REPLICAS, (replica) =>
    owned(POD, `${address.name}-${replica}`, set, {
      spec: {
        ...recordAt(spec, 'template', 'spec'),
        nodeName: `node-${(index * REPLICAS + replica) % NODES}`,
      },
      status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
    }),
  );
  return [deployment, set, ...pods];
}

export async function simulation(): Promise<void> {
  const source = await startControlPlane(binaries, {
    fill: (etcd) =>
      storeCopies(etcd, [
        ...numbered(10, (index) => placeholder(NAMESPACE, { namespace: '', name: `load-${index}` })),
        ...numbered(NODES, (index) =>
          placeholder(
            NODE,
            { namespace: '', name: `node-${index}` },
            { status: { allocatable: { cpu: '8', memory: '32Gi', pods: '110' } } },
          ),
        ),
        ...numbered(WORKLOADS, workloadCopies).flat(),
      ]),
  });
  const changed = numbered(CHANGED, (index) => {
    const item = itemOf(DEPLOYMENT, `load-${index}`, `app-${index}`);
    const object = setAt(
      item.object,
      ['spec', 'template', 'spec', 'containers', 0, 'image'],
      'example.invalid/app:2',
    );
    return { ...item, object: setAt(object, ['spec', 'replicas'], REPLICAS) };
  });
  const command = kubeplan(
    fileOf('rollouts.yaml', changed),
    '--simulate',
    '--force-conflicts',
    '--fail-on=rollout-stuck,unverified',
  );
  const { kubeplan: took } = await compare(
    'Ten rollouts among 3,000 pods',
    { kubeplan: command },
    source.kubeconfig,
  );
  atMost('--simulate: seconds', took.seconds, 20);
  atMost('--simulate: peak MB of all processes', took.familyMegabytes, 1500);
  await source.stop();
}
