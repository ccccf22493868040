// The inventory of cli-utils: a ConfigMap with one key for each object.
import type { Cluster } from '../cluster/cluster.ts';
import { UserError } from '../model/errors.ts';
import { describeId, idOf, type ObjectId } from '../model/identity.ts';
import { at, isEmpty, recordAt } from '../model/json.ts';
import { CONFIG_MAP } from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { findHolder, heldIn } from './holder.ts';
import type { Opened } from './inventory.ts';
import { decodeKey, encodeKey, keyProblem } from './keys.ts';
import type { RecordFormat } from './record.ts';
import type { Located, Reference } from './reference.ts';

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
  howToRemove: ({ namespace, name }, id) =>
    `remove the key "${encodeKey(id)}" with "kubectl edit configmap ${name} -n ${namespace}".`,
};

export async function openConfigMap(
  reference: Reference,
  { reader }: Cluster,
  { manifests }: Located,
): Promise<Opened> {
  const { info, live } = await findHolder(reader, CONFIG_MAP, reference);
  const listed = recordAt(live, 'data');
  return {
    ...heldIn(CONFIG_MAP, info, live),
    manifests,
    template: reference.template,
    members: live ? membersOfConfigMap(live) : [],
    cannotList: (id) => (Object.hasOwn(listed, encodeKey(id)) ? undefined : keyProblem(id)),
  };
}
