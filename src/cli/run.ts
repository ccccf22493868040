// Turns `plan`'s flags and the config into a `Run`.
import { existsSync } from 'node:fs';

import { type Config, withBaseRules } from '../report/config/config.ts';
import { isLike } from '../objects/diff/field-rules.ts';
import { CONFIG_NAME } from '../renderers/files/find.ts';
import { pathsOf } from '../renderers/input.ts';
import { isUrl, loadFiles } from '../renderers/files/load.ts';
import { IN_WORK_TREE, type Locator } from '../renderers/files/patterns.ts';
import { indexBy } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { type Notice, noticeIf } from '../model/finding.ts';
import { type JsonObject, textAt } from '../model/json.ts';
import { enumerate, withoutCredentials } from '../model/words.ts';
import { configAt, entryAtBase, withoutGonePaths } from '../run/base.ts';
import { placed } from '../run/catalog.ts';
import type { Entry } from '../run/entries.ts';
import type { Run } from '../run/render-run.ts';
import { type SourceOptions, workTreeSources } from '../run/sources.ts';
import { openRevision, type Revision } from '../sources/revision.ts';
import { appOf, type PlanFlags } from './app.ts';
import { clustersOf, refuseIdleFlags } from './environment.ts';
import type { CheckFlags, FollowFlags, OutputFlags, ReplicaFlags, ReviewFlags } from './flags.ts';
import { flagsWith, namesInput, onlyEntry, type Settings, settle } from './settings.ts';

export interface RunFlags
  extends PlanFlags, FollowFlags, ReviewFlags, ReplicaFlags, CheckFlags, Partial<OutputFlags> {
  readonly out?: string;
}

function sourceOptionsOf({ source = [], offline }: RunFlags, base: Revision | undefined): SourceOptions {
  const mappings = source.map((text) => {
    const [, url, path] = /^(.+)=([^=]+)$/.exec(text) ?? [];
    if (!url || !path)
      throw new UserError(`--source: cannot read "${withoutCredentials(text)}". Write URL=PATH.`);
    if (!existsSync(path) && !base?.locate(path))
      throw new UserError(`--source: there is no ${path}. Check the path.`);
    return { url, path };
  });
  return { offline, mappings };
}

/** Whether the patterns name an entry of the config, or may name an app that is followed from it. */
const mayBeChosen = ({ name, follow }: JsonObject, patterns: readonly string[] = ['*']): boolean =>
  patterns.some((pattern) => {
    const [start = ''] = pattern.split('*');
    return (
      isLike(String(name), pattern) ||
      (follow === true &&
        (start.startsWith(`${String(name)}:`) || (start !== pattern && `${String(name)}:`.startsWith(start))))
    );
  });

function entryOf(flags: RunFlags, name: string | undefined, versions: readonly Locator[]): Entry {
  const app = {
    ...appOf({ ...flags, untrusted: flags.untrusted || flags.follow }, versions),
    ...(name && { name }),
    follow: flags.follow,
  };
  if (flags.offline && app.input.files.some(isUrl))
    throw new UserError('--offline fetches nothing, and -f names a URL. Download it, and pass the file.');
  const confine = async (): Promise<void> =>
    app.input.untrusted ? (await import('../renderers/confinement.ts')).confineInput(app.input) : undefined;
  return { app, prefix: name ? `${name}:` : '', confine };
}

/** The config's entries for the work tree and for the base. No deployer reads the config, so removing an entry removes nothing. */
function configuredEntries(
  given: RunFlags,
  config: Config,
  base: { config: Config; revision: Revision } | undefined,
  versions: readonly Locator[],
): { branch: Entry[]; base: Entry[]; notices: Notice[] } {
  const atBase = indexBy(base?.config.apps ?? [], ({ name }) => String(name));
  const ours = config.apps.map((entry): JsonObject => ({
    ...entry,
    follow: entry.follow === true || atBase.get(String(entry.name))?.follow === true || given.follow,
  }));
  const removed = [...atBase.values()].filter(
    ({ name }) =>
      !ours.some((entry) => entry.name === name) && mayBeChosen(atBase.get(String(name)) ?? {}, given.app),
  );
  const chosen = ours.filter((entry) => mayBeChosen(entry, given.app));
  if (chosen.length + removed.length === 0)
    throw new UserError(
      `--app: the config has no such app. It has ${enumerate(
        ours.map(({ name }) => String(name)),
        8,
      )}.`,
    );
  if (chosen.length > 1 && (given.inventory ?? given.applyset))
    throw new UserError(
      "--inventory is one app's. Choose that with --app, or give each its inventory in the config.",
    );

  // With several apps, --context is for those that name none.
  const make = (entry: JsonObject, from: Config): Entry =>
    entryOf(
      {
        ...flagsWith(given, from, entry),
        ...(chosen.length > 1 && entry.context && { context: String(entry.context) }),
      },
      String(entry.name),
      versions,
    );
  const kept = removed
    .map((entry) => make(entry, base?.config ?? config))
    .filter(({ app }) => pathsOf(app.input).some((path) => existsSync(path)));
  const before = (entry: JsonObject): Entry => {
    const own = atBase.get(String(entry.name));
    return own && base ? make({ ...own, follow: entry.follow }, base.config) : make(entry, config);
  };
  const message = `The branch removes ${enumerate(removed.map(({ name }) => String(name)))} from the config. That deletes nothing, and an app whose input is still there is planned as the base defines it.`;
  return {
    branch: [...chosen.map((entry) => make(entry, config)), ...kept],
    base: [...chosen.map(before), ...kept],
    notices: noticeIf(removed.length > 0, 'app-removed', message),
  };
}

/** The result's settings have the base's rules too. */
export async function runOf(given: RunFlags): Promise<Settings<RunFlags> & { readonly run: Run }> {
  const confinement =
    given.untrusted || given.base || given.follow ? await import('../renderers/confinement.ts') : undefined;
  confinement?.confinePath(given.config ?? CONFIG_NAME);
  const told = { ...given, untrusted: confinement !== undefined };
  const { flags, config } = await settle(told, given.base !== undefined);
  const near = [...(flags.filename ?? []), flags.kustomize, flags.chart, given.config].find(Boolean) ?? '.';
  const revision = flags.base ? await openRevision(flags.base, near) : undefined;
  const base = revision && { revision, config: await configAt(revision, flags.config) };
  const versions = [IN_WORK_TREE, ...(revision ? [revision.locate] : [])];

  const usesApps =
    !namesInput(given) &&
    (config.apps.length > 0 || (!namesInput(flags) && Boolean(base?.config.apps.length)));
  if (usesApps && (flags.out !== undefined || flags.destroy))
    onlyEntry(given, config, flags.destroy ? '--destroy' : '--out');
  const alone = usesApps ? undefined : entryOf(flags, undefined, versions);
  const entries = alone
    ? { branch: [alone], base: [alone], notices: [] }
    : configuredEntries(told, config, base, versions);
  await confinement?.confineInput({
    files: [...(flags.crds ?? []), ...(flags.assume ?? [])],
    recursive: true,
  });

  const isSeveral = entries.branch.length > 1 || entries.branch.some(({ app }) => app.follow);
  const assumed = (await loadFiles(flags.assume ?? [], true)).manifests.map((manifest) =>
    placed(manifest, flags.namespace ?? 'default'),
  );
  // A branch cannot make a job that only reads send dry-runs.
  const readOnly =
    (flags.simulate === true && !flags.sandbox) ||
    (given.readOnly ?? (flags.readOnly === true || base?.config.defaults.readOnly === true));
  if (readOnly && flags.out !== undefined)
    throw new UserError(
      "--out saves a plan to apply, and a replica's is for review. Leave out --read-only, or pass --read-only=false.",
    );
  refuseIdleFlags(given, { ...flags, readOnly });
  const described = usesApps ? config.apps.map((entry) => flagsWith(given, config, entry)) : [];
  await confinement?.confineInput({ files: described.flatMap(({ crds = [] }) => crds), recursive: true });
  const run: Run = {
    entries: entries.branch.map((entry) => (revision ? withoutGonePaths(entry, revision) : entry)),
    only: flags.app ?? [],
    allApps: flags.allApps === true,
    base: base && {
      revision: base.revision,
      entries: entries.base.map((entry) => entryAtBase(entry, base.revision)),
      contexts: base.config.apps.flatMap((entry) => textAt(entry, 'context') ?? []),
    },
    clusters: await clustersOf({ ...flags, readOnly }, isSeveral, described),
    sources: workTreeSources(near, sourceOptionsOf(flags, revision), revision),
    assumed,
    notices: entries.notices,
  };
  return { run, flags, config: base ? withBaseRules(config, base.config) : config };
}
