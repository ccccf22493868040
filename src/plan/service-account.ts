// A deployer that impersonates a ServiceAccount has only that one's rights, so the dry-runs are sent as it too.
import type { Cluster } from '../cluster/cluster.ts';
import type { Address } from '../cluster/paths.ts';
import type { Notice } from '../model/finding.ts';
import { qualifiedName } from '../model/identity.ts';
import { SERVICE_ACCOUNT } from '../model/kinds.ts';
import { factsOf } from './facts.ts';
import type { Package } from './rules.ts';

export async function actingAsDeployer(
  { serviceAccount }: Package,
  cluster: Cluster,
): Promise<{ cluster: Cluster; notices: Notice[] }> {
  if (!serviceAccount) return { cluster, notices: [] };
  const { namespace, name } = serviceAccount;
  const [denial, live] = await Promise.all([
    factsOf(cluster).denialOf('impersonate', SERVICE_ACCOUNT, namespace, name),
    cluster.reader.get(SERVICE_ACCOUNT, serviceAccount),
  ]);
  const obstacle = denial
    ? 'this identity may not impersonate it'
    : live.ok && !live.value
      ? 'the cluster does not have it'
      : undefined;
  return obstacle
    ? { cluster, notices: [uncheckedRights(serviceAccount, obstacle)] }
    : {
        cluster: { ...cluster, dryRun: cluster.dryRunAs(`system:serviceaccount:${namespace}:${name}`) },
        notices: [],
      };
}

export const uncheckedRights = (account: Address, obstacle: string): Notice => ({
  code: 'other-identity',
  message: `The deployer acts as the ServiceAccount ${qualifiedName(account)}. Its rights were not checked, because ${obstacle}.`,
});
