import type { Cluster } from '../cluster/cluster.ts';
import { openConfigMap } from './configmap.ts';
import type { Inventory } from './inventory.ts';
import { NO_INVENTORY } from './ownership.ts';
import type { InventoryType, Reference } from './reference.ts';

const OPENERS: Record<InventoryType, (reference: Reference, cluster: Cluster) => Promise<Inventory>> = {
  configmap: openConfigMap,
};

export const openInventory = async (
  reference: Reference | undefined,
  cluster: Cluster,
): Promise<Inventory> => (reference ? OPENERS[reference.type](reference, cluster) : NO_INVENTORY);
