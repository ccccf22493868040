// Refusals that another object of the same change will lift. Only a Create or Update counts: a prune comes last.
import type { Failure } from '../../cluster/failure.ts';
import { groupBy, indexBy } from '../../model/collections.ts';
import { type GroupKind, idOf, isKind, keyOf, kindKey, named, type ObjectId } from '../../model/identity.ts';
import { at, listAt, recordAt, textAt } from '../../model/json.ts';
import {
  LIMIT_RANGE,
  NAMESPACE,
  POD,
  PRIORITY_CLASS,
  PVC,
  QUOTA,
  RBAC_GROUP,
  SERVICE,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { type Action, isWrite } from '../../model/plan.ts';
import { parseQuantity } from '../../model/quantity.ts';
import { roleOf } from '../../model/rbac.ts';
import { nodePortsOf } from '../../model/services.ts';
import { serviceAccountOf } from '../../model/workloads.ts';
import { ADMISSION_KINDS, changesRules, isRelaxed } from '../checks/admission.ts';
import { isMissingNamespace } from '../refusal.ts';
import type { Substitution } from './result.ts';
import { asDefaultAccount, atPresentSize, withoutNodePorts, withoutPriorityClass } from './substitutions.ts';

/** The Creates and Updates of the change, as far as they are known. */
export interface PendingWrites {
  get(id: ObjectId): Action | undefined;
  ofKind(kind: GroupKind): readonly Action[];
}

export function pendingWritesOf(actions: readonly Action[]): PendingWrites {
  const writes = actions.filter(isWrite);
  const [byKey, byKind] = [indexBy(writes, ({ id }) => keyOf(id)), groupBy(writes, ({ id }) => kindKey(id))];
  return { get: (id) => byKey.get(keyOf(id)), ofKind: (kind) => byKind.get(kindKey(kind)) ?? [] };
}

export interface Prerequisite {
  /** What has to be applied first. */
  readonly providers: readonly Action[];
  /** How the server can still check the rest of the object. Without it, nothing is checked. */
  readonly substitution?: Substitution;
  /** The object can be checked in another namespace. */
  readonly elsewhere?: boolean;
}

type Rule = (
  failure: Failure,
  body: KubeObject,
  live: KubeObject | undefined,
  pendingWrites: PendingWrites,
) => Prerequisite | undefined;

const by = (
  provider: Action | undefined,
  more?: (provider: Action) => Omit<Prerequisite, 'providers'>,
): Prerequisite | undefined => provider && { providers: [provider], ...more?.(provider) };
const namespaceOf = (body: KubeObject): string => body.metadata.namespace ?? '';

const serviceAccount: Rule = ({ message }, body, _live, pendingWrites) => {
  if (!/error looking up service account/.test(message)) return undefined;
  const name = serviceAccountOf(body);
  return by(pendingWrites.get(named(SERVICE_ACCOUNT, namespaceOf(body), name)), ({ updated }) =>
    name === 'default' ? {} : { substitution: asDefaultAccount(body, updated) },
  );
};

const priorityClass: Rule = ({ message }, body, _live, pendingWrites) =>
  by(
    pendingWrites.get(named(PRIORITY_CLASS, '', /no PriorityClass with name (\S+)/.exec(message)?.[1] ?? '')),
    ({ updated }) => ({ substitution: withoutPriorityClass(body, updated) }),
  );

const runtimeClass: Rule = ({ message }, _body, _live, pendingWrites) =>
  by(
    pendingWrites.get(
      named(
        { group: 'node.k8s.io', kind: 'RuntimeClass' },
        '',
        /RuntimeClass "(.*?)" not found/.exec(message)?.[1] ?? '',
      ),
    ),
  );

/** To check a binding for escalation the server reads its role: 404 if that is new, 403 if it is being narrowed. */
const role: Rule = (failure, body, _live, pendingWrites) => {
  const isAboutRole =
    (failure.status === 404 && !isMissingNamespace(failure)) ||
    /attempting to grant RBAC/.test(failure.message);
  if (!isAboutRole || idOf(body).group !== RBAC_GROUP) return undefined;
  return by(pendingWrites.get(roleOf(body)));
};

const storageClass: Rule = ({ message }, body, live, pendingWrites) => {
  const provider = /must support resize/.test(message)
    ? pendingWrites.get(named(STORAGE_CLASS, '', textAt(live, 'spec', 'storageClassName') ?? ''))
    : undefined;
  return at(provider?.updated, 'allowVolumeExpansion') === true
    ? by(provider, () => ({ substitution: atPresentSize(body, live) }))
    : undefined;
};

const amounts = (list = ''): Map<string, bigint> =>
  new Map(list.split(',').map((pair) => [pair.split('=')[0] ?? '', parseQuantity(pair.split('=')[1])]));

const quota: Rule = ({ message }, body, live, pendingWrites) => {
  const [, name = '', requested, used] =
    /exceeded quota: (\S+), requested: (\S+), used: (\S+),/.exec(message) ??
    /failed quota: (\S+): must specify/.exec(message) ??
    [];
  const provider = pendingWrites.get(named(QUOTA, namespaceOf(body), name));
  const [hard, usage] = [recordAt(provider?.updated, 'spec', 'hard'), amounts(used)];
  const isEnough = requested
    ? [...amounts(requested)].every(
        ([resource, amount]) =>
          at(hard, resource) === undefined ||
          amount + (usage.get(resource) ?? 0n) <= parseQuantity(hard[resource]),
      )
    : Object.keys(hard).every((resource) => !message.includes(`${resource} for`));
  // Another namespace would not apply this one's limits to a Pod or claim.
  return isEnough
    ? by(provider, () => ({ elsewhere: !live && ![POD, PVC].some((kind) => isKind(idOf(body), kind)) }))
    : undefined;
};

const freedPort: Rule = ({ message }, body, _live, pendingWrites) => {
  if (!/port is already allocated/.test(message)) return undefined;
  const freedBy = ({ live, updated }: Action): number[] =>
    nodePortsOf(live).filter(
      (port) => nodePortsOf(body).includes(port) && !nodePortsOf(updated).includes(port),
    );
  const providers = pendingWrites
    .ofKind(SERVICE)
    .filter((action) => keyOf(action.id) !== keyOf(idOf(body)) && freedBy(action).length > 0);
  return providers.length > 0
    ? { providers, substitution: withoutNodePorts(body, providers.flatMap(freedBy)) }
    : undefined;
};

/** The rule that refuses the object today is itself being changed. What it will say then cannot be known. */
const changedAdmission: Rule = ({ message }, body, _live, pendingWrites) => {
  const quoted = [...message.matchAll(/(?:webhook|ValidatingAdmissionPolicy|binding) ["'](.*?)["']/g)].map(
    ([, name]) => name,
  );
  const namesOf = ({ id, live }: Action): (string | undefined)[] =>
    live?.webhooks ? listAt(live, 'webhooks').map((webhook) => textAt(webhook, 'name')) : [id.name];
  const candidates = [
    ...ADMISSION_KINDS.flatMap((kind) => pendingWrites.ofKind(kind)).filter((action) =>
      namesOf(action).some((name) => quoted.includes(name)),
    ),
    ...(/violates PodSecurity/.test(message)
      ? pendingWrites
          .ofKind(NAMESPACE)
          .filter((action) => action.id.name === namespaceOf(body) && isRelaxed(action))
      : []),
    ...(/usage per \w+ is|limit to request ratio per/.test(message)
      ? pendingWrites.ofKind(LIMIT_RANGE).filter(({ id }) => id.namespace === namespaceOf(body))
      : []),
  ];
  const providers = candidates.filter((action) => action.type === 'Update' && changesRules(action));
  return providers.length > 0 ? { providers } : undefined;
};

const RULES = [
  serviceAccount,
  priorityClass,
  runtimeClass,
  role,
  storageClass,
  quota,
  freedPort,
  changedAdmission,
];

export const prerequisiteOf: Rule = (...facts) => RULES.map((rule) => rule(...facts)).find(Boolean);
