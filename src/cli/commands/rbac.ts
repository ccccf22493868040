import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/failure.ts';
import { openInventory } from '../../inventory/open.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { DNS_LABEL, DNS_NAME, type Resource } from '../../model/identity.ts';
import { at, textAt } from '../../model/json.ts';
import {
  ADMISSION_GROUP,
  API_SERVICE,
  CONFIG_MAP,
  INGRESS,
  PRIORITY_CLASS,
  PV,
  PVC,
  SERVICE,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../../model/kinds.ts';
import { describeSource } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { resolveDesiredObjects } from '../../plan/desired-objects.ts';
import { factsOf } from '../../plan/facts.ts';
import { type Grantee, identityObjects, type Right, rightsFor } from '../../rbac/ci-identity.ts';
import { WORKLOAD_KINDS } from '../../references/workloads.ts';
import { toYaml } from '../../render/yaml.ts';
import { EXIT } from '../exit-codes.ts';
import type { CheckFlags } from '../flags.ts';
import { type PlanFlags, readAndConnect, wantedOf } from '../planning.ts';
import { settle } from '../settings.ts';
import { note, print } from '../terminal.ts';

export interface Flags extends PlanFlags, CheckFlags {
  readonly impact?: boolean;
  readonly user?: string;
  readonly serviceAccount?: string;
}

function granteeOf({ user, serviceAccount }: Flags, defaultNamespace: string): Grantee {
  if (user && !serviceAccount) return { kind: 'User', name: user };
  if (user || !serviceAccount)
    throw new UserError('say who will plan: pass either --user NAME or --service-account NAMESPACE/NAME.');
  const [name = '', namespace = defaultNamespace, ...rest] = serviceAccount.split(/[/:]/).toReversed();
  if (DNS_NAME.test(name) && DNS_LABEL.test(namespace) && rest.length === 0)
    return { kind: 'ServiceAccount', namespace, name };
  throw new UserError(`--service-account: cannot read "${serviceAccount}". Write NAMESPACE/NAME.`);
}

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

/** No Secrets: a reference to one is then checked only where the package has Secrets of its own. */
function impactReads(namespaces: readonly string[], { mapper }: Cluster): Right[] {
  const kinds = [
    ...WORKLOAD_KINDS,
    CONFIG_MAP,
    SERVICE_ACCOUNT,
    SERVICE,
    INGRESS,
    PVC,
    PV,
    STORAGE_CLASS,
    PRIORITY_CLASS,
  ].flatMap((kind) => mapper.preferred(kind) ?? []);
  return kinds.flatMap((resource) =>
    (resource.namespaced ? namespaces : ['']).map((namespace) => ({
      namespace,
      resource,
      verbs: ['get', 'list'],
    })),
  );
}

export async function run(given: Flags): Promise<number> {
  const { flags } = await settle(given);
  granteeOf(flags, 'default');
  const {
    loaded,
    session: { cluster },
  } = await readAndConnect(flags);
  if (
    (await cluster.mapper.find({ group: ADMISSION_GROUP, kind: 'ValidatingAdmissionPolicy' }, 'v1')).state !==
    'served'
  ) {
    throw new UserError(
      `this cluster (${cluster.info.version}) does not serve ValidatingAdmissionPolicy v1, so the identity could really write. Upgrade to 1.30 or later, or use plan --sandbox.`,
    );
  }
  const wanted = wantedOf(loaded, cluster.namespace, flags);
  const inventory = await openInventory(wanted, cluster);
  const targets = await resolveDesiredObjects(inventory.manifests, cluster, false);
  const unknown = targets.find(({ resource }) => !resource);
  if (unknown) throw new UserError(`${describeSource(unknown.source)}: ${unknown.problem?.message}`);
  const objects = [
    ...targets.map(({ id, resource, object }) => ({ id, resource, manifest: object })),
    ...inventory.members.map((id) => ({ id, resource: cluster.mapper.preferred(id) })),
  ].flatMap(({ resource, ...rest }) => (resource ? [{ resource, ...rest }] : []));

  const facts = factsOf(cluster);
  const namespaces = unique([
    ...objects.map(({ id }) => id.namespace),
    inventory.inventoryObject?.namespace ?? '',
  ]).filter(Boolean);
  const states = await Promise.all(namespaces.map(facts.namespace));
  const absentNamespaces = new Set(namespaces.filter((_, index) => states[index] === 'absent'));
  if (absentNamespaces.size > 0)
    note(
      `${enumerate([...absentNamespaces])} does not exist yet, so its rights are granted in every namespace. Run this again once it does.`,
    );
  const deletes = (inventory.info !== null && flags.prune !== false) || flags.allowReplace === true;
  const needs = {
    objects,
    reads: [
      ...inventory.sources.map(({ resource, namespace, name }) => ({
        resource,
        namespace,
        name,
        verbs: name ? ['get'] : ['get', 'list'],
      })),
      ...(flags.impact ? impactReads(namespaces, cluster) : []),
    ],
    deletes,
    absentNamespaces,
    unguardedGroups: await unguardedGroups(
      cluster,
      objects.map(({ resource }) => resource),
    ),
  };
  await print(
    identityObjects(granteeOf(flags, cluster.namespace), rightsFor(needs))
      .map((object) => toYaml(object, false))
      .join('---\n'),
  );
  note(
    'Apply all of this, and check that a real write is refused before you hand out the credentials: see docs/ci-identity.md.',
  );
  return EXIT.fine;
}
