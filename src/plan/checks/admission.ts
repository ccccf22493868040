// Admission that changes within the plan: today's dry-run was judged by rules that the apply may not meet.
import { type Action, isWrite, sidesOf, withFindings, type WriteAction } from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { describeId, type GroupKind, isKind, keyOf, kindKey } from '../../model/identity.ts';
import { at, isEqual, listAt, textAt, without } from '../../model/json.ts';
import {
  ADMISSION_GROUP,
  INGRESS,
  LIMIT_RANGE,
  NAMESPACE,
  POD,
  PVC,
  SERVICE_ACCOUNT,
} from '../../model/kinds.ts';
import { annotationOf, type KubeObject, labelOf } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { podTemplateOf, serviceAccountOf } from '../../model/workloads.ts';
import { admissionMatcher, type Covers, policyMatcher } from '../admission-match.ts';
import type { AppContext } from '../context.ts';
import { namespaceKey } from '../dependencies.ts';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const LEVELS = ['privileged', 'baseline', 'restricted'];

export const ADMISSION_KINDS: readonly GroupKind[] = [
  'MutatingWebhookConfiguration',
  'ValidatingWebhookConfiguration',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionPolicyBinding',
  'MutatingAdmissionPolicy',
  'MutatingAdmissionPolicyBinding',
].map((kind) => ({ group: ADMISSION_GROUP, kind }));

const levelOf = (namespace: KubeObject | undefined): number =>
  LEVELS.indexOf(labelOf(namespace, ENFORCE) ?? 'privileged');

export const isRelaxed = (action: WriteAction): boolean =>
  levelOf(action.updated) < levelOf(sidesOf(action).original);

/** Whether more than the object's metadata changes. A Namespace's rules are its labels. */
export const changesRules = (action: WriteAction): boolean =>
  isKind(action.id, NAMESPACE) ||
  !isEqual(without(sidesOf(action).original ?? {}, 'metadata'), without(action.updated, 'metadata'));

const isDefaultClass = (object: KubeObject | undefined): boolean =>
  at(object, 'globalDefault') === true ||
  ['storageclass', 'ingressclass'].some(
    (kind) => annotationOf(object, `${kind}.kubernetes.io/is-default-class`) === 'true',
  );

/** The kind that takes a default from each class, and the field in which an object names its own. */
const CLASS_USERS: Readonly<Record<string, readonly [GroupKind, string]>> = {
  'StorageClass.storage.k8s.io': [PVC, 'storageClassName'],
  'IngressClass.networking.k8s.io': [INGRESS, 'ingressClassName'],
  'PriorityClass.scheduling.k8s.io': [POD, 'priorityClassName'],
};

/**
 * If the action changes an admission rule (a webhook, policy, default class, LimitRange or Pod Security level), a
 * test for the objects that the rule covers.
 */
async function coverageOf(
  action: WriteAction,
  all: ReadonlyMap<string, Action>,
  { cluster }: AppContext,
): Promise<Covers | undefined> {
  const [{ id, resource }, { original, updated }] = [action, sidesOf(action)];
  const versions = [original, updated].filter((object) => object !== undefined);
  const [user, field] = CLASS_USERS[kindKey(id)] ?? [];
  if (user && field && isDefaultClass(original) !== isDefaultClass(updated))
    return (other) =>
      other.type === 'Create' && isKind(other.id, user) && at(other.desired, 'spec', field) === undefined;
  if (!changesRules(action)) return undefined;
  if (isKind(id, NAMESPACE)) {
    const isStricter =
      levelOf(updated) > levelOf(original) ||
      (levelOf(updated) > 0 &&
        labelOf(original, `${ENFORCE}-version`) !== labelOf(updated, `${ENFORCE}-version`));
    return isStricter
      ? (other) => other.id.namespace === id.name && podTemplateOf(sidesOf(other).updated) !== undefined
      : undefined;
  }
  if (isKind(id, LIMIT_RANGE))
    return (other) => other.id.namespace === id.namespace && (isKind(other.id, POD) || isKind(other.id, PVC));
  if (isKind(id, SERVICE_ACCOUNT) && original)
    return (other) =>
      other.type === 'Create' &&
      isKind(other.id, POD) &&
      other.id.namespace === id.namespace &&
      serviceAccountOf(other.updated) === id.name;
  if (id.group !== ADMISSION_GROUP || !resource) return undefined;

  const matchers = await Promise.all(
    versions.map(async (object): Promise<Covers[]> => {
      if (id.kind.endsWith('Configuration'))
        return listAt(object, 'webhooks').map((webhook) =>
          admissionMatcher(webhook, listAt(webhook, 'rules')),
        );
      if (!id.kind.endsWith('Binding')) return [policyMatcher(object)];
      const policyId = {
        ...id,
        kind: id.kind.replace(/Binding$/, ''),
        name: textAt(object, 'spec', 'policyName') ?? '',
      };
      const served = cluster.mapper.preferred(policyId);
      const planned = all.get(keyOf(policyId));
      const live = planned || !served ? undefined : await cluster.reader.get(served, policyId);
      const [match, byPolicy] = [
        at(object, 'spec', 'matchResources'),
        policyMatcher(planned?.desired ?? (live?.ok ? live.value : undefined)),
      ];
      const byBinding = admissionMatcher(
        match,
        at(match, 'resourceRules') ? listAt(match, 'resourceRules') : undefined,
      );
      return [(...facts) => byPolicy(...facts) && byBinding(...facts)];
    }),
  );
  return (other, namespace) =>
    other.id.group !== ADMISSION_GROUP && matchers.flat().some((covers) => covers(other, namespace));
}

export async function markChangedAdmission(
  actions: readonly Action[],
  context: AppContext,
): Promise<readonly Action[]> {
  const all = indexBy(actions, ({ id }) => keyOf(id));
  const coverages = await Promise.all(
    actions.filter(isWrite).map(async (rule) => ({ rule, covers: await coverageOf(rule, all, context) })),
  );
  const changing = coverages.filter(({ covers }) => covers);
  if (changing.length === 0) return actions;
  return Promise.all(
    actions.map(async (action) => {
      if (!isWrite(action)) return action;
      const live = action.id.namespace ? await context.facts.namespace(action.id.namespace) : undefined;
      const planned = all.get(namespaceKey(action.id.namespace));
      const namespace =
        (planned && sidesOf(planned).updated) ?? (typeof live === 'object' ? live : undefined);
      const rules = changing.filter(({ covers }) => covers?.(action, namespace));
      const names = enumerate(rules.map(({ rule }) => describeId(rule.id)));
      return rules.length === 0
        ? action
        : withFindings(action, [
            finding(
              'unverified',
              `This plan changes ${names}, which can refuse or alter this object. It was checked against today's rules.`,
            ),
          ]);
    }),
  );
}
