// How the Flux Operator applies and prunes a ResourceSet's objects. It uses ssa/ of fluxcd/pkg, as kustomize-controller does.
// Written from the documented behaviour of the ResourceSet API, as of flux-operator 0.58.
import { addressOf } from '../../cluster/paths.ts';
import { idOf, isKind, qualifiedName } from '../../model/identity.ts';
import { at } from '../../model/json.ts';
import { JOB } from '../../model/kinds.ts';
import {
  annotationOf,
  conditionOf,
  type KubeObject,
  labelOf,
  withMarks,
  withoutMarks,
} from '../../model/object.ts';
import type { ManagedEntry } from '../../objects/ssa/managed-fields.ts';
import type { DeployerRules, Owner } from '../../plan/rules.ts';
import { serverSideRules } from '../../plan/server-side.ts';
import { leftInPlace, pruneGuardsFor } from '../common-rules.ts';
import type { App } from '../deployer.ts';
import { FLUX_PREFIX, isTyped, normalised, seemsImmutable } from '../flux/rules.ts';
import { OPERATOR_PREFIX } from './kinds.ts';

const TOOL = 'the Flux Operator';
const MANAGER = 'flux-operator';
const NAME_LABEL = `resourceset.${OPERATOR_PREFIX}name`;
const NAMESPACE_LABEL = `resourceset.${OPERATOR_PREFIX}namespace`;

const hasMark = (object: KubeObject, name: string, value: string): boolean =>
  [labelOf, annotationOf].some((markOf) => markOf(object, OPERATOR_PREFIX + name)?.toLowerCase() === value);

export const isSuspended = (set: KubeObject): boolean => hasMark(set, 'reconcile', 'disabled');

const isAbsorbed = ({ manager = '', subresource }: ManagedEntry): boolean =>
  !subresource &&
  (manager.startsWith('kubectl') || ['kustomize-controller', 'helm', 'before-first-apply'].includes(manager));

const isFailedJob = (live: KubeObject): boolean =>
  isKind(idOf(live), JOB) && at(conditionOf(live, 'Failed'), 'status') === 'True';

/** `failsBecause` is a fault that ends the reconcile before it prunes. */
export function resourceSetRules(
  set: KubeObject,
  { overrides, intent }: Pick<App, 'overrides' | 'intent'>,
  failsBecause?: string,
): DeployerRules {
  const address = addressOf(set);
  const ownerOf = (live: KubeObject): Owner => {
    const owner = { name: labelOf(live, NAME_LABEL) ?? '', namespace: labelOf(live, NAMESPACE_LABEL) ?? '' };
    if (!owner.name) return { is: 'nobody' };
    return qualifiedName(owner) === qualifiedName(address)
      ? { is: 'us' }
      : { is: 'other', name: `the ResourceSet ${qualifiedName(owner)}` };
  };
  return serverSideRules(TOOL, MANAGER, true, {
    mark: (object) =>
      withMarks(normalised(object), 'labels', {
        [NAME_LABEL]: address.name,
        [NAMESPACE_LABEL]: address.namespace,
      }),
    ownerOf,
    request: (desired) => ({
      type: 'apply',
      manager: MANAGER,
      force: true,
      dropsUnknownFields: isTyped(desired),
    }),
    update: {
      replaces: (failure, desired, live) =>
        seemsImmutable(failure) &&
        ([set, desired, live].some((object) => hasMark(object, 'force', 'enabled')) ||
          (hasMark(desired, 'recreateOnFailure', 'enabled') && isFailedJob(live))),
      absorbedManagers: (entries) => entries.filter(isAbsorbed),
      cleanUp: (result) =>
        withoutMarks(
          withoutMarks(result, 'annotations', [
            'meta.helm.sh/release-name',
            'meta.helm.sh/release-namespace',
          ]),
          'labels',
          [`${FLUX_PREFIX}name`, `${FLUX_PREFIX}namespace`],
        ),
    },
    pruneGuards: pruneGuardsFor(
      {
        foreign: (live) => leftInPlace(TOOL, ownerOf(live)),
        keptBy: (live) =>
          hasMark(live, 'prune', 'disabled') ? `${OPERATOR_PREFIX}prune: disabled` : undefined,
        disabledBy: intent === 'destroy' && isSuspended(set) ? 'the ResourceSet is suspended' : failsBecause,
      },
      overrides,
    ),
  });
}
