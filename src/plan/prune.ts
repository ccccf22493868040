// Plans the removal of the inventory's members that have left the package.
import { isNotFound } from '../cluster/failure.ts';
import { readByIdentity } from '../cluster/read-many.ts';
import { normalise } from '../diff/normalise.ts';
import { indexBy, unique } from '../model/collections.ts';
import { crdOf } from '../model/crd.ts';
import { finding, type Notice } from '../model/finding.ts';
import { describeId, keyOf, type ObjectId } from '../model/identity.ts';
import { type Action, doubted, errorVerdict, type Verdict, withVerdict } from '../model/plan.ts';
import { selects } from '../model/selector.ts';
import { enumerate } from '../model/words.ts';
import { warningFindings } from './classify.ts';
import type { BaseContext } from './context.ts';
import { needsOf } from './dependencies.ts';
import { type Node, order } from './order.ts';
import { guardNeeded, ownGuard, releaseKept } from './prune-guards.ts';
import { isUncheckable } from './read-only.ts';
import { refusalVerdict, unreadableVerdict } from './refusal.ts';
import type { Target } from './targets.ts';

const TO_DELETE: Verdict = { type: 'Delete', verified: 'local', findings: [] };

/** The members that no manifest asks for. If a manifest's kind is unknown, so is whether it has a namespace. */
export function leavers(members: readonly ObjectId[], targets: readonly Target[]): ObjectId[] {
  const wanted = new Set(targets.map(({ id }) => keyOf(id)));
  const scopeless = new Set(targets.filter(({ resource }) => !resource).map(({ id }) => keyOf(id)));
  return members.filter((id) => !wanted.has(keyOf(id)) && !scopeless.has(keyOf({ ...id, namespace: '' })));
}

/** Reads what has left the package. An object that is gone, or whose kind is, needs no action. */
export async function observeStrays(
  targets: readonly Target[],
  { cluster, inventory, memo }: BaseContext,
): Promise<Action[]> {
  const candidates = leavers(inventory.members, targets).filter(
    (id) => !inventory.holder || keyOf(id) !== keyOf(inventory.holder),
  );
  memo.keepStrays(candidates);
  const known = candidates.flatMap((id) => memo.sightings.get(keyOf(id)) ?? []);
  const fresh = await readByIdentity(
    cluster.reader,
    cluster.mapper,
    candidates.filter((id) => !memo.sightings.has(keyOf(id))),
  );
  for (const sighting of fresh)
    if (sighting.observation?.ok) memo.sightings.set(keyOf(sighting.id), sighting);
  const sightings = indexBy([...known, ...fresh], ({ id }) => keyOf(id));
  return candidates
    .flatMap((id) => sightings.get(keyOf(id)) ?? [])
    .flatMap(({ id, mapping, observation }): Action[] => {
      const resource = mapping.state === 'served' ? mapping.resource : undefined;
      const live = observation?.ok ? observation.value : undefined;
      const base = {
        id,
        version: resource?.version ?? '',
        resource,
        live,
        needs: needsOf(id, inventory.deployer ? undefined : live, resource && crdOf(resource)),
        stage: 0,
      };
      if (mapping.state === 'unavailable')
        return [
          {
            ...base,
            ...errorVerdict(
              'unavailable',
              `It has left the package, but ${mapping.why}. Try again when that is back.`,
              'none',
            ),
          },
        ];
      if (observation && !observation.ok) return [{ ...base, ...unreadableVerdict(observation.failure) }];
      return live ? [{ ...base, ...TO_DELETE }] : [];
    });
}

async function dryRunDelete(
  action: Action,
  { cluster, inventory, options, memo }: BaseContext,
): Promise<Action[]> {
  const { resource, live } = action;
  if (action.type !== 'Delete' || !resource || !live) return [action];
  const answer =
    memo.deletions.get(keyOf(action.id)) ??
    (await cluster.dryRun.delete(resource, action.id, { uid: live.metadata.uid }));
  if (answer.ok) memo.deletions.set(keyOf(action.id), answer);
  if (answer.ok)
    return [
      {
        ...action,
        verified: 'server',
        original: normalise(live),
        findings: warningFindings(answer.warnings, [live]),
      },
    ];
  // Without an inventory nobody is going to send this delete, so the identity need not have the right.
  if (
    isUncheckable(action.id, answer.failure, options) ||
    (!inventory.info && answer.failure.status === 403)
  ) {
    return [
      {
        ...action,
        verified: 'none',
        original: normalise(live),
        findings: [finding('unverified', 'This identity may not dry-run the delete.')],
      },
    ];
  }
  return isNotFound(answer.failure) ? [] : [withVerdict(action, refusalVerdict(answer.failure, [live]))];
}

/** `wanted` is the whole package, also what `-l` leaves out. */
export async function planPrunes(
  observed: readonly Action[],
  wanted: readonly Node[],
  applies: readonly Action[],
  context: BaseContext,
): Promise<{ actions: Action[]; notices: Notice[] }> {
  const { inventory, options } = context;
  // One object can be served under two groups; it must not be pruned under the one and applied under the other.
  const appliedUids = new Set(applies.map(({ live }) => live?.metadata.uid));
  const candidates = observed.filter(({ live }) => !live || !appliedUids.has(live.metadata.uid));
  const leaving = candidates.filter(({ live }) => live?.metadata.deletionTimestamp);
  const unselected = candidates.filter(
    ({ live }) => live && !live.metadata.deletionTimestamp && !selects(options.selector, live),
  );
  const aside = new Set([...leaving, ...unselected]);

  const { ordered } = order(candidates.filter((action) => !aside.has(action)));
  const guarded = ordered.toReversed().map(({ node, stage }) => {
    const guard = node.live && ownGuard(node.live, inventory, options);
    return { ...(guard ? withVerdict(node, guard) : node), stage };
  });
  const holder = inventory.holder && {
    id: inventory.holder,
    needs: needsOf(inventory.holder, undefined, undefined),
  };
  const staying = [...wanted, ...unselected, ...(holder && !options.destroy ? [holder] : [])];
  const { deployer } = inventory;
  const guard = (prunes: Action[]): Action[] => (deployer ? prunes : guardNeeded(prunes, staying));
  const checked = (await Promise.all(guard(guarded).map((action) => dryRunDelete(action, context))))
    .flat()
    .map((action) => doubted(action, action.live && deployer?.doubtAboutPrune?.(action.live)));

  const names = (actions: readonly Action[]): string =>
    enumerate(unique(actions.map(({ id }) => describeId(id))));
  const notices = [
    ...(leaving.length > 0
      ? [
          {
            code: 'being-deleted',
            message: `Already being deleted, and listed in the inventory until gone: ${names(leaving)}.`,
          },
        ]
      : []),
    ...(unselected.length > 0
      ? [
          {
            code: 'not-selected',
            message: `No longer in the package, but not pruned because -l does not select it: ${names(unselected)}.`,
          },
        ]
      : []),
  ];
  // A delete that the server refused leaves its object in place, and so what that object needs.
  const settled = guard(checked);
  // A destroy leaves the inventory in place, and so its Namespace, if anything stays listed.
  const staysListed =
    options.destroy &&
    !deployer &&
    holder &&
    (unselected.length > 0 ||
      releaseKept(settled).some(({ type, release }) => type !== 'Delete' && !release));
  return { actions: releaseKept(staysListed ? guardNeeded(settled, [holder]) : settled), notices };
}
