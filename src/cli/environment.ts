// Turns the flags into the place where the dry-runs go.
import type { ConnectOptions } from '../cluster/connect.ts';
import type { Environment } from '../environments/environment.ts';
import { liveEnvironment } from '../environments/live.ts';
import type { SandboxOptions } from '../environments/sandbox/sandbox.ts';
import { lazily, remember, unique } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { idOf, isKind } from '../model/identity.ts';
import { CRD } from '../model/kinds.ts';
import type { Manifest } from '../model/object.ts';
import { type Clusters, liveClusters, sandboxClusters } from '../run/clusters.ts';
import { connectOptionsOf } from './app.ts';
import { flagName } from './flag.ts';
import type { ClusterFlags, FollowFlags, ReplicaFlags, ReviewFlags } from './flags.ts';
import { note, withProgress } from './terminal.ts';

/** The flags that describe a cluster, for a local API server that stands for it. */
export type ClusterDescription = Pick<ReplicaFlags, 'kubeVersion'> &
  Pick<ReviewFlags, 'featureGates' | 'runtimeConfig' | 'apiVersions' | 'crds' | 'schemas'>;

/** The flags of one entry of the config's `apps`, laid over the defaults. */
export interface EntryCluster extends ClusterDescription {
  readonly context?: string;
}

/** The config may describe a cluster that a plan then asks itself. On the command line that is a mistake. */
export function refuseIdleFlags(
  given: ClusterDescription,
  { sandbox, readOnly }: { sandbox?: boolean; readOnly?: boolean },
): void {
  const local = (['kubeVersion', 'featureGates', 'runtimeConfig'] as const).find(
    (name) => given[name] !== undefined,
  );
  if (local && !sandbox && !readOnly)
    throw new UserError(
      `${flagName(local)} is for a local API server. Pass --read-only or --sandbox as well.`,
    );
  const sandboxed = (['apiVersions', 'schemas'] as const).find((name) => given[name] !== undefined);
  if (sandboxed && !sandbox)
    throw new UserError(
      `${flagName(sandboxed)} tells the sandbox what a live cluster knows itself. Pass --sandbox as well.`,
    );
}

/** The entries of one context deploy to one cluster, so what any of them says holds for it. */
export function descriptionOf(
  context: string,
  flags: ClusterDescription,
  entries: readonly EntryCluster[],
): ClusterDescription {
  const own = entries.filter((entry) => (entry.context ?? '') === context);
  const all = own.length > 0 ? own : [flags];
  const [kubeVersion = flags.kubeVersion, other] = unique(all.map((each) => each.kubeVersion)).filter(
    (version) => version !== undefined && version !== flags.kubeVersion,
  );
  if (other)
    throw new UserError(
      `the config's apps give one cluster the kubeVersion ${kubeVersion} and ${other}. Make them agree, or give each cluster its own context.`,
    );
  const listOf = (name: Exclude<keyof ClusterDescription, 'kubeVersion'>): string[] =>
    unique(all.flatMap((each) => each[name] ?? []));
  return {
    kubeVersion,
    featureGates: listOf('featureGates'),
    runtimeConfig: listOf('runtimeConfig'),
    apiVersions: listOf('apiVersions'),
    crds: listOf('crds'),
    schemas: listOf('schemas'),
  };
}

/** As in kube-apiserver and helm, one value may hold several, with commas between them. */
function itemsOf(
  flag: string,
  values: readonly string[] | undefined,
  form: RegExp,
  example: string,
): string[] {
  const items = (values ?? [])
    .flatMap((value) => value.split(',').map((item) => item.trim()))
    .filter(Boolean);
  const bad = items.find((item) => !form.test(item));
  if (bad) throw new UserError(`${flag}: cannot read "${bad}". Write it like ${example}.`);
  return items;
}

export function apiServerFlagsOf({ featureGates, runtimeConfig }: ClusterDescription): string[] {
  const flagOf = (flag: string, ...rest: [readonly string[] | undefined, RegExp, string]): string[] => {
    const items = itemsOf(flag, ...rest);
    return items.length > 0 ? [`${flag}=${items.join()}`] : [];
  };
  return [
    ...flagOf('--feature-gates', featureGates, /^(?:\w+:)?\w+=(?:true|false)$/i, 'HPAScaleToZero=true'),
    ...flagOf(
      '--runtime-config',
      runtimeConfig,
      /^[\w.-]+(?:\/[\w.-]+){0,2}(?:=(?:true|false))?$/,
      'resource.k8s.io/v1beta1=true',
    ),
  ];
}

const loadVersions = (): Promise<typeof import('../environments/control-plane/versions.ts')> =>
  import('../environments/control-plane/versions.ts');

/** Opens a live cluster, or with --read-only its replica. `describe` tells what is known of a context's cluster. */
export async function openerFor(
  flags: ReplicaFlags,
  describe: (context: string | undefined) => ClusterDescription = () => flags,
): Promise<(connection: ConnectOptions) => Environment> {
  if (!flags.readOnly) return liveEnvironment;
  const [{ replicaEnvironment }, { parseKubeVersion }] = await Promise.all([
    import('../environments/replica/environment.ts'),
    loadVersions(),
  ]);
  return (connection) => {
    const description = describe(connection.context);
    const minor =
      description.kubeVersion === undefined ? undefined : parseKubeVersion(description.kubeVersion);
    return replicaEnvironment(connection, { minor, apiServerFlags: apiServerFlagsOf(description), note });
  };
}

type RunFlags = ClusterFlags & ReplicaFlags & ReviewFlags & Pick<FollowFlags, 'offline'>;

export interface ClusterOptions {
  /** A sandbox starts while the apps are rendered. */
  readonly startsAtOnce: boolean;
  /** Those of the config's `apps` that the run has. */
  readonly entries: readonly EntryCluster[];
  readonly loadCrds: (paths: readonly string[]) => Promise<Manifest[]>;
}

async function sandboxesOf(
  flags: RunFlags,
  { startsAtOnce, entries, loadCrds }: ClusterOptions,
): Promise<Clusters> {
  const [
    { sandboxEnvironment },
    { catalogueLocations, openCatalogue },
    { findBinaries },
    { binariesOfVersion, parseKubeVersion },
  ] = await Promise.all([
    import('../environments/sandbox/sandbox.ts'),
    import('../environments/sandbox/catalogue.ts'),
    import('../environments/control-plane/binaries.ts'),
    loadVersions(),
  ]);
  function optionsOf(description: ClusterDescription): SandboxOptions {
    const { kubeVersion, apiVersions, crds = [], schemas } = description;
    const minor = kubeVersion === undefined ? undefined : parseKubeVersion(kubeVersion);
    return {
      binaries: lazily(() =>
        minor === undefined ? findBinaries(process.env, note) : binariesOfVersion(minor, process.env, note),
      ),
      apiServerFlags: apiServerFlagsOf(description),
      apiVersions: itemsOf(
        '--api-versions',
        apiVersions,
        /^[\w.-]+(?:\/[\w.-]+){0,2}$/,
        'route.openshift.io/v1',
      ),
      crds: lazily(async () => (await loadCrds(crds)).filter(({ object }) => isKind(idOf(object), CRD))),
      catalogue: openCatalogue(catalogueLocations(schemas, process.env), {
        offline: flags.offline === true,
        env: process.env,
      }),
      concurrency: flags.concurrency,
      progress: withProgress,
    };
  }
  const openers = new Map<string, () => Environment>();
  const openerOf = (context: string): (() => Environment) => {
    const description = descriptionOf(context, flags, entries);
    return remember(openers, JSON.stringify(description), () => {
      const options = optionsOf(description);
      return () => sandboxEnvironment(options);
    });
  };
  // A bad description ends the run now, and not as the failure of one app.
  const contexts = entries.length > 0 ? entries.map(({ context = '' }) => context) : [''];
  contexts.forEach(openerOf);
  return sandboxClusters(openerOf, startsAtOnce ? contexts[0] : undefined);
}

export async function clustersOf(flags: RunFlags, options: ClusterOptions): Promise<Clusters> {
  if (flags.sandbox) return sandboxesOf(flags, options);
  const open = await openerFor(flags, (context = '') => descriptionOf(context, flags, options.entries));
  return liveClusters(connectOptionsOf(flags), open);
}
