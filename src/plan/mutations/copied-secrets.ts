import { unique } from '../../model/collections.ts';
import { keyOf } from '../../model/identity.ts';
import { SECRET } from '../../model/kinds.ts';
import type { Action } from '../../model/plan.ts';
import { keysOfSource, loadJsonPath, type Mutation, mutationsOf } from './annotation.ts';

/** Notes where a mutation copies a value from a Secret, directly or by way of other objects, so that the report hides it. */
export async function withCopiedSecrets(actions: readonly Action[]): Promise<readonly Action[]> {
  const mutating = actions.flatMap((action) => {
    const mutations = [action.original, action.updated, action.desired].flatMap(
      (object) => mutationsOf(object) ?? [],
    );
    return mutations.length > 0 ? [{ action, mutations }] : [];
  });
  const owners = new Set<string>();
  const isSecretCopy = (mutation: Mutation): boolean =>
    mutation.source.kind === SECRET.kind || keysOfSource(mutation).some((key) => owners.has(key));
  for (let known = -1; known < owners.size;) {
    known = owners.size;
    for (const { action, mutations } of mutating)
      if (mutations.some(isSecretCopy)) owners.add(keyOf(action.id));
  }
  if (owners.size === 0) return actions;
  const locate = await loadJsonPath();
  const marked = new Map(
    mutating.map(({ action, mutations }) => {
      const copiedSecrets = unique(
        mutations.filter(isSecretCopy).map(({ targetPath }) => targetPath),
      ).flatMap((path) => {
        const [before, after] = [
          locate(action.original, path),
          locate(action.updated ?? action.desired, path),
        ];
        return (before.length > after.length ? before : after).map((place, index) => ({
          before: before[index] ?? place,
          after: after[index] ?? place,
        }));
      });
      return [action, { ...action, copiedSecrets }];
    }),
  );
  return actions.map((action) => marked.get(action) ?? action);
}
