// Notes where values that a render made from a Secret end up, so that the report masks them.
import { type Action, sidesOf, type Spot } from '../model/action.ts';
import { unique } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { leavesIn, toPointer, valueAt } from '../model/json.ts';
import { SECRET } from '../model/kinds.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { counterpartIn } from '../objects/diff/field-path.ts';
import { keysOfSource, loadJsonPath, type Mutation, mutationsOf } from './mutations/annotation.ts';

/** A Secret's value is searched for in other fields only from this length on: a shorter one would match by chance. */
const SHORTEST_SEARCHED = 4;

function hiddenSpots(
  action: Action,
  manifest: Manifest | undefined,
  secretValues: readonly string[],
): Spot[] {
  const { original, updated = action.desired } = sidesOf(action);
  const { object, hiddenFields = [] } = manifest ?? {};
  const placed = hiddenFields.flatMap((place) =>
    object
      ? [{ before: counterpartIn(original, object, place), after: counterpartIn(updated, object, place) }]
      : [],
  );
  // The server copies some values to other fields.
  const hidden = new Set(
    hiddenFields
      .map((place) => String(valueAt(object, place)))
      .filter(({ length }) => length >= SHORTEST_SEARCHED),
  );
  const copied = [...leavesIn(hidden.size > 0 ? updated : undefined)]
    .filter(([leaf]) => hidden.has(String(leaf)))
    .map(([, after]) => ({ before: counterpartIn(original, updated as KubeObject, after), after }));
  // An earlier render may have put a Secret's value into a field that this manifest no longer has.
  const staying = new Set(
    [...leavesIn(updated)].map(([leaf]) => String(leaf)).filter((text) => !hidden.has(text)),
  );
  const leaving = [...leavesIn(original)]
    .filter(
      ([leaf]) => !staying.has(String(leaf)) && secretValues.some((value) => String(leaf).includes(value)),
    )
    .map(([, before]) => ({ before, after: counterpartIn(updated, original as KubeObject, before) }));
  const isIdentity = ({ after }: Spot): boolean =>
    /^\/(?:kind|apiVersion|metadata\/name(?:space)?)$/.test(toPointer(after));
  return [...placed, ...copied, ...leaving].filter((spot) => !isIdentity(spot));
}

export function withHiddenSpots(
  action: Action,
  manifest: Manifest | undefined,
  secretValues: readonly string[] = [],
): Action {
  const searched = secretValues.filter(({ length }) => length >= SHORTEST_SEARCHED);
  const spots = manifest?.hiddenFields || searched.length > 0 ? hiddenSpots(action, manifest, searched) : [];
  return spots.length > 0 ? { ...action, hiddenValues: [...(action.hiddenValues ?? []), ...spots] } : action;
}

export const withHiddenValues = (
  actions: readonly Action[],
  manifests: ReadonlyMap<string, Manifest>,
  secretValues?: readonly string[],
): Action[] =>
  actions.map((action) => withHiddenSpots(action, manifests.get(keyOf(action.id)), secretValues));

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
