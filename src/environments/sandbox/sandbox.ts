// A throwaway control plane that holds the base revision, as each app's deployer would have left it.
import { capabilitiesOf } from '../../cluster/capabilities.ts';
import type { TransportOptions } from '../../cluster/http/transport.ts';
import { apiVersionsOf, type Capabilities } from '../../model/capabilities.ts';
import { lazily, unique } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { digestOf } from '../../model/digest.ts';
import { UserError } from '../../model/errors.ts';
import { isKind } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { PackageSource } from '../../plan/package-source.ts';
import { runProgram } from '../../system/program.ts';
import type { Binaries } from '../control-plane/binaries.ts';
import { binaryCache } from '../control-plane/binary-cache.ts';
import { installerFor } from '../control-plane/installer.ts';
import { type PlanningPlane, startPlanningPlane } from '../control-plane/planning-plane.ts';
import type { ClusterChange, Environment, Prepared, Progress } from '../environment.ts';
import type { Catalogue } from './catalogue.ts';
import { contentsOf, objectsOf } from './contents.ts';
import { type FilledSandbox, fillSandbox } from './fill.ts';
import { planKinds } from './kinds.ts';
import { networkFor, type ServiceNetwork } from './network.ts';
import { planningIn } from './prepare.ts';
import { loadSchemaCheck, type SchemaCheck } from './schema-check.ts';

/** What the user has said about the cluster that the sandbox stands for. */
export interface SandboxOptions extends TransportOptions {
  binaries(): Promise<Binaries>;
  readonly apiServerFlags: readonly string[];
  /** More APIs for charts to see. */
  readonly apiVersions: readonly string[];
  /** The CRDs that the live cluster has from elsewhere. */
  crds(): Promise<readonly Manifest[]>;
  readonly catalogue: Catalogue;
  readonly progress: Progress;
}

/** Nothing watches a sandbox, and the cache would decode each object and CRD once more. */
const NO_WATCH_CACHE = '--watch-cache=false';

const objectsIn = (sources: readonly PackageSource[]): KubeObject[] =>
  sources.flatMap(({ manifests }) => manifests.map(({ object }) => object));

interface Filling {
  readonly change: ClusterChange;
  readonly sandbox: FilledSandbox;
  readonly checkSchemas: SchemaCheck;
  /** A plan has replaced one of the base's CRDs with the branch's. */
  isAltered: boolean;
}

export function sandboxEnvironment(options: SandboxOptions): Environment {
  const { crds, catalogue, progress, concurrency } = options;
  let started: Promise<PlanningPlane> | undefined;
  let filling: Filling | undefined;

  async function start(network?: ServiceNetwork): Promise<PlanningPlane> {
    const binaries = await options.binaries();
    const apiServerFlags = [NO_WATCH_CACHE, ...options.apiServerFlags, ...(network?.apiServerFlags ?? [])];
    return progress('Starting the sandbox', () =>
      startPlanningPlane(binaries, { ...network, concurrency, apiServerFlags }).catch((error: unknown) => {
        const advice = `\nCheck that this version of Kubernetes takes ${options.apiServerFlags.join(' ')}.`;
        throw error instanceof UserError && options.apiServerFlags.length > 0
          ? new UserError(error.message + advice, { cause: error })
          : error;
      }),
    );
  }
  const plane = (network?: ServiceNetwork): Promise<PlanningPlane> => (started ??= start(network));

  async function close(): Promise<void> {
    const running = await started?.catch(() => undefined);
    [started, filling] = [undefined, undefined];
    await running?.stop();
  }

  // With these kept, charts can be rendered while the sandbox starts.
  const builtIn = lazily(async () => {
    const name = ['capabilities', ...options.apiServerFlags.map((flag) => digestOf(flag).slice(0, 16))].join(
      '-',
    );
    const { kept, keep } = binaryCache<Capabilities>(await options.binaries(), name);
    return kept ?? keep(capabilitiesOf((await plane()).cluster));
  });

  /** A run that plans nothing still names the version, and no server is started for that. */
  async function version(): Promise<string> {
    if (started) return (await builtIn()).version;
    const binaries = await options.binaries();
    const { kept, keep } = binaryCache<string>(binaries, 'version');
    if (kept) return kept;
    const printed = /v\d\S*/.exec((await runProgram(binaries.apiServer, ['--version'])).stdout.toString());
    return printed ? keep(printed[0]) : (await builtIn()).version;
  }

  async function fill(change: ClusterChange): Promise<Filling> {
    const around = change.neighbours.flatMap(({ rendered, matters }) =>
      rendered.manifests.filter((each) => matters(each)),
    );
    const network = networkFor(
      [...objectsIn(change.bases), ...[...around, ...change.assumed].map(({ object }) => object)],
      objectsIn(change.apps),
    );
    // The sandbox starts before the apps are rendered, and the Service ranges are among its flags.
    if (network || filling) await close();
    const [given, running] = [await crds(), await plane(network)];
    return progress('Setting up the sandbox', async () => {
      const draft = await contentsOf(change, given, running.cluster);
      const kinds = planKinds(draft);
      const planned = objectsOf([...draft.deployed.filter(({ app }) => app !== undefined), ...draft.branch]);
      const [sandbox, checkSchemas] = await Promise.all([
        fillSandbox(running, kinds, draft, (cluster) => contentsOf(change, given, cluster)),
        loadSchemaCheck(kinds.standIns, planned, catalogue),
      ]);
      return (filling = { change, sandbox, checkSchemas, isAltered: false });
    });
  }

  async function preparedFrom(filled: Filling): Promise<Prepared> {
    const { change, sandbox, checkSchemas } = filled;
    const planning = planningIn(sandbox, checkSchemas);
    const installer = installerFor(Promise.resolve(sandbox.session));
    const message = `This is a plan against a sandbox that ${change.bases.length > 0 ? 'holds the base revision' : 'is empty'}, not against the live cluster. Its drift, other objects, webhooks and controllers are not seen.`;
    return {
      ...planning,
      coverage: { hasLiveObjects: false, hasUntouchedApps: !change.hasUntouched },
      surroundings: planning.cluster,
      notices: async () => [{ code: 'sandbox', message }, ...catalogue.notices()],
      assumed: [],
      binaries: await options.binaries(),
      install: {
        takes: installer.takes,
        install(action, isPlanned) {
          filled.isAltered ||= isKind(action.id, CRD) && action.type === 'Update';
          return installer.install(action, isPlanned);
        },
      },
    };
  }

  return {
    existing: undefined,
    cluster: async () => (await plane()).cluster,
    info: async () => ({ context: 'sandbox', server: 'sandbox', version: await version() }),
    namespace: async () => 'default',
    async capabilities() {
      const { version, apiVersions } = await builtIn();
      const defined = apiVersionsOf(resourcesDefinedBy((await crds()).map(({ object }) => object)));
      return { version, apiVersions: unique([...apiVersions, ...defined, ...options.apiVersions]) };
    },
    prepare: async (change) => preparedFrom(await fill(change)),
    prepareBase: async (change) =>
      preparedFrom(filling?.change === change && !filling.isAltered ? filling : await fill(change)),
    close,
  };
}
