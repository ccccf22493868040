// Reads an inventory's members, which are known by their identity alone.
import { remember } from '../model/collections.ts';
import { type GroupKind, keyOf, kindKey, type ObjectId, type Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import type { Failure } from './failure.ts';
import type { Mapper, Mapping } from './mapper.ts';
import { readMany } from './read-many.ts';
import type { Reader } from './reader.ts';
import { explainUnserved, type UnservedKind } from './unserved-kinds.ts';

/** Only `gone` lets an entry leave an inventory. */
export type Presence =
  | { readonly state: 'live'; readonly resource: Resource; readonly live: KubeObject }
  | { readonly state: 'refused'; readonly resource: Resource; readonly failure: Failure }
  | UnservedKind;

/** Each object is read at its preferred version. The result is by key. */
export async function readByIdentity(
  reader: Reader,
  mapper: Mapper,
  ids: readonly ObjectId[],
): Promise<Map<string, Presence>> {
  const mapped = await Promise.all(ids.map(async (id) => ({ id, mapping: await mapper.find(id) })));
  const reads = readMany(
    reader,
    mapped.flatMap(({ id, mapping }) =>
      mapping.state === 'served' && mapping.resource.namespaced === (id.namespace !== '')
        ? [{ id, resource: mapping.resource }]
        : [],
    ),
  );
  const explained = new Map<string, Promise<UnservedKind>>();
  const explain = (kind: GroupKind): Promise<UnservedKind> =>
    remember(explained, kindKey(kind), () => explainUnserved(reader, kind));

  const presenceOf = async (id: ObjectId, mapping: Mapping): Promise<Presence> => {
    if (mapping.state !== 'served') return mapping.state === 'unknown' ? explain(id) : mapping;
    const { resource } = mapping;
    // There is no read if the kind has another scope than the entry, and then no such object either.
    const read = await reads.get(keyOf(id));
    if (!read || read.ok)
      return read?.value ? { state: 'live', resource, live: read.value } : { state: 'gone' };
    // The kind's CRD may have been deleted since discovery.
    const isGone = read.failure.status === 404 && (await explain(id)).state === 'gone';
    return isGone ? { state: 'gone' } : { state: 'refused', resource, failure: read.failure };
  };
  return new Map(
    await Promise.all(
      mapped.map(async ({ id, mapping }) => [keyOf(id), await presenceOf(id, mapping)] as const),
    ),
  );
}
