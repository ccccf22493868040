// How kustomize-controller applies and prunes.
// Follows internal/controller/kustomization_controller.go of kustomize-controller 1.9 (186fb3b), and ssa/ of fluxcd/pkg (e2cfd1a2).
import { X509Certificate } from 'node:crypto';

import type { Failure } from '../../cluster/failure.ts';
import type { Address } from '../../cluster/paths.ts';
import { rejectionOf } from '../../cluster/rejection.ts';
import { idOf, isKind, named, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { type JsonObject, setAt, textAt } from '../../model/json.ts';
import { CLUSTER_ROLE, CRD, FLUX_KUSTOMIZATION, isBuiltInGroup, ROLE } from '../../model/kinds.ts';
import {
  annotationOf,
  type KubeObject,
  labelOf,
  withMarks,
  withoutMarks,
  withTextMarks,
} from '../../model/object.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';
import type { ManagedEntry } from '../../objects/ssa/managed-fields.ts';
import type { DeployerRules, Owner } from '../../plan/rules.ts';
import { serverSideRules } from '../../plan/server-side.ts';
import {
  leftAlone,
  leftInPlace,
  pruneGuardsFor,
  refusedTakeover,
  replacesImmutable,
} from '../common-rules.ts';
import type { App } from '../deployer.ts';

export const FLUX_PREFIX = `${FLUX_KUSTOMIZATION.group}/`;
const MANAGER = 'kustomize-controller';

/** The first of these marks that one of the objects has, as a label or an annotation and in any case. */
const markAmong = (
  objects: readonly (KubeObject | undefined)[],
  ...marks: readonly string[]
): string | undefined =>
  marks
    .map((mark) => FLUX_PREFIX + mark)
    .find((mark) => {
      const [key = '', value = ''] = mark.split(': ');
      return objects.some((object) =>
        [labelOf(object, key), annotationOf(object, key)].some(
          (text) => text?.toLowerCase() === value.toLowerCase(),
        ),
      );
    });

const HANDS_OFF = ['reconcile: disabled', 'ssa: Ignore'];

export const pruneMarkOf = (live: KubeObject): string | undefined =>
  markAmong([live], 'prune: disabled', ...HANDS_OFF);

export function kustomizationThatOwns(live: KubeObject | undefined): ObjectId | undefined {
  const name = labelOf(live, `${FLUX_PREFIX}name`);
  return name ? named(FLUX_KUSTOMIZATION, labelOf(live, `${FLUX_PREFIX}namespace`) ?? '', name) : undefined;
}

const isAbsorbed = (
  { manager = '', operation, subresource }: ManagedEntry,
  overridden: readonly string[],
): boolean =>
  !subresource &&
  (['kubectl', ...overridden].some((name) => manager.startsWith(name)) ||
    (operation === 'Update' && ['before-first-apply', MANAGER].some((name) => manager.startsWith(name))));

const merges = (object: KubeObject): boolean => markAmong([object], 'ssa: Merge') !== undefined;

/** Flux takes any answer of Invalid or Conflict for an immutable field. */
export const seemsImmutable = (failure: Failure): boolean =>
  [409, 422].includes(failure.status) || rejectionOf(failure).type === 'immutable';

/** Why the Kustomization's objects stay when they leave it, or when it is deleted. */
function pruneDisabledBy(spec: JsonObject, intent: App['intent']): string | undefined {
  const policy = intent === 'destroy' ? textAt(spec, 'deletionPolicy') : undefined;
  if (intent === 'destroy' && spec.suspend === true) return 'the Kustomization is suspended';
  if (policy === 'Orphan') return "the Kustomization's spec.deletionPolicy is Orphan";
  return spec.prune === true || policy === 'Delete' || policy === 'WaitForTermination'
    ? undefined
    : "the Kustomization's spec.prune is off";
}

const CA_BUNDLE = ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'];

function hasCertificate(base64: string): boolean {
  try {
    return Boolean(new X509Certificate(Buffer.from(base64, 'base64')));
  } catch {
    return false;
  }
}

/** What is sent for a manifest. A placeholder for a CRD's `caBundle` is left out, so that the injected one stays. */
export function normalised(object: KubeObject): KubeObject {
  const texts = withTextMarks(withTextMarks(withoutStringData(object), 'labels'), 'annotations');
  if (!isKind(idOf(object), CRD)) return setAt(texts, ['status'], undefined);
  const bundle = textAt(object, ...CA_BUNDLE);
  return bundle && !hasCertificate(bundle) ? setAt(texts, CA_BUNDLE, undefined) : texts;
}

/** Flux converts these kinds to their Go types before it applies them, which silently drops unknown fields. */
export function isTyped(object: KubeObject): boolean {
  const { group, kind } = idOf(object);
  return isBuiltInGroup(group) && !group.startsWith('api') && ![ROLE.kind, CLUSTER_ROLE.kind].includes(kind);
}

interface Reconcile {
  /** A fault that ends it before it prunes. */
  readonly failsBecause?: string;
  /** The controller's --override-manager: it takes these managers' fields as it takes kubectl's. */
  readonly overriddenManagers?: readonly string[];
}

export function fluxRules(
  kustomization: Address,
  spec: JsonObject,
  { overrides, intent }: Pick<App, 'overrides' | 'intent'>,
  { failsBecause, overriddenManagers = [] }: Reconcile = {},
): DeployerRules {
  const { manager = MANAGER, policy = 'force-adopt' } = overrides;
  const [nameLabel, namespaceLabel] = [`${FLUX_PREFIX}name`, `${FLUX_PREFIX}namespace`];
  const ownerOf = (live: KubeObject): Owner => {
    const owner = kustomizationThatOwns(live);
    if (!owner) return { is: 'nobody' };
    return qualifiedName(owner) === qualifiedName(kustomization)
      ? { is: 'us' }
      : { is: 'other', name: `the Kustomization ${qualifiedName(owner)}` };
  };
  return serverSideRules('Flux', manager, true, {
    mark: (object) =>
      withMarks(normalised(object), 'labels', {
        [nameLabel]: kustomization.name,
        [namespaceLabel]: kustomization.namespace,
      }),
    ownerOf,
    request(desired, live) {
      const mark =
        markAmong([desired, live], ...HANDS_OFF) ?? (live && markAmong([desired], 'ssa: IfNotPresent'));
      return mark
        ? leftAlone('Flux', mark)
        : (refusedTakeover('Flux', live && ownerOf(live), policy) ?? {
            type: 'apply',
            manager,
            force: true,
            dropsUnknownFields: isTyped(desired),
          });
    },
    update: {
      replaces: (failure, desired, live) =>
        ((spec.force === true || markAmong([desired, live], 'force: enabled') !== undefined) &&
          seemsImmutable(failure)) ||
        replacesImmutable(overrides)(failure, desired, live),
      absorbedManagers: (entries, result) =>
        merges(result) ? [] : entries.filter((entry) => isAbsorbed(entry, overriddenManagers)),
      cleanUp: (result) =>
        merges(result)
          ? result
          : withoutMarks(
              withoutMarks(result, 'annotations', [`${FLUX_PREFIX}checksum`, 'fluxcd.io/sync-checksum']),
              'labels',
              ['fluxcd.io/sync-gc-mark'],
            ),
    },
    pruneGuards: pruneGuardsFor(
      {
        foreign: (live) => leftInPlace('Flux', ownerOf(live)),
        keptBy: pruneMarkOf,
        disabledBy: pruneDisabledBy(spec, intent) ?? failsBecause,
      },
      overrides,
    ),
  });
}
