// An app, and the interface behind which each tool that can deploy one stands.
//
// A deployer works in three steps. `resolve` reads all that the app needs into a job, which is plain data. `render`
// makes manifests of the job, and can read nothing else. `packager` says how the tool would deploy those.
import type { Cluster } from '../cluster/cluster.ts';
import type { InventoryName } from '../cluster/inventory/name.ts';
import type { Capabilities } from '../model/capabilities.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import type { Notice } from '../model/finding.ts';
import { describeId, type GroupKind, idOf, type ObjectId, type Resource } from '../model/identity.ts';
import type { Json } from '../model/json.ts';
import { ABSENT, type Found, foundValue, type Lookup } from '../model/lookup.ts';
import type { KubeObject, Manifest, Source } from '../model/object.ts';
import type { Selector } from '../model/selector.ts';
import { asSentence } from '../model/words.ts';
import type { PackageSource } from '../plan/package-source.ts';
import type { CacheUse } from '../renderers/cache.ts';
import type { InputPaths } from '../renderers/input-paths.ts';
import type { Input } from '../renderers/input.ts';
import type { ProgramSettings } from '../renderers/program-settings.ts';
import { Variant } from '../renderers/variants.ts';
import type { SourceAccess } from '../sources/access.ts';
import type { GitRevision } from '../sources/git.ts';
import type { Files } from '../sources/tree.ts';

/** An input, a deployer and a destination. It is plain data, made from the flags, the config or a declaration. */
export interface App {
  readonly name: string;
  /** A key of the registry. */
  readonly deployer: string;
  /** With a declaration as well, it takes the place of the source that the declaration names. */
  readonly input: InputPaths;
  /** The object that declares it, such as an Application. */
  readonly declaration?: Manifest;
  /** Where the deployer keeps its record of the app. */
  readonly inventory?: InventoryName;
  readonly destination: Destination;
  readonly intent: 'apply' | 'destroy';
  readonly overrides: Overrides;
  /** Set if the apps that its objects declare are planned too. They inherit it. */
  readonly follow?: Following;
  /** It deploys the directory that the user has named. So it is read from the work tree, whichever branch it follows. */
  readonly isRoot?: boolean;
  /** For an app that no object declares, the names of those that are deployed before it. */
  readonly after?: readonly string[];
}

export interface Following {
  /** What stands before the names of the followed apps. */
  readonly prefix: string;
  /** The sources that are taken for this repository, although no remote says so. See `SourcePath.source`. */
  readonly ownSources: readonly string[];
}

export interface Destination {
  readonly context?: string;
  readonly namespace?: string;
  /** Another cluster than the one that has the app's declaration, by its name or its address. */
  readonly cluster?: { readonly name?: string; readonly server?: string };
}

/** What the user asks of the deployer, beyond its defaults. */
export interface Overrides {
  readonly manager?: string;
  readonly force?: boolean;
  readonly allowReplace?: boolean;
  readonly allowEmpty?: boolean;
  readonly prune?: boolean;
  /** For kubectl's `--prune`, as `GROUP/VERSION/KIND`. */
  readonly pruneAllowlist?: readonly string[];
  readonly policy?: Policy;
  readonly selector?: Selector;
  /** For kubectl. Without it, that goes by how each object was applied last. */
  readonly serverSide?: boolean;
  /** Plan with Secrets' values even where they cannot be masked. */
  readonly showSecrets?: boolean;
  /** The apps that it declares inherit these. */
  readonly programs?: ProgramSettings;
}

/** Which live objects may be taken over: only ours, also nobody's, or any. */
export const POLICIES = ['strict', 'adopt', 'force-adopt'] as const;
export type Policy = (typeof POLICIES)[number];

/** Objects that a deployer reads, such as a ConfigMap of variables: from this change, else the cluster, else --assume. */
export interface ObjectFinder {
  find(id: ObjectId): Promise<Found<Manifest>>;
  /** It is unknown only if the cluster's cannot be read. */
  list(kind: GroupKind, namespace: string): Promise<Found<readonly Manifest[]>>;
}

/** All that `resolve` may ask. Nothing is connected to before it is asked for, so that a fault in the files is told first. */
export interface ResolveContext extends ObjectFinder {
  /** This revision's files, and other repositories. */
  readonly sources: SourceAccess;
  /** Gives the values that are secret or not known. An app that asks for one is resolved and rendered again with others. */
  readonly variant: Variant;
  /**
   * The job is only compared with the other revision's, and never rendered. So no chart is fetched for it, and it leaves
   * out what the cluster tells both revisions alike.
   */
  readonly isOutline: boolean;
  /** The cluster that has the app's declaration, as it is now. For a sandbox it is empty. */
  readonly live: Pick<Lookup, 'get' | 'list'>;
  /** The object as --assume gives it, even if this change has it too. That one may have a `status`. */
  assumed(id: ObjectId): Manifest | undefined;
  /** Whether the app is deployed already. A live cluster has the deployer's `record` of that, which may be `hidden` from us. A sandbox is told. */
  readonly deployed: 'record' | 'hidden' | 'yes' | 'no';
  /** The identity only reads, and the plan makes do with what it may. */
  readonly readOnly: boolean;
  /** The one that the app deploys to. */
  cluster(): Promise<Cluster>;
  /** The app's own, or else that of the kubeconfig's context. */
  namespace(): Promise<string>;
  /** What a chart is told about the cluster. Undefined if there is none to ask. */
  capabilities(): Promise<Capabilities | undefined>;
  /** The kinds that the run's apps add to the cluster, in the groups of these API versions. */
  arriving(apiVersions: readonly string[]): Resource[];
}

/** Plain data, with the content of files in it. A deployer adds its own members. Equal jobs give equal plans. */
export interface RenderJob {
  readonly inputs: readonly Input[];
  /** What else ends up in its objects, such as variables. With the inputs' text, it tells which objects the app can have. */
  readonly values?: Json;
  /** Files that have shaped the job without being in an input. */
  readonly consulted?: readonly Buffer[];
  /** The directory of this repository in which a program has worked out the job. */
  readonly evaluatedIn?: string;
  /** Files in subdirectories that were not read for want of `-R`. */
  readonly leftOut?: readonly string[];
  /** Files that the deployer's own rules leave out, by the names that the user knows them by. */
  readonly ignored?: Files;
  /** The objects that the deployer has deployed. */
  readonly members?: readonly ObjectId[];
}

export interface RenderContext extends CacheUse {
  readonly variant: Variant;
  /** Where the app is declared. */
  readonly source: Source;
  /** For a chart that reads the cluster. Undefined if the command has none. */
  readonly cluster: (() => Promise<Cluster>) | undefined;
}

export interface Rendered {
  /** Those with `phases` are hooks. The packager gets the others. */
  readonly manifests: readonly Manifest[];
  readonly notices: readonly Notice[];
  /** Objects that were rendered, and that the deployer then leaves out. */
  readonly ignored?: readonly Manifest[];
  /** The apps that it deploys, and that no object declares. One that is no longer among them stays in the cluster. */
  readonly children?: readonly App[];
}

export interface Packager extends Pick<PackageSource, 'readInventory' | 'assumeInventory'> {
  /** The inventory that the app's own files name. */
  readonly inventory?: InventoryName;
}

export interface Deployer<Job extends RenderJob = RenderJob, Output extends Rendered = Rendered> {
  resolve(app: App, context: ResolveContext): Promise<Job>;
  render(job: Job, context: RenderContext): Promise<Output>;
  packager(app: App, job: Job, rendered: Output): Packager;
  /** For a tool whose apps are declared by objects: where this one deploys from, to, and after what. */
  place?(app: App, context: ResolveContext): Promise<Placement>;
  /** The declaration that an --inventory names. */
  findDeclaration?(app: App, context: ResolveContext): Promise<Manifest>;
}

export interface Placement {
  readonly destination: Destination;
  /** The declarations of the apps that are deployed before it. */
  readonly dependsOn: readonly ObjectId[];
  readonly paths: readonly SourcePath[];
  /** The directories that a generator looks through. Other apps deploy what is in them. */
  readonly watches?: readonly SourcePath[];
}

/** A directory that an app is rendered from. */
export interface SourcePath {
  /** Tells its source from others: the key of a Flux source, or a canonical URL. */
  readonly source: string;
  readonly path: string;
  /** Whether the source is this repository. */
  readonly isOwn: boolean;
  /** The source names the cluster's own repository, which a fork or a fresh clone need not have as a remote. */
  readonly isLikelyOwn?: boolean;
  /** The path or the revision may hold a Secret's value, and is not to be shown. */
  readonly isSecret?: boolean;
  /** Absent if it is read from the work tree whatever the branch. */
  readonly revision?: GitRevision;
}

/** An app's manifests, ready to be planned. */
export interface RenderedApp extends PackageSource, Rendered {
  /** With the inventory that its files name. */
  readonly app: App;
  readonly hooks: readonly Manifest[];
  /** The objects in its files that are left out on purpose. */
  readonly ignored: readonly Manifest[];
  readonly leftOut: readonly string[];
  /** The values that it could read in Secrets. */
  readonly secretValues: readonly string[];
}

export function declarationOf({ declaration, name }: App): Manifest {
  if (declaration) return declaration;
  throw new Error(`${name} has no declaration`);
}

export const unreadable = (isReadOnly: boolean, message: string): UserError =>
  isReadOnly
    ? new UserError(message, { code: 'forbidden' })
    : new Unrendered(message, { code: 'unknown-values' });

/** The live version of an app's declaration, which has the deployer's record of it. */
export async function liveDeclaration(app: App, context: ResolveContext): Promise<KubeObject | undefined> {
  const id = idOf(declarationOf(app).object);
  const found = context.isOutline ? ABSENT : await context.live.get(id);
  if (found.state === 'unknown' && context.deployed !== 'hidden')
    throw unreadable(
      context.readOnly,
      `cannot read ${describeId(id)}, which records what it has deployed: ${asSentence(found.why)}`,
    );
  return foundValue(found);
}
