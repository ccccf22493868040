import { type Action, isWrite, type WriteAction } from '../model/action.ts';
import { groupBy, indexBy } from '../model/collections.ts';
import { type GroupKind, keyOf, kindKey, type ObjectId } from '../model/identity.ts';

/** The Creates and Updates of the change, as far as they are known. */
export interface PendingWrites {
  get(id: ObjectId): WriteAction | undefined;
  ofKind(kind: GroupKind): readonly WriteAction[];
}

export function pendingWritesOf(actions: readonly Action[]): PendingWrites {
  const writes = actions.filter(isWrite);
  const [byKey, byKind] = [indexBy(writes, ({ id }) => keyOf(id)), groupBy(writes, ({ id }) => kindKey(id))];
  return { get: (id) => byKey.get(keyOf(id)), ofKind: (kind) => byKind.get(kindKey(kind)) ?? [] };
}
