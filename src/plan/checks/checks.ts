// What no single object's dry-run can show, over all the apps of a cluster. Which object gets a port or the last of a
// quota depends on the order, so the applies are put in order first.
import type { Action } from '../../model/action.ts';
import { groupBy } from '../../model/collections.ts';
import { keyOf } from '../../model/identity.ts';
import type { AppContext } from '../context.ts';
import { orderApplies } from '../dependencies.ts';
import type { DraftPlan } from '../draft.ts';
import { checkRivals, type Claim, isClaimed } from './across-apps.ts';
import { markChangedAdmission } from './admission.ts';
import { checkCollisions } from './collisions.ts';
import { checkCrdNames } from './crd-names.ts';
import { checkQuotas } from './quota.ts';
import { checkDefaultPriority, markTooLarge } from './storage-limits.ts';

/** Revises the applies of all the drafts by one check, which keeps their order. An object that several apps have counts once. */
export async function checkTogether(
  drafts: readonly DraftPlan[],
  check: (actions: readonly Action[], context: AppContext) => Promise<readonly Action[]>,
): Promise<void> {
  if (!drafts[0]) return;
  const seen = new Set<string>();
  const firsts = drafts
    .flatMap(({ applies }) => applies)
    .filter(({ id }) => !seen.has(keyOf(id)) && seen.add(keyOf(id)));
  const results = await check(firsts, drafts[0].context);
  const checked = new Map(firsts.map((action, index) => [action, results[index]]));
  for (const draft of drafts) draft.applies = draft.applies.map((action) => checked.get(action) ?? action);
}

function claimOf({ app, selected, context }: DraftPlan, action: Action): Claim | undefined {
  const desiredObject = isClaimed(action) ? selected.get(keyOf(action.id)) : undefined;
  return desiredObject && !desiredObject.implied
    ? { app, manager: context.rules.manager, desiredObject }
    : undefined;
}

/** Fails each object that another app deploys with other content. */
function checkClaims(drafts: readonly DraftPlan[], bystanders: readonly Claim[]): void {
  const claims = groupBy(
    [
      ...drafts.flatMap((draft) => draft.applies.flatMap((action) => claimOf(draft, action) ?? [])),
      ...bystanders.filter(({ desiredObject }) => !desiredObject.implied),
    ],
    ({ desiredObject }) => keyOf(desiredObject.id),
  );
  for (const draft of drafts)
    draft.applies = draft.applies.map((action) => {
      const rivals = claims.get(keyOf(action.id))?.filter(({ app }) => app !== draft.app) ?? [];
      const own = rivals.length > 0 ? claimOf(draft, action) : undefined;
      return own ? checkRivals(action, own, rivals) : action;
    });
}

async function putInOrder(draft: DraftPlan): Promise<void> {
  const known = new Set([...draft.objects, ...(await draft.pruneCandidates)].map(({ id }) => keyOf(id)));
  draft.applies = orderApplies(draft.applies, known, draft.context.rules);
}

/** Orders and checks the drafts' applies. `bystanders` are the objects of the apps that are not planned. */
export async function checkApplies(
  drafts: readonly DraftPlan[],
  bystanders: readonly Claim[],
): Promise<void> {
  if (drafts.length > 1 || bystanders.length > 0) checkClaims(drafts, bystanders);
  await Promise.all(drafts.map(putInOrder));
  const ordered = new Set(drafts.flatMap(({ applies }) => applies));
  const leaving = (await Promise.all(drafts.map((draft) => draft.pruneCandidates))).flat();
  await checkTogether(drafts, async (all, context) =>
    checkQuotas(
      checkDefaultPriority(
        checkCrdNames(await checkCollisions(all, leaving, context), context.cluster.mapper.kinds),
      ),
      context,
    ),
  );
  // A new Error skips what needs that object, and a freed port adds a need.
  await Promise.all(
    drafts.filter(({ applies }) => applies.some((action) => !ordered.has(action))).map(putInOrder),
  );
  await checkTogether(drafts, async (all, context) =>
    (await markChangedAdmission(all, context)).map(markTooLarge),
  );
}
