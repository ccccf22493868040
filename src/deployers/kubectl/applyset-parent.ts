// Finds an ApplySet's parent, and reads which kinds it covers.

import { createHash } from 'node:crypto';
import type { Cluster } from '../../cluster/cluster.ts';
import { Mapper } from '../../cluster/mapper.ts';
import { required } from '../../cluster/required.ts';
import type { InventoryAddress } from '../../cluster/inventory/name.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, kindKey, named, type ObjectId, type Resource } from '../../model/identity.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { annotationOf, type KubeObject, labelOf } from '../../model/object.ts';

const PREFIX = 'applyset.kubernetes.io/';

export const applySetId = ({ name, namespace, kind, group }: ObjectId): string =>
  `applyset-${createHash('sha256').update([name, namespace, kind, group].join('.')).digest('base64url')}-v1`;

interface Parent {
  readonly resource: Resource;
  readonly id: ObjectId;
  readonly live?: KubeObject;
}

/** Unless its resource is named, a Secret, or else a ConfigMap that is a parent. */
export async function findParent(
  { parent, namespace, name }: InventoryAddress,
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

export const wordsOf = (parent: KubeObject | undefined, key: string): string[] | undefined =>
  annotationOf(parent, PREFIX + key)
    ?.split(',')
    .filter(Boolean);

/** The kinds that the parent names. It refuses the parents that kubectl refuses. */
export function kindsOf({ id, live }: Parent, mapper: Mapper): Resource[] {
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
