import { DryRunner } from '../../cluster/changes.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Failure } from '../../cluster/failure.ts';
import {
  isQuotaUncounted,
  isTransient,
  lacksPolicyParameters,
  rejectionOf,
} from '../../cluster/rejection.ts';
import { type GroupKind, idOf, isKind, named } from '../../model/identity.ts';
import { at, isEqual, recordAt, setAt, without } from '../../model/json.ts';
import {
  LIMIT_RANGE,
  NAMESPACE,
  POD,
  POLICY,
  PRIORITY_CLASS,
  QUOTA,
  RUNTIME_CLASS,
  SERVICE_ACCOUNT,
} from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import { asksWho } from '../../plan/admission-match.ts';
import { ADMISSION_KINDS } from '../../plan/checks/admission.ts';
import { isEverywhere } from '../impact/pending.ts';
import type { World } from '../impact/world.ts';

// Asks the server about a controller's pod. It judges by today's cluster, so an answer that the plan outdates is set aside.

export type PodAnswer =
  | { readonly is: 'admitted'; readonly pod: KubeObject }
  | { readonly is: 'refused'; readonly failure: Failure }
  /** The server stopped at something that will be otherwise after the plan. */
  | { readonly is: 'outdated' }
  | { readonly is: 'unasked'; readonly failure: Failure };

export const OUTDATED = { is: 'outdated' } as const;

/** The fields by which a pod names what admission looks up. */
const NAMING_FIELDS: Readonly<Record<string, readonly string[]>> = {
  [SERVICE_ACCOUNT.kind]: ['serviceAccountName', 'serviceAccount'],
  [PRIORITY_CLASS.kind]: ['priorityClassName'],
  [RUNTIME_CLASS.kind]: ['runtimeClassName'],
};

export const changesAny = (world: World, namespace: string, ...kinds: GroupKind[]): boolean =>
  kinds.some((kind) => world.changesOf(kind, namespace).length > 0);

export function changesLabels(world: World, namespace: string): boolean {
  const action = world.actionFor(named(NAMESPACE, '', namespace));
  return (
    action?.type === 'Update' &&
    !isEqual(at(action.original.metadata, 'labels'), at(action.updated.metadata, 'labels'))
  );
}

/** A policy that looks at the requester may refuse our dry-run, and still admit the same pod from its controller. */
async function isAboutIdentity(
  [name = '']: readonly string[],
  { message }: Failure,
  world: World,
): Promise<boolean> {
  const policy = message.includes(POLICY.kind)
    ? foundValue(await world.now.get(named(POLICY, '', name)))
    : undefined;
  return policy !== undefined && asksWho(policy);
}

export async function admitPod(pod: KubeObject, world: World, dryRun: DryRunner): Promise<PodAnswer> {
  const answer = await dryRun.create(POD, pod, 'kube-controller-manager', 'Warn');
  if (answer.ok) return { is: 'admitted', pod: answer.value };
  const [{ failure }, { namespace }] = [answer, idOf(pod)];
  const refusedUnless = (isOutdated: boolean): PodAnswer =>
    isOutdated ? OUTDATED : { is: 'refused', failure };
  const rejection = rejectionOf(failure);
  switch (rejection.type) {
    case 'missing-reference': {
      const { kind, name } = rejection;
      const id = named(kind, isKind(kind, SERVICE_ACCOUNT) ? namespace : '', name);
      if (isEverywhere(id)) return OUTDATED;
      const action = world.actionFor(id);
      if (action ? action.type === 'Delete' : world.hasLiveObjects) return refusedUnless(false);
      const bare = { ...pod, spec: without(recordAt(pod, 'spec'), ...(NAMING_FIELDS[kind.kind] ?? [])) };
      const again = isEqual(bare, pod) ? OUTDATED : await admitPod(bare, world, dryRun);
      // A policy or a quota's scope may be about the very field that was left out.
      if (
        again.is === 'refused' &&
        !['pod-security', 'limit-range'].includes(rejectionOf(again.failure).type)
      )
        return OUTDATED;
      return again.is === 'admitted'
        ? {
            ...again,
            pod: setAt(
              again.pod,
              ['spec', 'priorityClassName'],
              at(pod, 'spec', 'priorityClassName') ?? at(again.pod, 'spec', 'priorityClassName'),
            ),
          }
        : again;
    }
    case 'pod-security':
      return refusedUnless(changesLabels(world, namespace));
    case 'limit-range':
    case 'invalid':
      return refusedUnless(changesAny(world, namespace, LIMIT_RANGE));
    case 'quota-unspecified':
      return refusedUnless(changesAny(world, namespace, LIMIT_RANGE, QUOTA));
    // The server counts one more pod on top of all the old ones. The whole change is added up instead.
    case 'quota':
      return refusedUnless(rejection.requested.size > 0 || changesAny(world, namespace, QUOTA));
    case 'admission':
      if (
        isTransient(failure) ||
        (!world.hasLiveObjects && lacksPolicyParameters(failure)) ||
        (await isAboutIdentity(rejection.names, failure, world))
      )
        return { is: 'unasked', failure };
      return refusedUnless(
        changesLabels(world, namespace) ||
          changesAny(world, namespace, LIMIT_RANGE) ||
          changesAny(world, '', ...ADMISSION_KINDS),
      );
    case 'forbidden':
      return refusedUnless(isQuotaUncounted(failure));
    case 'missing-namespace':
      return OUTDATED;
    default:
      return { is: 'unasked', failure };
  }
}

/**
 * Where a namespace has no `default` ServiceAccount, as on a control plane without controllers, the server waits about
 * two seconds for one before it refuses a pod. It refuses any other missing account at once, so a pod with a made-up
 * account tells as much. A server that does not check accounts is then asked about the real pod.
 */
export async function lacksDefaultAccount(pod: KubeObject, { reader, dryRun }: Cluster): Promise<boolean> {
  const account = await reader.get(SERVICE_ACCOUNT, { namespace: idOf(pod).namespace, name: 'default' });
  if (!account.ok || account.value) return false;
  const probe = setAt(
    setAt(pod, ['spec', 'serviceAccount'], undefined),
    ['spec', 'serviceAccountName'],
    'kubeplan-absent',
  );
  const answer = await dryRun.create(POD, probe, 'kube-controller-manager', 'Warn');
  const rejection = answer.ok ? undefined : rejectionOf(answer.failure);
  return rejection?.type === 'missing-reference' && isKind(rejection.kind, SERVICE_ACCOUNT);
}
