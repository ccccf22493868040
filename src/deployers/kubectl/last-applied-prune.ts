// What `kubectl diff --prune` shows as deleted: objects from client-side apply that are not in the input.
import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/failure.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { idOf, keyOf, type ObjectId } from '../../model/identity.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { type Selector, selects } from '../../model/selector.ts';

const DEFAULT_KINDS = [
  'ConfigMap',
  'Endpoints',
  'PersistentVolumeClaim',
  'Pod',
  'ReplicationController',
  'Secret',
  'Service',
  'Namespace',
  'PersistentVolume',
]
  .map((kind) => `core/v1/${kind}`)
  .concat(
    'batch/v1/Job',
    'batch/v1/CronJob',
    'networking.k8s.io/v1/Ingress',
    'apps/v1/DaemonSet',
    'apps/v1/Deployment',
    'apps/v1/ReplicaSet',
    'apps/v1/StatefulSet',
  );

export async function lastAppliedPruneCandidates(
  cluster: Cluster,
  wanted: readonly ObjectId[],
  selector: Selector,
  allowlist: readonly string[] | undefined,
  namespacedOnly: boolean,
): Promise<KubeObject[]> {
  const keys = new Set(wanted.map(keyOf));
  const keep = (object: KubeObject): boolean =>
    annotationOf(object, LAST_APPLIED) !== undefined &&
    selects(selector, object) &&
    !keys.has(keyOf(idOf(object)));
  const lists = (allowlist ?? DEFAULT_KINDS).flatMap((entry) => {
    const [group = '', , kind = ''] = entry.split('/');
    const resource = cluster.mapper.preferred({ group: group === 'core' ? '' : group, kind });
    if (!resource)
      throw new UserError(
        `--prune-allowlist: the cluster does not serve "${entry}". Write GROUP/VERSION/KIND, with "core" for the core group.`,
      );
    const namespaces = resource.namespaced
      ? unique(wanted.map(({ namespace }) => namespace)).filter(Boolean)
      : namespacedOnly && !allowlist
        ? []
        : [''];
    return namespaces.map(
      async (namespace) =>
        required(await cluster.reader.list(resource, namespace, { keep }), `list ${resource.plural} to prune`)
          .items,
    );
  });
  return (await Promise.all(lists)).flat();
}
