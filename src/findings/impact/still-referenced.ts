import { sidesOf } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { enumerate } from '../../model/words.ts';
import { keyNoun, keysIn } from '../../objects/references/keys.ts';
import type { ObjectReference } from '../../objects/references/references.ts';
import { isEverywhere } from './pending.ts';
import { namesOfUsers, usersOf } from './users.ts';
import type { FindingRule } from './world.ts';

export const stillReferenced: FindingRule = async (action, world) => {
  const [{ id, type }, { original, updated }] = [action, sidesOf(action)];
  const [before, after] = [original && keysIn(original), updated && keysIn(updated)];
  const kept = new Set(after);
  const removedKeys = new Set(after ? before?.filter((key) => !kept.has(key)) : []);
  if (isEverywhere(id) || (type !== 'Delete' && removedKeys.size === 0)) return [];
  const lostKeys = ({ keys, needsKeys }: ObjectReference): string[] =>
    (needsKeys ? (keys ?? []) : []).filter((key) => removedKeys.has(key));
  const isHit = (reference: ObjectReference): boolean =>
    !reference.optional && (type === 'Delete' || lostKeys(reference).length > 0);
  const uses = (await usersOf(id, world)).filter(({ references }) => references.some(isHit));
  if (uses.length === 0) return [];
  const keys = unique(uses.flatMap(({ references }) => references.filter(isHit).flatMap(lostKeys))).map(
    (key) => `"${key}"`,
  );
  return [
    finding(
      'still-referenced',
      `${type === 'Delete' ? 'It' : `The removed ${keyNoun(id)} ${enumerate(keys)}`} is still used by ${namesOfUsers(uses)}.`,
    ),
  ];
};
