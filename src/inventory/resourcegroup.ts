// kpt's inventory: a ResourceGroup that lists its members in `spec.resources`.

import type { Cluster } from '../cluster/cluster.ts';
import { Unreachable } from '../cluster/failure.ts';
import { isPathSegment } from '../cluster/paths.ts';
import { explainUnserved } from '../cluster/unserved-kinds.ts';
import { FILE_ANNOTATIONS } from '../deployers/kpt/template.ts';
import { indexBy } from '../model/collections.ts';
import { crdOf } from '../model/crd.ts';
import { UserError } from '../model/errors.ts';
import { describeId, idOf, keyOf, type ObjectId } from '../model/identity.ts';
import { listAt, setAt, textAt } from '../model/json.ts';
import { CRD, RESOURCE_GROUP } from '../model/kinds.ts';
import { ID_LABEL, type KubeObject, labelOf, withoutMarks } from '../model/object.ts';
import type { InventoryFormat } from './formats.ts';
import { derivedId, findInventoryObject, heldIn } from './inventory-object.ts';
import type { Opened } from './inventory.ts';
import type { Located, Reference } from './reference.ts';

const membersOfGroup = (inventoryObject: KubeObject): ObjectId[] =>
  listAt(inventoryObject, 'spec', 'resources').map((entry, index) => {
    const [group = '', kind = '', namespace = '', name = ''] = ['group', 'kind', 'namespace', 'name'].map(
      (key) => textAt(entry, key)?.trim(),
    );
    if (kind && name && [group, namespace, name].every(isPathSegment))
      return { group, kind, namespace, name };
    throw new UserError(
      `the inventory ${describeId(idOf(inventoryObject))} names no object in spec.resources[${index}]. Fix or remove that entry.`,
    );
  });

export const RESOURCE_GROUP_FORMAT: InventoryFormat = {
  resource: RESOURCE_GROUP,
  membersOf: membersOfGroup,
  withMembers(inventoryObject, members) {
    const resources = [...indexBy(members, keyOf).values()].map(({ group, kind, namespace, name }) => ({
      group,
      kind,
      namespace,
      name,
    }));
    return setAt(
      { ...inventoryObject, spec: inventoryObject.spec ?? {} },
      ['spec', 'resources'],
      resources.length > 0 ? resources : undefined,
    );
  },
  entryKey: keyOf,
  howToRemove: ({ namespace, name }) =>
    `remove its entry from spec.resources with "kubectl edit resourcegroup ${name} -n ${namespace}".`,
};

export const NO_RESOURCE_GROUPS =
  'The cluster has no ResourceGroup CRD. Run "kpt live install-resource-group" before an apply.';

export async function openResourceGroup(
  reference: Reference,
  { reader, mapper }: Cluster,
  { manifests }: Located,
): Promise<Opened> {
  const mapping = await mapper.find(RESOURCE_GROUP, RESOURCE_GROUP.version);
  const kind = mapping.state === 'unknown' ? await explainUnserved(reader, RESOURCE_GROUP) : mapping;
  if (kind.state === 'unavailable') throw new Unreachable(`cannot read the inventory: ${kind.why}.`);
  const isServed = mapping.state === 'served';
  const { type, namespace, name, template } = reference;
  const { info, live } = isServed
    ? await findInventoryObject(reader, RESOURCE_GROUP, reference)
    : {
        info: { type, namespace, name, id: labelOf(template, ID_LABEL) ?? derivedId(reference) },
        live: undefined,
      };
  return {
    ...heldIn(RESOURCE_GROUP, info, live),
    template,
    members: live ? membersOfGroup(live) : [],
    ...(!isServed && { sources: [{ resource: CRD, namespace: '', name: crdOf(RESOURCE_GROUP).name }] }),
    notices: isServed
      ? []
      : [
          {
            code: 'no-resource-groups',
            message:
              kind.state === 'unproven'
                ? `The inventory was not read, so prunes may be missing: ${kind.why}. If there is no such CRD, run "kpt live install-resource-group".`
                : NO_RESOURCE_GROUPS,
          },
        ],
    mutates: true,
    manifests: manifests.map((manifest) => ({
      ...manifest,
      object: withoutMarks(manifest.object, 'annotations', FILE_ANNOTATIONS),
    })),
  };
}
