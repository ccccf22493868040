// Marks the answers of a replica that the real cluster may give otherwise, because of webhooks or objects that were not copied.

import type { Failure } from '../../cluster/failure.ts';
import { isConversionFault, rejectionOf } from '../../cluster/rejection.ts';
import { changesBetween } from '../../objects/diff/changes.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { type Action, asUnverified, withFindings } from '../../model/action.ts';
import { finding } from '../../model/finding.ts';
import {
  apiVersionOf,
  describeId,
  type GroupKind,
  idOf,
  isKind,
  kindKey,
  named,
  type ObjectId,
  type Resource,
} from '../../model/identity.ts';
import { listAt, textAt } from '../../model/json.ts';
import {
  ADMISSION_GROUP,
  INGRESS,
  INGRESS_CLASS,
  MUTATING_WEBHOOKS,
  NAMESPACE,
  POD,
  PRIORITY_CLASS,
  PVC,
  RUNTIME_CLASS,
  SERVICE,
  STORAGE_CLASS,
  VALIDATING_WEBHOOKS,
} from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterIpsOf } from '../../model/services.ts';
import { count, enumerate } from '../../model/words.ts';
import { admissionMatcher, type Covers, policyMatcher } from '../../plan/admission-match.ts';
import { recordedVersions } from '../../plan/dry-run/old-versions.ts';
import type { CopiedKind } from './crds.ts';
import type { ReplicaSource } from './source.ts';

export interface Webhook {
  readonly name: string;
  readonly mutates: boolean;
  readonly covers: Covers;
}

const MUTATING_POLICY = { group: ADMISSION_GROUP, kind: 'MutatingAdmissionPolicy' };

export async function readWebhooks(source: ReplicaSource): Promise<Webhook[]> {
  const policy = source.cluster.mapper.preferred(MUTATING_POLICY);
  const [mutating = [], validating = [], policies = []] = await Promise.all([
    source.list(MUTATING_WEBHOOKS),
    source.list(VALIDATING_WEBHOOKS),
    policy && source.list(policy),
  ]);
  const hooksOf = (configurations: readonly KubeObject[], mutates: boolean): Webhook[] =>
    configurations
      .flatMap((configuration) => listAt(configuration, 'webhooks'))
      .map((hook) => ({
        name: `the webhook "${textAt(hook, 'name')}"`,
        mutates,
        covers: admissionMatcher(hook, listAt(hook, 'rules')),
      }));
  return [
    ...hooksOf(mutating, true),
    ...policies.map((each) => ({ name: describeId(idOf(each)), mutates: true, covers: policyMatcher(each) })),
    ...hooksOf(validating, false),
  ];
}

export interface BlindSpots {
  readonly webhooks: readonly Webhook[];
  /** The kinds of which something may not be read. */
  readonly hidden: ReadonlySet<string>;
  readonly areRangesInferred: boolean;
  kindOf(kind: GroupKind): CopiedKind | undefined;
  /** The object as the cluster has it. */
  original(id: ObjectId): KubeObject | undefined;
}

const unverified = (action: Action, why: string | undefined | false): Action =>
  why ? withFindings(action, [finding('unverified', why)]) : action;

/** A webhook can keep a value at what the manifest does not say. That looks just like a change to the manifest. */
const overwrites = (action: Action): boolean =>
  action.type === 'Update' &&
  changesBetween(action.original, action.updated).some(({ before }) => before !== undefined);

function withWebhooks(action: Action, { webhooks, hidden, original }: BlindSpots): Action {
  if (action.id.group === ADMISSION_GROUP) return action;
  const namespace = original(named(NAMESPACE, '', action.id.namespace));
  const matching = webhooks.filter(({ covers }) => covers(action, namespace));
  const mutating = matching.filter(({ mutates }) => mutates);
  const names = (some: readonly Webhook[]): string =>
    enumerate(
      some.map(({ name }) => name),
      3,
    );
  if (mutating.length > 0 && action.type === 'Update')
    return asUnverified(
      action,
      `A replica cannot run ${names(mutating)}, which may alter it. What differs may be only what that maintains.`,
    );
  if (action.type === 'Error')
    return unverified(
      action,
      mutating.length > 0 && `A replica cannot run ${names(mutating)}, which may alter it so that it passes.`,
    );
  if (matching.length > 0)
    return unverified(action, `A replica cannot run ${names(matching)}, which may refuse or alter it.`);
  return unverified(
    action,
    hidden.has(MUTATING_WEBHOOKS.kind) &&
      overwrites(action) &&
      'Webhooks may not be listed. If one maintains a value that differs here, that value stays.',
  );
}

function conversionDoubt({ id, version, live, desired }: Action, { kindOf }: BlindSpots): string | false {
  const { convertsTo } = kindOf(id) ?? {};
  const isConverted =
    convertsTo !== undefined &&
    desired !== undefined &&
    (version !== convertsTo || recordedVersions(live, desired).length > 0);
  return isConverted && 'A webhook converts it between versions, and a replica cannot run that.';
}

/** The classes that admission takes an object's defaults or limits from. */
const CLASSES: readonly (readonly [GroupKind, GroupKind])[] = [
  [PVC, STORAGE_CLASS],
  [INGRESS, INGRESS_CLASS],
  [POD, PRIORITY_CLASS],
  [POD, RUNTIME_CLASS],
];

function withHiddenClasses(action: Action, { hidden }: BlindSpots): Action {
  const [, unread] = CLASSES.find(([user, kind]) => isKind(action.id, user) && hidden.has(kind.kind)) ?? [];
  return unverified(
    action,
    unread &&
      action.type === 'Create' &&
      `No ${unread.kind} may be read, so what it takes from one is missing here.`,
  );
}

function lostFields({ id, live }: Action, { original }: BlindSpots): string | false {
  const before = original(id);
  const lost =
    before && live && before.apiVersion === live.apiVersion
      ? changesBetween(normalise(before), normalise(live)).filter(({ after }) => after === undefined)
      : [];
  return (
    lost.length > 0 &&
    `The replica does not keep ${count(lost.length, 'field')} that the live object has: its version or feature gates differ.`
  );
}

const pinsAddress = ({ id, live, desired }: Action): boolean =>
  isKind(id, SERVICE) && clusterIpsOf(desired).some((address) => !clusterIpsOf(live).includes(address));

/** The replica's answer, with what could make the cluster's differ. */
export function withBlindSpots(answered: Action, spots: BlindSpots): Action {
  if (answered.verified !== 'server' && answered.verified !== 'stand-in') return answered;
  const action: Action = answered.verified === 'server' ? { ...answered, verified: 'replica' } : answered;
  if (action.type === 'Unchanged') return action;
  const doubts = [
    conversionDoubt(action, spots),
    lostFields(action, spots),
    spots.areRangesInferred &&
      pinsAddress(action) &&
      "The cluster's Service range may not be read, so its pinned address was not checked against that.",
  ];
  return doubts.reduce(unverified, withHiddenClasses(withWebhooks(action, spots), spots));
}

export function excuseFor(
  resource: Resource,
  failure: Failure,
  { kindOf, hidden }: BlindSpots,
): string | undefined {
  const { type } = rejectionOf(failure);
  if (isConversionFault(failure))
    return 'A webhook converts it between versions, and a replica cannot run that.';
  if (type === 'not-expandable' && hidden.has(STORAGE_CLASS.kind))
    return 'Its StorageClass may not be read, so whether it can grow is not known.';
  if (failure.status !== 404 || type !== 'unavailable') return undefined;
  return kindOf(resource)
    ? `An aggregated API server holds ${kindKey(resource)}, and a replica has none.`
    : `The replica does not serve ${resource.kind} in ${apiVersionOf(resource)}.`;
}
