// Opens the repository, and settles which config a run goes by: the base's, the work tree's, or the one that discovery makes.
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

import { UserError } from '../model/errors.ts';
import type { JsonObject } from '../model/json.ts';
import { CONFIG_NAME } from '../renderers/files/find.ts';
import { readUnlessFile } from '../renderers/files/gather.ts';
import { existsAt } from '../renderers/input-paths.ts';
import { type Config, NO_CONFIG } from '../report/config/config.ts';
import { configFrom } from '../report/config/file.ts';
import { openRepository } from '../run/sources.ts';
import type { Revision, Revisions } from '../sources/revision.ts';
import { realPath } from '../system/repository.ts';
import { configHeldToBase, type HeldConfig } from './config-apps.ts';
import { type DiscoveredConfig, discoverIn } from './discovered.ts';
import type { FollowFlags, InputFlags, ReviewFlags } from './flags.ts';
import { type GivenFlags, namesInput, withGivenGates } from './settings.ts';

export interface RunConfig extends HeldConfig {
  readonly revisions: Revisions;
  /** Undefined without a base. */
  readonly atBase: Config | undefined;
  /** The config's path, which those in it count from. */
  readonly file: string;
  readonly discovered?: DiscoveredConfig;
}

type ConfigFlags = GivenFlags & InputFlags & ReviewFlags & FollowFlags;

async function configAt(revision: Revision, file: string, isNamed: boolean): Promise<Config | undefined> {
  const { tree, path } = revision.locate(file, isNamed);
  const piped = readUnlessFile(file, revision)?.content;
  return piped || tree.typeOf(path) ? configFrom(await (piped ?? tree.read(path)), file) : undefined;
}

/** A command that discovers works in any directory of the repository, so it also looks at the top for the config. */
const configFileOf = (given: ConfigFlags, { root }: Revision): string =>
  given.config ??
  (given.discover && !namesInput(given) && !existsSync(CONFIG_NAME)
    ? join(relative(realPath('.'), root), CONFIG_NAME)
    : CONFIG_NAME);

const definesApps = ({ apps, defaults }: Config): boolean => apps.length > 0 || namesInput(defaults);

/** The apps that a branch adds to the config come on top, and cannot take the place of those that were found. */
async function withDiscovered(opened: RunConfig): Promise<RunConfig> {
  const { revisions, file, config, atBase } = opened;
  const discovered = await discoverIn(revisions, file);
  const pathsIn = (entry: JsonObject): string[] =>
    ['filename', 'kustomize', 'chart'].flatMap((key) =>
      [entry[key] ?? []].flat().map((path) => join(String(path), '.')),
    );
  const [names, paths] = [
    new Set(discovered.entries.map(({ name }) => name)),
    new Set(discovered.entries.flatMap(pathsIn)),
  ];
  const added = config.apps.filter(
    (entry) => !names.has(entry.name) && !pathsIn(entry).every((path) => paths.has(path)),
  );
  return {
    ...opened,
    discovered,
    config: { ...config, apps: [...discovered.entries, ...added] },
    atBase: atBase && { ...atBase, apps: discovered.entriesAtBase },
  };
}

export async function openConfig(given: ConfigFlags): Promise<RunConfig> {
  const near = [...(given.filename ?? []), given.kustomize, given.chart, given.config].find(Boolean) ?? '.';
  const open = (isConfined: boolean): Promise<Revisions> =>
    openRepository({ near, isConfined, base: given.base });
  const first = await open(Boolean(given.untrusted || given.base || given.follow || given.discover));
  const [file, isNamed] = [configFileOf(given, first.workTree), given.config !== undefined];
  const [written, before] = await Promise.all([
    configAt(first.workTree, file, isNamed),
    first.base &&
      configAt(first.base, file, isNamed).catch((error: unknown) =>
        Promise.reject(error instanceof UserError ? error.within('in the base revision') : (error as Error)),
      ),
  ]);
  if (isNamed && !written && !before)
    throw new UserError(
      `cannot read ${file}: ${first.base ? 'it is neither in the work tree nor in the base revision.' : 'no such file or directory'}`,
    );
  const config = withGivenGates(written ?? NO_CONFIG, given);
  const revisions =
    !first.workTree.isConfined && config.apps.some(({ follow }) => follow) ? await open(true) : first;
  const atBase = first.base && (before ?? NO_CONFIG);
  const discovers = given.discover === true && !namesInput(given) && !definesApps(atBase ?? config);
  const exists = (path: string): boolean => existsAt(revisions.workTree, join(dirname(file), path));
  const held = atBase
    ? configHeldToBase(config, atBase, exists, namesInput(given) || discovers)
    : { config, incomplete: [] };
  const opened = { ...held, revisions, atBase, file };
  return discovers ? withDiscovered(opened) : opened;
}
