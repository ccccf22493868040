// Works out what planning a package asks of the cluster.
import type { Cluster } from '../../cluster/cluster.ts';
import { lookupIn } from '../../cluster/lookup.ts';
import { required } from '../../cluster/required.ts';
import { CLUSTER_KINDS, CONTROLLER_KINDS, NAMESPACE_KINDS } from '../../findings/simulate/kinds.ts';
import { hasController } from '../../findings/workloads/controller-pod.ts';
import { unique } from '../../model/collections.ts';
import { crdOf } from '../../model/crd.ts';
import { UserError } from '../../model/errors.ts';
import { type GroupKind, isKind, type Resource } from '../../model/identity.ts';
import { at, textAt } from '../../model/json.ts';
import {
  ADMISSION_GROUP,
  API_SERVICE,
  CONFIG_MAP,
  CRD,
  isBuiltInGroup,
  LIMIT_RANGE,
  POD,
  POLICY,
  POLICY_BINDING,
  PV,
  PVC,
  QUOTA,
  SECRET,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../../model/kinds.ts';
import { foundValue } from '../../model/lookup.ts';
import { describeSource, withMetadata } from '../../model/object.ts';
import { REFERENCE_TABLE, TEMPLATE_TABLE } from '../../objects/references/table.ts';
import { WORKLOAD_KINDS } from '../../objects/references/workloads.ts';
import { hasSayOn, parameterKindOf } from '../../plan/admission-match.ts';
import { resolveDesiredObjects } from '../../plan/desired-objects.ts';
import { factsOf } from '../../plan/facts.ts';
import type { Package } from '../../plan/rules.ts';
import type { Needs, Right } from './ci-identity.ts';

/** An aggregated API server runs its own admission, which need not know our policy. */
async function unguardedGroups({ reader }: Cluster, resources: readonly Resource[]): Promise<Set<string>> {
  const names = unique(
    resources.filter(({ group }) => group.includes('.')).map(({ group, version }) => `${version}.${group}`),
  );
  const services = await Promise.all(
    names.map(async (name) =>
      required(await reader.get(API_SERVICE, { namespace: '', name }), `tell who serves ${name}`),
    ),
  );
  return new Set([
    ADMISSION_GROUP,
    ...services
      .filter((service) => at(service, 'spec', 'service'))
      .map((service) => textAt(service, 'spec', 'group') ?? ''),
  ]);
}

export const READ = ['get', 'list'];

/** No Secrets: a reference to one is then checked only where the package has Secrets of its own. */
function impactReads(namespaces: readonly string[], { mapper }: Cluster): Right[] {
  const used = [...WORKLOAD_KINDS, CONFIG_MAP, SERVICE_ACCOUNT, PVC, PV, STORAGE_CLASS, QUOTA, LIMIT_RANGE];
  const rows = [...REFERENCE_TABLE, ...TEMPLATE_TABLE.map((row) => ({ ...row, from: [] }))];
  const reads = (kinds: readonly GroupKind[], places: readonly string[]): Right[] =>
    kinds
      .filter((kind) => !isKind(kind, SECRET))
      .flatMap((kind) => mapper.preferred(kind) ?? [])
      .flatMap((resource) =>
        (resource.namespaced ? places : ['']).map((namespace) => ({ namespace, resource, verbs: READ })),
      );
  return [
    ...reads(used, namespaces),
    ...rows.flatMap(({ from, to, crosses }) => reads([...from, ...to], crosses ? [''] : namespaces)),
  ];
}

/** The parameters of the admission policies that have a say on these kinds. */
async function parameterReads(
  cluster: Cluster,
  resources: readonly Resource[],
  namespaces: readonly string[],
): Promise<Right[]> {
  const lookup = lookupIn(cluster);
  const [policies = [], bindings = []] = (
    await Promise.all([lookup.list(POLICY, ''), lookup.list(POLICY_BINDING, '')])
  ).map(foundValue);
  return policies
    .filter((policy) => hasSayOn(policy, resources))
    .flatMap((policy) => {
      const resource = cluster.mapper.preferred(parameterKindOf(policy));
      if (!resource) return [];
      const places = bindings
        .filter((binding) => textAt(binding, 'spec', 'policyName') === policy.metadata.name)
        .flatMap((binding) =>
          resource.namespaced ? (textAt(binding, 'spec', 'paramRef', 'namespace') ?? namespaces) : '',
        );
      return [
        ...places.map((namespace) => ({ namespace, resource, verbs: READ })),
        ...(isBuiltInGroup(resource.group)
          ? []
          : [{ namespace: '', resource: CRD, verbs: ['get'], name: crdOf(resource).name }]),
      ];
    });
}

export async function needsOfPlanning(
  wanted: Package,
  cluster: Cluster,
  {
    deletes,
    impact,
    readOnly,
    simulate,
  }: Readonly<Record<'deletes' | 'impact' | 'readOnly' | 'simulate', boolean>>,
): Promise<Needs> {
  const { inventory } = wanted;
  const desired = await resolveDesiredObjects(wanted, cluster.mapper);
  const unknown = desired.find(({ resource }) => !resource);
  if (unknown) throw new UserError(`${describeSource(unknown.source)}: ${unknown.problem?.message}`);
  // A hook is dry-run as a create. One of a kind that another hook brings has no resource yet, and needs no right.
  const hooks = await Promise.all(
    (wanted.hooks ?? []).map((hook) =>
      resolveDesiredObjects(
        {
          ...wanted,
          manifests: [
            { ...hook, object: withMetadata(hook.object, { name: hook.object.metadata.name ?? 'hook' }) },
          ],
        },
        cluster.mapper,
      ),
    ),
  );
  const objects = [
    ...[...desired, ...hooks.flat()].map(({ id, resource, object }) => ({ id, resource, manifest: object })),
    ...inventory.members.map((id) => ({ id, resource: cluster.mapper.preferred(id) })),
  ].flatMap(({ resource, ...rest }) => (resource ? [{ resource, ...rest }] : []));
  const namespaces = unique([
    ...objects.map(({ id }) => id.namespace),
    inventory.object?.id.namespace ?? '',
  ]).filter(Boolean);
  const states = await Promise.all(namespaces.map(factsOf(cluster).namespace));
  return {
    objects,
    reads: [
      ...inventory.sources.map(({ resource, namespace, name }) => ({
        resource,
        namespace,
        name,
        verbs: name ? ['get'] : ['get', 'list'],
      })),
      ...(impact ? impactReads(namespaces, cluster) : []),
      ...(impact && !readOnly
        ? objects
            .filter(({ id }) => hasController(id))
            .map(({ id }) => ({ namespace: id.namespace, resource: POD, verbs: ['create'] }))
        : []),
      ...(simulate ? CLUSTER_KINDS.map((resource) => ({ namespace: '', resource, verbs: READ })) : []),
      ...(simulate ? namespaces : []).flatMap((namespace) =>
        [...NAMESPACE_KINDS, ...CONTROLLER_KINDS].map((resource) => ({ namespace, resource, verbs: READ })),
      ),
      ...(readOnly
        ? await parameterReads(cluster, unique([POD, ...objects.map(({ resource }) => resource)]), namespaces)
        : []),
    ],
    deletes,
    absentNamespaces: new Set(namespaces.filter((_, index) => states[index] === 'absent')),
    unguardedGroups: await unguardedGroups(cluster, readOnly ? [] : objects.map(({ resource }) => resource)),
  };
}
