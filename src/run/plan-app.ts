// One app, from its files to its plan. Every command that plans goes through here.
import { lookupIn } from '../cluster/lookup.ts';
import type { Config } from '../config/config.ts';
import { kindsAmong, resolveKinds } from '../config/kind-spellings.ts';
import type { App, RenderedApp, Site } from '../deployers/deployer.ts';
import { deployerOf } from '../deployers/registry.ts';
import { coversWhole } from '../diff/field-rules.ts';
import { withImpact } from '../impact/impact.ts';
import { pathsOf } from '../manifests/input.ts';
import { UserError } from '../model/errors.ts';
import { noticeIf } from '../model/finding.ts';
import { idOf } from '../model/identity.ts';
import { type Plan, withNotices } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import type { PlanOptions } from '../plan/context.ts';
import { withUnignored } from '../plan/ignore.ts';
import { makePlan, type PlanRequest } from '../plan/planner.ts';
import type { Package } from '../plan/rules.ts';
import type { Environment, Progress } from './environment.ts';
import { siteFor } from './site.ts';
import { workTreeSources } from './sources.ts';

/** What holds for all the apps of a run. */
export interface PlanSettings {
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

export async function loadApp(
  app: App,
  environment: Environment,
  sources = workTreeSources(pathsOf(app.input)[0] ?? '.'),
  isDeployed = false,
): Promise<RenderedApp> {
  const rendered = await renderApp(app, siteFor(environment, sources, isDeployed));
  refuseIncomplete(rendered);
  return rendered;
}

function optionsFor(
  { intent, overrides, destination, input, inventory }: App,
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
    enforceNamespace: destination.namespace !== undefined && !input.chart && (rules.isNative || !inventory),
  };
}

/** `base` is the same app at the base revision. */
export async function planApp(
  rendered: RenderedApp,
  environment: Pick<Environment, 'type' | 'prepare'>,
  settings: PlanSettings,
  base?: RenderedApp,
): Promise<PlannedApp> {
  const { app, leftOut, notices } = rendered;
  const { cluster, package: prepared, cache, finish } = await environment.prepare(rendered, base);
  const wanted = app.intent === 'destroy' ? { ...prepared, manifests: [] } : prepared;
  const objects = [...wanted.manifests, ...(base?.manifests ?? [])].map(({ object }) => object);
  const config = resolveKinds(settings.config, () => [
    ...cluster.mapper.kinds,
    ...kindsAmong(objects, objects.map(idOf)),
  ]);
  const options = optionsFor(app, wanted, config, settings);
  cache?.assume([options, wanted.inventory.info, wanted.inventory.revision, app.overrides]);

  const lookup = lookupIn(cluster);
  const planWith = async (request: Pick<PlanRequest, 'options' | 'cache'>): Promise<Plan> => {
    const plan = finish(
      await settings.progress('Planning', (onProgress) =>
        makePlan({ ...request, package: wanted, cluster, onProgress }),
      ),
    );
    return settings.impact ? withImpact(plan, lookup, environment.type === 'sandbox') : plan;
  };
  const shown = await planWith({ options, cache });
  // Another tool makes a change whatever the ignore rules say, so its gates need the plan without them.
  const isIgnoring =
    !wanted.rules.isNative &&
    shown.actions.some(({ id, ignoredFields }) => ignoredFields || coversWhole(config.ignore, id));
  const plan =
    isIgnoring && !cache
      ? withUnignored(shown, await planWith({ options: { ...options, ignore: [] } }))
      : shown;
  const unread = noticeIf(
    leftOut.length > 0 && !options.destroy,
    'not-recursive',
    `Not read, because -R was not given: ${enumerate(leftOut, 3)}.`,
  );
  return { plan: withNotices(plan, [...notices, ...unread, ...config.notices]), config };
}
