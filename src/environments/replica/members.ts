// Where a deployer's record may not be read, its marks on the live objects tell which are its own.

import type { Cluster } from '../../cluster/cluster.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { unique } from '../../model/collections.ts';
import { idOf, type Resource } from '../../model/identity.ts';
import { without } from '../../model/json.ts';
import { foundValue, type Lookup } from '../../model/lookup.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import type { DeployerRules } from '../../plan/rules.ts';
import { controllerOf } from '../../objects/references/workloads.ts';
import { withoutFields } from '../../objects/ssa/field-sets.ts';
import { managedEntries } from '../../objects/ssa/managed-fields.ts';

/** Controllers make these, and some copy the marks of the object that they serve. */
const BYPRODUCTS = ['Event', 'Endpoints', 'EndpointSlice', 'PodMetrics', 'NodeMetrics', 'ComponentStatus'];

export interface MarkedMembers {
  /** Each as far as the deployer wrote it, which is the nearest that there is to its last manifest. */
  readonly manifests: readonly KubeObject[];
  /** The kinds that may not be listed. */
  readonly unlisted: readonly Resource[];
}

function writtenBy(manager: string, live: KubeObject): KubeObject {
  const entries = managedEntries(live);
  const own = entries.filter((entry) => entry.manager === manager).map(({ fieldsV1 = {} }) => fieldsV1);
  const written = entries
    .filter((entry) => entry.manager !== manager)
    .reduce((object, { fieldsV1 = {} }) => withoutFields(object, fieldsV1, own), normalise(live));
  return withMetadata(written, {
    managedFields: entries
      .filter((entry) => entry.manager === manager)
      .map((entry) => without(entry, 'fieldsV1')),
  });
}

/** It looks in these namespaces, and at the kinds that have none. Undefined if the deployer leaves no marks. */
export async function membersByMarks(
  rules: DeployerRules,
  namespaces: readonly string[],
  { mapper }: Cluster,
  lookup: Lookup,
): Promise<MarkedMembers | undefined> {
  if (rules.ownerOf({ apiVersion: 'v1', kind: '', metadata: {} }).is === 'us') return undefined;
  const kinds = mapper.kinds.filter(
    ({ kind, verbs }) => verbs.includes('list') && verbs.includes('patch') && !BYPRODUCTS.includes(kind),
  );
  const lists = await Promise.all(
    kinds.flatMap((kind) =>
      (kind.namespaced ? namespaces : ['']).map(async (namespace) => ({
        kind,
        found: await lookup.list(kind, namespace, { metadataOnly: true }),
      })),
    ),
  );
  const isOwn = (object: KubeObject): boolean =>
    rules.ownerOf(object).is === 'us' &&
    (!controllerOf(object) || managedEntries(object).some(({ manager }) => manager === rules.manager));
  const marked = lists.flatMap(({ found }) => foundValue(found) ?? []).filter(isOwn);
  const whole = await Promise.all(
    marked.map(async (object) => foundValue(await lookup.get(idOf(object))) ?? object),
  );
  return {
    manifests: whole.map((live) => writtenBy(rules.manager, live)),
    unlisted: unique(lists.filter(({ found }) => found.state === 'unknown').map(({ kind }) => kind)),
  };
}
