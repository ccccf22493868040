// What no single object's dry-run can show, over all the apps of a cluster. Which object gets a port or the last of a
// quota depends on the order.
import type { Action } from '../../model/action.ts';
import { keyOf } from '../../model/identity.ts';
import type { AppContext } from '../context.ts';
import { orderApplies } from '../dependencies.ts';
import { markChangedAdmission } from './admission.ts';
import { checkCollisions } from './collisions.ts';
import { checkCrdNames } from './crd-names.ts';
import { checkQuotas } from './quota.ts';
import { checkDefaultPriority, markTooLarge } from './storage-limits.ts';

export interface Checking {
  readonly context: AppContext;
  readonly actions: readonly Action[];
  /** The keys of everything in the package, and of what has left it but still exists. */
  readonly known: ReadonlySet<string>;
}

/** Runs a check on all the apps' actions together. An object that several apps have counts once. */
export async function acrossApps(
  apps: readonly (readonly Action[])[],
  check: (actions: readonly Action[]) => Promise<readonly Action[]>,
): Promise<Action[][]> {
  const seen = new Set<string>();
  const firsts = apps.flat().filter(({ id }) => !seen.has(keyOf(id)) && seen.add(keyOf(id)));
  const results = await check(firsts);
  const checked = new Map(firsts.map((action, index) => [action, results[index]]));
  return apps.map((actions) => actions.map((action) => checked.get(action) ?? action));
}

export async function checkAcrossObjects(
  apps: readonly Checking[],
  candidates: readonly Action[],
  shared: AppContext,
): Promise<Action[][]> {
  const ordered = apps.map(({ actions, known, context }) => orderApplies(actions, known, context.rules));
  const fitted = await acrossApps(ordered, async (all) =>
    checkQuotas(
      checkDefaultPriority(checkCrdNames(await checkCollisions(all, candidates, shared), shared)),
      shared,
    ),
  );
  const settled = apps.map(({ known, context }, index) => {
    const actions = fitted[index] ?? [];
    return actions.every((action, place) => action === ordered[index]?.[place])
      ? actions
      : orderApplies(actions, known, context.rules);
  });
  return acrossApps(settled, async (all) => (await markChangedAdmission(all, shared)).map(markTooLarge));
}
