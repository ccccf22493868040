// The reasons not to delete an object that has left the package.
import { coversWhole, type FieldRule } from '../../objects/diff/field-rules.ts';
import { type Action, hasReason, type Skip, skipResult, withResult } from '../../model/action.ts';
import { globMatcher } from '../../model/glob.ts';
import { describeId, idOf, isKind, keyOf, qualifiedName } from '../../model/identity.ts';
import { CRD, NAMESPACE } from '../../model/kinds.ts';
import { describeSource, type KubeObject } from '../../model/object.ts';
import type { DesiredObject } from '../desired-objects.ts';
import { IGNORED } from '../ignore.ts';
import type { Node } from '../order.ts';
import type { PruneGuard } from '../rules.ts';

export const firstObjection = (
  live: KubeObject,
  guards: readonly PruneGuard[],
  ignore: readonly FieldRule[],
): Skip | undefined =>
  coversWhole(ignore, idOf(live))
    ? IGNORED
    : guards.reduce<Skip | undefined>((skip, guard) => skip ?? guard(live), undefined);

/**
 * Skips each Delete that something staying needs. `prunes` are in prune order, so an object is settled before
 * whatever it needs.
 */
export function spareNeeded(prunes: readonly Action[], staying: readonly Node[]): Action[] {
  const neededBy = new Map<string, Node>();
  const stay = (node: Node): void =>
    node.needs.forEach((key) => neededBy.has(key) || neededBy.set(key, node));
  staying.forEach(stay);
  return prunes.map((action) => {
    const user = action.type === 'Delete' ? neededBy.get(keyOf(action.id)) : undefined;
    // An object that this identity may not read protects nothing that it needs: the deployer can read it, and will
    // prune it.
    const isHidden = hasReason(action, 'unreadable') && action.resource !== undefined && !action.live;
    if (user || (action.type !== 'Delete' && !isHidden)) stay(action);
    if (!user) return action;
    const holds = isKind(action.id, NAMESPACE) || isKind(action.id, CRD);
    const why = holds
      ? `Deleting it would take ${describeId(user.id)} with it.`
      : `${describeId(user.id)} stays and depends on it.`;
    return withResult(
      action,
      skipResult(holds ? 'in-use' : 'dependency', `${why} Put it back in the package, or remove that too.`),
    );
  });
}

/**
 * A kept object leaves the inventory. It stays listed if a Namespace or CRD is spared for its sake, or the next plan
 * would delete that.
 */
export function unlistKept(prunes: readonly Action[]): Action[] {
  const heldBack = new Set(
    prunes.filter((action) => hasReason(action, 'in-use', 'dependency')).map(({ id }) => keyOf(id)),
  );
  return prunes.map((action) =>
    action.type === 'Skip' && action.reason === 'keep' && !action.needs.some((key) => heldBack.has(key))
      ? { ...action, leavesInventory: true, message: `${action.message} It will leave the inventory.` }
      : action,
  );
}

/**
 * Keeps an object whose name fits a manifest with an unknown name, such as one from an encrypted variable: it may not
 * have left at all.
 */
export function unknownNameGuard(applies: readonly Action[], objects: readonly DesiredObject[]): PruneGuard {
  const existing = new Set(applies.filter(({ live }) => live).map(({ id }) => keyOf(id)));
  const unnamed = objects.flatMap(({ id, source, namePattern }) =>
    namePattern && !existing.has(keyOf(id)) ? [{ id, source, matches: globMatcher(namePattern, '') }] : [],
  );
  return (live) => {
    const same = unnamed.find(
      ({ id, matches }) => isKind(id, idOf(live)) && matches(qualifiedName(idOf(live))),
    );
    return (
      same && {
        ...skipResult(
          'unreadable',
          `It may be the object of ${describeSource(same.source)}, whose name is not known.`,
        ),
        verified: 'none',
      }
    );
  };
}
