// kubectl's ApplySet: a parent that names kinds and namespaces, and members that carry its id as a label.

import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/failure.ts';
import type { Deployer, Opened } from '../../inventory/inventory.ts';
import { inNamespaceOf, type Located, type Reference } from '../../inventory/reference.ts';
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf } from '../../model/identity.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { annotationOf, describeSource, labelOf, LAST_APPLIED, withMarks } from '../../model/object.ts';
import { isApplyBy, managedEntries } from '../../ssa/managed-fields.ts';
import { applySetId, findParent, kindsOf, wordsOf } from './applyset-parent.ts';

const PART_OF = 'applyset.kubernetes.io/part-of';
const CLIENT_SIDE_MANAGER = 'kubectl-client-side-apply';

const KUBECTL: Deployer = {
  name: 'kubectl',
  manager: 'kubectl',
  force: false,
  takesOver: true,
  // An object that was applied without --server-side is taken to be applied so again.
  clientSide(_manifest, live) {
    const entries = managedEntries(live);
    return entries.some(({ manager }) => manager === CLIENT_SIDE_MANAGER) &&
      !entries.some((entry) => isApplyBy(entry, 'kubectl'))
      ? {
          manager: CLIENT_SIDE_MANAGER,
          previous: tryParseJson(annotationOf(live, LAST_APPLIED) ?? ''),
          ignoresDrift: false,
        }
      : undefined;
  },
};

export async function openApplySet(
  reference: Reference,
  cluster: Cluster,
  { manifests }: Located,
): Promise<Opened> {
  const marked = manifests.find(({ object }) => labelOf(object, PART_OF) !== undefined);
  if (marked)
    throw new UserError(
      `${describeSource(marked.source)}: kubectl refuses a manifest with the label ${PART_OF}. Remove it.`,
    );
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
  return {
    info: { type: reference.type, namespace: parent.id.namespace, name: reference.name, id },
    inventoryObject: parent.id,
    live: parent.live,
    members: lists.flatMap(({ items }) => items.map(idOf)),
    sources: [
      ...(reference.parent ? [parent.resource] : [SECRET, CONFIG_MAP]).map((resource) => ({
        resource,
        namespace: parent.id.namespace,
        name: reference.name,
      })),
      ...collections,
    ],
    notices: parent.live
      ? []
      : [
          {
            code: 'new-inventory',
            message: `The ApplySet's parent ${describeId(parent.id)} does not exist yet, so nothing is pruned.`,
          },
        ],
    manifests: manifests.map((manifest) => ({
      ...manifest,
      object: inNamespaceOf(reference, manifest.object),
    })),
    mark: (object) => withMarks(object, 'labels', { [PART_OF]: id }),
    ownerOf(live) {
      const owner = labelOf(live, PART_OF);
      return owner === id
        ? { is: 'us' }
        : owner
          ? { is: 'other', name: `the ApplySet ${owner}` }
          : { is: 'nobody' };
    },
    keptBy: () => undefined,
    deployer: KUBECTL,
  };
}
