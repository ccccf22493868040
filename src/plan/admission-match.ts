// Which requests a webhook, an admission policy or its binding has a say on.

import { type Action, isReplace, sidesOf } from '../model/action.ts';
import { type GroupKind, isKind, type Resource, splitApiVersion } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import { at, type Json, listAt, textAt, textsAt } from '../model/json.ts';
import { NAMESPACE } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { selectorFrom, selects } from '../model/selector.ts';

export type Covers = (action: Action, namespace: KubeObject | undefined) => boolean;

const has = (rule: Json, key: string, value: string): boolean =>
  textsAt(rule, key).some((word) => word === value || word === '*' || word === '*/*');

const namesResource = (rule: Json, { group, plural }: Pick<Resource, 'group' | 'plural'>): boolean =>
  has(rule, 'apiGroups', group) && has(rule, 'resources', plural);

const operationOf = (action: Action): string =>
  action.type === 'Delete' ? 'DELETE' : !action.live || isReplace(action) ? 'CREATE' : 'UPDATE';

/** Conditions in CEL are taken to match. */
export function admissionMatcher(match: Json | undefined, rules: readonly Json[] | undefined): Covers {
  return (action, namespace) => {
    const { id, resource, live, desired } = action;
    const updated = sidesOf(action).updated ?? desired ?? live;
    const isMatch = (rule: Json): boolean =>
      resource !== undefined &&
      namesResource(rule, resource) &&
      has(rule, 'operations', operationOf(action)) &&
      textAt(rule, 'scope') !== (id.namespace ? 'Cluster' : 'Namespaced');
    const itsNamespace = isKind(id, NAMESPACE) ? updated : namespace;
    return (
      (rules?.some(isMatch) ?? true) &&
      [updated, live ?? updated].some((object) =>
        selects(selectorFrom(at(match, 'objectSelector')), object),
      ) &&
      (!itsNamespace || selects(selectorFrom(at(match, 'namespaceSelector')), itsNamespace))
    );
  };
}

export function policyMatcher(policy: KubeObject | undefined): Covers {
  const match = at(policy, 'spec', 'matchConstraints');
  return admissionMatcher(match, policy && listAt(match, 'resourceRules'));
}

export const hasSayOn = (policy: KubeObject, resources: readonly Resource[]): boolean =>
  listAt(policy, 'spec', 'matchConstraints', 'resourceRules').some((rule) =>
    resources.some((resource) => namesResource(rule, resource)),
  );

/** Its kind is empty for a policy without parameters. */
export const parameterKindOf = (policy: KubeObject): GroupKind & { version: string } => ({
  ...splitApiVersion(textAt(policy, 'spec', 'paramKind', 'apiVersion') ?? ''),
  kind: textAt(policy, 'spec', 'paramKind', 'kind') ?? '',
});

/** Such a policy gives the deployer or a controller another answer than it gives us. */
export const asksWho = (policy: KubeObject): boolean =>
  /\b(?:userInfo|authorizer)\b/.test(stringifyJson(policy.spec));
