// Compares hooks with an earlier revision's. Most hooks are deleted once they have run, so there is no live object to
// compare with, and the two manifests are compared instead.
import {
  type ChangeCause,
  type Create,
  type Failed,
  KNOWN_AFTER_APPLY,
  type Unchanged,
  type Update,
} from '../../model/action.ts';
import { isKind, type ObjectId } from '../../model/identity.ts';
import {
  childAt,
  isEqual,
  isList,
  isRecord,
  type Json,
  setAt,
  type Step,
  toPointer,
  valueAt,
} from '../../model/json.ts';
import { type KubeObject, type Manifest, withTextMarks } from '../../model/object.ts';
import { counterpartIn } from '../../objects/diff/field-path.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { withoutStringData } from '../../objects/secrets/secret-values.ts';

const wordsIn = (value: Json | undefined): string[] => String(value).split(/[^A-Za-z0-9]+/);

/** The words that two renders share. Numbers and very short words are left out, since dates and chance repeat those. */
function stableWords(first: Json | undefined, second: Json | undefined): string[] {
  const others = new Set(wordsIn(second));
  return wordsIn(first).filter((word) => /^[A-Za-z]{3,}$/.test(word) && others.has(word));
}

/** A value in two renders of one revision. */
type Renders = readonly [first: Json | undefined, second: Json | undefined];

const varies = ([first, second]: Renders): boolean => second !== undefined && !isEqual(first, second);

/** The places that differ only as the hook's own renders do: by a random or unknown part, with the same words around it. */
function* chanceDifferences(now: Renders, before: Renders, place: Step[] = []): Generator<Step[]> {
  const [[value], [old]] = [now, before];
  if (!varies(now) || old === undefined || isEqual(value, old)) return;
  if (isList(value) || isRecord(value)) {
    for (const step of isList(value) ? value.keys() : Object.keys(value))
      yield* chanceDifferences(
        [childAt(now[0], step), childAt(now[1], step)],
        [childAt(before[0], step), childAt(before[1], step)],
        [...place, step],
      );
    return;
  }
  const keeps = (renders: Renders, other: Json | undefined): boolean =>
    stableWords(...renders).every((word) => wordsIn(other).includes(word));
  if (!isList(old) && !isRecord(old) && keeps(now, old) && (!varies(before) || keeps(before, value)))
    yield place;
}

const contentOf = (object: KubeObject): KubeObject =>
  withTextMarks(withTextMarks(normalise(withoutStringData(object)), 'labels'), 'annotations');

const rendersOf = ({ object, variants }: Manifest): readonly [KubeObject, KubeObject | undefined] => [
  contentOf(object),
  variants?.other && contentOf(variants.other),
];

const NAME = toPointer(['metadata', 'name']);

/** What the hook is, set against the `previous` one. Whether a server accepts it is another question. */
export function compareHook(hook: Manifest, previous: Manifest | undefined): Create | Update | Unchanged {
  const [now, before] = [rendersOf(hook), previous && rendersOf(previous)];
  const chance = before ? [...chanceDifferences(now, before)] : [];
  const unknownIn = (manifest: Manifest, object: KubeObject): Step[][] =>
    (manifest.unknownFields ?? []).map((place) => counterpartIn(object, manifest.object, place));
  const withUnknown = (object: KubeObject, places: readonly Step[][]): KubeObject =>
    places.reduce(
      (result, place) =>
        valueAt(result, place) === undefined || toPointer(place) === NAME
          ? result
          : setAt(result, place, KNOWN_AFTER_APPLY),
      object,
    );
  const places = unknownIn(hook, now[0]);
  const common = { verified: 'local', findings: [] } as const;
  const unknown = places.length > 0 ? places.map(toPointer) : undefined;
  if (!before) return { ...common, type: 'Create', updated: withUnknown(now[0], places), unknown };

  const original = chance.reduce((object, place) => setAt(object, place, valueAt(now[0], place)), before[0]);
  if (isEqual(original, now[0])) return { ...common, type: 'Unchanged' };
  const same = places.filter((place) => isEqual(valueAt(original, place), valueAt(now[0], place)));
  return {
    ...common,
    type: 'Update',
    original: withUnknown(original, same),
    updated: withUnknown(now[0], places),
    unknown,
  };
}

type Hook = Manifest & { readonly id: ObjectId };

const isSameKind = (a: Hook, b: Hook): boolean => isKind(a.id, b.id) && a.id.namespace === b.id.namespace;
const isNamesake = (a: Hook, b: Hook): boolean => isSameKind(a, b) && a.id.name === b.id.name;

/** The best first. Hooks may share a name, and a name may hold a random part or the release's revision. */
const MATCHES: readonly ((hook: Hook, previous: Hook) => boolean)[] = [
  (hook, previous) => isSameKind(hook, previous) && compareHook(hook, previous).type === 'Unchanged',
  (hook, previous) => isNamesake(hook, previous) && isEqual(hook.phases, previous.phases),
  isNamesake,
  (hook, previous) =>
    isSameKind(hook, previous) && hook.template !== undefined && hook.template === previous.template,
];

/** For each hook that has one, its earlier version. None of those is given out twice. */
export function pairHooks<T extends Hook>(hooks: readonly T[], previous: readonly T[]): Map<T, T> {
  const [pairs, free] = [new Map<T, T>(), new Set(previous)];
  for (const matches of MATCHES)
    for (const hook of hooks.filter((each) => !pairs.has(each))) {
      const match = [...free].find((candidate) => matches(hook, candidate));
      if (match && free.delete(match)) pairs.set(hook, match);
    }
  return pairs;
}

/** One hook in each revision that is known, with the server's refusal of it, if any. */
export interface HookVersions {
  readonly hook: Manifest;
  readonly refusal?: Failed;
  /** What is deployed: the last release's, or else the base's. */
  readonly deployed?: Manifest;
  readonly atBase?: Manifest;
  readonly refusalAtBase?: Failed;
}

export function hookCause({ hook, refusal, deployed, atBase, refusalAtBase }: HookVersions): ChangeCause {
  if (!atBase) return 'change';
  const isEdited = compareHook(hook, atBase).type !== 'Unchanged';
  const hadDrifted = refusal
    ? refusal.reason === refusalAtBase?.reason && (!isEdited || refusal.message === refusalAtBase.message)
    : compareHook(atBase, deployed).type !== 'Unchanged';
  return !hadDrifted ? 'change' : isEdited ? 'both' : 'drift';
}
