import { at, isRecord, type Json } from '../../model/json.ts';

/** Fields that identify list items in Kubernetes APIs, the most specific first. */
const KEY_FIELDS = [
  ['mountPath'],
  ['devicePath'],
  ['name'],
  ['containerPort'],
  ['containerPort', 'protocol'],
  ['port'],
  ['port', 'protocol'],
  ['type'],
  ['key'],
  ['host'],
  ['ip'],
  ['topologyKey'],
  ['secretName'],
  ['alert'],
  ['record'],
];

/** An item's identity, such as `name=app`. */
export type ItemKey = (item: Json) => string;

const isKeyValue = (value: Json | undefined): boolean =>
  typeof value === 'string' || typeof value === 'number';
const spell = (value: Json | undefined): string =>
  /^[^\s"[\]\\,=]+$/.test(String(value)) ? String(value) : JSON.stringify(String(value));

/** A key that every item of each list has, and that tells the items of each list apart. */
export function commonKey(...lists: readonly (readonly Json[])[]): ItemKey | undefined {
  if (!lists.every((list) => list.every(isRecord))) return undefined;
  for (const fields of KEY_FIELDS) {
    if (!lists.every((list) => list.every((item) => fields.every((field) => isKeyValue(at(item, field))))))
      continue;
    const key: ItemKey = (item) => fields.map((field) => `${field}=${spell(at(item, field))}`).join(',');
    if (lists.every((list) => new Set(list.map(key)).size === list.length)) return key;
  }
  return undefined;
}
