// Server-side apply, worked out here for when the server cannot be asked. It knows no defaults and no admission.
// Which lists merge by key, and which maps are replaced whole, is read from the live object's field sets.
import type { Conflict } from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import {
  at,
  entriesOf,
  isEmpty,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  mapValues,
  recordAt,
  without,
} from '../../model/json.ts';
import { type KubeObject, withTextMarks } from '../../model/object.ts';
import { isCoreSecret, withoutStringData } from '../secrets/secret-values.ts';
import { fieldOf, itemOf, listIndexOf, within, withoutFields } from './field-sets.ts';
import { clientSideEntries, isApplyBy, managedEntries, type ManagedEntry } from './managed-fields.ts';

interface Owner {
  readonly manager: string;
  /** Whether changing its fields is a conflict. */
  readonly isRival: boolean;
  readonly set: JsonObject;
}

interface Merged {
  readonly value: Json;
  /** The fields that the manifest sets. */
  readonly set: JsonObject;
}

export interface LocalResult {
  readonly object: KubeObject;
  readonly conflicts: readonly Conflict[];
}

const narrow = (owners: readonly Owner[], pick: (set: JsonObject) => JsonObject | undefined): Owner[] =>
  owners.flatMap((owner) => within([owner.set], pick).map((set) => ({ ...owner, set })));

function merge(
  live: Json | undefined,
  wanted: Json,
  owners: readonly Owner[],
  path: string,
  conflicts: Conflict[],
): Merged {
  const isAtomic =
    owners.length > 0 && owners.every(({ set }) => isEmpty(set)) && isRecord(live) && !isEmpty(live);
  if (isRecord(wanted) && !isAtomic) {
    const fields = entriesOf(wanted).map(
      ([key, value]) =>
        [
          key,
          merge(
            at(live, key),
            value,
            narrow(owners, (set) => fieldOf(set, key)),
            `${path}.${key}`,
            conflicts,
          ),
        ] as const,
    );
    return {
      value: { ...recordAt(live), ...Object.fromEntries(fields.map(([key, { value }]) => [key, value])) },
      set: Object.fromEntries(fields.map(([key, { set }]) => [`f:${key}`, set])),
    };
  }
  const nameOf = owners.map(({ set }) => listIndexOf(set)?.nameOf).find(Boolean);
  if (isList(wanted) && isList(live) && nameOf) {
    const [present, named] = [indexBy(live, nameOf), new Set(wanted.map(nameOf))];
    const items = wanted.map(
      (item) =>
        [
          nameOf(item),
          merge(
            present.get(nameOf(item)),
            item,
            narrow(owners, (set) => itemOf(set, item)),
            `${path}[${nameOf(item).slice(2)}]`,
            conflicts,
          ),
        ] as const,
    );
    // Items of other managers keep their positions. The manifest's items fill the remaining ones, in the manifest's
    // order.
    const ours = items.map(([, { value }]) => value).values();
    const placed = live.map((item) => (named.has(nameOf(item)) ? (ours.next().value as Json) : item));
    return {
      value: [...placed, ...ours],
      set: Object.fromEntries(items.map(([name, { set }]) => [name, set])),
    };
  }
  if (!isEqual(live, wanted))
    conflicts.push(...owners.filter(({ isRival }) => isRival).map(({ manager }) => ({ path, manager })));
  return { value: wanted, set: {} };
}

/** What every object gets from the server, whatever its kind. */
function asStored(object: KubeObject): KubeObject {
  const metadata = mapValues(
    withTextMarks(withTextMarks(object, 'labels'), 'annotations').metadata,
    (value) =>
      value === null || (typeof value === 'object' && Object.keys(value).length === 0) ? undefined : value,
  );
  if (!isCoreSecret(object)) return { ...object, metadata };
  const data = recordAt(withoutStringData(object), 'data');
  return {
    type: 'Opaque',
    ...without(object, 'stringData', 'data'),
    ...(!isEmpty(data) && { data }),
    metadata,
  } as JsonObject as KubeObject;
}

export function applyLocally(
  live: KubeObject | undefined,
  manifest: KubeObject,
  manager: string,
): LocalResult {
  if (!live) return { object: asStored(manifest), conflicts: [] };
  const entries = managedEntries(live);
  const migrating = clientSideEntries(entries);
  const isOurs = (entry: ManagedEntry): boolean => isApplyBy(entry, manager) || migrating.includes(entry);
  // The server lets the manager "kubectl" alone overwrite what client-side apply wrote.
  const isRival = (entry: ManagedEntry): boolean =>
    !isApplyBy(entry, manager) && !(manager === 'kubectl' && migrating.includes(entry));
  const conflicts: Conflict[] = [];
  const owners = entries.map((entry) => ({
    manager: entry.manager ?? '',
    isRival: isRival(entry),
    set: entry.fieldsV1 ?? {},
  }));
  const { value, set } = merge(live, without(manifest, 'status'), owners, '', conflicts);
  const kept = [set, ...entries.filter((entry) => !isOurs(entry)).map(({ fieldsV1 }) => fieldsV1 ?? {})];
  const object = entries
    .filter(isOurs)
    .reduce((result, { fieldsV1 }) => withoutFields(result, fieldsV1 ?? {}, kept), value as KubeObject);
  return { object: asStored(object), conflicts };
}
