// The patch that a client-side deployer sends: what differs from the live object, and what has left the manifest.

import { indexBy, unique } from '../model/collections.ts';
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
  recordAt,
} from '../model/json.ts';

export interface Versions {
  /** The manifest that was deployed last. */
  readonly previous: Json | undefined;
  readonly wanted: Json;
  readonly live: Json | undefined;
}

/** The built-in kinds' lists that a strategic patch merges, by the end of their path. Any other is replaced whole. */
const MERGE_KEYS: readonly (readonly [RegExp, string])[] = [
  [
    /\.(?:containers|initContainers|ephemeralContainers|env|volumes|imagePullSecrets|resourceClaims|schedulingGates|matchConditions|variables)$|^\w+\.(?:webhooks|secrets)$/,
    'name',
  ],
  [/ontainers\.ports$/, 'containerPort'],
  [/^Service\.spec\.ports$/, 'port'],
  [/\.volumeMounts$/, 'mountPath'],
  [/\.volumeDevices$/, 'devicePath'],
  [/\.hostAliases$/, 'ip'],
  [/\.topologySpreadConstraints$/, 'topologyKey'],
  [/\.metadata\.ownerReferences$/, 'uid'],
];
/** Unions, of which only the manifest's own keys stay. */
const RETAINS_KEYS = /^Deployment\.spec\.strategy$|\.(?:volumes|resourceClaims)$/;
const REPLACED = /^PodDisruptionBudget\.spec\.selector$/;

/** Two items of a merged list have the same key, and what the server then makes of a patch is not modelled. */
export class AmbiguousPatch extends Error {}

function listPatch(
  key: string,
  { previous, wanted, live }: Versions,
  path: string,
  mergeKey: string,
): JsonObject {
  const keyOf = (item: Json): string => String(at(item, mergeKey));
  const [before, after, present] = [listAt(previous), listAt(wanted), listAt(live)];
  if ([before, after, present].some((list) => unique(list.map(keyOf)).length < list.length)) {
    const isSettled =
      isEqual(before, after) &&
      after.length === present.length &&
      after.every((item, index) =>
        isEmpty(mapPatch({ previous: item, wanted: item, live: present[index] }, path)),
      );
    if (isSettled) return {};
    throw new AmbiguousPatch(`Two items of ${path.replace(/^\w+\./, '')} have the same ${mergeKey}`);
  }
  const [earlier, existing, kept] = [
    indexBy(before, keyOf),
    indexBy(present, keyOf),
    new Set(after.map(keyOf)),
  ];
  const named = (item: Json): JsonObject => ({ [mergeKey]: at(item, mergeKey) });
  const items = [
    ...after.flatMap((item) => {
      if (!existing.has(keyOf(item))) return [item];
      const patch = mapPatch(
        { previous: earlier.get(keyOf(item)), wanted: item, live: existing.get(keyOf(item)) },
        path,
      );
      return isEmpty(patch) ? [] : [{ ...named(item), ...patch }];
    }),
    ...before.filter((item) => !kept.has(keyOf(item))).map((item) => ({ ...named(item), $patch: 'delete' })),
  ];
  if (items.length === 0 && isEqual(after.map(keyOf), present.map(keyOf))) return {};
  return {
    ...(after.length > 0 && { [`$setElementOrder/${key}`]: after.map(named) }),
    ...(items.length > 0 && { [key]: items }),
  };
}

function setPatch(
  key: string,
  previous: readonly Json[],
  wanted: readonly Json[],
  live: readonly Json[],
): JsonObject {
  const [added, dropped] = [
    wanted.filter((item) => !live.includes(item)),
    previous.filter((item) => !wanted.includes(item)),
  ];
  // Helm and kubectl sort the live list before they compare the order.
  if (dropped.length === 0 && [live, live.toSorted()].some((list) => isEqual(wanted, list))) return {};
  return {
    ...(wanted.length > 0 && { [`$setElementOrder/${key}`]: wanted }),
    ...(added.length > 0 && { [key]: added }),
    ...(dropped.length > 0 && { [`$deleteFromPrimitiveList/${key}`]: dropped }),
  };
}

function fieldPatch(key: string, versions: Versions, path: string | undefined): JsonObject {
  const { previous, wanted, live } = versions;
  if (isRecord(wanted) && isRecord(live) && !(path && REPLACED.test(path))) {
    const patch = mapPatch(versions, path);
    return isEmpty(patch) ? {} : { [key]: patch };
  }
  const [, mergeKey] = MERGE_KEYS.find(([pattern]) => path && pattern.test(path)) ?? [];
  if (path && mergeKey && isList(wanted) && isList(live)) return listPatch(key, versions, path, mergeKey);
  if (path?.endsWith('.metadata.finalizers') && isList(wanted) && isList(live))
    return setPatch(key, listAt(previous), wanted, live);
  return isEqual(wanted, live ?? null) ? {} : { [key]: wanted };
}

/** `path` is undefined for a JSON merge patch. */
function mapPatch({ previous, wanted, live }: Versions, path: string | undefined): JsonObject {
  const fields = entriesOf(recordAt(wanted));
  const patch: JsonObject = Object.fromEntries([
    ...Object.keys(recordAt(previous))
      .filter((key) => at(wanted, key) === undefined)
      .map((key) => [key, null] as const),
    ...fields.flatMap(([key, value]) =>
      entriesOf(
        fieldPatch(
          key,
          { previous: at(previous, key), wanted: value, live: at(live, key) },
          path && `${path}.${key}`,
        ),
      ),
    ),
  ]);
  const retained =
    path && RETAINS_KEYS.test(path) ? fields.filter(([, value]) => value !== null).map(([key]) => key) : [];
  const hasMore = Object.keys(recordAt(live)).some((key) => !retained.includes(key));
  return retained.length > 0 && (hasMore || !isEmpty(patch))
    ? { ...patch, $retainKeys: retained.sort() }
    : patch;
}

export const strategicPatch = (kind: string, versions: Versions): JsonObject => mapPatch(versions, kind);
export const mergePatch = (versions: Versions): JsonObject => mapPatch(versions, undefined);
