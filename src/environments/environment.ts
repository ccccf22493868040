import type { Cluster } from '../cluster/cluster.ts';
import type { Capabilities } from '../model/capabilities.ts';
import type { Notice } from '../model/finding.ts';
import type { Lookup } from '../model/lookup.ts';
import type { Manifest } from '../model/object.ts';
import type { ClusterInfo } from '../model/plan.ts';
import type { Installer } from '../plan/context.ts';
import type { PackageSource } from '../plan/package-source.ts';
import type { PlanUnit } from '../plan/plan-unit.ts';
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
}

/** A cluster, ready to be asked. */
export interface Prepared {
  readonly cluster: Cluster;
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
  unitFor(rendered: PackageSource): Promise<Pick<PlanUnit, 'package' | 'cache' | 'finish'>>;
}

/** Where the dry-runs go. */
export interface Environment {
  readonly type: 'live' | 'replica' | 'sandbox';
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
  /** Ends what it has started. It can be used again afterwards. */
  close(): Promise<void>;
}

/** Shows that a long task is under way. `what` is being counted, and is "objects" unless it is given. */
export type Progress = <T>(
  label: string,
  task: (report: (done: number, total: number, what?: string) => void) => Promise<T>,
) => Promise<T>;

export const NO_PROGRESS: Progress = (_label, task) => task(() => undefined);
