// Decides which prune candidates are deleted, and dry-runs those deletes.
import { isNotFound } from '../../cluster/failure.ts';
import { rejectionOf } from '../../cluster/rejection.ts';
import { type Action, asUnverified, leavesInventory, withResult } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { crdOf } from '../../model/crd.ts';
import { type Notice, noticeIf } from '../../model/finding.ts';
import { describeId, keyOf } from '../../model/identity.ts';
import { selects } from '../../model/selector.ts';
import { enumerate } from '../../model/words.ts';
import { isSensitive } from '../../objects/secrets/secrecy.ts';
import { warningFindings } from '../classify.ts';
import type { AppContext } from '../context.ts';
import { needsOf } from '../dependencies.ts';
import type { DesiredObject } from '../desired-objects.ts';
import { isUncheckable } from '../dry-run/admission-config.ts';
import type { Node } from '../order.ts';
import { rejectedResult } from '../rejected.ts';
import { firstObjection, spareNeeded, unknownNameGuard, unlistKept } from './guards.ts';

async function dryRunDelete(
  action: Action,
  { cluster, inventory, options, cache }: AppContext,
): Promise<Action[]> {
  const { id, resource, live } = action;
  if (action.type !== 'Delete' || !resource || !live) return [action];
  const answer =
    cache.deletions.get(keyOf(id)) ?? (await cluster.dryRun.delete(resource, id, { uid: live.metadata.uid }));
  const sensitive = isSensitive(options, id, [live]);
  if (answer.ok) {
    cache.deletions.set(keyOf(id), answer);
    return [
      {
        ...action,
        verified: 'server',
        findings: [...action.findings, ...warningFindings(answer.warnings, sensitive)],
      },
    ];
  }
  const excuse = cluster.excuse(resource, answer.failure, live);
  if (excuse) return [asUnverified(action, excuse)];
  // Without an inventory nobody is going to send this delete, so the identity need not have the right.
  if (
    isUncheckable(id, rejectionOf(answer.failure), options) ||
    (!inventory.info && answer.failure.status === 403)
  )
    return [asUnverified(action, 'This identity may not dry-run the delete.')];
  return isNotFound(answer.failure) ? [] : [withResult(action, rejectedResult(answer.failure, sensitive))];
}

const namesOf = (actions: readonly Action[]): string =>
  enumerate(unique(actions.map(({ id }) => describeId(id))));

/** `objects` are the whole package, also what `-l` leaves out. */
export async function planPrunes(
  read: readonly Action[],
  objects: readonly DesiredObject[],
  applies: readonly Action[],
  context: AppContext,
): Promise<{ actions: Action[]; notices: Notice[] }> {
  const { inventory, rules, options } = context;
  // One object can be served under two groups; it must not be pruned under the one and applied under the other.
  const appliedUids = new Set(applies.map(({ live }) => live?.metadata.uid));
  const candidates = read.filter(({ live }) => !live || !appliedUids.has(live.metadata.uid));
  const terminating = candidates.filter(({ live }) => live?.metadata.deletionTimestamp);
  const unselected = candidates.filter(
    ({ live }) => live && !live.metadata.deletionTimestamp && !selects(options.selector, live),
  );
  const aside = new Set([...terminating, ...unselected]);

  const { ordered } = rules.order(candidates.filter((action) => !aside.has(action)));
  const guards = [...rules.pruneGuards, unknownNameGuard(applies, objects)];
  const guarded = ordered.toReversed().map(({ node, stage }) => {
    const skip = node.live && firstObjection(node.live, guards, options.ignore);
    return { ...(skip ? withResult(node, skip) : node), stage };
  });
  const own = inventory.object && {
    id: inventory.object.id,
    needs: needsOf(inventory.object.id, undefined, undefined, rules),
  };
  const wanted = objects.map(({ id, object, resource, servedAs }) => {
    const served = resource ?? servedAs;
    return { id, needs: needsOf(id, object, served && crdOf(served), rules) };
  });
  const spare = (prunes: Action[], staying: readonly Node[]): Action[] =>
    rules.traits.isNative ? spareNeeded(prunes, staying) : prunes;
  const staying = [...wanted, ...unselected, ...(own && !options.destroy ? [own] : [])];
  const checked = (
    await Promise.all(spare(guarded, staying).map((action) => dryRunDelete(action, context)))
  ).flat();

  // A delete that the server refused leaves its object in place, and so what that object needs.
  const settled = spare(checked, staying);
  // A destroy leaves the inventory in place, and so its Namespace, if anything stays listed.
  const staysListed =
    unselected.length > 0 ||
    unlistKept(settled).some((action) => action.type !== 'Delete' && !leavesInventory(action));
  return {
    actions: unlistKept(options.destroy && own && staysListed ? spare(settled, [own]) : settled),
    notices: [
      ...noticeIf(
        terminating.length > 0,
        'being-deleted',
        `Already being deleted, and listed in the inventory until gone: ${namesOf(terminating)}.`,
      ),
      ...noticeIf(
        unselected.length > 0,
        'not-selected',
        `No longer in the package, but not pruned because -l does not select it: ${namesOf(unselected)}.`,
      ),
    ],
  };
}
