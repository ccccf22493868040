// From flags to a plan: the steps that the commands share.
import type { Cluster } from '../cluster/cluster.ts';
import { connect, type Session } from '../cluster/connect.ts';
import { lookupIn } from '../cluster/lookup.ts';
import type { Config } from '../config/config.ts';
import { kindsAmong, resolveKinds } from '../config/kind-spellings.ts';
import { coversWhole } from '../diff/field-rules.ts';
import { withImpact } from '../impact/impact.ts';
import type { Deployer, Opened } from '../inventory/inventory.ts';
import { openInventory } from '../inventory/open.ts';
import { type Located, locateInventory, parseReference } from '../inventory/reference.ts';
import type { Capabilities } from '../manifests/helm.ts';
import { defaultRelease, type Input, loadInput } from '../manifests/input.ts';
import type { Loaded } from '../manifests/load.ts';
import { UserError } from '../model/errors.ts';
import { apiVersionOf, idOf } from '../model/identity.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { parseSelector } from '../model/selector.ts';
import { enumerate } from '../model/words.ts';
import type { PlanOptions } from '../plan/context.ts';
import { withUnignored } from '../plan/ignore.ts';
import { makePlan, type PlanRequest } from '../plan/planner.ts';
import type { ClusterFlags, InputFlags, OutputFlags, PlanningFlags } from './flags.ts';
import type { Settings } from './settings.ts';
import { withProgress } from './terminal.ts';

export type PlanFlags = InputFlags & ClusterFlags & PlanningFlags & Pick<OutputFlags, 'showSecrets'>;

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
  asKubectl,
  untrusted,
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
    asKubectl,
    untrusted,
    kustomization: kustomize,
    chart: chart ? { path: chart, values, set, release: release ?? defaultRelease(chart) } : undefined,
  };
}

/** A chart that is planned against a Helm release is rendered as that release. */
export async function capabilitiesOf(
  { namespace, info, mapper, reader }: Cluster,
  flags: PlanFlags,
): Promise<Capabilities> {
  const apiVersions = mapper.versions.flatMap((entry) => [
    apiVersionOf(entry),
    ...entry.resources.map(({ kind }) => `${apiVersionOf(entry)}/${kind}`),
  ]);
  const reference = flags.inventory === undefined ? undefined : parseReference(flags.inventory, namespace);
  if (reference?.type !== 'helm') return { namespace, version: info.version, apiVersions };
  if (flags.release && flags.release !== reference.name)
    throw new UserError('--release and --inventory name different releases. Leave out --release.');
  const deployed = await (await import('../deployers/helm/release.ts')).readRelease(reference, reader);
  const release = { name: reference.name, exists: deployed !== undefined, values: deployed?.values ?? {} };
  return { namespace: reference.namespace, version: info.version, apiVersions, release };
}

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
  const loaded = await loadInput(inputOf(flags), async () =>
    capabilitiesOf((await session()).cluster, flags),
  );
  refuseEmpty(loaded, flags);
  return { loaded, session: await session() };
}

export const optionsOf = ({ flags, config }: Settings<PlanFlags>, deployer?: Deployer): PlanOptions => ({
  manager: flags.fieldManager ?? deployer?.manager ?? 'kubectl',
  force: flags.forceConflicts === true || deployer?.force === true,
  destroy: flags.destroy === true,
  applying: flags.applying === true,
  allowReplace: flags.allowReplace === true,
  verify: flags.verify ?? 'all',
  prune: flags.prune !== false,
  policy: flags.inventoryPolicy ?? (deployer?.takesOver ? 'force-adopt' : 'strict'),
  selector: parseSelector(flags.selector ?? ''),
  // The -n of a chart or of another tool's inventory says where that is, and its objects may be elsewhere.
  enforceNamespace: flags.namespace !== undefined && !flags.chart && !deployer,
  ignore: config.ignore,
  mask: config.mask,
  showSecrets: flags.showSecrets === true,
});

/** The inventory that is meant, and the manifests that are wanted. */
export function wantedOf(loaded: Loaded, namespace: string, flags: PlanFlags): Located {
  const { reference, manifests } = locateInventory(flags.inventory, loaded.manifests, namespace);
  if (flags.destroy) {
    if (reference) return { reference, manifests: [], destroy: true };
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
  return { reference, manifests, doubtAbout: loaded.doubtAbout };
}

/** The settings, with the config's kinds as the cluster and the package spell them. */
export function settingsFor<T>(
  settings: Settings<T>,
  { mapper }: Cluster,
  manifests: readonly Manifest[],
): Settings<T> {
  const objects = manifests.map(({ object }) => object);
  const known = [...mapper.kinds, ...kindsAmong(objects, objects.map(idOf))];
  return { ...settings, config: resolveKinds(settings.config, known) };
}

export function withInputNotices(plan: Plan, { leftOut, notices }: Loaded, config: Config): Plan {
  const unread =
    leftOut.length > 0 && !plan.settings.destroy
      ? [{ code: 'not-recursive', message: `Not read, because -R was not given: ${enumerate(leftOut, 3)}.` }]
      : [];
  return { ...plan, notices: [...plan.notices, ...notices, ...unread, ...config.notices] };
}

export const planWithProgress = (request: PlanRequest): Promise<Plan> =>
  withProgress('Planning', (onProgress) => makePlan({ ...request, onProgress }));

export const planOpened = (
  inventory: Opened,
  cluster: Cluster,
  settings: Settings<PlanFlags>,
): Promise<Plan> =>
  planWithProgress({
    manifests: inventory.manifests,
    cluster,
    inventory,
    options: optionsOf(settings, inventory.deployer),
  });

/** The plan with its impact. Another tool makes a change whatever the ignore rules say, so its gates get a plan without them. */
export async function planForGates(
  inventory: Opened,
  cluster: Cluster,
  settings: Settings<PlanFlags>,
): Promise<Plan> {
  const lookup = lookupIn(cluster);
  const planWith = async (ignore: Config['ignore']): Promise<Plan> =>
    withImpact(
      await planOpened(inventory, cluster, { ...settings, config: { ...settings.config, ignore } }),
      lookup,
    );
  const { ignore } = settings.config;
  const plan = await planWith(ignore);
  const isAffected = plan.actions.some(({ id, hidden }) => hidden || coversWhole(ignore, id));
  return inventory.deployer && isAffected ? withUnignored(plan, await planWith([])) : plan;
}

export async function planLoaded(
  loaded: Loaded,
  cluster: Cluster,
  settings: Settings<PlanFlags>,
): Promise<Plan> {
  const inventory = await openInventory(wantedOf(loaded, cluster.namespace, settings.flags), cluster);
  return withInputNotices(await planForGates(inventory, cluster, settings), loaded, settings.config);
}
