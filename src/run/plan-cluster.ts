// From rendered apps to their plans. Every command that plans goes through `planApps`.
import type { Cluster } from '../cluster/cluster.ts';
import { deniesWrite } from '../cluster/rejection.ts';
import type { App, RenderedApp, Site } from '../deployers/deployer.ts';
import { deployerOf } from '../deployers/registry.ts';
import type { ClusterChange, Environment, Progress } from '../environments/environment.ts';
import { type FindingSettings, withAllFindings } from '../findings/findings.ts';
import type { Action } from '../model/action.ts';
import { oncePer } from '../model/collections.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { idOf } from '../model/identity.ts';
import { type Plan, withNotices } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { coversWhole } from '../objects/diff/field-rules.ts';
import type { PlanOptions } from '../plan/context.ts';
import { withUnignored } from '../plan/ignore.ts';
import type { PlanUnit } from '../plan/plan-unit.ts';
import { makePlans, type PlanRequest } from '../plan/planner.ts';
import type { Package } from '../plan/rules.ts';
import { pathsOf } from '../renderers/input.ts';
import type { Config } from '../report/config/config.ts';
import { kindsAmong, resolveKinds } from '../report/config/kind-spellings.ts';
import { ASSUMED, assumedUnit, claimsOf, joinByApp } from './plan-units.ts';
import { siteFor } from './site.ts';
import { workTreeSources } from './sources.ts';

/** What holds for all the apps of a run. */
export interface PlanSettings extends Pick<FindingSettings, 'simulate'> {
  readonly config: Config;
  readonly showSecrets: boolean;
  readonly verify: 'all' | 'changed';
  /** The same identity is about to apply the plan. */
  readonly applying: boolean;
  /** Also find what the changes do to the rest of the cluster. */
  readonly impact: boolean;
  readonly progress: Progress;
}

export interface PlannedApp {
  readonly plan: Plan;
  /** The config, with its rules' kinds as this cluster and package spell them. */
  readonly config: Config;
}

export const renderApp = async (app: App, site: Site): Promise<RenderedApp> =>
  (await deployerOf(app.deployer)).render(app, site);

/** Input that is empty or partly unread is more often a mistake than meant, and would prune what is missing. */
export function refuseIncomplete({ app, manifests, leftOut }: RenderedApp): void {
  const unread = enumerate(leftOut, 3);
  if (app.intent === 'destroy') {
    if (app.inventory) return;
    throw new UserError(
      'only what an inventory lists can be destroyed. Pass --inventory NAME, or -f with the inventory template.',
    );
  }
  if (unread && (app.inventory || app.overrides.prune))
    throw new UserError(
      `without -R, ${unread} would be left out, and the objects in there pruned. Pass -R, or name the files with -f.`,
    );
  if (manifests.length > 0) return;
  if (unread) throw new UserError(`the manifests are in subdirectories (${unread}). Pass -R.`);
  if (!app.overrides.allowEmpty)
    throw new UserError(
      'the input has no objects. If that is meant, and everything in the inventory should go, pass --allow-empty.',
    );
}

/** An app by itself, from the work tree. */
export async function loadApp(app: App, environment: Environment): Promise<RenderedApp> {
  const rendered = await renderApp(app, siteFor(environment, workTreeSources(pathsOf(app.input)[0] ?? '.')));
  refuseIncomplete(rendered);
  return rendered;
}

function optionsFor(
  { intent, overrides, destination, input, inventory, declaration }: App,
  { rules }: Package,
  config: Config,
  settings: PlanSettings,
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
      destination.namespace !== undefined && !input.chart && !declaration && (rules.isNative || !inventory),
  };
}

export interface AppsRequest extends ClusterChange<RenderedApp>, Pick<PlanRequest, 'precedes'> {
  /** The removals of the apps that these Deletes of an app take with them, as far as they are in the same cluster. */
  removedWith(app: string, deletes: readonly Action[]): Promise<readonly RenderedApp[]>;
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

/** The apps of one cluster, judged together. */
export async function planApps(
  request: AppsRequest,
  environment: Pick<Environment, 'prepare'>,
  settings: PlanSettings,
): Promise<PlannedApps> {
  const prepared = await environment.prepare(request);
  const { cluster } = prepared;
  const objects = [...request.apps, ...request.bases].flatMap(({ manifests }) =>
    manifests.map(({ object }) => object),
  );
  const config = resolveKinds(settings.config, () => [
    ...cluster.mapper.kinds,
    ...kindsAmong(objects, objects.map(idOf)),
  ]);
  const refused = new Map<string, UserError>();

  const unitsFor = oncePer(async (rendered: RenderedApp): Promise<PlanUnit[]> => {
    const { app, leftOut, notices } = rendered;
    const made = await orUserError(prepared.unitFor(rendered));
    if (made instanceof UserError) return (refused.set(app.name, made), []);
    const options = optionsFor(app, made.package, config, settings);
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
    const removal = (given: Package): PlanUnit => ({
      app: app.name,
      package: given,
      options: { ...options, destroy: true },
      finish: prepared.finish,
    });
    return [
      ...(wanted.predecessor ? [removal(wanted.predecessor)] : []),
      { ...made, app: app.name, package: wanted, options },
    ];
  });
  const unitsOf = async (apps: readonly RenderedApp[]): Promise<PlanUnit[]> =>
    (await Promise.all(apps.map(unitsFor))).flat();

  const own = await unitsOf(request.apps);
  const units =
    own[0] && prepared.assumed.length > 0
      ? [assumedUnit(prepared.assumed, own[0], cluster.namespace), ...own]
      : own;
  const bystanders = await claimsOf(request, cluster);

  // Another tool makes a change whatever the ignore rules say, so its gates may need a second plan without them.
  const mayReplan =
    config.ignore.length > 0 && units.some((unit) => !unit.package.rules.isNative && !unit.cache);

  async function planWith(
    adapt: (unit: PlanUnit) => PlanUnit,
  ): Promise<{ outcomes: Map<string, Plan | UserError>; notices: readonly Notice[] }> {
    const planned = await settings.progress('Planning', (onProgress) =>
      makePlans({
        units: units.map(adapt),
        cluster,
        bystanders,
        precedes: (first, second) =>
          first === ASSUMED || (second !== ASSUMED && request.precedes(first, second)),
        removedWith: async (app, deletes) =>
          (await unitsOf(await request.removedWith(app, deletes))).map(adapt),
        install: mayReplan ? undefined : prepared.install,
        onProgress,
      }),
    );
    const outcomes = joinByApp(planned);
    const plans = [...outcomes].flatMap(([name, plan]) =>
      plan instanceof UserError ? [] : [{ name, plan }],
    );
    const impact = settings.impact
      ? await withAllFindings(
          plans.map(({ plan }) => plan),
          prepared,
          request.assumed,
          { ...settings, mask: config.mask },
        )
      : undefined;
    for (const [index, { name, plan }] of plans.entries()) outcomes.set(name, impact?.plans[index] ?? plan);
    outcomes.delete(ASSUMED);
    return { outcomes, notices: impact?.notices ?? [] };
  }

  const { outcomes, notices } = await planWith((unit) => unit);
  const isIgnoring = (plan: Plan | UserError | undefined): boolean =>
    plan !== undefined &&
    !(plan instanceof UserError) &&
    plan.actions.some(({ id, ignoredFields }) => ignoredFields || coversWhole(config.ignore, id));
  if (mayReplan && [...outcomes.values()].some(isIgnoring)) {
    const real = await planWith((unit) =>
      unit.package.rules.isNative ? unit : { ...unit, options: { ...unit.options, ignore: [] } },
    );
    for (const [name, unignored] of real.outcomes) {
      const shown = outcomes.get(name) ?? unignored;
      outcomes.set(
        name,
        shown instanceof UserError || unignored instanceof UserError
          ? shown
          : withUnignored(shown, unignored),
      );
    }
  }
  const isDenied = [...outcomes.values()].some(
    (plan) =>
      !(plan instanceof UserError) &&
      plan.actions.some((action) => action.type === 'Error' && deniesWrite(action.message)),
  );
  const advice = noticeIf(
    isDenied && !settings.applying,
    'try-read-only',
    'A dry-run needs the right to write. To plan with only the right to read, use "kubeplan plan --read-only".',
  );
  return {
    outcomes: new Map([...outcomes, ...refused]),
    notices: { first: await prepared.notices(), last: [...notices, ...advice] },
    config,
    cluster,
  };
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
    removedWith: async () => [],
  };
  const { outcomes, notices, config, cluster } = await planApps(request, environment, settings);
  const plan = outcomes.get(rendered.app.name) ?? new UserError('nothing was planned.');
  if (plan instanceof UserError) throw plan;
  return { plan: withNotices(plan, [...notices.first, ...notices.last, ...config.notices]), config, cluster };
}
