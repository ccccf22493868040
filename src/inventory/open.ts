import type { Cluster } from '../cluster/cluster.ts';
import { openConfigMap } from './configmap.ts';
import type { Opened } from './inventory.ts';
import { NO_INVENTORY } from './ownership.ts';
import type { InventoryType, Located, Reference } from './reference.ts';
import { openResourceGroup } from './resourcegroup.ts';

type Opener = (reference: Reference, cluster: Cluster, input: Located) => Promise<Opened>;

/** Another tool's code is loaded only when it is asked for. */
const OPENERS: Record<InventoryType, () => Promise<Opener>> = {
  configmap: async () => openConfigMap,
  resourcegroup: async () => openResourceGroup,
  applyset: async () => (await import('../deployers/kubectl/applyset.ts')).openApplySet,
  flux: async () => (await import('../deployers/flux/flux.ts')).openFlux,
  helm: async () => (await import('../deployers/helm/helm.ts')).openHelm,
};

export async function openInventory(input: Located, cluster: Cluster): Promise<Opened> {
  const { reference, manifests } = input;
  return reference
    ? (await OPENERS[reference.type]())(reference, cluster, input)
    : { ...NO_INVENTORY, manifests };
}
