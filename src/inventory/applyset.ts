// kubectl's ApplySet: a parent that names kinds and namespaces, and members that carry its id as a label.

import { createHash } from 'node:crypto';
import type { Cluster } from '../cluster/cluster.ts';
import { required } from '../cluster/failure.ts';
import { Mapper } from '../cluster/mapper.ts';
import { isApplyBy, managedEntries } from '../diff/managed-fields.ts';
import { unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { describeId, idOf, kindKey, named, type ObjectId, type Resource } from '../model/identity.ts';
import { tryParseJson } from '../model/json-text.ts';
import { CONFIG_MAP, SECRET } from '../model/kinds.ts';
import {
  annotationOf,
  describeSource,
  type KubeObject,
  labelOf,
  LAST_APPLIED,
  withMarks,
} from '../model/object.ts';
import type { Deployer, Opened } from './inventory.ts';
import { inNamespaceOf, type Located, type Reference } from './reference.ts';

const PREFIX = 'applyset.kubernetes.io/';
const PART_OF = `${PREFIX}part-of`;
const CLIENT_SIDE_MANAGER = 'kubectl-client-side-apply';

export const applySetId = ({ name, namespace, kind, group }: ObjectId): string =>
  `applyset-${createHash('sha256').update([name, namespace, kind, group].join('.')).digest('base64url')}-v1`;

interface Parent {
  readonly resource: Resource;
  readonly id: ObjectId;
  readonly live?: KubeObject;
}

/** Unless its resource is named, a Secret, or else a ConfigMap that is a parent. */
async function findParent(
  { parent, namespace, name }: Reference,
  { reader, mapper }: Cluster,
): Promise<Parent> {
  const read = async (resource: Resource): Promise<Parent> => {
    const id = named(resource, resource.namespaced ? namespace : '', name);
    return {
      resource,
      id,
      live: required(await reader.get(resource, id), `read the ApplySet's parent ${describeId(id)}`),
    };
  };
  if (parent) {
    const resource = mapper.named(parent);
    if (resource) return read(resource);
    throw new UserError(
      `the cluster has no resource "${parent}" to be an ApplySet's parent. Check the spelling.`,
    );
  }
  const secret = await read(SECRET);
  const configMap = secret.live ? undefined : await read(CONFIG_MAP);
  return configMap && labelOf(configMap.live, `${PREFIX}id`) ? configMap : secret;
}

const wordsOf = (parent: KubeObject | undefined, key: string): string[] | undefined =>
  annotationOf(parent, PREFIX + key)
    ?.split(',')
    .filter(Boolean);

/** The kinds that the parent names. It refuses the parents that kubectl refuses. */
function kindsOf({ id, live }: Parent, mapper: Mapper): Resource[] {
  if (!live) return [];
  const refusal = (why: string): UserError =>
    new UserError(`kubectl will not use ${describeId(id)} as an ApplySet's parent: ${why}.`);
  const tool = annotationOf(live, `${PREFIX}tooling`)?.replace(/\/[^/]*$/, '');
  if (tool !== 'kubectl')
    throw refusal(
      tool ? `it belongs to ${tool}` : `it has no annotation ${PREFIX}tooling. Choose another name`,
    );
  if (labelOf(live, `${PREFIX}id`) !== applySetId(id))
    throw refusal(`its label ${PREFIX}id must be ${applySetId(id)}`);
  const words = wordsOf(live, 'contains-group-kinds') ?? wordsOf(live, 'contains-group-resources');
  if (!words) throw refusal(`it has no annotation ${PREFIX}contains-group-kinds`);
  return words.map((word) => {
    const resource = mapper.kinds.find((each) =>
      [each.kind, each.plural].some((kind) => kindKey({ ...each, kind }) === word),
    );
    if (resource) return resource;
    throw refusal(`it names ${word}, which the cluster does not serve. Remove that from its annotation`);
  });
}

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
    holder: parent.id,
    live: parent.live,
    members: lists.flatMap(({ items }) => items.map(idOf)),
    sources: [
      { resource: parent.resource, namespace: parent.id.namespace, name: parent.id.name },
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
