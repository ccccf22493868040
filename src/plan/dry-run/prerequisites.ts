// Rejections that go away once another object of the same change is applied. Only a Create or Update counts, because
// prunes come last.
import type { Rejection } from '../../cluster/rejection.ts';
import type { Action, WriteAction } from '../../model/action.ts';
import { idOf, isKind, keyOf, named } from '../../model/identity.ts';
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
import { parseQuantity } from '../../model/quantity.ts';
import { roleOf } from '../../model/rbac.ts';
import { nodePortsOf } from '../../model/services.ts';
import { ADMISSION_KINDS, changesRules, isRelaxed } from '../checks/admission.ts';
import type { PendingWrites } from '../pending-writes.ts';
import type { Substitution } from './result.ts';
import { asDefaultAccount, atPresentSize, withoutNodePorts, withoutPriorityClass } from './substitutions.ts';

export interface Prerequisite {
  /** What has to be applied first. */
  readonly providers: readonly Action[];
  /** How the server can still check the rest of the object. Without it, nothing is checked. */
  readonly substitution?: Substitution;
  /** The object can be checked in another namespace. */
  readonly elsewhere?: boolean;
}

const by = (
  provider: WriteAction | undefined,
  more?: (provider: WriteAction) => Omit<Prerequisite, 'providers'>,
): Prerequisite | undefined => provider && { providers: [provider], ...more?.(provider) };

/**
 * A refusal may go away if the change updates the rule behind it; a new rule can only add refusals. The server cannot
 * be asked what the updated rule will say, so the object stays unverified.
 */
function byChangedRule(candidates: readonly WriteAction[]): Prerequisite | undefined {
  const providers = candidates.filter((action) => action.type === 'Update' && changesRules(action));
  return providers.length > 0 ? { providers } : undefined;
}

function byFreedPort(body: KubeObject, pending: PendingWrites): Prerequisite | undefined {
  const freedBy = ({ live, updated }: WriteAction): number[] =>
    nodePortsOf(live).filter(
      (port) => nodePortsOf(body).includes(port) && !nodePortsOf(updated).includes(port),
    );
  const providers = pending
    .ofKind(SERVICE)
    .filter((action) => keyOf(action.id) !== keyOf(idOf(body)) && freedBy(action).length > 0);
  return providers.length > 0
    ? { providers, substitution: withoutNodePorts(body, providers.flatMap(freedBy)) }
    : undefined;
}

function allows(
  quota: KubeObject | undefined,
  rejection: Rejection & { type: 'quota' | 'quota-unspecified' },
): boolean {
  const hard = recordAt(quota, 'spec', 'hard');
  return rejection.type === 'quota'
    ? [...rejection.requested].every(
        ([resource, amount]) =>
          at(hard, resource) === undefined ||
          amount + (rejection.used.get(resource) ?? 0n) <= parseQuantity(hard[resource]),
      )
    : rejection.resources.every((resource) => at(hard, resource) === undefined);
}

export function prerequisiteOf(
  rejection: Rejection,
  body: KubeObject,
  live: KubeObject | undefined,
  pending: PendingWrites,
): Prerequisite | undefined {
  const id = idOf(body);
  switch (rejection.type) {
    case 'missing-reference': {
      const { kind, name } = rejection;
      const isAccount = isKind(kind, SERVICE_ACCOUNT);
      return by(pending.get(named(kind, isAccount ? id.namespace : '', name)), ({ updated }) => ({
        substitution: isKind(kind, PRIORITY_CLASS)
          ? withoutPriorityClass(body, updated)
          : isAccount && name !== 'default'
            ? asDefaultAccount(body, updated)
            : undefined,
      }));
    }
    // To check a binding for escalation the server reads its role, which may be new, or about to be narrowed.
    case 'not-found':
    case 'escalation':
      return id.group === RBAC_GROUP ? by(pending.get(roleOf(body))) : undefined;
    case 'not-expandable': {
      const provider = pending.get(named(STORAGE_CLASS, '', textAt(live, 'spec', 'storageClassName') ?? ''));
      return at(provider?.updated, 'allowVolumeExpansion') === true
        ? by(provider, () => ({ substitution: atPresentSize(body, live) }))
        : undefined;
    }
    case 'quota':
    case 'quota-unspecified': {
      const provider = pending.get(named(QUOTA, id.namespace, rejection.name));
      // Another namespace would not apply this one's LimitRange to a Pod or PVC.
      const elsewhere = !live && !isKind(id, POD) && !isKind(id, PVC);
      return allows(provider?.updated, rejection) ? by(provider, () => ({ elsewhere })) : undefined;
    }
    case 'default-taken': {
      const provider = pending.get(named(PRIORITY_CLASS, '', rejection.name));
      const substitution = {
        body: { ...body, globalDefault: false },
        restore: (result: KubeObject) => ({ ...result, globalDefault: true }),
      };
      return provider?.updated.globalDefault === true ? undefined : by(provider, () => ({ substitution }));
    }
    case 'port-taken':
      return byFreedPort(body, pending);
    case 'admission':
    case 'webhook-failed': {
      const namesOf = (rule: WriteAction): (string | undefined)[] =>
        rule.live?.webhooks
          ? listAt(rule.live, 'webhooks').map((webhook) => textAt(webhook, 'name'))
          : [rule.id.name];
      const rules = ADMISSION_KINDS.flatMap((kind) => pending.ofKind(kind));
      return byChangedRule(
        rules.filter((rule) => namesOf(rule).some((name) => name && rejection.names.includes(name))),
      );
    }
    case 'pod-security':
      return byChangedRule(
        pending.ofKind(NAMESPACE).filter((action) => action.id.name === id.namespace && isRelaxed(action)),
      );
    case 'limit-range':
      return byChangedRule(
        pending.ofKind(LIMIT_RANGE).filter((action) => action.id.namespace === id.namespace),
      );
    default:
      return undefined;
  }
}
