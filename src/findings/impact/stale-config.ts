import { finding } from '../../model/finding.ts';
import { idOf, isKind } from '../../model/identity.ts';
import { at, isEqual, numberAt } from '../../model/json.ts';
import { CONFIG_MAP, CRON_JOB, JOB, SECRET } from '../../model/kinds.ts';
import { dataOf } from '../../objects/references/keys.ts';
import type { ObjectReference } from '../../objects/references/references.ts';
import { restartsPods } from './rollout.ts';
import { namesOfUsers, usersOf } from './users.ts';
import type { FindingRule } from './world.ts';

export const staleConfig: FindingRule = async (change, world) => {
  const { id } = change;
  if (change.type !== 'Update' || !(isKind(id, CONFIG_MAP) || isKind(id, SECRET))) return [];
  const [before, after] = [dataOf(change.original), dataOf(change.updated)];
  const changed = new Set(
    Object.keys({ ...before, ...after }).filter((key) => !isEqual(at(before, key), at(after, key))),
  );
  if (changed.size === 0) return [];
  const isReadOnce = ({ use, keys }: ObjectReference): boolean =>
    (use === 'env' || use === 'subPath') && (keys?.some((key) => changed.has(key)) ?? true);
  const stale = (await usersOf(id, world)).filter(({ user, references }) => {
    const action = world.actionFor(idOf(user));
    // Each run of a Job starts afresh.
    const keepsRunning =
      ![JOB, CRON_JOB].some(({ kind }) => kind === user.kind) && numberAt(user, 'spec', 'replicas') !== 0;
    return keepsRunning && references.some(isReadOnce) && !(action && restartsPods(action));
  });
  return stale.length === 0
    ? []
    : [
        finding(
          'stale-config',
          `The pods of ${namesOfUsers(stale)} took it as environment or by subPath, and keep the old values until they are restarted.`,
        ),
      ];
};
