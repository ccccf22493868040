// cli-utils' inventory key: <namespace>_<name>_<group>_<Kind>.
import type { ObjectId } from '../../model/identity.ts';
import { RBAC_GROUP } from '../../model/kinds.ts';

const MAX_KEY_LENGTH = 253;

export function encodeKey({ namespace, name, group, kind }: ObjectId): string {
  return `${namespace}_${group === RBAC_GROUP ? name.replaceAll(':', '__') : name}_${group}_${kind}`;
}

/** Also reads the names with underscores that cli-utils writes but cannot read back. */
export function decodeKey(key: string): ObjectId | undefined {
  const [namespace = '', ...rest] = key.split('_');
  const [kind = '', group = ''] = [rest.pop(), rest.pop()];
  const name = rest.join('_');
  if (!name || !kind || [namespace, name, group].some((part) => /^\.\.?$|[/%\p{Surrogate}]/u.test(part)))
    return undefined;
  return { group, kind, namespace, name: group === RBAC_GROUP ? name.replaceAll('__', ':') : name };
}

/** Why this object's key could not be stored, or not be read back by cli-utils and kpt. */
export function keyProblem(id: ObjectId): string | undefined {
  const key = encodeKey(id);
  const character = id.name.includes('_') ? '_' : /[^-.\w]/u.exec(key)?.[0];
  if (character)
    return `An inventory key cannot hold a name with "${character}". Rename the object, or deploy it outside the inventory.`;
  if (key.length <= MAX_KEY_LENGTH) return undefined;
  return `Its inventory key would have ${key.length} characters, and the limit is ${MAX_KEY_LENGTH}. Shorten the name.`;
}
