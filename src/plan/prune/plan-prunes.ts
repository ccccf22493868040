// Plans the removal of the inventory's members that have left the package.
import { isNotFound } from '../../cluster/failure.ts';
import { type Presence, readByIdentity } from '../../cluster/read-by-identity.ts';
import { normalise } from '../../diff/normalise.ts';
import { formatOf } from '../../inventory/formats.ts';
import { unique } from '../../model/collections.ts';
import { crdOf } from '../../model/crd.ts';
import { finding, type Notice } from '../../model/finding.ts';
import { describeId, keyOf, type ObjectId } from '../../model/identity.ts';
import {
  type Action,
  type ActionResult,
  asUnverified,
  errorResult,
  skipResult,
  withResult,
} from '../../model/plan.ts';
import { selects } from '../../model/selector.ts';
import { enumerate } from '../../model/words.ts';
import { isSensitive } from '../../secrets/secrecy.ts';
import { warningFindings } from '../classify.ts';
import type { BaseContext } from '../context.ts';
import { needsOf } from '../dependencies.ts';
import type { DesiredObject } from '../desired-objects.ts';
import { isUncheckable } from '../dry-run/admission-config.ts';
import { type Node, order } from '../order.ts';
import { rejectedResult, unreadableResult } from '../refusal.ts';
import { guardNeeded, ownGuard, releaseKept } from './guards.ts';

const TO_DELETE: ActionResult = { type: 'Delete', verified: 'local', findings: [] };

/** The members that no manifest asks for. If a manifest's kind is unknown, so is whether it has a namespace. */
export function pruneCandidates(
  members: readonly ObjectId[],
  desiredObjects: readonly DesiredObject[],
): ObjectId[] {
  const wanted = new Set(desiredObjects.map(({ id }) => keyOf(id)));
  const scopeless = new Set(desiredObjects.filter(({ resource }) => !resource).map(({ id }) => keyOf(id)));
  return members.filter((id) => !wanted.has(keyOf(id)) && !scopeless.has(keyOf({ ...id, namespace: '' })));
}

function resultFor(
  id: ObjectId,
  presence: Exclude<Presence, { state: 'gone' }>,
  { inventory, options }: BaseContext,
): ActionResult {
  if (presence.state === 'live') return TO_DELETE;
  if (presence.state === 'refused') return unreadableResult(presence.failure, isSensitive(options, id));
  const format = inventory.info && formatOf(inventory.info);
  const removal =
    inventory.info && format
      ? ` If the kind is gone for good, ${format.howToRemove(inventory.info, id)}`
      : '';
  const fact = `It has left the package, but ${presence.why}.`;
  return presence.state === 'unavailable'
    ? errorResult('unavailable', `${fact} Try again when that is back.${removal}`, 'none')
    : {
        ...skipResult('unreadable', `${fact} It may still exist, so it stays in the inventory.${removal}`),
        verified: 'none',
      };
}

/** Reads what has left the package. An object that is proven to be gone needs no action. */
export async function readPruneCandidates(
  desiredObjects: readonly DesiredObject[],
  context: BaseContext,
): Promise<Action[]> {
  const { cluster, inventory, cache } = context;
  const candidates = pruneCandidates(inventory.members, desiredObjects).filter(
    (id) => !inventory.inventoryObject || keyOf(id) !== keyOf(inventory.inventoryObject),
  );
  cache.keepPruneCandidates(candidates);
  const known = new Map(cache.presences);
  const fresh = await readByIdentity(
    cluster.reader,
    cluster.mapper,
    candidates.filter((id) => !known.has(keyOf(id))),
  );
  for (const [key, presence] of fresh)
    if (presence.state === 'live' || presence.state === 'gone') cache.presences.set(key, presence);
  return candidates.flatMap((id): Action[] => {
    const presence = known.get(keyOf(id)) ?? fresh.get(keyOf(id));
    if (!presence || presence.state === 'gone') return [];
    const resource = 'resource' in presence ? presence.resource : undefined;
    const live = presence.state === 'live' ? presence.live : undefined;
    const needs = needsOf(id, inventory.deployer ? undefined : live, resource && crdOf(resource));
    return [
      {
        id,
        version: resource?.version ?? '',
        resource,
        live,
        needs,
        stage: 0,
        ...resultFor(id, presence, context),
      },
    ];
  });
}

async function dryRunDelete(
  action: Action,
  { cluster, inventory, options, cache }: BaseContext,
): Promise<Action[]> {
  const { resource, live } = action;
  if (action.type !== 'Delete' || !resource || !live) return [action];
  const answer =
    cache.deletions.get(keyOf(action.id)) ??
    (await cluster.dryRun.delete(resource, action.id, { uid: live.metadata.uid }));
  if (answer.ok) cache.deletions.set(keyOf(action.id), answer);
  if (answer.ok)
    return [
      {
        ...action,
        verified: 'server',
        original: normalise(live),
        findings: warningFindings(answer.warnings, isSensitive(options, action.id, [live])),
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
  return isNotFound(answer.failure)
    ? []
    : [withResult(action, rejectedResult(answer.failure, isSensitive(options, action.id, [live])))];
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
    return { ...(guard ? withResult(node, guard) : node), stage };
  });
  const inventoryObject = inventory.inventoryObject && {
    id: inventory.inventoryObject,
    needs: needsOf(inventory.inventoryObject, undefined, undefined),
  };
  const staying = [
    ...wanted,
    ...unselected,
    ...(inventoryObject && !options.destroy ? [inventoryObject] : []),
  ];
  const { deployer } = inventory;
  const guard = (prunes: Action[]): Action[] => (deployer ? prunes : guardNeeded(prunes, staying));
  const checked = (await Promise.all(guard(guarded).map((action) => dryRunDelete(action, context))))
    .flat()
    .map((action) => asUnverified(action, action.live && deployer?.doubtAboutPrune?.(action.live)));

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
    inventoryObject &&
    (unselected.length > 0 ||
      releaseKept(settled).some(({ type, release }) => type !== 'Delete' && !release));
  return { actions: releaseKept(staysListed ? guardNeeded(settled, [inventoryObject]) : settled), notices };
}
