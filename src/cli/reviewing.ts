// `plan --base` and `plan --sandbox`.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Writer } from '../cluster/changes.ts';
import { type Cluster, openCluster } from '../cluster/cluster.ts';
import { connect, type Session } from '../cluster/connect.ts';
import { lookupIn } from '../cluster/lookup.ts';
import { type Config, NO_CONFIG, withBaseRules } from '../config/config.ts';
import { withImpact } from '../impact/impact.ts';
import { openInventory } from '../inventory/open.ts';
import { formerMembers } from '../inventory/ownership.ts';
import { type Located, locateInventory } from '../inventory/reference.ts';
import { confineInput, confinePath } from '../manifests/confinement.ts';
import { CONFIG_NAME } from '../manifests/files.ts';
import type { Capabilities } from '../manifests/helm.ts';
import { loadInput, mapPaths, pathsOf } from '../manifests/input.ts';
import { loadFiles, STDIN } from '../manifests/load.ts';
import { UserError } from '../model/errors.ts';
import type { Manifest } from '../model/object.ts';
import type { Plan } from '../model/plan.ts';
import { enumerate } from '../model/words.ts';
import { resolveDesiredObjects } from '../plan/desired-objects.ts';
import { withCauses } from '../run/causes.ts';
import { findBinaries } from '../sandbox/binaries.ts';
import { startControlPlane } from '../sandbox/control-plane.ts';
import { rehearse } from '../sandbox/seed.ts';
import { openRevision, type Revision } from '../sources/revision.ts';
import { isWithin, repositoryOf } from '../system/repository.ts';
import { type CheckFlags, flagName, type ReviewFlags } from './flags.ts';
import {
  capabilitiesOf,
  inputOf,
  optionsOf,
  type PlanFlags,
  planForGates,
  planOpened,
  refuseEmpty,
  settingsFor,
  wantedOf,
  withInputNotices,
} from './planning.ts';
import { readConfig, type Settings } from './settings.ts';
import { note, withProgress } from './terminal.ts';

type Flags = PlanFlags & CheckFlags & ReviewFlags;

const LIVE_ONLY = ['kubeconfig', 'context', 'server', 'token', 'as', 'asGroup', 'destroy'] as const;

async function startSandbox(flags: Flags): Promise<Session> {
  const live = LIVE_ONLY.find((name) => flags[name] !== undefined);
  if (live)
    throw new UserError(`${flagName(live)} is about a live cluster, and cannot be used with --sandbox.`);
  const binaries = await findBinaries(process.env, note);
  const apiServerFlags = ['--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook'];
  const { kubeconfig } = await withProgress('Starting the sandbox', () =>
    startControlPlane(binaries, { apiServerFlags }),
  );
  return connect({ kubeconfig, namespace: flags.namespace, concurrency: flags.concurrency });
}

/** A fault at the base is told with the revision's name in place of the scratch directory's. */
async function atBase<T>(revision: Revision, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw error instanceof UserError
      ? error.reworded((message) => `in the base revision: ${revision.explain(message)}`)
      : error;
  }
}

async function planAgainstBase(
  wanted: Located,
  base: readonly Manifest[],
  cluster: Cluster,
  settings: Settings<Flags>,
  revision: Revision,
): Promise<Plan> {
  const real = await openInventory(wanted, cluster);
  const before = await atBase(revision, async () =>
    planOpened(await openInventory({ ...wanted, manifests: base }, cluster), cluster, settings),
  );
  const inventory = wanted.reference
    ? real
    : {
        ...formerMembers((await resolveDesiredObjects(base, cluster, false)).map(({ id }) => id)),
        manifests: real.manifests,
      };
  return withCauses(await planForGates(inventory, cluster, settings), before);
}

const rootIn =
  ({ tree }: Revision) =>
  (path: string): string | undefined =>
    isWithin(tree, resolve(path)) ? tree : repositoryOf(path);

async function baseConfig(revision: Revision, named: string | undefined): Promise<Config> {
  const file = revision.locate(named ?? CONFIG_NAME);
  if (!file && named && !existsSync(named))
    throw new UserError(`cannot read ${named}: it is neither in the work tree nor in the base revision.`);
  if (!file) return NO_CONFIG;
  return atBase(revision, () => {
    confinePath(file, rootIn(revision)(file));
    return readConfig(file);
  });
}

/** The result's config includes the base revision's gates and masks. */
export async function planReview(given: Settings<Flags>): Promise<{ plan: Plan; config: Config }> {
  const { flags } = given;
  const input = inputOf(flags);
  const paths = pathsOf(input);
  if (flags.base && paths.includes(STDIN))
    throw new UserError('--base cannot read stdin at another revision. Pass files, -k or --chart.');
  const revision = flags.base ? await openRevision(flags.base, paths[0] ?? '.') : undefined;
  const config = revision
    ? withBaseRules(given.config, await baseConfig(revision, flags.config))
    : given.config;
  // A path that the branch has removed is no mistake, and no failed renderer either.
  const gone = paths.filter((path) => !existsSync(path) && revision?.locate(path));
  const lenient = { ...flags, allowEmpty: flags.allowEmpty || gone.length > 0 };

  let connecting: Promise<Session> | undefined;
  const session = (): Promise<Session> =>
    (connecting ??= flags.sandbox ? startSandbox(flags) : connect(flags));
  const capabilities = async (): Promise<Capabilities> => capabilitiesOf((await session()).cluster, flags);
  const loaded = await loadInput(
    mapPaths(input, (path) => (gone.includes(path) ? undefined : path)),
    capabilities,
  );
  refuseEmpty(loaded, lenient);
  const earlier =
    revision &&
    (await atBase(revision, async () => {
      const located = mapPaths(input, revision.locate);
      await confineInput(located, rootIn(revision));
      return loadInput(located, capabilities);
    }));
  if (
    earlier &&
    loaded.leftOut.length > 0 &&
    earlier.manifests.length > loaded.manifests.length &&
    !flags.inventory
  ) {
    throw new UserError(
      `without -R, ${enumerate(loaded.leftOut, 3)} would be left out, and objects that moved there would show as deleted. Pass -R.`,
    );
  }
  const crds = await loadFiles(flags.crds ?? [], true);

  const { access, transport, cluster } = await session();
  const settings = settingsFor({ flags, config }, cluster, [
    ...loaded.manifests,
    ...(earlier?.manifests ?? []),
    ...crds.manifests,
  ]);
  const base = earlier && locateInventory(flags.inventory, earlier.manifests, cluster.namespace);
  const branch = wantedOf(loaded, cluster.namespace, lenient);
  const wanted = {
    ...branch,
    reference: branch.reference ?? (branch.manifests.length === 0 ? base?.reference : undefined),
  };
  const rehearsal = {
    reopen: () => openCluster(access, transport),
    writer: new Writer(transport),
    crds: crds.manifests,
    base: base?.manifests,
    branch: wanted.manifests,
    reference: wanted.reference,
    options: optionsOf(settings),
  };
  const plan = await (revision && base && !flags.sandbox
    ? planAgainstBase(wanted, base.manifests, cluster, settings, revision)
    : withProgress('Planning in the sandbox', async () =>
        withImpact(await rehearse(rehearsal), lookupIn(await rehearsal.reopen()), true),
      ));
  return { plan: withInputNotices(plan, loaded, settings.config), config: settings.config };
}
