// The one place that lists the deployers. A tool's code is evaluated only when an app needs it.
import type { InventoryName } from '../inventory/name.ts';
import { UserError } from '../model/errors.ts';
import type { Deployer, DeployerName } from './deployer.ts';
import { native } from './native/native.ts';

const DEPLOYERS: Readonly<Record<DeployerName, () => Promise<Deployer>>> = {
  native: async () => native,
  kubectl: async () => (await import('./kubectl/kubectl.ts')).kubectl,
  helm: async () => (await import('./helm/helm.ts')).helm,
  flux: async () => (await import('./flux/flux.ts')).flux,
};

export const deployerOf = (name: DeployerName): Promise<Deployer> => DEPLOYERS[name]();

/** Who keeps each type of inventory. `deployWith` is the advice where kubeplan cannot keep it up to date itself. */
const INVENTORIES: Readonly<
  Record<string, { readonly deployer: DeployerName; readonly deployWith?: string }>
> = {
  configmap: { deployer: 'native' },
  // The native deployer finds a kpt package in its input too, and hands both over to kpt's rules.
  resourcegroup: { deployer: 'native' },
  applyset: { deployer: 'kubectl', deployWith: 'Use kubectl apply --prune --applyset.' },
  flux: { deployer: 'flux', deployWith: 'Commit the change, and let Flux reconcile it.' },
  helm: { deployer: 'helm', deployWith: 'Use helm upgrade, or helm uninstall.' },
};

export const INVENTORY_TYPES = Object.keys(INVENTORIES);

export const keeperOf = (inventory: InventoryName | undefined): DeployerName =>
  INVENTORIES[inventory?.type ?? '']?.deployer ?? 'native';

export function refuseUnwritable(inventory: { readonly type: string } | null | undefined): void {
  if (!inventory || INVENTORIES[inventory.type]?.deployer === 'native') return;
  const advice = INVENTORIES[inventory.type]?.deployWith ?? 'Upgrade kubeplan.';
  throw new UserError(
    `an inventory of the type ${inventory.type} can be planned, and not applied. ${advice}`,
  );
}
