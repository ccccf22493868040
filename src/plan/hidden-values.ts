// Notes where values that were made from a Secret stand in an object, so that the report masks them. A field is masked
// for where it came from: in the branch, at the base, or in a render that left it in the live object.
import { type Action, sidesOf, type Spot } from '../model/action.ts';
import { groupBy, unique } from '../model/collections.ts';
import { idOf, keyOf, type ObjectId } from '../model/identity.ts';
import { isEqual, type Json, leavesIn, type Step, toPointer, valueAt } from '../model/json.ts';
import { SECRET } from '../model/kinds.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { counterpartIn } from '../objects/diff/field-path.ts';
import { keysOfSource, loadJsonPath, type Mutation, mutationsOf } from './mutations/annotation.ts';

/** What is known of the Secrets that an app's renders have read. */
export interface SecretOrigins {
  /** Their values as they are now. An earlier render may have put them anywhere in the live objects. */
  readonly values: readonly string[];
  /** The app's manifests at the base, whose hidden fields tell where it put them. */
  readonly base?: readonly Manifest[];
  /** What is deployed took values from a Secret, and no render tells which of the live values those are. */
  readonly isUntraced?: boolean;
}

/** A Secret's value is searched for in other fields only from this length on: a shorter one would match by chance. */
const SHORTEST_SEARCHED = 4;

/** No object has this place, so a spot with it hides the old value alone. */
const NOWHERE = [''];

type Place = readonly Step[];

const isIdentity = (place: Place): boolean =>
  /^\/(?:kind|apiVersion|metadata\/name(?:space)?)$/.test(toPointer(place));

/** The maps whose keys are anyone's choice, and so may be a Secret's. */
const FREE_MAPS = /^(?:data|stringData|binaryData|labels|annotations|matchLabels|selector|nodeSelector)$/;

/** The texts and keys of manifests that no Secret went into. */
function publicPartsOf(manifests: readonly Manifest[]): { texts: Set<string>; keys: Set<Step> } {
  const leaves = manifests.flatMap(({ object, hiddenFields = [] }) => {
    const hidden = new Set(hiddenFields.map(toPointer));
    return [...leavesIn(object)].map(([leaf, place]) => ({
      leaf,
      place,
      isHidden: place.some((_, depth) => hidden.has(toPointer(place.slice(0, depth + 1)))),
    }));
  });
  return {
    texts: new Set(leaves.filter(({ isHidden }) => !isHidden).map(({ leaf }) => String(leaf))),
    keys: new Set(leaves.flatMap(({ place }) => place)),
  };
}

/** An old version or digest, beside a new one that is public. */
const differsInNumbers = (a: string, b: Json | undefined): boolean => {
  const shapeOf = (text: string): string => text.replace(/\b[\da-f]{7,}\b|\d+/g, '0');
  return typeof b === 'string' && shapeOf(a) === shapeOf(b);
};

function hiddenSpots(
  action: Action,
  manifests: readonly Manifest[],
  { values, isUntraced }: SecretOrigins,
): Spot[] {
  const { original, updated = action.desired } = sidesOf(action);
  const hiddenFields = manifests.flatMap(({ object, hiddenFields = [] }) =>
    hiddenFields.map((place) => ({ object, place })),
  );
  const placed = hiddenFields.map(({ object, place }) => ({
    before: counterpartIn(original, object, place),
    after: counterpartIn(updated, object, place),
  }));
  // The server copies some values to other fields.
  const hidden = new Set(
    hiddenFields
      .map(({ object, place }) => String(valueAt(object, place)))
      .filter(({ length }) => length >= SHORTEST_SEARCHED),
  );
  const copied = [...leavesIn(hidden.size > 0 ? updated : undefined)]
    .filter(([leaf]) => hidden.has(String(leaf)))
    .map(([, after]) => ({ before: counterpartIn(original, updated as KubeObject, after), after }));

  const known = publicPartsOf(manifests);
  const staying = [...leavesIn(updated)];
  const stayingTexts = new Set(staying.map(([leaf]) => String(leaf)).filter((text) => !hidden.has(text)));
  const searched = values.filter(({ length }) => length >= SHORTEST_SEARCHED);
  const hasSecret = (text: string): boolean =>
    hidden.has(text) || searched.some((value) => text.includes(value));
  const leaving = [...leavesIn(original)].flatMap(([leaf, before]): Spot[] => {
    const [text, after] = [String(leaf), counterpartIn(updated, original as KubeObject, before)];
    const isInHiddenMap = placed.some(
      (spot) =>
        spot.before.length < before.length && isEqual(spot.before, before.slice(0, spot.before.length)),
    );
    const mayHaveSecretKey = (depth: number): boolean =>
      typeof before[depth] === 'string' &&
      !known.keys.has(before[depth]) &&
      (hasSecret(before[depth]) ||
        ((isInHiddenMap || isUntraced === true) && FREE_MAPS.test(String(before[depth - 1])))) &&
      valueAt(updated, after.slice(0, depth + 1)) === undefined;
    const depth = before.findIndex((_, each) => mayHaveSecretKey(each));
    if (depth >= 0) return [{ before, after: NOWHERE, key: before.slice(0, depth + 1) }];
    if (stayingTexts.has(text)) return [];
    if (hasSecret(text)) return [{ before, after }];
    const isVouchedFor =
      typeof leaf !== 'string' ||
      text.length < SHORTEST_SEARCHED ||
      known.texts.has(text) ||
      differsInNumbers(text, valueAt(updated, after));
    return isUntraced && !isVouchedFor ? [{ before, after: NOWHERE }] : [];
  });
  return [...placed, ...copied, ...leaving].filter(
    ({ before, after }) => !isIdentity(before) && !isIdentity(after),
  );
}

/** `manifests` are the object's, in the branch and before. */
export function withHiddenSpots(
  action: Action,
  manifests: readonly (Manifest | undefined)[],
  origins: SecretOrigins = { values: [] },
): Action {
  const known = manifests.filter((each) => each !== undefined);
  const mayHide =
    origins.isUntraced || origins.values.length > 0 || known.some(({ hiddenFields }) => hiddenFields);
  const spots = mayHide ? hiddenSpots(action, known, origins) : [];
  return spots.length > 0 ? { ...action, hiddenValues: [...(action.hiddenValues ?? []), ...spots] } : action;
}

export function withHiddenValues(
  actions: readonly Action[],
  manifests: ReadonlyMap<string, Manifest>,
  origins: SecretOrigins | undefined,
): Action[] {
  // A manifest need not have its namespace, and one whose name is a Secret's has a stand-in for that too.
  const looseKey = (id: ObjectId): string => keyOf({ ...id, namespace: '' });
  const atBase = groupBy(origins?.base ?? [], ({ object }) => looseKey(idOf(object)));
  const hasStandInNames = (kind: string): boolean =>
    origins?.base?.some(
      ({ object, namePattern, variants }) =>
        object.kind === kind && (namePattern || object === variants?.decoy),
    ) === true;
  return actions.map((action) => {
    const before = atBase.get(looseKey(action.id));
    // The base cannot tell about an object that it does not render.
    const isUntraced =
      origins?.isUntraced ||
      (!before &&
        origins?.base !== undefined &&
        (origins.values.length > 0 || hasStandInNames(action.id.kind)));
    return withHiddenSpots(
      action,
      [manifests.get(keyOf(action.id)), ...(before ?? [])],
      origins && { ...origins, isUntraced },
    );
  });
}

/** Notes where a mutation copies a value from a Secret, directly or by way of other objects, so that the report hides it. */
export async function withCopiedSecrets(actions: readonly Action[]): Promise<readonly Action[]> {
  const mutating = actions.flatMap((action) => {
    const mutations = [sidesOf(action).original, sidesOf(action).updated, action.desired].flatMap(
      (object) => mutationsOf(object) ?? [],
    );
    return mutations.length > 0 ? [{ action, mutations }] : [];
  });
  const copying = new Set<string>();
  const isSecretCopy = (mutation: Mutation): boolean =>
    mutation.source.kind === SECRET.kind || keysOfSource(mutation).some((key) => copying.has(key));
  for (let known = -1; known < copying.size;) {
    known = copying.size;
    for (const { action, mutations } of mutating)
      if (mutations.some(isSecretCopy)) copying.add(keyOf(action.id));
  }
  if (copying.size === 0) return actions;
  const locate = await loadJsonPath();
  const marked = new Map(
    mutating.map(({ action, mutations }) => {
      const copiedSecrets = unique(
        mutations.filter(isSecretCopy).map(({ targetPath }) => targetPath),
      ).flatMap((path) => {
        const [before, after] = [
          locate(sidesOf(action).original, path),
          locate(sidesOf(action).updated ?? action.desired, path),
        ];
        return (before.length > after.length ? before : after).map((place, index) => ({
          before: before[index] ?? place,
          after: after[index] ?? place,
        }));
      });
      return [action, { ...action, hiddenValues: [...(action.hiddenValues ?? []), ...copiedSecrets] }];
    }),
  );
  return actions.map((action) => marked.get(action) ?? action);
}
