// kpt's inventory: a ResourceGroup that lists its members in `spec.resources`.

import { isPathSegment } from '../paths.ts';
import { indexBy } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, keyOf, type ObjectId } from '../../model/identity.ts';
import { listAt, setAt, textAt } from '../../model/json.ts';
import { RESOURCE_GROUP } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { InventoryFormat } from './format.ts';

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
