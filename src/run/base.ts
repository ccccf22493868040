// Plans a branch against its base revision: the same app is read at both, and what the branch does is told from drift.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Config, NO_CONFIG } from '../config/config.ts';
import { readConfig } from '../config/file.ts';
import type { App } from '../deployers/deployer.ts';
import { confineInput, confinePath } from '../manifests/confinement.ts';
import { CONFIG_NAME } from '../manifests/files.ts';
import { isEmptyInput, mapPaths, pathsOf } from '../manifests/input.ts';
import { UserError } from '../model/errors.ts';
import { enumerate } from '../model/words.ts';
import type { SourceAccess } from '../sources/access.ts';
import type { Revision } from '../sources/revision.ts';
import { isWithin, repositoryOf } from '../system/repository.ts';
import { withCauses } from './causes.ts';
import type { Environment } from './environment.ts';
import { loadApp, planApp, type PlannedApp, type PlanSettings, renderApp } from './plan-app.ts';
import { siteFor } from './site.ts';
import { sourcesAtBase } from './sources.ts';

/** A fault at the base is told with the revision's name in place of the scratch directory's. */
export async function atBase<T>(revision: Revision, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw error instanceof UserError
      ? error.reworded((message) => `in the base revision: ${revision.explain(message)}`)
      : error;
  }
}

const rootIn =
  ({ tree }: Revision) =>
  (path: string): string | undefined =>
    isWithin(tree, resolve(path)) ? tree : repositoryOf(path);

/** `named` is the config's path, if it is not the usual one. */
export async function configAt(revision: Revision, named: string | undefined): Promise<Config> {
  const file = revision.locate(named ?? CONFIG_NAME);
  if (!file && named && !existsSync(named))
    throw new UserError(`cannot read ${named}: it is neither in the work tree nor in the base revision.`);
  if (!file) return NO_CONFIG;
  return atBase(revision, () => {
    confinePath(file, rootIn(revision)(file));
    return readConfig(file);
  });
}

export async function planAgainstBase(
  app: App,
  revision: Revision,
  environment: Environment,
  settings: PlanSettings,
  sources: SourceAccess,
): Promise<PlannedApp> {
  // A path that the branch has removed is no mistake, and no failed renderer either.
  const gone = pathsOf(app.input).filter((path) => !existsSync(path) && revision.locate(path));
  const remaining = {
    ...app,
    input: mapPaths(app.input, (path) => (gone.includes(path) ? undefined : path)),
    overrides: { ...app.overrides, allowEmpty: app.overrides.allowEmpty || gone.length > 0 },
  };
  const input = { ...mapPaths(app.input, revision.locate), root: revision.tree };
  const isDeployed = !isEmptyInput(input);
  let branch = await loadApp(remaining, environment, sources, isDeployed);
  const base = await atBase(revision, async () => {
    await confineInput(input, rootIn(revision));
    return renderApp({ ...branch.app, input }, siteFor(environment, sourcesAtBase(sources, revision), true));
  });
  if (branch.leftOut.length > 0 && base.manifests.length > branch.manifests.length)
    throw new UserError(
      `without -R, ${enumerate(branch.leftOut, 3)} would be left out, and objects that moved there would show as deleted. Pass -R.`,
    );
  // The branch may have removed the inventory's template along with everything else.
  if (branch.manifests.length === 0 && !branch.app.inventory)
    branch = await renderApp(
      { ...remaining, inventory: base.app.inventory },
      siteFor(environment, sources, isDeployed),
    );

  // A sandbox holds exactly the base, so it has no drift.
  const drift =
    environment.type === 'sandbox'
      ? undefined
      : await atBase(revision, () => planApp(base, environment, { ...settings, impact: false }));
  const { plan, config } = await planApp(branch, environment, settings, base);
  return { plan: withCauses(plan, drift?.plan), config };
}
