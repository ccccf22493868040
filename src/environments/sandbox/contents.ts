// What a sandbox is filled with, and what is then planned in it.
import type { Cluster } from '../../cluster/cluster.ts';
import { indexBy } from '../../model/collections.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { idOf, keyOf } from '../../model/identity.ts';
import type { Json } from '../../model/json.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { PackageSource } from '../../plan/package-source.ts';
import type { Package } from '../../plan/rules.ts';
import { serverSideRules, withoutInventory } from '../../plan/server-side.ts';
import type { ClusterChange } from '../environment.ts';

/** One package of the cluster. */
export interface SandboxPackage {
  /** Undefined for what is not planned: an untouched app, and the objects of --crds and --assume. */
  readonly app: string | undefined;
  readonly package: Package;
}

export interface SandboxContents {
  /** What the sandbox starts with. */
  readonly deployed: readonly SandboxPackage[];
  readonly branch: readonly SandboxPackage[];
  /** The objects of --crds and --assume. It is the first of `deployed`. */
  readonly given: Package;
  /** By app, why its deployer refuses the base's version as a whole. */
  readonly baseErrors: ReadonlyMap<string, UserError>;
}

/** With the hooks, which are planned and never deployed here. */
export const manifestsAndHooks = ({ manifests, hooks = [] }: Package): Manifest[] => [...manifests, ...hooks];

export const objectsOf = (packages: readonly SandboxPackage[]): KubeObject[] =>
  packages.flatMap((each) => manifestsAndHooks(each.package).map(({ object }) => object));

/** The objects of --crds and --assume that no app has itself. */
function givenPackage(manifests: readonly Manifest[], apps: readonly SandboxPackage[]): Package {
  const own = new Set(
    apps.flatMap((each) => each.package.manifests.map(({ object }) => keyOf(idOf(object)))),
  );
  const distinct = indexBy(manifests, ({ object }) => keyOf(idOf(object)));
  return {
    manifests: [...distinct].filter(([key]) => !own.has(key)).map(([, manifest]) => manifest),
    namespace: 'default',
    rules: serverSideRules('kubectl', 'kubectl', false),
    ...withoutInventory(),
  };
}

/** A deployer asks `cluster` which kinds have namespaces, so the result changes when that learns new kinds. */
export async function contentsOf(
  { apps, bases, neighbours, assumed }: ClusterChange,
  crds: readonly Manifest[],
  cluster: Cluster,
): Promise<SandboxContents> {
  const baseErrors = new Map<string, UserError>();
  const packagesOf = async (sources: readonly PackageSource[]): Promise<SandboxPackage[]> => {
    const made = await Promise.all(
      sources.map((each) => orUserError(each.assumeInventory(undefined, cluster))),
    );
    return sources.flatMap(({ app }, index) => {
      const each = made[index];
      if (each instanceof UserError && sources === bases) baseErrors.set(app.name, each);
      return !each || each instanceof UserError ? [] : [{ app: app.name, package: each }];
    });
  };
  const around = neighbours.map(async ({ rendered, matters }) =>
    (await packagesOf([rendered])).map(({ package: whole }) => ({
      app: undefined,
      package: { ...whole, manifests: whole.manifests.filter((each) => matters(each)), hooks: [] },
    })),
  );
  const [before, branch, ...others] = await Promise.all([
    packagesOf(bases),
    packagesOf(apps.filter(({ app }) => app.intent === 'apply')),
    ...around,
  ]);
  const given = givenPackage([...crds, ...assumed], [...before, ...branch]);
  return {
    deployed: [{ app: undefined, package: given }, ...before, ...others.flat()],
    branch,
    given,
    baseErrors,
  };
}

/** Equal for two manifests that their deployers send alike. */
export function writeOf({ rules }: Package, object: KubeObject): Json {
  const desired = rules.mark(object);
  const request = rules.request(desired, undefined);
  return [request.type, 'manager' in request ? request.manager : null, desired];
}
