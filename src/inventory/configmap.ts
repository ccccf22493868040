// The inventory of cli-utils: a ConfigMap with one key for each object.
import type { Cluster } from '../cluster/cluster.ts';
import { UserError } from '../model/errors.ts';
import { describeId, idOf, named, type ObjectId } from '../model/identity.ts';
import { at, isEmpty, recordAt } from '../model/json.ts';
import { CONFIG_MAP } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { findHolder } from './holder.ts';
import type { Inventory } from './inventory.ts';
import { decodeKey, encodeKey, keyProblem } from './keys.ts';
import { annotationRules } from './ownership.ts';
import type { RecordFormat } from './record.ts';
import type { Reference } from './reference.ts';

function membersOfConfigMap(holder: KubeObject): ObjectId[] {
  return Object.keys(recordAt(holder, 'data')).map((key) => {
    const id = decodeKey(key);
    if (id) return id;
    throw new UserError(
      `the inventory ${describeId(idOf(holder))} has the key "${key}", which is not <namespace>_<name>_<group>_<Kind>. Mend or remove it.`,
    );
  });
}

/** An entry that stays keeps its value, in which cli-utils may have recorded a status. */
function withMembers(holder: KubeObject, members: readonly ObjectId[]): KubeObject {
  const data = Object.fromEntries(members.map(encodeKey).map((key) => [key, at(holder, 'data', key) ?? '']));
  return { ...holder, data: isEmpty(data) ? undefined : data };
}

export const CONFIG_MAP_FORMAT: RecordFormat = {
  resource: CONFIG_MAP,
  membersOf: membersOfConfigMap,
  withMembers,
  entryKey: encodeKey,
};

export async function openConfigMap(reference: Reference, { reader }: Cluster): Promise<Inventory> {
  const { info, live } = await findHolder(reader, CONFIG_MAP, reference);
  const listed = recordAt(live, 'data');
  return {
    info,
    live,
    template: reference.template,
    holder: named(CONFIG_MAP, info.namespace, info.name),
    members: live ? membersOfConfigMap(live) : [],
    reads: [{ namespace: info.namespace, resource: CONFIG_MAP, verbs: ['get'], name: info.name }],
    sources: [{ resource: CONFIG_MAP, namespace: info.namespace, name: info.name }],
    notices: [],
    ...annotationRules(info.id),
    cannotList: (id) => (Object.hasOwn(listed, encodeKey(id)) ? undefined : keyProblem(id)),
  };
}
