// An app, and the interface behind which each tool that can deploy one stands.
import type { Cluster } from '../cluster/cluster.ts';
import type { InventoryName } from '../cluster/inventory/name.ts';
import type { Capabilities } from '../model/capabilities.ts';
import { Unrendered, UserError } from '../model/errors.ts';
import { describeId, type GroupKind, idOf, type ObjectId, type Resource } from '../model/identity.ts';
import { type Found, foundValue, type Lookup } from '../model/lookup.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { Selector } from '../model/selector.ts';
import { asSentence } from '../model/words.ts';
import type { PackageSource } from '../plan/package-source.ts';
import type { Manifests } from '../renderers/files/load.ts';
import type { Input } from '../renderers/input.ts';
import type { SourceAccess } from '../sources/access.ts';

/** An input, a deployer and a destination. It is plain data, made from the flags or the config. */
export interface App {
  readonly name: string;
  readonly input: Input;
  readonly deployer: DeployerName;
  /** Where the deployer keeps its record of the app. */
  readonly inventory?: InventoryName;
  readonly destination: Destination;
  readonly intent: 'apply' | 'destroy';
  readonly overrides: Overrides;
  /** Also plan the apps that its objects declare. */
  readonly follow?: boolean;
  /** For a followed app, the object that declares it. Only the root of those has an input as well. */
  readonly declaration?: Manifest;
  /** The declaration of the app that was followed first, if it has one. */
  readonly root?: KubeObject;
}

export interface Destination {
  readonly context?: string;
  readonly namespace?: string;
  /** Another cluster than the one that has the app's declaration, by its name or its address. */
  readonly cluster?: { readonly name?: string; readonly server?: string };
}

export type DeployerName = 'native' | 'kubectl' | 'helm' | GitOpsName;
export type GitOpsName = 'flux' | 'flux-helm' | 'argo-cd' | 'argo-cd-set';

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
}

/** Which live objects may be taken over: only ours, also nobody's, or any. */
export const POLICIES = ['strict', 'adopt', 'force-adopt'] as const;
export type Policy = (typeof POLICIES)[number];

/** Where an app is rendered for. Nothing is connected to before it is asked for, so that a fault in the files is told first. */
export interface Site {
  cluster(): Promise<Cluster>;
  /** The namespace of the kubeconfig's context. */
  namespace(): Promise<string>;
  /** What a chart is told about the cluster. */
  capabilities(): Promise<Capabilities>;
  /** The kinds that other apps of the run add to the cluster. A chart may ask about these `apiVersions`. */
  arriving(apiVersions: readonly string[]): Promise<readonly Resource[]>;
  /** An object that a deployer reads while it renders, such as a ConfigMap of variables. */
  find(id: ObjectId): Promise<Found<Manifest>>;
  /** The objects of a kind, from the same places. It is unknown only if the cluster's cannot be read. */
  list(kind: GroupKind, namespace: string): Promise<Found<readonly Manifest[]>>;
  /** The cluster that has the app's declaration, as it is now. For a sandbox it is empty. */
  readonly live: Pick<Lookup, 'get' | 'list'>;
  readonly sources: SourceAccess;
  /** Whether the app is deployed already. A live cluster has the deployer's `record` of that, which may be `hidden` from us. A sandbox is told. */
  readonly deployed: 'record' | 'hidden' | 'yes' | 'no';
  /** The identity only reads, and the plan makes do with what it may. */
  readonly readOnly: boolean;
}

export interface Deployer {
  /** Reads the app's files by this tool's rules. */
  render(app: App, site: Site): Promise<RenderedApp>;
  /** What a render would read. That is much quicker to find than to render. */
  inputsOf(app: App, site: Site): Promise<Inputs>;
}

export interface Inputs {
  /** Equal digests give equal renders. */
  readonly digest: string;
  /** The text that its objects are made from, to tell what they can be. */
  readonly texts: readonly string[];
}

/** A tool whose apps are declared by objects in a cluster. */
export interface GitOpsDeployer extends Deployer {
  /** Where the app deploys to, and the declarations of those that are deployed before it. */
  describe(
    declaration: KubeObject,
    site: Pick<Site, 'find' | 'list'>,
  ): Promise<{ destination: Destination; dependsOn: readonly ObjectId[] }>;
  /** Whether the app deploys this directory of this repository. */
  deploysPath(declaration: KubeObject, path: string, site: Site): Promise<boolean>;
}

export interface RenderedApp extends Manifests, PackageSource {
  /** The app, with the inventory that its files name. */
  readonly app: App;
}

export const unreadable = (isReadOnly: boolean, message: string): UserError =>
  isReadOnly
    ? new UserError(message, { code: 'forbidden' })
    : new Unrendered(message, { code: 'unknown-values' });

export function declarationOf({ declaration, name }: App): Manifest {
  if (declaration) return declaration;
  throw new Error(`${name} was not followed from a declaration`);
}

export const namespaceOf = async ({ destination }: App, site: Pick<Site, 'namespace'>): Promise<string> =>
  destination.namespace ?? site.namespace();

/** The live version of an app's declaration, which has the deployer's record of it. */
export async function liveDeclaration(declaration: KubeObject, site: Site): Promise<KubeObject | undefined> {
  const found = await site.live.get(idOf(declaration));
  if (found.state === 'unknown' && site.deployed !== 'hidden')
    throw unreadable(
      site.readOnly,
      `cannot read ${describeId(idOf(declaration))}, which records what it has deployed: ${asSentence(found.why)}`,
    );
  return foundValue(found);
}
