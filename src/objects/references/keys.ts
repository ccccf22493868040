import { type GroupKind, idOf, isKind } from '../../model/identity.ts';
import { at, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { GATEWAY } from './table.ts';

// The parts of an object that a reference can name.

export const dataOf = (object: KubeObject | undefined): JsonObject => ({
  ...recordAt(object, 'stringData'),
  ...recordAt(object, 'data'),
  ...recordAt(object, 'binaryData'),
});

export const keyNoun = (kind: GroupKind): string =>
  isKind(kind, SERVICE) ? 'port' : isKind(kind, GATEWAY) ? 'listener' : 'key';

/** Undefined if any will do: a controller fills in a token's keys, and an external name has no ports to declare. */
export function keysIn(object: KubeObject): string[] | undefined {
  const id = idOf(object);
  const fields = (list: string, ...keys: string[]): string[] =>
    listAt(object, 'spec', list).flatMap((item) => keys.flatMap((key) => at(item, key) ?? []).map(String));
  if (
    object.type === 'kubernetes.io/service-account-token' ||
    textAt(object, 'spec', 'type') === 'ExternalName'
  )
    return undefined;
  return isKind(id, SERVICE)
    ? fields('ports', 'name', 'port')
    : isKind(id, GATEWAY)
      ? fields('listeners', 'name')
      : Object.keys(dataOf(object));
}
