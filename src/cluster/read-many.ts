import { groupBy, indexBy } from '../model/collections.ts';
import { apiVersionOf, keyOf, type ObjectId, type Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import { type Result, succeeded } from './failure.ts';
import { PAGE_SIZE, type Reader } from './reader.ts';

export interface Wanted {
  readonly id: ObjectId;
  readonly resource: Resource;
}

/** What is known of one object: itself, that it is absent, or why it could not be read. */
export type LiveRead = Result<KubeObject | undefined>;

/** Up to this many objects are read by GET, which costs the same however full the namespace is. */
const MOST_GETS = 8;
/** About how many listed objects cost as much as one GET. */
const ITEMS_PER_GET = 6;

/** Lists while that is cheaper than GETs. `complete` means that whatever was not found does not exist. */
async function listWhileItPays(
  reader: Reader,
  group: readonly [Wanted, ...Wanted[]],
): Promise<{ found: Map<string, KubeObject>; complete: boolean }> {
  const [{ resource, id }] = group;
  const names = new Set(group.map((wanted) => wanted.id.name));
  const found = new Map<string, KubeObject>();
  const keep = ({ metadata }: KubeObject): boolean => names.has(metadata.name ?? '');
  let token: string | undefined;
  for (let limit = Math.min(PAGE_SIZE, 2 * names.size), listed = 0; ; limit = PAGE_SIZE) {
    const page = await reader.page(resource, id.namespace, { keep }, limit, token);
    if (!page.ok) return { found, complete: false };
    for (const [name, object] of indexBy(page.value.items, ({ metadata }) => metadata.name ?? ''))
      found.set(name, object);
    token = page.value.next;
    listed += limit;
    if (!token) return { found, complete: true };
    if ((page.value.remaining ?? listed) > ITEMS_PER_GET * (names.size - found.size))
      return { found, complete: false };
  }
}

/**
 * Starts reading the objects, with one paged LIST for each kind and namespace where that pays. Whatever a LIST
 * does not settle, because it is forbidden, expires or grows too long, is read by GET.
 */
export function readMany(reader: Reader, wanted: readonly Wanted[]): Map<string, Promise<LiveRead>> {
  const reads = new Map<string, Promise<LiveRead>>();
  const groups = groupBy(
    wanted,
    ({ id, resource }) => `${apiVersionOf(resource)}/${id.kind}/${id.namespace}`,
  );
  for (const group of groups.values()) {
    const listing = group.length > MOST_GETS ? listWhileItPays(reader, group) : undefined;
    for (const { id, resource } of group) {
      const observe = async (): Promise<LiveRead> => {
        const listed = await listing;
        const object = listed?.found.get(id.name);
        return object || listed?.complete ? succeeded(object) : reader.get(resource, id);
      };
      const read = observe();
      // The caller may end on another error before it awaits this one.
      read.catch(() => undefined);
      reads.set(keyOf(id), read);
    }
  }
  return reads;
}
