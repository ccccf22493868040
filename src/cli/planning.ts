// From flags to a plan: the steps that the commands share.
import type { Cluster } from '../cluster/cluster.ts';
import { openInventory } from '../inventory/open.ts';
import { type Located, locateInventory } from '../inventory/reference.ts';
import { type Loaded, loadFiles } from '../manifests/load.ts';
import { UserError } from '../model/errors.ts';
import { describeId } from '../model/identity.ts';
import type { Plan } from '../model/plan.ts';
import { parseSelector } from '../model/selector.ts';
import { enumerate } from '../model/words.ts';
import type { PlanOptions } from '../plan/context.ts';
import { makePlan } from '../plan/planner.ts';
import type { ClusterFlags, InputFlags, PlanningFlags } from './flags.ts';
import { withProgress } from './terminal.ts';

export type PlanFlags = InputFlags & ClusterFlags & PlanningFlags;

const EMPTY =
  'the input has no objects. If that is meant, and everything in the inventory should go, pass --allow-empty.';

export async function readInput(flags: InputFlags): Promise<Loaded> {
  if (!flags.filename && flags.destroy) return { manifests: [], leftOut: [] };
  if (!flags.filename)
    throw new UserError('there is no input. Pass -f FILE, -f DIRECTORY or -f -; see kubeplan --help.');
  const loaded = await loadFiles(flags.filename, flags.recursive === true);
  if (loaded.manifests.length === 0 && loaded.leftOut.length > 0)
    throw new UserError(`the manifests are in subdirectories (${enumerate(loaded.leftOut, 3)}). Pass -R.`);
  if (loaded.manifests.length === 0 && !flags.allowEmpty && !flags.destroy) throw new UserError(EMPTY);
  return loaded;
}

const optionsOf = (flags: PlanFlags): PlanOptions => ({
  manager: flags.fieldManager ?? 'kubectl',
  destroy: flags.destroy === true,
  force: flags.forceConflicts === true,
  allowReplace: flags.allowReplace === true,
  prune: flags.prune !== false,
  policy: flags.inventoryPolicy ?? 'strict',
  selector: parseSelector(flags.selector ?? ''),
  enforceNamespace: flags.namespace !== undefined,
});

/** The inventory that is meant, and the manifests that are wanted. */
function wantedOf(input: Loaded, cluster: Cluster, flags: PlanFlags): Located {
  const { reference, manifests } = locateInventory(flags.inventory, input.manifests, cluster.namespace);
  if (flags.destroy) {
    if (reference) return { reference, manifests: [] };
    throw new UserError(
      'only what an inventory lists can be destroyed. Pass --inventory NAME, or -f with the inventory template.',
    );
  }
  if (reference && input.leftOut.length > 0) {
    throw new UserError(
      `without -R, ${enumerate(input.leftOut, 3)} would be left out, and the objects in there pruned. Pass -R, or name the files with -f.`,
    );
  }
  if (manifests.length === 0 && !flags.allowEmpty) throw new UserError(EMPTY);
  return { reference, manifests };
}

export async function planInput(input: Loaded, cluster: Cluster, flags: PlanFlags): Promise<Plan> {
  const { reference, manifests } = wantedOf(input, cluster, flags);
  const inventory = await openInventory(reference, cluster);
  const plan = await withProgress('Planning', (onProgress) =>
    makePlan({ manifests, cluster, inventory, options: optionsOf(flags), onProgress }),
  );
  const notices = [
    ...(input.leftOut.length > 0 && !flags.destroy
      ? [
          {
            code: 'not-recursive',
            message: `Not read, because -R was not given: ${enumerate(input.leftOut, 3)}.`,
          },
        ]
      : []),
    ...(flags.destroy && inventory.holder && !inventory.live
      ? [
          {
            code: 'no-inventory',
            message: `${describeId(inventory.holder)} does not exist, so there is nothing to destroy.`,
          },
        ]
      : []),
  ];
  return { ...plan, notices: [...plan.notices, ...notices] };
}
