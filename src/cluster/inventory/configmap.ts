// The inventory of cli-utils: a ConfigMap with one key for each object.
import { UserError } from '../../model/errors.ts';
import { describeId, idOf, type ObjectId } from '../../model/identity.ts';
import { at, isEmpty, recordAt } from '../../model/json.ts';
import { CONFIG_MAP } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { InventoryFormat } from './format.ts';
import { decodeKey, encodeKey } from './keys.ts';

function membersOfConfigMap(inventoryObject: KubeObject): ObjectId[] {
  return Object.keys(recordAt(inventoryObject, 'data')).map((key) => {
    const id = decodeKey(key);
    if (id) return id;
    throw new UserError(
      `the inventory ${describeId(idOf(inventoryObject))} has the key "${key}", which is not <namespace>_<name>_<group>_<Kind>. Fix or remove it.`,
    );
  });
}

/** An entry that stays keeps its value, in which cli-utils may have recorded a status. */
function withMembers(inventoryObject: KubeObject, members: readonly ObjectId[]): KubeObject {
  const data = Object.fromEntries(
    members.map(encodeKey).map((key) => [key, at(inventoryObject, 'data', key) ?? '']),
  );
  return { ...inventoryObject, data: isEmpty(data) ? undefined : data };
}

export const CONFIG_MAP_FORMAT: InventoryFormat = {
  resource: CONFIG_MAP,
  membersOf: membersOfConfigMap,
  withMembers,
  entryKey: encodeKey,
  howToRemove: ({ namespace, name }, id) =>
    `remove the key "${encodeKey(id)}" with "kubectl edit configmap ${name} -n ${namespace}".`,
};
