// How kustomize-controller applies and prunes.
import type { Address } from '../../cluster/paths.ts';
import { qualifiedName } from '../../model/identity.ts';
import type { JsonObject } from '../../model/json.ts';
import { FLUX_KUSTOMIZATION } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, labelOf, withMarks, withoutMarks } from '../../model/object.ts';
import type { DeployerRules, Owner } from '../../plan/rules.ts';
import type { ManagedEntry } from '../../ssa/managed-fields.ts';
import {
  leftAlone,
  leftInPlace,
  pruneGuardsFor,
  refusedTakeover,
  replacesImmutable,
  serverSideRules,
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

const isAbsorbed = ({ manager = '', operation, subresource }: ManagedEntry): boolean =>
  !subresource &&
  (manager.startsWith('kubectl') ||
    (operation === 'Update' && ['before-first-apply', MANAGER].some((name) => manager.startsWith(name))));

const merges = (object: KubeObject): boolean => markAmong([object], 'ssa: Merge') !== undefined;

export function fluxRules(kustomization: Address, spec: JsonObject, { overrides }: App): DeployerRules {
  const { manager = MANAGER, policy = 'force-adopt' } = overrides;
  const base = serverSideRules('Flux', manager, true);
  const [nameLabel, namespaceLabel] = [`${FLUX_PREFIX}name`, `${FLUX_PREFIX}namespace`];
  const ownerOf = (live: KubeObject): Owner => {
    const owner = { name: labelOf(live, nameLabel) ?? '', namespace: labelOf(live, namespaceLabel) ?? '' };
    if (!owner.name) return { is: 'nobody' };
    return qualifiedName(owner) === qualifiedName(kustomization)
      ? { is: 'us' }
      : { is: 'other', name: `the Kustomization ${qualifiedName(owner)}` };
  };
  return {
    ...base,
    mark: (object) =>
      withMarks(object, 'labels', {
        [nameLabel]: kustomization.name,
        [namespaceLabel]: kustomization.namespace,
      }),
    ownerOf,
    request(desired, live) {
      const mark =
        markAmong([desired, live], ...HANDS_OFF) ?? (live && markAmong([desired], 'ssa: IfNotPresent'));
      return mark
        ? leftAlone('Flux', mark)
        : (refusedTakeover('Flux', live && ownerOf(live), policy) ?? base.request(desired, live));
    },
    onRejection: (rejection, desired, live) =>
      spec.force === true || markAmong([desired, live], 'force: enabled')
        ? 'replace'
        : replacesImmutable(overrides)(rejection, desired, live),
    absorbedManagers: (entries, result) => (merges(result) ? [] : entries.filter(isAbsorbed)),
    cleanUp: (result) =>
      merges(result)
        ? result
        : withoutMarks(
            withoutMarks(result, 'annotations', [`${FLUX_PREFIX}checksum`, 'fluxcd.io/sync-checksum']),
            'labels',
            ['fluxcd.io/sync-gc-mark'],
          ),
    pruneGuards: pruneGuardsFor(
      {
        foreign: (live) => leftInPlace('Flux', ownerOf(live)),
        keptBy: (live) => markAmong([live], 'prune: disabled', ...HANDS_OFF),
        disabledBy: spec.prune === true ? undefined : "the Kustomization's spec.prune is off",
      },
      overrides,
    ),
  };
}
