// From rendered apps to their plans. Every command that plans goes through `planApps`.
import type { Cluster } from '../cluster/cluster.ts';
import { formatOf } from '../cluster/inventory/formats.ts';
import type { App, RenderedApp } from '../deployers/deployer.ts';
import type { ClusterChange, Environment, Prepared, Progress } from '../environments/environment.ts';
import { type FindingSettings, withAllFindings } from '../findings/findings.ts';
import type { Action } from '../model/action.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { idOf, type ObjectId } from '../model/identity.ts';
import type { Manifest } from '../model/object.ts';
import { type Plan, withNotices } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import type { Claim } from '../plan/checks/across-apps.ts';
import { classify } from '../plan/classify.ts';
import type { PlanOptions } from '../plan/context.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import type { AppPackage } from '../plan/draft.ts';
import { withFindingsBothWays } from '../plan/ignore.ts';
import { deletesId, makePlans, type PlanRequest } from '../plan/planner.ts';
import { findCascades, withCascades } from '../plan/prune/cascade.ts';
import type { Package } from '../plan/rules.ts';
import { serverSideRules, withoutInventory } from '../plan/server-side.ts';
import type { Config } from '../report/config/config.ts';
import { kindsAmong, resolveKinds } from '../report/config/kind-spellings.ts';

/** What holds for all the apps of a run. */
export interface PlanSettings extends Pick<FindingSettings, 'simulate'> {
  readonly config: Config;
  readonly showSecrets: boolean;
  readonly verify: 'all' | 'changed';
  /** The same identity is about to apply the plan. */
  readonly applying: boolean;
  /** The plan is saved, and may be applied later. */
  readonly saving?: boolean;
  /** Also find what the changes do to the rest of the cluster. */
  readonly impact: boolean;
  readonly progress: Progress;
}

export interface PlannedApp {
  readonly plan: Plan;
  /** The config, with its rules' kinds as this cluster and package spell them. */
  readonly config: Config;
}

function optionsFor(
  { intent, overrides, destination, input, inventory, declaration }: App,
  { rules }: Package,
  { config, ...settings }: PlanSettings,
): PlanOptions {
  return {
    destroy: intent === 'destroy',
    applying: settings.applying,
    verify: settings.verify,
    showSecrets: settings.showSecrets,
    mask: config.mask,
    ignore: config.ignore,
    selector: overrides.selector ?? [],
    // The namespace of a chart or of another tool's inventory says where that is, and its objects may be elsewhere.
    enforceNamespace:
      destination.namespace !== undefined &&
      !input.chart &&
      !declaration &&
      (rules.traits.isNative || !inventory),
  };
}

/** An app that is removed if the plan of `parent`, which may be a removal too, deletes `declaration`. */
export interface Removal {
  /** With the intent `destroy`. */
  readonly rendered: RenderedApp;
  readonly parent: string;
  readonly declaration: ObjectId;
}

export interface AppsRequest extends ClusterChange<RenderedApp>, Pick<PlanRequest, 'precedes'> {
  /** The apps of this cluster that may be removed, to any depth. */
  readonly removals: readonly Removal[];
  /** Whether the run has a base revision. It may have one and no `bases`, if every app is new. */
  readonly hasBase?: boolean;
}

export interface PlannedApps {
  /** By name. The error is for an app that its deployer refuses as a whole. */
  readonly outcomes: ReadonlyMap<string, Plan | UserError>;
  /** About the cluster or the run, not any one app: those to tell before the apps' own, and after. */
  readonly notices: { readonly first: readonly Notice[]; readonly last: readonly Notice[] };
  readonly config: Config;
  /** Where the dry-runs went. */
  readonly cluster: Cluster;
}

/** No app can have this name. */
const ASSUMED = '';

/** Assumed objects count as if an earlier app had just created those that the cluster lacks. */
function assumedPackage({ assumed, cluster }: Prepared, options: PlanOptions): AppPackage {
  const rules = serverSideRules('--assume', 'kubeplan', false, {
    request: (desired, live) => classify(live, live ?? desired, 'local'),
  });
  const manifests = assumed.map((manifest): Manifest => ({ ...manifest, implied: 'if-absent' }));
  return {
    app: ASSUMED,
    package: { manifests, namespace: cluster.namespace, rules, ...withoutInventory() },
    options: { ...options, destroy: false, selector: [], enforceNamespace: false },
    finish: (actions) => actions,
  };
}

/** What the untouched apps write. */
async function claimsOf({ neighbours }: ClusterChange, cluster: Cluster): Promise<Claim[]> {
  const claims = neighbours.map(async ({ rendered }) => {
    const whole = await rendered.assumeInventory(undefined, cluster);
    return (await resolveDesiredObjects(whole, cluster.mapper))
      .filter(({ object }) => !('verified' in whole.rules.request(object, object)))
      .map((desiredObject) => ({ app: rendered.app.name, manager: whole.rules.manager, desiredObject }));
  });
  return (await Promise.all(claims.map(orUserError))).flatMap((each) =>
    each instanceof UserError ? [] : each,
  );
}

/** A base that cannot be made into a package has no hooks to compare with, so all of the branch's are new. */
async function hooksAtBase(
  name: string,
  { bases, hasBase = bases.length > 0 }: AppsRequest,
  cluster: Cluster,
): Promise<readonly Manifest[] | undefined> {
  const base = bases.find(({ app }) => app.name === name);
  const made = base && (await orUserError(base.assumeInventory(undefined, cluster)));
  return hasBase ? ((made instanceof UserError ? undefined : made?.hooks) ?? []) : undefined;
}

/** What a sandbox refuses at the base too says more about the sandbox than about the branch. */
function withFinishedHooks(plan: Plan, { finish, coverage }: Prepared): Plan {
  const marked = (hook: Action): Action =>
    hook.type === 'Error' && hook.cause && hook.cause !== 'change' && !coverage.hasLiveObjects
      ? { ...hook, alsoAtBase: true }
      : hook;
  return plan.hooks ? { ...plan, hooks: finish(plan.hooks).map(marked) } : plan;
}

/** The app's package, after that of what its deployer removes first. */
async function packagesOf(
  rendered: RenderedApp,
  request: AppsRequest,
  prepared: Prepared,
  settings: PlanSettings,
): Promise<AppPackage[]> {
  const { app, leftOut, notices } = rendered;
  const made = await prepared.packageFor(rendered);
  const options = optionsFor(app, made.package, settings);
  const unread = noticeIf(
    leftOut.length > 0 && !options.destroy,
    'not-recursive',
    `Not read, because -R was not given: ${enumerate(leftOut, 3)}.`,
  );
  const wanted = {
    ...made.package,
    notices: [...made.package.notices, ...notices, ...unread],
    ...(options.destroy && { manifests: [] }),
  };
  made.cache?.assume([options, wanted.inventory.info, wanted.inventory.revision, app.overrides]);
  const baseHooks = wanted.hooks?.length ? await hooksAtBase(app.name, request, prepared.cluster) : undefined;
  const removal = (given: Package): AppPackage => ({
    app: app.name,
    package: given,
    options: { ...options, destroy: true },
    finish: prepared.finish,
  });
  return [
    ...(wanted.predecessor ? [removal(wanted.predecessor)] : []),
    { ...made, app: app.name, package: wanted, options, baseHooks },
  ];
}

const lacksWriteAccess = (plan: Plan | UserError): boolean =>
  !(plan instanceof UserError) &&
  plan.actions.some((action) => action.type === 'Error' && action.lacksWriteAccess);

/** The apps of one cluster, planned together. */
export async function planApps(
  request: AppsRequest,
  environment: Pick<Environment, 'prepare'>,
  given: PlanSettings,
): Promise<PlannedApps> {
  const prepared = await environment.prepare(request);
  const { cluster } = prepared;
  const objects = [...request.apps, ...request.bases].flatMap(({ manifests }) =>
    manifests.map(({ object }) => object),
  );
  const config = resolveKinds(given.config, () => [
    ...cluster.mapper.kinds,
    ...kindsAmong(objects, objects.map(idOf)),
  ]);
  const settings = { ...given, config };

  const refused: { app: string; error: UserError; removedWith?: Removal }[] = [];
  const load = async (rendered: RenderedApp, removedWith?: Removal): Promise<AppPackage[]> => {
    const made = await orUserError(packagesOf(rendered, request, prepared, settings));
    if (!(made instanceof UserError)) return made.map((each) => ({ ...each, removedWith }));
    refused.push({ app: rendered.app.name, error: made, removedWith });
    return [];
  };
  const own = (await Promise.all(request.apps.map((rendered) => load(rendered)))).flat();
  const removals = (await Promise.all(request.removals.map((each) => load(each.rendered, each)))).flat();
  const assumed = own[0] && prepared.assumed.length > 0 ? [assumedPackage(prepared, own[0].options)] : [];
  const bystanders = await claimsOf(request, cluster);
  const outcomes = await settings.progress('Planning', (onProgress) =>
    makePlans({
      packages: [...assumed, ...own, ...removals],
      cluster,
      bystanders,
      precedes: (first, second) =>
        first === ASSUMED || (second !== ASSUMED && request.precedes(first, second)),
      install: prepared.install,
      onProgress,
    }),
  );

  // This is read before the findings are, so that it has nothing which they could not have shown.
  for (const [name, plan] of settings.applying || settings.saving ? outcomes : [])
    if (!(plan instanceof UserError) && (!plan.inventory || formatOf(plan.inventory)))
      outcomes.set(name, withCascades(plan, await findCascades(plan.actions, prepared.surroundings)));

  const planned = [...outcomes].flatMap(([name, plan]) =>
    plan instanceof UserError ? [] : [{ name, plan: withFinishedHooks(plan, prepared) }],
  );
  const impact = settings.impact
    ? await withFindingsBothWays(
        planned.map(({ plan }) => plan),
        (plans) => withAllFindings(plans, prepared, request.assumed, { ...settings, mask: config.mask }),
      )
    : undefined;
  for (const [index, { name, plan }] of planned.entries()) outcomes.set(name, impact?.plans[index] ?? plan);
  outcomes.delete(ASSUMED);
  for (const { app, error, removedWith } of refused)
    if (!removedWith || isRemoved(removedWith, outcomes)) outcomes.set(app, error);

  const advice = noticeIf(
    !settings.applying && [...outcomes.values()].some(lacksWriteAccess),
    'try-read-only',
    'A dry-run needs the right to write. To plan with only the right to read, use "kubeplan plan --read-only".',
  );
  return {
    outcomes,
    notices: { first: await prepared.notices(), last: [...(impact?.notices ?? []), ...advice] },
    config,
    cluster,
  };
}

/** Whether the parent's plan deletes the declaration. It is for a removal that the planner cannot take, as one in another cluster. */
export function isRemoved(
  { parent, declaration }: Pick<Removal, 'parent' | 'declaration'>,
  outcomes: PlannedApps['outcomes'],
): boolean {
  const plan = outcomes.get(parent);
  return plan !== undefined && !(plan instanceof UserError) && deletesId(plan.actions, declaration);
}

/** One app by itself. Its refusal ends the run. */
export async function planApp(
  rendered: RenderedApp,
  environment: Pick<Environment, 'prepare'>,
  settings: PlanSettings,
): Promise<PlannedApp & Pick<PlannedApps, 'cluster'>> {
  const request = {
    apps: [rendered],
    bases: [],
    neighbours: [],
    assumed: [],
    precedes: () => false,
    removals: [],
  };
  const { outcomes, notices, config, cluster } = await planApps(request, environment, settings);
  const plan = outcomes.get(rendered.app.name) ?? new UserError('nothing was planned.');
  if (plan instanceof UserError) throw plan;
  return { plan: withNotices(plan, [...notices.first, ...notices.last, ...config.notices]), config, cluster };
}
