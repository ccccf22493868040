// A built Kustomization and its inventory, as the planner takes them.
// Follows internal/inventory/inventory.go of kustomize-controller 1.8.5.
import { decodeKey } from '../../cluster/inventory/keys.ts';
import { Mapper } from '../../cluster/mapper.ts';
import { type Address, addressOf } from '../../cluster/paths.ts';
import { UserError } from '../../model/errors.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { describeId, idOf, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { canonicalJson, stringifyJson } from '../../model/json-text.ts';
import { at, type Json, listAt, recordAt, textAt } from '../../model/json.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';
import type { InventorySource, Package } from '../../plan/rules.ts';
import type { App } from '../deployer.ts';
import type { Controller } from './controllers.ts';
import { fluxRules } from './rules.ts';

export const membersOf = (live: KubeObject | undefined): ObjectId[] =>
  listAt(live, 'status', 'inventory', 'entries').map((entry) => {
    const id = decodeKey(textAt(entry, 'id') ?? '');
    if (id) return id;
    throw new UserError(
      `the inventory of the ${live?.kind} ${live?.metadata.name} has an entry that names no object: ${stringifyJson(entry)}.`,
    );
  });

/** The ServiceAccount that a controller impersonates for this Kustomization or HelmRelease. */
export function serviceAccountFor(object: KubeObject, controller: Controller): Address | undefined {
  const name = textAt(object, 'spec', 'serviceAccountName') || controller.flag('default-service-account');
  return name ? { namespace: idOf(object).namespace, name } : undefined;
}

/** Whether a live field outlasts the apply of a manifest that lacks it: its manager is none that Flux is, or takes over from. */
export const outlastsApply = (live: KubeObject | undefined, ...path: readonly string[]): boolean =>
  managedEntries(live).some(
    (entry) =>
      at(entry, 'fieldsV1', ...path.map((key) => `f:${key}`)) !== undefined &&
      (entry.manager === 'flux-operator'
        ? entry.operation === 'Update'
        : !/^(?:kubectl|before-first-apply|kustomize-controller)/.test(entry.manager ?? '')),
  );

/** `flux suspend` sets the field under a manager of its own. */
export const staysSuspended = (declared: KubeObject, live: KubeObject | undefined): boolean =>
  at(declared, 'spec', 'suspend') === undefined &&
  at(live, 'spec', 'suspend') === true &&
  outlastsApply(live, 'spec', 'suspend');

export const suspendedNotice = (
  { kind, spec }: KubeObject,
  intent: App['intent'],
  stays: boolean,
): Notice[] =>
  noticeIf(
    (stays || at(spec, 'suspend') === true) && intent === 'apply',
    'suspended',
    `The ${kind} is suspended, so this happens only when it is resumed.`,
  );

/** Why the reconcile fails before it prunes, if an object lacks the namespace that its kind needs. */
export function missingNamespaceAmong(manifests: readonly Manifest[], mapper: Mapper): string | undefined {
  const bare = manifests.find(
    ({ object }) => !object.metadata.namespace && mapper.preferred(idOf(object))?.namespaced,
  );
  return bare && `${describeId(idOf(bare.object))} has no namespace, which fails the reconcile`;
}

export const inventorySourcesOf = (ids: readonly ObjectId[], mapper: Mapper): InventorySource[] =>
  ids.flatMap(({ namespace, name, ...kind }) => {
    const resource = mapper.preferred(kind);
    return resource ? [{ resource, namespace, name, shapesInput: true }] : [];
  });

export interface KustomizationState {
  readonly kustomization: KubeObject;
  /** The ConfigMaps and Secrets that it takes variables from. */
  readonly references: readonly ObjectId[];
  readonly serviceAccount: Address | undefined;
  /** The controller's --override-manager. */
  readonly overriddenManagers: readonly string[];
  readonly staysSuspended: boolean;
  readonly members: readonly ObjectId[];
  /** Empty but where the spec is only assumed. */
  readonly defaultNamespace: string;
}

export function kustomizationPackage(
  manifests: readonly Manifest[],
  {
    kustomization,
    references,
    serviceAccount,
    members,
    defaultNamespace,
    overriddenManagers,
    staysSuspended,
  }: KustomizationState,
  app: Pick<App, 'overrides' | 'intent'>,
  mapper: Mapper,
): Package {
  const [address, spec] = [addressOf(kustomization), recordAt(kustomization, 'spec')];
  const failsBecause = defaultNamespace ? undefined : missingNamespaceAmong(manifests, mapper);
  const ignoring = "The Kustomization's spec.ignore may keep the live value of some of its fields.";
  return {
    manifests: manifests.map((manifest) =>
      listAt(spec, 'ignore').some((rule) => mayTarget(at(rule, 'target'), manifest.object))
        ? { unverifiedReason: ignoring, ...manifest }
        : manifest,
    ),
    namespace: defaultNamespace,
    inventory: {
      info: { type: 'flux', ...address, id: qualifiedName(address) },
      revision: canonicalJson(spec),
      members,
      sources: inventorySourcesOf([idOf(kustomization), ...references], mapper),
    },
    rules: fluxRules(address, spec, app, { failsBecause, overriddenManagers }),
    notices: suspendedNotice(kustomization, app.intent, staysSuspended),
    serviceAccount,
  };
}

/** Only a plain kind and name are compared. A pattern or a selector may match anything. */
export function mayTarget(target: Json | undefined, object: KubeObject): boolean {
  const fits = (key: 'kind' | 'name' | 'namespace'): boolean =>
    !/^[\w-]+$/.test(textAt(target, key) ?? '') || textAt(target, key) === idOf(object)[key];
  return fits('kind') && fits('name') && (!idOf(object).namespace || fits('namespace'));
}
