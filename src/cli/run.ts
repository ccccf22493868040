// Turns the flags and the config into a `Run`.
import type { App, RenderedApp } from '../deployers/deployer.ts';
import { groupBy, unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { type JsonObject, textAt } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import { enumerate, withoutCredentials } from '../model/words.ts';
import { isLike } from '../objects/diff/field-rules.ts';
import { useRenderCache } from '../renderers/cache.ts';
import { CONFIG_NAME } from '../renderers/files/find.ts';
import { loadFiles } from '../renderers/files/gather.ts';
import { existsAt, isUrl, pathsOf } from '../renderers/input-paths.ts';
import type { Config } from '../report/config/config.ts';
import type { RenderClusters } from '../run/app-graph.ts';
import { placed } from '../run/catalog.ts';
import { seemsToChangeObjects } from '../run/idle-change.ts';
import { NO_CLUSTERS } from '../run/list-apps.ts';
import { renderAlone, type Run } from '../run/render-run.ts';
import type { RenderTarget } from '../run/resolve-context.ts';
import { openRepository, type RepositoryOptions, type SourceOptions, sourcesOf } from '../run/sources.ts';
import type { Revision, Revisions } from '../sources/revision.ts';
import { installMissingPrograms } from '../system/install.ts';
import { appOf, type PlanFlags } from './app.ts';
import { type DiscoveredConfig, inOneCluster } from './discovered.ts';
import { clustersOf, refuseIdleFlags } from './environment.ts';
import type { CheckFlags, FollowFlags, OutputFlags, ReplicaFlags, ReviewFlags } from './flags.ts';
import { inputOf } from './input.ts';
import { openConfig } from './run-config.ts';
import { checkedFlags, flagsWith, namesInput, onlyEntry, type Settings } from './settings.ts';
import { note, withProgress } from './terminal.ts';

export interface RunFlags
  extends PlanFlags, FollowFlags, ReviewFlags, ReplicaFlags, CheckFlags, Partial<OutputFlags> {
  readonly out?: string;
}

function sourceOptionsOf(
  entries: readonly RunFlags[],
  given: RunFlags,
  { workTree, base }: Revisions,
): SourceOptions {
  const mappings = unique(entries.flatMap(({ source = [] }) => source)).map((text) => {
    const [, url, path] = /^(.+)=([^=]+)$/.exec(text) ?? [];
    if (!url || !path)
      throw new UserError(`--source: cannot read "${withoutCredentials(text)}". Write URL=PATH.`);
    if (!existsAt(workTree, path) && !(base && existsAt(base, path)))
      throw new UserError(`--source: there is no ${path}. Check the path.`);
    return { url, path };
  });
  const { GITHUB_BASE_REF, CI_MERGE_REQUEST_TARGET_BRANCH_NAME } = process.env;
  return {
    offline: given.offline,
    mappings,
    given: unique(entries.flatMap(({ targetBranch = [] }) => targetBranch)),
    ofForge: given.forgeTargetBranch || GITHUB_BASE_REF || CI_MERGE_REQUEST_TARGET_BRANCH_NAME || undefined,
    isUntrusted: given.untrusted === true,
    commandLine: process.argv.slice(2),
    whileFetching: (fetch) => withProgress('Fetching sources', fetch),
  };
}

/** Whether the patterns name an entry of the config, or may name an app that is followed from it. */
const mayBeChosen = ({ name, follow }: JsonObject, patterns: readonly string[] = ['*']): boolean =>
  patterns.some((pattern) => {
    const [[start = ''], prefix] = [pattern.split('*'), `${String(name)}:`];
    return (
      isLike(String(name), pattern) ||
      (follow === true && (start.startsWith(prefix) || (start !== pattern && prefix.startsWith(start))))
    );
  });

/** The flags of each of the config's apps that the run has. */
function chosenEntries(
  given: RunFlags,
  config: Config,
  discovered: DiscoveredConfig | undefined,
): (RunFlags & { readonly name: string })[] {
  const entries = config.apps.map((entry): JsonObject => ({
    ...entry,
    follow: given.follow ?? entry.follow,
  }));
  const named = entries.filter(
    (entry) => (discovered && entries.length === 1) || mayBeChosen(entry, given.app),
  );
  const chosen = discovered && !given.sandbox ? inOneCluster(named, discovered) : named;
  if (chosen.length === 0)
    throw new UserError(
      `--app: the ${discovered ? 'repository' : 'config'} has no such app. It has ${enumerate(
        entries.map(({ name }) => String(name)),
        8,
      )}.`,
    );
  if (chosen.length > 1 && (given.inventory ?? given.applyset))
    throw new UserError(
      "--inventory is one app's. Choose that with --app, or give each its inventory in the config.",
    );
  return chosen.map((entry) => ({
    ...flagsWith(given, config, entry),
    // With several apps, --context is for those that name none.
    ...(chosen.length > 1 && entry.context && { context: String(entry.context) }),
    name: String(entry.name),
  }));
}

function followedAppOf(
  flags: RunFlags & { readonly name?: string },
  revisions: readonly Revision[],
  vouched: ReadonlySet<string> | undefined,
  discovered: DiscoveredConfig | undefined,
): App {
  const [app, { name }] = [appOf(flags, revisions), flags];
  if (flags.offline && app.input.files.some(isUrl))
    throw new UserError('--offline fetches nothing, and -f names a URL. Download it, and pass the file.');
  const isFromBranch = flags.fromConfig && vouched && !pathsOf(app.input).every((path) => vouched.has(path));
  const found = discovered?.apps.find((each) => each.name === name);
  const prefix = name && !(found && discovered?.apps.length === 1) ? `${name}:` : '';
  return {
    ...app,
    name: name ?? app.name,
    input: { ...app.input, isFromBranch: isFromBranch || found !== undefined },
    follow: flags.follow
      ? { prefix, ownSources: found?.ownSources.map(({ source }) => source) ?? [] }
      : undefined,
  };
}

/** The apps and their sources. The result's settings have the base's rules too. */
async function appsOf(
  asked: RunFlags,
): Promise<
  Settings<RunFlags> & {
    readonly run: Omit<Run, 'clusters' | 'assumedIn'>;
    readonly entries: readonly RunFlags[];
    readonly revisions: Revisions;
  }
> {
  const { revisions, config, atBase, incomplete, file, discovered } = await openConfig(asked);
  // Every branch reads what is kept, so a fork's run adds nothing to it.
  useRenderCache({ isReadOnly: asked.fromFork === true });
  const given = file === CONFIG_NAME ? asked : { ...asked, config: file };
  const { workTree, base } = revisions;
  const flags = checkedFlags(flagsWith(given, config));
  const usesApps = !namesInput(given) && config.apps.length > 0;
  if (usesApps && (flags.out !== undefined || flags.destroy))
    onlyEntry(given, config, flags.destroy ? '--destroy' : '--out');
  const entries: (RunFlags & { readonly name?: string })[] = usesApps
    ? chosenEntries(given, config, discovered)
    : [flags];
  const sources = sourcesOf(revisions, sourceOptionsOf(entries, given, revisions));

  const both = [workTree, ...(base ? [base] : [])];
  const baseFlagsOf = (own: RunFlags & { readonly name?: string }): typeof own => {
    const entry = atBase?.apps.find(({ name }) => name === own.name);
    const before = atBase && (entry || !own.name) ? flagsWith(given, atBase, entry) : undefined;
    return before && namesInput(before)
      ? { ...before, name: own.name, context: own.context, follow: own.follow }
      : own;
  };
  const written =
    atBase && [undefined, ...atBase.apps].map((entry) => flagsWith(given, atBase, entry)).filter(namesInput);
  const vouched = sources.isUntrusted
    ? new Set(written?.flatMap((each) => pathsOf(inputOf(each, both))))
    : undefined;
  const apps = entries.map((each) => followedAppOf(each, both, base && vouched, discovered));
  const run = {
    apps,
    appsAtBase: base && entries.map((each) => followedAppOf(baseFlagsOf(each), both, undefined, discovered)),
    addedApps:
      atBase &&
      entries.flatMap(({ name }) => (name && !atBase.apps.some((entry) => entry.name === name) ? name : [])),
    only: flags.app ?? [],
    allApps: flags.allApps === true,
    sources,
    trustedContexts: atBase?.apps.flatMap((entry) => textAt(entry, 'context') ?? []) ?? [],
    notices: discovered?.notices ?? [],
    hasNoCharts: discovered?.hasCharts === false,
    listsApps: discovered !== undefined,
    incomplete: incomplete.filter(({ app }) => apps.some(({ name }) => name === app)),
  };
  return { run, entries, revisions, flags, config };
}

/** The objects to take as existing, by the key of a cluster. */
async function assumedObjectsOf(
  entries: readonly RunFlags[],
  given: RunFlags,
  revision: Revision,
): Promise<Run['assumedIn']> {
  const loaded = [...groupBy(entries, ({ context = '' }) => context)].map(async ([context, own]) => {
    const paths = unique(own.flatMap(({ assume = [] }) => assume));
    const manifests = await loadFiles(paths, revision, given.assume === undefined);
    return [
      context || undefined,
      manifests.map((manifest) => placed(manifest, own[0].namespace ?? 'default')),
    ] as const;
  });
  const assumed = new Map(await Promise.all(loaded));
  // A cluster that a followed app deploys to gets what is assumed for its hub.
  return (key) =>
    assumed.get(key.split(' → ')[0] || given.context) ??
    assumed.get(undefined) ??
    (assumed.size === 1 ? [...assumed.values()].flat() : []);
}

/** For a command that finds and follows the apps, and plans nothing. */
export async function runWithoutCluster(
  given: RunFlags,
): Promise<Settings<RunFlags> & { readonly run: Run<RenderClusters> }> {
  installMissingPrograms({ offline: given.offline === true, note });
  const { run, entries, revisions, flags, config } = await appsOf({
    discover: true,
    follow: true,
    sandbox: true,
    ...given,
  });
  for (const { message } of run.notices) note(message);
  const assumedIn = await assumedObjectsOf(entries, given, revisions.workTree);
  return { run: { ...run, clusters: NO_CLUSTERS, assumedIn }, flags, config };
}

export async function runOf(given: RunFlags): Promise<Settings<RunFlags> & { readonly run: Run }> {
  const { run, entries, revisions, flags, config } = await appsOf(given);
  const { workTree, base } = revisions;
  const readOnly = (flags.simulate === true && !flags.sandbox) || flags.readOnly === true;
  if (readOnly && flags.out !== undefined)
    throw new UserError(
      "--out saves a plan to apply, and a replica's is for review. Leave out --read-only, or pass --read-only=false.",
    );
  refuseIdleFlags(given, { ...flags, readOnly });
  const assumedIn = await assumedObjectsOf(entries, given, workTree);
  const isSeveral = run.apps.length > 1 || run.apps.some(({ follow }) => follow);
  const loadCrds = (paths: readonly string[]): Promise<Manifest[]> =>
    loadFiles(paths, workTree, given.crds === undefined);
  const clusters = await clustersOf(
    { ...flags, readOnly },
    {
      startsAtOnce: isSeveral && (!base || run.allApps || seemsToChangeObjects(workTree, base)),
      entries: entries[0] === flags ? [] : entries,
      loadCrds,
    },
  );
  return { run: { ...run, clusters, assumedIn }, flags, config };
}

/** For a command that takes exactly one app, from the work tree. */
export async function renderOneApp(
  flags: Parameters<typeof appOf>[0],
  target: RenderTarget,
  { isDiff = false, onAccess }: Pick<RepositoryOptions, 'onAccess'> & { readonly isDiff?: boolean } = {},
): Promise<RenderedApp> {
  const near = [...(flags.filename ?? []), flags.kustomize, flags.chart].find(Boolean) ?? '.';
  const revisions = await openRepository({ near, isConfined: false, onAccess });
  return renderAlone(appOf(flags, [revisions.workTree], isDiff), target, revisions);
}
