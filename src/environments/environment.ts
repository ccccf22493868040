import type { Cluster } from '../cluster/cluster.ts';
import type { Capabilities } from '../model/capabilities.ts';
import type { Notice } from '../model/finding.ts';
import type { Lookup } from '../model/lookup.ts';
import type { Manifest } from '../model/object.ts';
import type { ClusterInfo } from '../model/plan.ts';
import type { Installer } from '../plan/context.ts';
import type { PreparedPackage } from '../plan/draft.ts';
import type { PackageSource } from '../plan/package-source.ts';
import type { Binaries } from './control-plane/binaries.ts';

/** What is to be planned in one cluster. */
export interface ClusterChange<T extends PackageSource = PackageSource> {
  readonly apps: readonly T[];
  /** The same apps at the base revision, and those that the branch removes. */
  readonly bases: readonly T[];
  /** Apps that stay as they are, each with only the objects that the others need. */
  readonly neighbours: readonly { readonly rendered: PackageSource; matters(manifest: Manifest): boolean }[];
  /** Objects to take as existing. */
  readonly assumed: readonly Manifest[];
  /** The run has more apps, which the branch leaves untouched. */
  readonly hasUntouched?: boolean;
}

/** How much of the user's cluster an environment can see. */
export interface Coverage {
  /** It has what no manifest declares: nodes, pods, classes, other teams' objects. Without, an absence proves nothing. */
  readonly hasLiveObjects: boolean;
  /** It has all objects of the apps that the branch leaves untouched. */
  readonly hasUntouchedApps: boolean;
}

export const FULL_COVERAGE: Coverage = { hasLiveObjects: true, hasUntouchedApps: true };

/** A cluster, ready to be asked. */
export interface Prepared {
  readonly cluster: Cluster;
  readonly coverage: Coverage;
  /** Adds what the environment knows beyond the cluster's answers. An app's own `finish` includes this. */
  readonly finish: PreparedPackage['finish'];
  /** Where the rest of the cluster is read, for a change's impact. */
  readonly surroundings: Cluster;
  /** What the environment has to say about the plan's limits, once that is made. */
  notices(): Promise<readonly Notice[]>;
  /** Those of the assumed objects that the cluster may lack. */
  readonly assumed: readonly Manifest[];
  readonly install?: Installer;
  /** Those of a local API server. */
  readonly binaries?: Binaries;
  /** For one of the change's apps, or for one that is removed. */
  packageFor(rendered: PackageSource): Promise<PreparedPackage>;
}

/** Where the dry-runs go. */
export interface Environment {
  /**
   * The objects that were there before the run, for renders to read. Undefined if the cluster is filled only after the
   * renders. Deployers then have no record to read either, and the base revision stands for what is deployed.
   */
  readonly existing: (Pick<Lookup, 'get' | 'list'> & { readonly isReadOnly: boolean }) | undefined;
  /** What is read while the apps are rendered. For a replica that is the live cluster. */
  cluster(): Promise<Cluster>;
  info(): Promise<ClusterInfo>;
  /** The namespace of the kubeconfig's context. */
  namespace(): Promise<string>;
  capabilities(): Promise<Capabilities>;
  prepare(change: ClusterChange): Promise<Prepared>;
  /** For a plan of `change.bases`, which shows what was amiss before the branch. It may end what `prepare` gave. */
  prepareBase(change: ClusterChange): Promise<Prepared>;
  /** Ends what it has started. It can be used again afterwards. */
  close(): Promise<void>;
}

/** The base revision as a change of its own. */
export const baseOf = <T extends PackageSource>({
  bases,
  neighbours,
  assumed,
}: ClusterChange<T>): ClusterChange<T> => ({ apps: bases, bases: [], neighbours, assumed });

/** Shows that a long task is under way. `what` is being counted, and is "objects" unless it is given. */
export type Progress = <T>(
  label: string,
  task: (report: (done: number, total: number, what?: string) => void) => Promise<T>,
) => Promise<T>;

export const NO_PROGRESS: Progress = (_label, task) => task(() => undefined);
