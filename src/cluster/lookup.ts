import { setImmediate as nextTurn } from 'node:timers/promises';
import { remember } from '../model/collections.ts';
import { type GroupKind, keyOf, kindKey, type ObjectId, type Resource } from '../model/identity.ts';
import { ABSENT, type Found, foundOrAbsent, type Lookup } from '../model/lookup.ts';
import type { KubeObject } from '../model/object.ts';
import type { Cluster } from './cluster.ts';
import { type Result, succeeded } from './failure.ts';
import { isPathSegment } from './paths.ts';
import { type LiveRead, readMany, type Wanted } from './read-many.ts';

export interface ClusterLookup extends Lookup {
  /** The kinds of which something could not be read. */
  readonly unreadable: ReadonlySet<string>;
}

/** Reads each thing once. The gets of one turn of the event loop are sent together, as LISTs where that pays. */
export function lookupIn({ reader, mapper }: Cluster): ClusterLookup {
  const [objects, lists] = [
    new Map<string, Promise<Found<KubeObject>>>(),
    new Map<string, Promise<Found<readonly KubeObject[]>>>(),
  ];
  const unreadable = new Set<string>();
  let batch:
    { readonly wanted: Wanted[]; readonly sent: Promise<Map<string, Promise<LiveRead>>> } | undefined;

  const unknown = (kind: GroupKind, why: string): Found<never> => {
    unreadable.add(kind.kind);
    return { state: 'unknown', why };
  };
  const withResource = async <T>(
    kind: GroupKind,
    read: (resource: Resource) => Promise<Result<T | undefined>>,
  ): Promise<Found<T>> => {
    const mapping = await mapper.find(kind);
    if (mapping.state !== 'served') return mapping.state === 'unknown' ? ABSENT : unknown(kind, mapping.why);
    const result = await read(mapping.resource);
    return result.ok ? foundOrAbsent(result.value) : unknown(kind, result.failure.message);
  };
  const enqueue = async (id: ObjectId, resource: Resource): Promise<LiveRead> => {
    if (!id.name || !isPathSegment(id.name) || !isPathSegment(id.namespace)) return succeeded(undefined);
    const wanted = batch?.wanted ?? [];
    batch ??= { wanted, sent: nextTurn().then(() => ((batch = undefined), readMany(reader, wanted))) };
    wanted.push({ id, resource });
    return (await batch.sent).get(keyOf(id)) ?? succeeded(undefined);
  };

  return {
    unreadable,
    namespacedKinds: mapper.kinds.filter(
      ({ namespaced, verbs }) => namespaced && verbs.includes('list') && verbs.includes('delete'),
    ),
    get: (id) => remember(objects, keyOf(id), () => withResource(id, (resource) => enqueue(id, resource))),
    list: (kind, namespace, options = {}) =>
      remember(lists, `${kindKey(kind)}/${namespace}/${options.metadataOnly === true}`, () =>
        withResource(kind, async (resource) => {
          const listed = await reader.list(resource, namespace, options);
          return listed.ok ? succeeded(listed.value.items) : listed;
        }),
      ),
  };
}
