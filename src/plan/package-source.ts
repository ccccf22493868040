import type { Cluster } from '../cluster/cluster.ts';
import type { Manifest } from '../model/object.ts';
import type { DesiredObject } from './desired-objects.ts';
import type { Package } from './rules.ts';

/** An app's manifests. With an inventory they make a `Package`, whose rules say what the deployer sends, owns and prunes. */
export interface PackageSource {
  readonly app: { readonly name: string; readonly intent: 'apply' | 'destroy' };
  readonly manifests: readonly Manifest[];
  /** With the deployer's own record in the cluster. */
  readInventory(cluster: Cluster): Promise<Package>;
  /** Where there is no record: as if the deployer had last deployed `previous`, from `base`. Undefined if nothing is known. */
  assumeInventory(
    previous: readonly DesiredObject[] | undefined,
    cluster: Cluster,
    base?: Package,
  ): Promise<Package>;
}
