// The one place that lists the deployers. A tool's code is evaluated only when an app needs it.
import type { InventoryName } from '../cluster/inventory/name.ts';
import { UserError } from '../model/errors.ts';
import { type GroupKind, isKind, type ObjectId } from '../model/identity.ts';
import { at } from '../model/json.ts';
import {
  CONFIG_MAP,
  DEPLOYMENT,
  FLUX_HELM_RELEASE,
  FLUX_KUSTOMIZATION,
  STATEFUL_SET,
} from '../model/kinds.ts';
import type { Manifest } from '../model/object.ts';
import { APPLICATION, APPLICATION_SET } from './argo-cd/kinds.ts';
import type { Deployer } from './deployer.ts';
import { FLUX_INSTANCE, RESOURCE_SET } from './flux-operator/kinds.ts';
import { native } from './native/native.ts';

export interface Registration {
  load(): Promise<Deployer>;
  /** The kind of object that declares its apps. */
  readonly declares?: GroupKind;
  /** Its apps are slow to render, and others seldom read their objects. So they wait until the others have settled. */
  readonly rendersLast?: boolean;
  /** An app that leaves one of its apps is deleted, even if another declares it at once. So the move touches it. */
  readonly deletesMovedApps?: boolean;
  /** Its render gives `children`, so it is rendered even if it is not planned. */
  readonly hasChildren?: boolean;
  /** Its jobs are worked out by the repository's own code. */
  readonly runsCode?: boolean;
  /** The types of --inventory that it keeps. */
  readonly inventories?: readonly string[];
  /** The advice where kubeplan cannot keep such an inventory up to date itself. */
  readonly deployWith?: string;
}

const DEPLOYERS: Readonly<Record<string, Registration>> = {
  // It finds a kpt package in its input too, and hands that over to kpt's rules.
  native: { load: async () => native, inventories: ['configmap', 'resourcegroup'] },
  kubectl: {
    load: async () => (await import('./kubectl/kubectl.ts')).kubectl,
    inventories: ['applyset'],
    deployWith: 'Use kubectl apply --prune --applyset.',
  },
  flux: {
    load: async () => (await import('./flux/kustomization.ts')).flux,
    declares: FLUX_KUSTOMIZATION,
    inventories: ['flux'],
    deployWith: 'Commit the change, and let Flux reconcile it.',
  },
  'flux-helm': {
    load: async () => (await import('./flux/helm-release.ts')).fluxHelm,
    declares: FLUX_HELM_RELEASE,
    rendersLast: true,
  },
  'flux-operator': {
    load: async () => (await import('./flux-operator/resource-set.ts')).resourceSet,
    declares: RESOURCE_SET,
  },
  'argo-cd': {
    load: async () => (await import('./argo-cd/application.ts')).argoCd,
    declares: APPLICATION,
    inventories: ['argocd'],
    deployWith: 'Commit the change, and let Argo CD sync it.',
  },
  'argo-cd-set': {
    load: async () => (await import('./argo-cd/application-set.ts')).argoCdSet,
    declares: APPLICATION_SET,
    deletesMovedApps: true,
  },
  helm: {
    load: async () => (await import('./helm/helm.ts')).helm,
    inventories: ['helm'],
    deployWith: 'Use helm upgrade, or helm uninstall.',
  },
  helmfile: {
    load: async () => (await import('./helmfile/helmfile.ts')).helmfile,
    hasChildren: true,
    runsCode: true,
  },
  'helmfile-release': {
    load: async () => (await import('./helmfile/release.ts')).helmfileRelease,
    runsCode: true,
    rendersLast: true,
  },
};

const ALL = Object.entries(DEPLOYERS);

export const registrationOf = (name: string): Registration => DEPLOYERS[name] as Registration;

export const DECLARING_KINDS = ALL.flatMap(([, { declares }]) => declares ?? []);

/** The deployer whose apps are declared by this kind of object. */
export const deployerDeclaredBy = (kind: GroupKind): string | undefined =>
  ALL.find(([, { declares }]) => declares && isKind(kind, declares))?.[0];

const DECLARING_TEXT = new RegExp(
  String.raw`fluxcd\.io/v\d|repoURL|secret-type|kind"?: *["']?(?:AppProject|FluxInstance|${DECLARING_KINDS.filter(
    ({ group }) => !group.endsWith('fluxcd.io'),
  )
    .map(({ kind }) => kind)
    .join('|')})`,
);

/** Whether a text may render to an app's declaration, or to its source. */
export const mayDeclareApps = (text: string): boolean => DECLARING_TEXT.test(text);

const mayInstallFlux = ({ object }: Manifest): boolean =>
  object.kind === FLUX_INSTANCE.kind ||
  (object.kind === FLUX_HELM_RELEASE.kind &&
    (at(object, 'spec', 'values', 'instance') ?? at(object, 'spec', 'valuesFrom')) !== undefined);

/** The declarations and sources that a controller makes of these manifests, and that are in no app's inventory. */
export const impliedBy = async (manifests: readonly Manifest[]): Promise<Manifest[]> =>
  manifests.some(mayInstallFlux)
    ? (await import('./flux-operator/instance.ts')).impliedByInstances(manifests)
    : [];

/** Whether a text may render to the declaration of an app with a directory. A HelmRelease has one only if its chart is in a repository. */
export const mayDeclareDirectories = (text: string, hasCharts: boolean): boolean =>
  /kustomize\.toolkit\.fluxcd\.io\/v|fluxcd\.controlplane\.io\/v|\binstance"?:|repoURL|argoproj\.io\/v/.test(
    text,
  ) ||
  (hasCharts && /GitRepository|Bucket|HelmChart|ExternalArtifact/.test(text));

/** Whether a deployer reads such an object to learn how its tool is set up, and not what an app deploys. */
export const configuresTool = (id: ObjectId): boolean =>
  [FLUX_INSTANCE, DEPLOYMENT, STATEFUL_SET].some((kind) => isKind(id, kind)) ||
  (isKind(id, CONFIG_MAP) && id.name.startsWith('argocd-cm'));

/** Whether no prefix or template has a part in the name, so that any text which renders to the object spells it out. */
export const hasFixedName = (id: ObjectId): boolean =>
  isKind(id, DEPLOYMENT) && /^(?:kustomize|helm)-controller$/.test(id.name);

export const INVENTORY_TYPES = ALL.flatMap(([, { inventories = [] }]) => inventories);

export const keeperOf = (inventory: Pick<InventoryName, 'type'> | undefined): string =>
  ALL.find(([, { inventories }]) => inventories?.includes(inventory?.type ?? ''))?.[0] ?? 'native';

export function refuseUnwritable(inventory: Pick<InventoryName, 'type'> | null | undefined): void {
  if (!inventory || DEPLOYERS.native?.inventories?.includes(inventory.type)) return;
  const advice = registrationOf(keeperOf(inventory)).deployWith ?? 'Upgrade kubeplan.';
  throw new UserError(
    `an inventory of the type ${inventory.type} can be planned, and not applied. ${advice}`,
  );
}
