import { type Action, isWrite, type WriteAction } from '../model/action.ts';
import { groupBy } from '../model/collections.ts';
import { type GroupKind, keyOf, kindKey, type ObjectId } from '../model/identity.ts';

/** The Creates and Updates of the change, as far as they are known. */
export interface PendingWrites {
  get(id: ObjectId): WriteAction | undefined;
  ofKind(kind: GroupKind): readonly WriteAction[];
}

export const NO_PENDING_WRITES: PendingWrites = { get: () => undefined, ofKind: () => [] };

/**
 * Indexes all apps' actions once. The result gives one app's view, with only the writes of the apps that `isSeen`
 * accepts.
 */
export function pendingWritesOf<T>(
  all: readonly { readonly owner: T; readonly action: Action }[],
): (isSeen: (owner: T) => boolean) => PendingWrites {
  const [byKey, byKind] = [
    groupBy(all, ({ action }) => keyOf(action.id)),
    groupBy(all, ({ action }) => kindKey(action.id)),
  ];
  return (isSeen) => {
    const seen = (some: typeof all = []): WriteAction[] =>
      some
        .filter(({ owner }) => isSeen(owner))
        .map(({ action }) => action)
        .filter(isWrite);
    return { get: (id) => seen(byKey.get(keyOf(id)))[0], ofKind: (kind) => seen(byKind.get(kindKey(kind))) };
  };
}
