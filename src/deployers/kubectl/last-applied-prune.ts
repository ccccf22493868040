// The inventory of `kubectl apply --prune`: every object of certain kinds that has the last-applied annotation.
import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/required.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { idOf } from '../../model/identity.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { selects } from '../../model/selector.ts';
import { enumerate } from '../../model/words.ts';
import { resolveDesiredObjects } from '../../plan/desired-objects.ts';
import type { Package } from '../../plan/rules.ts';
import type { App } from '../deployer.ts';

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

export async function readLastApplied(
  { overrides }: App,
  wanted: Package,
  cluster: Cluster,
): Promise<Pick<Package, 'inventory' | 'notices'>> {
  const { selector = [], pruneAllowlist: allowlist } = overrides;
  const applied = (await resolveDesiredObjects(wanted, cluster.mapper)).filter(({ object }) =>
    selects(selector, object),
  );
  const sources = (allowlist ?? DEFAULT_KINDS).flatMap((entry) => {
    const [group = '', , kind = ''] = entry.split('/');
    const resource = cluster.mapper.preferred({ group: group === 'core' ? '' : group, kind });
    if (!resource)
      throw new UserError(
        `--prune-allowlist: the cluster does not serve "${entry}". Write GROUP/VERSION/KIND, with "core" for the core group.`,
      );
    const namespaces = resource.namespaced
      ? unique(applied.map(({ id }) => id.namespace)).filter(Boolean)
      : [''];
    return namespaces.map((namespace) => ({ resource, namespace }));
  });
  const keep = (object: KubeObject): boolean =>
    annotationOf(object, LAST_APPLIED) !== undefined && selects(selector, object);
  const hidden = new Set<string>();
  const lists = await Promise.all(
    sources.map(async ({ resource, namespace }) => {
      const listed = await cluster.reader.list(resource, namespace, { keep, metadataOnly: true });
      if (listed.ok || !cluster.readOnly || listed.failure.status !== 403)
        return required(listed, `list ${resource.plural} to prune`).items;
      hidden.add(resource.kind);
      return [];
    }),
  );
  return {
    inventory: { info: null, sources, members: lists.flat().map(idOf) },
    notices: noticeIf(
      hidden.size > 0,
      'inventory-unreadable',
      `Prunes may be missing, because these kinds may not be listed: ${enumerate([...hidden].sort())}.`,
    ),
  };
}
