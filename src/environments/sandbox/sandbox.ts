// A throwaway control plane that holds the base revision, as each app's deployer would have left it.
import { capabilitiesOf } from '../../cluster/capabilities.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Session } from '../../cluster/connect.ts';
import type { TransportOptions } from '../../cluster/http/transport.ts';
import { flatten } from '../../model/action.ts';
import { apiVersionsOf, type Capabilities } from '../../model/capabilities.ts';
import { indexBy, lazily } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { describeId, idOf, isKind, keyOf } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';
import { describeSource, type Manifest } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { type DesiredObject, resolveDesiredObjects } from '../../plan/desired-objects.ts';
import type { PackageSource } from '../../plan/package-source.ts';
import type { Package } from '../../plan/rules.ts';
import { serverSideRules, withoutInventory } from '../../plan/server-side.ts';
import { uncheckedRights } from '../../plan/service-account.ts';
import type { Binaries } from '../control-plane/binaries.ts';
import { binaryCache } from '../control-plane/binary-cache.ts';
import { installerFor } from '../control-plane/installer.ts';
import { type PlanningPlane, startPlanningPlane } from '../control-plane/planning-plane.ts';
import type { ClusterChange, Environment, Prepared, Progress } from '../environment.ts';
import { createAssumed, seed } from './seed.ts';
import { cannotBeHeld, compareUnheld } from './unheld-objects.ts';

export interface SandboxOptions extends TransportOptions {
  /** The CRDs that the live cluster has from elsewhere. */
  crds(): Promise<readonly Manifest[]>;
  readonly progress: Progress;
  binaries(): Promise<Binaries>;
}

async function start({ progress, binaries, concurrency }: SandboxOptions): Promise<PlanningPlane> {
  const programs = await binaries();
  return progress('Starting the sandbox', () => startPlanningPlane(programs, { concurrency }));
}

/** The objects of --crds and --assume that no app has itself. */
function givenPackage(manifests: readonly Manifest[], packages: readonly Package[]): Package {
  const own = new Set(packages.flatMap((each) => each.manifests.map(({ object }) => keyOf(idOf(object)))));
  const distinct = indexBy(manifests, ({ object }) => keyOf(idOf(object)));
  return {
    manifests: [...distinct].filter(([key]) => !own.has(key)).map(([, manifest]) => manifest),
    namespace: 'default',
    rules: serverSideRules('kubectl', 'kubectl', false),
    ...withoutInventory(),
  };
}

const packagesOf = async (
  apps: readonly PackageSource[],
  cluster: Cluster,
): Promise<(Package | UserError)[]> =>
  Promise.all(apps.map((rendered) => orUserError(rendered.assumeInventory(undefined, cluster))));
const isPackage = (given: Package | UserError | undefined): given is Package =>
  given !== undefined && !(given instanceof UserError);

async function prepareSandbox(
  { apps, bases, neighbours, assumed, hasUntouched }: ClusterChange,
  crds: readonly Manifest[],
  session: Session,
): Promise<Prepared> {
  const empty = session.cluster;
  const [before, after] = await Promise.all([packagesOf(bases, empty), packagesOf(apps, empty)]);
  const around = (
    await packagesOf(
      neighbours.map(({ rendered }) => rendered),
      empty,
    )
  ).flatMap((whole, index) =>
    isPackage(whole)
      ? [{ ...whole, manifests: whole.manifests.filter((manifest) => neighbours[index]?.matters(manifest)) }]
      : [],
  );
  const deployed = before.filter(isPackage);
  const given = givenPackage([...crds, ...assumed], [...deployed, ...after.filter(isPackage)]);
  const all = [given, ...deployed, ...around];
  await createAssumed(all, after.filter(isPackage), empty.mapper, session);
  const { cluster: seededCluster, seeded } = await seed(all, session);
  const cluster = { ...seededCluster, info: { ...seededCluster.info, server: 'sandbox' } };

  const [givenSeeds = []] = seeded;
  if (givenSeeds instanceof UserError) throw givenSeeds;
  const refused = givenSeeds.find(({ desiredObject, problem }) => problem && isKind(desiredObject.id, CRD));
  if (refused?.problem)
    throw new UserError(
      `${describeSource(refused.desiredObject.source)}: ${describeId(refused.desiredObject.id)} cannot be loaded: ${flatten(refused.problem).message}`,
    );

  const seedsOf = new Map(all.map((each, index) => [each, seeded[index]]));
  const atBase = new Map(bases.map(({ app }, index) => [app.name, before[index]]));
  const unheld = indexBy(
    seeded.flatMap((each) => (Array.isArray(each) ? each.filter(({ problem }) => problem) : [])),
    ({ desiredObject }) => keyOf(desiredObject.id),
  );
  const wanted = new Map<string, DesiredObject>();

  /** The server knows nothing of those members, so `compareUnheld` tells what becomes of them. */
  const withoutUnheld = (given: Package): Package => ({
    ...given,
    serviceAccount: undefined,
    inventory: {
      ...given.inventory,
      members: given.inventory.members.filter((id) => cluster.mapper.preferred(id) && !unheld.has(keyOf(id))),
    },
  });

  async function unitFor(rendered: PackageSource): ReturnType<Prepared['unitFor']> {
    const base = atBase.get(rendered.app.name);
    const seeds = isPackage(base) ? seedsOf.get(base) : base;
    const [held, own] = [false, true].map((hasProblem) =>
      Array.isArray(seeds) ? seeds.filter(({ problem }) => Boolean(problem) === hasProblem) : [],
    );
    const previous = held?.map(({ desiredObject }) => desiredObject).filter(({ implied }) => !implied);
    const made = await rendered.assumeInventory(
      base && previous,
      cluster,
      isPackage(base) ? base : undefined,
    );
    if (rendered.app.intent === 'apply')
      for (const each of await resolveDesiredObjects(made, cluster.mapper)) wanted.set(keyOf(each.id), each);
    const broken = (own ?? []).filter(
      ({ desiredObject, problem }) =>
        problem?.type === 'Error' && !cannotBeHeld(desiredObject.id, problem, cluster.mapper),
    );
    const why =
      seeds instanceof UserError
        ? seeds.message
        : `${enumerate(broken.map(({ desiredObject }) => describeId(desiredObject.id)))}.`;
    const notices = noticeIf(
      seeds instanceof UserError || broken.length > 0,
      'base-not-applied',
      `The base's version could not be applied in the sandbox: ${why}`,
    );
    return {
      // A sandbox has none of the cluster's roles.
      package: {
        ...withoutUnheld(made),
        predecessor: made.predecessor && withoutUnheld(made.predecessor),
        notices: [
          ...notices,
          ...made.notices,
          ...(made.serviceAccount ? [uncheckedRights(made.serviceAccount, 'this is a sandbox')] : []),
        ],
      },
      finish: (actions) =>
        compareUnheld(
          actions,
          { all: unheld, own: own ?? [], wanted },
          cluster.mapper,
          (made.predecessor ?? made).rules,
        ),
    };
  }

  const message = `This is a plan against a sandbox that ${bases.length > 0 ? 'holds the base revision' : 'is empty'}, not against the live cluster. Its drift, other objects, webhooks and controllers are not seen.`;
  return {
    cluster,
    coverage: { hasLiveObjects: false, hasUntouchedApps: !hasUntouched },
    finish: (actions) => actions,
    surroundings: cluster,
    notices: async () => [{ code: 'sandbox', message }],
    assumed: [],
    install: installerFor(Promise.resolve(session)),
    unitFor,
  };
}

export function sandboxEnvironment(options: SandboxOptions): Environment {
  let started: Promise<PlanningPlane> | undefined;
  const session = (): Promise<PlanningPlane> => (started ??= start(options));
  const { crds } = options;
  // With these kept, charts can be rendered while the sandbox starts.
  const builtIn = lazily(async () => {
    const { kept, keep } = binaryCache<Capabilities>(await options.binaries(), 'capabilities');
    return kept ?? keep(capabilitiesOf((await session()).cluster));
  });
  return {
    existing: undefined,
    cluster: async () => (await session()).cluster,
    info: async () => ({ context: 'sandbox', server: 'sandbox', version: (await builtIn()).version }),
    namespace: async () => 'default',
    async capabilities() {
      const { version, apiVersions } = await builtIn();
      return {
        version,
        apiVersions: [
          ...apiVersions,
          ...apiVersionsOf(resourcesDefinedBy((await crds()).map(({ object }) => object))),
        ],
      };
    },
    async prepare(change) {
      const [given, running] = [await crds(), await session()];
      const prepared = await options.progress('Setting up the sandbox', () =>
        prepareSandbox(change, given, running),
      );
      return { ...prepared, binaries: await options.binaries() };
    },
    prepareBase: async () => undefined,
    async close() {
      const running = await started?.catch(() => undefined);
      started = undefined;

      await running?.stop();
    },
  };
}
