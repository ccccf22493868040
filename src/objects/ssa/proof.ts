// Proves from the live object alone that an apply would do nothing. Where that is not certain, the answer is "no".
import {
  at,
  entriesOf,
  isEmpty,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  without,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { fieldOf, listIndexOf } from './field-sets.ts';
import { clientSideEntries, isApplyBy, managedEntries } from './managed-fields.ts';

/** The server leaves these out of a manager's field set. */
const UNTRACKED = ['name', 'namespace'];

const namesIn = (set: JsonObject): string[] => Object.keys(set).filter((name) => name !== '.');

/** The set holds exactly the fields of `wanted`, and the live object has each one's value. */
function matches(wanted: Json, set: JsonObject | undefined, live: Json | undefined): boolean {
  if (!set || wanted === null) return false;
  const size = namesIn(set).length;
  if (size === 0) return isEqual(wanted, live);
  if (isRecord(wanted)) {
    const entries = entriesOf(wanted);
    return (
      entries.length === size &&
      entries.every(([key, value]) => matches(value, fieldOf(set, key), at(live, key)))
    );
  }
  const index = listIndexOf(set);
  if (!index || !isList(wanted) || !isList(live) || wanted.length !== size || live.length !== size)
    return false;
  return wanted.every((item, place) => {
    const name = index.nameOf(item);
    return name === index.nameOf(live[place] ?? null) && matches(item, index.sets.get(name), live[place]);
  });
}

export function provesUnchanged(manifest: KubeObject, live: KubeObject, manager: string): boolean {
  const entries = managedEntries(live);
  const ours = entries.find((entry) => isApplyBy(entry, manager));
  if ((ours && ours.apiVersion !== manifest.apiVersion) || clientSideEntries(entries).length > 0)
    return false;
  const { apiVersion, kind, metadata, ...content } = manifest;
  const tracked = without(metadata, ...UNTRACKED);
  const wanted = isEmpty(tracked) ? content : { ...content, metadata: tracked };
  // A manifest that sets no field leaves no entry, and applying it again changes nothing either.
  return isEmpty(wanted)
    ? ours === undefined
    : ours !== undefined && !isEmpty(ours.fieldsV1 ?? {}) && matches(wanted, ours.fieldsV1, live);
}
