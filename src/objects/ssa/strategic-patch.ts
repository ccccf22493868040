// The three-way strategic merge patch that kubectl and Helm send for a built-in kind. It is made of two halves: what
// has left the manifest since it was last deployed, and what differs between the live object and the manifest.
// The format: https://git.k8s.io/community/contributors/devel/sig-api-machinery/strategic-merge-patch.md
import { groupBy, remember } from '../../model/collections.ts';
import {
  at,
  entriesOf,
  isEmpty,
  isEqual,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  without,
} from '../../model/json.ts';
import type { Versions } from './merge-patch.ts';
import type { TypeSchema } from './type-schema.ts';

type Half = 'removals' | 'changes';
const ORDER = '$setElementOrder/';

const textsOf = (list: readonly Json[], mergeKey: string): string[] =>
  list.map((item) => String(at(item, mergeKey)));

/** Items with the same key, such as one port number for TCP and UDP, are paired from the last to the first. */
function itemPatches(
  from: readonly Json[],
  to: readonly Json[],
  half: Half,
  field: TypeSchema,
  mergeKey: string,
): Json[] {
  const unpaired: Map<string, Json[]> = groupBy(from, (item) => String(at(item, mergeKey)));
  const patches = to.toReversed().flatMap((item) => {
    const partner = unpaired.get(String(at(item, mergeKey)))?.pop();
    if (partner === undefined) return half === 'changes' ? [item] : [];
    const patch = mapPatch(recordAt(partner), recordAt(item), half, field.child(''), field);
    return isEmpty(patch) ? [] : [{ ...patch, [mergeKey]: at(item, mergeKey) }];
  });
  const gone = half === 'removals' ? [...unpaired.values()].flat() : [];
  return [...patches, ...gone.map((item) => ({ [mergeKey]: at(item, mergeKey), $patch: 'delete' }))];
}

function listPatch(
  key: string,
  from: readonly Json[],
  to: readonly Json[],
  half: Half,
  field: TypeSchema,
): JsonObject {
  const { mergeKey } = field;
  if (from.length === 0) return half === 'changes' && to.length > 0 ? { [key]: to } : {};
  const unlessEmpty = (list: readonly Json[]): Json | undefined => (list.length > 0 ? list : undefined);
  if (mergeKey) {
    const items = inOrder(itemPatches(from, to, half, field, mergeKey), to, mergeKey);
    const isReordered = half === 'changes' && !isEqual(textsOf(from, mergeKey), textsOf(to, mergeKey));
    const order =
      items.length > 0 || isReordered ? to.map((item) => ({ [mergeKey]: at(item, mergeKey) })) : [];
    return without({ [key]: unlessEmpty(items), [ORDER + key]: unlessEmpty(order) });
  }
  const [before, after] = [new Set(from), new Set(to)];
  const moved =
    half === 'changes'
      ? [...after].filter((item) => !before.has(item))
      : [...before].filter((item) => !after.has(item));
  // Helm and kubectl sort the live list before they compare its order.
  const needsOrder = half === 'changes' ? !isEqual(from.toSorted(), to) : moved.length > 0;
  return without({
    [half === 'changes' ? key : `$deleteFromPrimitiveList/${key}`]: unlessEmpty(moved),
    [ORDER + key]: unlessEmpty(needsOrder ? to : []),
  });
}

/** `field` is the map's own, or that of the list that holds it. */
function mapPatch(
  from: JsonObject,
  to: JsonObject,
  half: Half,
  type: TypeSchema | undefined,
  field = type,
): JsonObject {
  const fields = entriesOf(to).flatMap(([key, after]): [string, Json][] => {
    const [before, child] = [at(from, key), type?.child(key)];
    const isReplaced = child?.strategies.includes('replace') === true;
    if (isRecord(before) && isRecord(after) && !isReplaced) {
      const patch = mapPatch(before, after, half, child);
      return isEmpty(patch) ? [] : [[key, patch]];
    }
    if (isList(before) && isList(after) && child?.strategies.includes('merge'))
      return entriesOf(listPatch(key, before, after, half, child));
    return half === 'changes' && (isReplaced || !isEqual(before, after)) ? [[key, after]] : [];
  });
  const extra = Object.keys(without(from)).filter((key) => at(to, key) === undefined);
  const patch: JsonObject = Object.fromEntries([
    ...fields,
    ...(half === 'removals' ? extra : []).map((key) => [key, null] as const),
  ]);
  // In a union, such as a volume's source, only the manifest's own keys stay.
  const retained = field?.strategies.includes('retainKeys')
    ? entriesOf(to).filter(([, value]) => value !== null)
    : [];
  return retained.length > 0 && (!isEmpty(patch) || extra.some((key) => at(from, key) !== null))
    ? { ...patch, $retainKeys: retained.map(([key]) => key).sort() }
    : patch;
}

function joinItems(
  removals: readonly Json[],
  changes: readonly Json[],
  field: TypeSchema,
  mergeKey: string,
): Json[] {
  const items = [...removals];
  const places = new Map(
    textsOf(items, mergeKey)
      .map((text, index) => [text, index] as const)
      .toReversed(),
  );
  for (const item of changes) {
    const place = remember(places, String(at(item, mergeKey)), () => items.length);
    items[place] = joinHalves(recordAt(items[place]), recordAt(item), field.child(''));
  }
  return items;
}

/** The server wants a list's items in the order of its directive. */
function inOrder(items: readonly Json[], order: readonly Json[], mergeKey: string): Json[] {
  const ranks = new Map(
    textsOf(order, mergeKey)
      .map((text, index) => [text, index] as const)
      .toReversed(),
  );
  const rankOf = (item: Json): number =>
    (at(item, '$patch') ? undefined : ranks.get(String(at(item, mergeKey)))) ?? order.length;
  return items.toSorted((a, b) => rankOf(a) - rankOf(b));
}

function joinHalves(removals: JsonObject, changes: JsonObject, type: TypeSchema | undefined): JsonObject {
  const both = { ...removals, ...changes };
  return mapValues(both, (value, key) => {
    const [first, second, field] = [at(removals, key), at(changes, key), type?.child(key)];
    if (isRecord(first) && isRecord(second)) return joinHalves(first, second, field);
    if (!isList(value) || !field?.mergeKey || !field.strategies.includes('merge')) return value;
    const items = isList(first) && isList(second) ? joinItems(first, second, field, field.mergeKey) : value;
    return inOrder(items, listAt(both, ORDER + key), field.mergeKey);
  });
}

export const strategicPatch = ({ previous, wanted, live }: Versions, type: TypeSchema): JsonObject =>
  joinHalves(
    mapPatch(recordAt(previous), wanted, 'removals', type),
    mapPatch(live, wanted, 'changes', type),
    type,
  );
