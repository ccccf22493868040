// kubectl's ApplySet: a parent that names kinds and namespaces, and members that carry its id as a label.

import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/required.ts';
import type { InventoryAddress } from '../../cluster/inventory/name.ts';
import { unique } from '../../model/collections.ts';
import { noticeIf } from '../../model/finding.ts';
import { describeId, idOf, named, type ObjectId } from '../../model/identity.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import type { Inventory, Package } from '../../plan/rules.ts';
import { applySetId, findParent, kindsOf, wordsOf } from './applyset-parent.ts';

export const PART_OF = 'applyset.kubernetes.io/part-of';

export function newApplySet(
  { type, namespace, name }: InventoryAddress,
  members: readonly ObjectId[],
): Inventory {
  return {
    info: { type, namespace, name, id: applySetId(named(SECRET, namespace, name)) },
    members,
    sources: [],
  };
}

export async function readApplySet(
  reference: InventoryAddress,
  cluster: Cluster,
): Promise<Pick<Package, 'inventory' | 'notices'>> {
  const parent = await findParent(reference, cluster);
  const id = applySetId(parent.id);
  const namespaces = unique([
    parent.id.namespace,
    ...(wordsOf(parent.live, 'additional-namespaces') ?? []),
  ]).filter(Boolean);
  const collections = kindsOf(parent, cluster.mapper).flatMap((resource) =>
    (resource.namespaced ? namespaces : ['']).map((namespace) => ({
      resource,
      namespace,
      labelSelector: `${PART_OF}=${id}`,
    })),
  );
  const lists = await Promise.all(
    collections.map(async ({ resource, namespace, labelSelector }) =>
      required(
        await cluster.reader.list(resource, namespace, { labelSelector, metadataOnly: true }),
        `list the ApplySet's ${resource.plural}`,
      ),
    ),
  );
  const inventory = {
    info: { type: reference.type, namespace: parent.id.namespace, name: reference.name, id },
    object: { id: parent.id, live: parent.live },
    members: lists.flatMap(({ items }) => items.map(idOf)),
    sources: [
      ...(reference.parent ? [parent.resource] : [SECRET, CONFIG_MAP]).map((resource) => ({
        resource,
        namespace: parent.id.namespace,
        name: reference.name,
      })),
      ...collections,
    ],
  };
  const message = `The ApplySet's parent ${describeId(parent.id)} does not exist yet, so nothing is pruned.`;
  return { inventory, notices: noticeIf(!parent.live, 'new-inventory', message) };
}
