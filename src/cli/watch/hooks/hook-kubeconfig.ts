import type { Access } from '../../../cluster/access.ts';
import type { JsonObject } from '../../../model/json.ts';

/** A kubeconfig with just the cluster, user and namespace being watched, whichever flags chose them. */
export function kubeconfigFor({ context, server, namespace, cluster, user }: Access): JsonObject {
  const name = context || 'kubeplan';
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { ...cluster, server: server.href.replace(/\/$/, '') } }],
    users: [{ name, user }],
  };
}
