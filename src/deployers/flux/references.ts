// The ConfigMaps and Secrets that a Kustomization takes its variables from, and a HelmRelease its values.
import type { Variant } from '../../manifests/variants.ts';
import { describeId, idOf, isKind, named, type ObjectId } from '../../model/identity.ts';
import { at, entriesOf, type Json, recordAt, textAt } from '../../model/json.ts';
import { CONFIG_MAP, SECRET } from '../../model/kinds.ts';
import { type Found, foundValue } from '../../model/lookup.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { withoutStringData } from '../../secrets/secret-values.ts';

export type Data =
  | { readonly state: 'found'; readonly entries: ReadonlyMap<string, string> }
  | { readonly state: 'absent' }
  /** `why` is a sentence that says how to supply it. */
  | { readonly state: 'unknown'; readonly why: string };

export const referencedId = (reference: Json, namespace: string): ObjectId =>
  named(
    textAt(reference, 'kind') === SECRET.kind ? SECRET : CONFIG_MAP,
    namespace,
    textAt(reference, 'name') ?? '',
  );

/** A Secret's entries are given in clear, and the caller passes them through `variant.secret`. */
export function referencedData(id: ObjectId, found: Found<Manifest>, variant: Variant): Data {
  if (found.state === 'absent') return found;
  if (found.state === 'unknown')
    return { state: 'unknown', why: `${describeId(id)} is not known (${found.why}); --assume supplies it.` };
  const object = withoutStringData(variant.read(found.value));
  const text = (value: Json): string =>
    isKind(id, SECRET) ? Buffer.from(String(value ?? ''), 'base64').toString() : String(value ?? '');
  return {
    state: 'found',
    entries: new Map(entriesOf(recordAt(object, 'data')).map(([key, value]) => [key, text(value)])),
  };
}

/** Whether a key's value only stands in for one that SOPS has encrypted. Its bytes are then no text. */
export const isStandIn = (found: Found<Manifest>, key: string): boolean =>
  foundValue(found)?.unknownFields?.some((place) => place.at(-1) === key) === true;

const SOURCE_GROUP = 'source.toolkit.fluxcd.io';

/** The source that a reference names. Its namespace defaults to that of the object which has the reference. */
export const sourceIdOf = (owner: KubeObject, reference = at(owner, 'spec', 'sourceRef')): ObjectId => ({
  group: SOURCE_GROUP,
  kind: textAt(reference, 'kind') ?? '',
  namespace: textAt(reference, 'namespace') || idOf(owner).namespace,
  name: textAt(reference, 'name') ?? '',
});
