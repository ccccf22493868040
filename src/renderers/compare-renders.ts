// Compares two renders of one input, to find the fields that depend on what was different between them.
import { groupBy } from '../model/collections.ts';
import { Unrendered } from '../model/errors.ts';
import { idOf, keyOf, qualifiedName } from '../model/identity.ts';
import {
  at,
  entriesOf,
  isEqual,
  isList,
  isRecord,
  type Json,
  type Step,
  toPointer,
  valueAt,
  without,
} from '../model/json.ts';
import { describeSource, type KubeObject, type Manifest, withMetadata } from '../model/object.ts';

type Place = readonly Step[];

/** The outermost places that differ. One that holds a list or a map has another shape in the two. */
function* placesThatDiffer(a: Json | undefined, b: Json | undefined, path: Place = []): Generator<Place> {
  if (isEqual(a, b)) return;
  if (isList(a) && isList(b) && a.length === b.length)
    for (const [index, item] of a.entries()) yield* placesThatDiffer(item, b[index], [...path, index]);
  else if (
    isRecord(a) &&
    isRecord(b) &&
    isEqual(Object.keys(without(a)).sort(), Object.keys(without(b)).sort())
  )
    for (const [key, item] of entriesOf(a)) yield* placesThatDiffer(item, at(b, key), [...path, key]);
  else yield path;
}

const isIdentity = (place: Place): boolean =>
  /^(?:|\/kind|\/apiVersion|\/metadata(?:\/name(?:space)?)?)$/.test(toPointer(place));
const keyOfManifest = ({ object }: Manifest): string => keyOf(idOf(object));

/** Each manifest's counterpart: by identity, or else by its place among the rest of its kind and template. */
function counterparts(first: readonly Manifest[], second: readonly Manifest[]): (Manifest | undefined)[] {
  const known = new Set(first.map(keyOfManifest));
  const familyOf = ({ object, template }: Manifest): string => `${object.kind} ${template}`;
  const named: Map<string, Manifest[]> = groupBy(second, keyOfManifest);
  const renamed: Map<string, Manifest[]> = groupBy(
    second.filter((each) => !known.has(keyOfManifest(each))),
    familyOf,
  );
  return first.map(
    (manifest) => named.get(keyOfManifest(manifest))?.shift() ?? renamed.get(familyOf(manifest))?.shift(),
  );
}

/** What two names have in common at their ends, around a `*`. */
function patternOf(a: string, b: string): string {
  const shared = (left: readonly string[], right: readonly string[]): string[] =>
    left.slice(
      0,
      Math.max(
        0,
        left.findIndex((char, index) => char !== right[index]),
      ),
    );
  return `${shared([...a], [...b]).join('')}*${shared([...a].reverse(), [...b].reverse())
    .reverse()
    .join('')}`;
}

export interface Uncertainty {
  /** Why the values are not known. Undefined if they are random, so that any of them is as good a test as the real one. */
  readonly reason?: string;
  /** The real values are secret. */
  readonly isSecret: boolean;
}

export function withUnknownsMarked(
  first: readonly Manifest[],
  second: readonly Manifest[],
  { reason, isSecret }: Uncertainty,
): Manifest[] {
  const others = counterparts(first, second);
  return first.map((manifest, index) => {
    const other = others[index]?.object;
    const places = [...placesThatDiffer(manifest.object, other)];
    if (places.length === 0) return manifest;
    const fields = places.filter((place) => !isIdentity(place));
    const [name, otherName] = [manifest.object, other ?? manifest.object].map((object) =>
      qualifiedName(idOf(object)),
    );
    return {
      ...manifest,
      unknownFields: fields,
      hiddenFields: isSecret && fields.length > 0 ? fields : undefined,
      namePattern:
        reason && name && otherName && name !== otherName ? `*${patternOf(name, otherName)}` : undefined,
      unverifiedReason:
        reason ??
        (fields.length < places.length
          ? 'It gets another name or shape at each render.'
          : manifest.unverifiedReason),
      variants: { other },
    };
  });
}

/**
 * A value can be masked, and a name or a map's key cannot. Where those come from a Secret, the decoy's object is planned
 * instead. `isPublic` tells whether an object's name is known anyway, and with `reveals` nothing is held back.
 */
export function withSecretsHidden(
  real: readonly Manifest[],
  decoys: readonly Manifest[],
  { isPublic, reveals }: { readonly isPublic: (object: KubeObject) => boolean; readonly reveals: boolean },
): Manifest[] {
  const others = counterparts(real, decoys);
  return real.map((manifest, index) => {
    const [{ object, source, hiddenFields = [], unknownFields = [] }, decoy] = [
      manifest,
      others[index]?.object,
    ];
    if (!decoy && !reveals)
      throw new Unrendered(
        `${describeSource(source)}: whether it renders a ${object.kind} depends on a Secret's value. Pass --show-secrets to plan it.`,
      );
    const places = [...placesThatDiffer(object, decoy)];
    if (!decoy || places.length === 0) return manifest;
    const fields = places.filter((place) => !isIdentity(place));
    const hidden = {
      ...manifest,
      hiddenFields: [...hiddenFields, ...fields],
      variants: { ...manifest.variants, decoy },
    };
    const isReshaped = places.some((place) => typeof (valueAt(object, place) ?? '') === 'object');
    const isNameSecret = keyOf(idOf(object)) !== keyOf(idOf(decoy)) && !isPublic(object);
    if (reveals || !(isReshaped || isNameSecret)) return hidden;
    const { name, namespace } = object.metadata;
    return {
      ...hidden,
      object: isNameSecret ? decoy : withMetadata(decoy, { name, namespace }),
      unknownFields: [...unknownFields, ...fields],
      unverifiedReason: `Its ${isNameSecret ? 'name' : 'shape'} is made from a Secret's value, so a stand-in is planned. --show-secrets plans the real one.`,
      variants: { other: manifest.variants?.other && decoy, decoy },
    };
  });
}
