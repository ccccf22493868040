// Admission policies are CEL, so they run in a replica as they do in the cluster.

import { groupBy } from '../../model/collections.ts';
import type { Resource } from '../../model/identity.ts';
import { at, type Json, textAt } from '../../model/json.ts';
import { isBuiltInGroup, POLICY, POLICY_BINDING } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { formatSelector, selectorFrom } from '../../model/selector.ts';
import { asksWho, hasSayOn, parameterKindOf } from '../../plan/admission-match.ts';
import { copiesOf, type Copy } from '../control-plane/storage.ts';
import { ReplicaSource } from './source.ts';

export interface CopiedPolicies {
  /** The policies, their bindings and their parameters. */
  readonly copies: readonly Copy[];
  /** The custom kinds among the parameters. */
  readonly kinds: readonly Resource[];
  /** The names of those that cannot run here. */
  readonly leftOut: readonly string[];
}

/** Undefined if they may not be read. */
async function parametersOf(
  source: ReplicaSource,
  resource: Resource,
  reference: Json | undefined,
  namespaces: readonly string[],
): Promise<Copy[] | undefined> {
  const own = new ReplicaSource(source.cluster);
  const [name, given] = [textAt(reference, 'name'), textAt(reference, 'namespace')];
  const places = !resource.namespaced ? [''] : given ? [given] : namespaces;
  const labelSelector = formatSelector(selectorFrom(at(reference, 'selector')));
  const copies = name
    ? await own.named(
        resource,
        places.map((namespace) => ({ namespace, name })),
      )
    : (
        await Promise.all(places.map((namespace) => own.listed(resource, namespace, { labelSelector })))
      ).flat();
  return own.hidden.size > 0 ? undefined : copies;
}

/** Only those that have a say on one of the `resources`. */
export async function readPolicies(
  source: ReplicaSource,
  resources: readonly Resource[],
  namespaces: readonly string[],
): Promise<CopiedPolicies> {
  const [policies = [], bindings = []] = await Promise.all([
    source.list(POLICY),
    source.list(POLICY_BINDING),
  ]);
  const bindingsOf = groupBy(bindings, (binding) => textAt(binding, 'spec', 'policyName') ?? '');
  const read = async (policy: KubeObject): Promise<CopiedPolicies> => {
    const { name = '' } = policy.metadata;
    const own = bindingsOf.get(name) ?? [];
    const nothing = { copies: [], kinds: [], leftOut: [] };
    if (own.length === 0 || !hasSayOn(policy, resources)) return nothing;
    if (asksWho(policy)) return { ...nothing, leftOut: [name] };
    const { group, kind, version } = parameterKindOf(policy);
    const mapping = kind ? await source.cluster.mapper.find({ group, kind }, version) : undefined;
    const kinds = mapping?.state === 'served' ? [mapping.resource] : [];
    const references = own.flatMap((binding) => at(binding, 'spec', 'paramRef') ?? []);
    const parameters = await Promise.all(
      kinds.flatMap((resource) =>
        references.map((reference) => parametersOf(source, resource, reference, namespaces)),
      ),
    );
    if (parameters.includes(undefined)) return { ...nothing, leftOut: [name] };
    return {
      copies: [
        ...parameters.flatMap((each) => each ?? []),
        { resource: POLICY, object: policy },
        ...copiesOf(POLICY_BINDING, own),
      ],
      kinds: kinds.filter((each) => !isBuiltInGroup(each.group)),
      leftOut: [],
    };
  };
  const all = await Promise.all(policies.map(read));
  return {
    copies: all.flatMap(({ copies }) => copies),
    kinds: all.flatMap(({ kinds }) => kinds),
    leftOut: all.flatMap(({ leftOut }) => leftOut),
  };
}
