// A generated ConfigMap or Secret gets a new name with its content, which makes one edit a Create and a Delete.
import type { FlatResult } from '../model/action.ts';
import { groupBy } from '../model/collections.ts';
import { isKind, keyOf, type ObjectId } from '../model/identity.ts';
import { CONFIG_MAP, SECRET } from '../model/kinds.ts';

/** kustomize's suffix, or a hex digest. */
const HASHED = /^(.+)-(?:[2456789bcdfghkmt]{10}|[\da-f]{8,64})$/;

/** Pairs each such Create with the Delete that it succeeds, where there is just one of each. */
export function renamesAmong<T extends ObjectId & FlatResult & { readonly app?: string }>(
  actions: readonly T[],
): Map<T, T> {
  const generated = actions.filter(
    (action) =>
      ['Create', 'Delete'].includes(action.type) &&
      (isKind(action, CONFIG_MAP) || isKind(action, SECRET)) &&
      HASHED.test(action.name),
  );
  const families = groupBy(
    generated,
    (action) => `${action.app} ${keyOf({ ...action, name: HASHED.exec(action.name)?.[1] ?? '' })}`,
  );
  return new Map(
    [...families.values()].flatMap(([created, deleted, ...more]) =>
      created.type === 'Create' && deleted?.type === 'Delete' && more.length === 0
        ? [[created, deleted] as const]
        : [],
    ),
  );
}
