// From flags to a plan: the steps that the commands share.
import type { Cluster } from '../cluster/cluster.ts';
import { lookupIn } from '../cluster/lookup.ts';
import { withImpact } from '../findings/impact.ts';
import { openInventory } from '../inventory/open.ts';
import { type Located, locateInventory } from '../inventory/reference.ts';
import type { Capabilities } from '../manifests/helm.ts';
import { defaultRelease, type Input, loadInput } from '../manifests/input.ts';
import type { Loaded } from '../manifests/load.ts';
import { UserError } from '../model/errors.ts';
import { apiVersionOf } from '../model/identity.ts';
import type { Plan } from '../model/plan.ts';
import { parseSelector } from '../model/selector.ts';
import { enumerate } from '../model/words.ts';
import type { PlanOptions } from '../plan/context.ts';
import { makePlan, type PlanRequest } from '../plan/planner.ts';
import { connect, type Session } from './connect.ts';
import type { ClusterFlags, InputFlags, PlanningFlags } from './flags.ts';
import type { Settings } from './settings.ts';
import { withProgress } from './terminal.ts';

export type PlanFlags = InputFlags & ClusterFlags & PlanningFlags;

const EMPTY_INPUT =
  'the input has no objects. If that is meant, and everything in the inventory should go, pass --allow-empty.';

export function inputOf({
  filename = [],
  recursive = false,
  kustomize,
  chart,
  values = [],
  set = [],
  release,
  destroy,
}: InputFlags): Input {
  if (!chart && values.length + set.length > 0)
    throw new UserError('--values and --set belong to a chart. Pass --chart as well.');
  if (filename.length === 0 && !kustomize && !chart && !destroy)
    throw new UserError(
      'there is no input. Pass -f PATH, -k DIRECTORY or --chart DIRECTORY; see kubeplan --help.',
    );
  return {
    files: filename,
    recursive,
    kustomization: kustomize,
    chart: chart ? { path: chart, values, set, release: release ?? defaultRelease(chart) } : undefined,
  };
}

export const capabilitiesOf = ({ namespace, info, mapper }: Cluster): Capabilities => ({
  namespace,
  version: info.version,
  apiVersions: mapper.versions.flatMap((entry) => [
    apiVersionOf(entry),
    ...entry.resources.map(({ kind }) => `${apiVersionOf(entry)}/${kind}`),
  ]),
});

export function refuseEmpty({ manifests, leftOut }: Loaded, flags: InputFlags): void {
  if (manifests.length > 0 || flags.destroy) return;
  if (leftOut.length > 0)
    throw new UserError(`the manifests are in subdirectories (${enumerate(leftOut, 3)}). Pass -R.`);
  if (!flags.allowEmpty) throw new UserError(EMPTY_INPUT);
}

/** Reads the input and connects. A fault in the input is told first, as it does not depend on the cluster. */
export async function readAndConnect(flags: PlanFlags): Promise<{ loaded: Loaded; session: Session }> {
  let connecting: Promise<Session> | undefined;
  const session = (): Promise<Session> => (connecting ??= connect(flags));
  const loaded = await loadInput(inputOf(flags), async () => capabilitiesOf((await session()).cluster));
  refuseEmpty(loaded, flags);
  return { loaded, session: await session() };
}

export const optionsOf = ({ flags, config }: Settings<PlanFlags>): PlanOptions => ({
  manager: flags.fieldManager ?? 'kubectl',
  force: flags.forceConflicts === true,
  destroy: flags.destroy === true,
  applying: flags.applying === true,
  allowReplace: flags.allowReplace === true,
  verify: flags.verify ?? 'all',
  prune: flags.prune !== false,
  policy: flags.inventoryPolicy ?? 'strict',
  selector: parseSelector(flags.selector ?? ''),
  // A chart's -n is its release's namespace, and its objects may name others.
  enforceNamespace: flags.namespace !== undefined && !flags.chart,
  ignore: config.ignore,
});

/** The inventory that is meant, and the manifests that are wanted. */
export function wantedOf(loaded: Loaded, namespace: string, flags: PlanFlags): Located {
  const { reference, manifests } = locateInventory(flags.inventory, loaded.manifests, namespace);
  if (flags.destroy) {
    if (reference) return { reference, manifests: [] };
    throw new UserError(
      'only what an inventory lists can be destroyed. Pass --inventory NAME, or -f with the inventory template.',
    );
  }
  if (reference && loaded.leftOut.length > 0) {
    throw new UserError(
      `without -R, ${enumerate(loaded.leftOut, 3)} would be left out, and the objects in there pruned. Pass -R, or name the files with -f.`,
    );
  }
  if (manifests.length === 0 && !flags.allowEmpty) throw new UserError(EMPTY_INPUT);
  return { reference, manifests };
}

export function withInputNotices(plan: Plan, { leftOut, notices }: Loaded): Plan {
  const unread =
    leftOut.length > 0 && !plan.settings.destroy
      ? [{ code: 'not-recursive', message: `Not read, because -R was not given: ${enumerate(leftOut, 3)}.` }]
      : [];
  return { ...plan, notices: [...plan.notices, ...notices, ...unread] };
}

export const planWithProgress = (request: PlanRequest): Promise<Plan> =>
  withProgress('Planning', (onProgress) => makePlan({ ...request, onProgress }));

export async function planLoaded(
  loaded: Loaded,
  cluster: Cluster,
  settings: Settings<PlanFlags>,
): Promise<Plan> {
  const { reference, manifests } = wantedOf(loaded, cluster.namespace, settings.flags);
  const inventory = await openInventory(reference, cluster);
  const plan = await planWithProgress({ manifests, cluster, inventory, options: optionsOf(settings) });
  return withInputNotices(await withImpact(plan, lookupIn(cluster)), loaded);
}
