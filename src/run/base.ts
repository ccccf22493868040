// The base revision's side of a run: the same inputs there, and its own config.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Config, NO_CONFIG } from '../report/config/config.ts';
import { readConfig } from '../report/config/file.ts';
import type { App, RenderedApp } from '../deployers/deployer.ts';
import { confineInput, confinePath } from '../renderers/confinement.ts';
import { CONFIG_NAME } from '../renderers/files/find.ts';
import { mapPaths, pathsOf } from '../renderers/input.ts';
import { orUserError, UserError } from '../model/errors.ts';
import { enumerate } from '../model/words.ts';
import type { Revision } from '../sources/revision.ts';
import { isWithin, repositoryOf } from '../system/repository.ts';
import type { Entry } from './entries.ts';

/** A fault at the base is told with the revision's name in place of the scratch directory's. */
export const toldAtBase = (revision: Revision, error: UserError): UserError =>
  error.reworded((message) => `in the base revision: ${revision.explain(message)}`);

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
  const config = await orUserError(
    Promise.resolve()
      .then(() => confinePath(file, rootIn(revision)(file)))
      .then(() => readConfig(file)),
  );
  if (config instanceof UserError) throw toldAtBase(revision, config);
  return config;
}

export function entryAtBase({ app, prefix }: Entry, revision: Revision): Entry {
  const input = { ...mapPaths(app.input, revision.locate), root: revision.tree };
  return { app: { ...app, input }, prefix, confine: () => confineInput(input, rootIn(revision)) };
}

/** A path that the branch has removed is no mistake, and no failed renderer either. */
export function withoutGonePaths(entry: Entry, revision: Revision): Entry {
  const { app } = entry;
  const gone = pathsOf(app.input).filter((path) => !existsSync(path) && revision.locate(path));
  const input = mapPaths(app.input, (path) => (gone.includes(path) ? undefined : path));
  return {
    ...entry,
    app: {
      ...app,
      input,
      overrides: { ...app.overrides, allowEmpty: app.overrides.allowEmpty || gone.length > 0 },
    },
  };
}

/** Checks a given app against its base. `renderAgain` is for an app that needs something of the base's. */
export async function againstBase(
  branch: RenderedApp,
  base: RenderedApp,
  renderAgain: (app: App) => Promise<RenderedApp>,
): Promise<RenderedApp> {
  if (branch.leftOut.length > 0 && base.manifests.length > branch.manifests.length)
    throw new UserError(
      `without -R, ${enumerate(branch.leftOut, 3)} would be left out, and objects that moved there would show as deleted. Pass -R.`,
    );
  // The branch may have removed the inventory's template along with everything else.
  const lacksTemplate = branch.manifests.length === 0 && !branch.app.inventory && base.app.inventory;
  return lacksTemplate ? renderAgain({ ...branch.app, inventory: base.app.inventory }) : branch;
}
