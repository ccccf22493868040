// The one place that lists the deployers. A tool's code is evaluated only when an app needs it.
import type { InventoryName } from '../cluster/inventory/name.ts';
import { UserError } from '../model/errors.ts';
import { type GroupKind, isKind } from '../model/identity.ts';
import { FLUX_KUSTOMIZATION } from '../model/kinds.ts';
import { APPLICATION, APPLICATION_SET } from './argo-cd/kinds.ts';
import type { Deployer, DeployerName, GitOpsDeployer, GitOpsName } from './deployer.ts';
import { toleratingHiddenRecord } from './hidden-record.ts';
import { native } from './native/native.ts';

const GIT_OPS: Readonly<Record<GitOpsName, () => Promise<GitOpsDeployer>>> = {
  flux: async () => (await import('./flux/flux.ts')).flux,
  'flux-helm': async () => (await import('./flux/helm-release.ts')).fluxHelm,
  'argo-cd': async () => (await import('./argo-cd/application.ts')).argoCd,
  'argo-cd-set': async () => (await import('./argo-cd/application-set.ts')).argoCdSet,
};

const DEPLOYERS: Readonly<Record<DeployerName, () => Promise<Deployer>>> = {
  native: async () => native,
  kubectl: async () => (await import('./kubectl/kubectl.ts')).kubectl,
  helm: async () => (await import('./helm/helm.ts')).helm,
  ...GIT_OPS,
};

export const deployerOf = (name: DeployerName): Promise<Deployer> =>
  DEPLOYERS[name]().then(toleratingHiddenRecord);
export const gitOpsDeployerOf = (name: GitOpsName): Promise<GitOpsDeployer> => GIT_OPS[name]();

/** A kind of object that declares an app. */
export interface DeclaringKind extends GroupKind {
  readonly deployer: GitOpsName;
  /** It is slow to render, and other apps seldom read its objects. So it waits until their renders have settled. */
  readonly rendersLast: boolean;
}

export const DECLARING_KINDS: readonly DeclaringKind[] = [
  { ...FLUX_KUSTOMIZATION, deployer: 'flux', rendersLast: false },
  { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease', deployer: 'flux-helm', rendersLast: true },
  { ...APPLICATION, deployer: 'argo-cd', rendersLast: false },
  { ...APPLICATION_SET, deployer: 'argo-cd-set', rendersLast: false },
];

export const declaringKindOf = (id: GroupKind): DeclaringKind | undefined =>
  DECLARING_KINDS.find((kind) => isKind(id, kind));

/** Text that may render to an app's declaration or to its source. */
export const mayDeclareApps = (text: string): boolean =>
  /fluxcd\.io\/v\d|repoURL|kind"?: *["']?(?:Application|AppProject)|secret-type/.test(text);

/** Who keeps each type of inventory. `deployWith` is the advice where kubeplan cannot keep it up to date itself. */
const INVENTORIES: Readonly<
  Record<string, { readonly deployer: DeployerName; readonly deployWith?: string }>
> = {
  configmap: { deployer: 'native' },
  // The native deployer finds a kpt package in its input too, and hands both over to kpt's rules.
  resourcegroup: { deployer: 'native' },
  applyset: { deployer: 'kubectl', deployWith: 'Use kubectl apply --prune --applyset.' },
  flux: { deployer: 'flux', deployWith: 'Commit the change, and let Flux reconcile it.' },
  argocd: { deployer: 'argo-cd', deployWith: 'Commit the change, and let Argo CD sync it.' },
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
