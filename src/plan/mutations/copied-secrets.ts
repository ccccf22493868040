import { type Action, sidesOf } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { keyOf } from '../../model/identity.ts';
import { SECRET } from '../../model/kinds.ts';
import { keysOfSource, loadJsonPath, type Mutation, mutationsOf } from './annotation.ts';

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
