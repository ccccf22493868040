import type { Cluster } from '../cluster/cluster.ts';
import type { RenderedApp } from '../deployers/deployer.ts';
import type { Plan } from '../model/plan.ts';
import type { PlanCache } from '../plan/cache.ts';
import type { Package } from '../plan/rules.ts';

/** An app, ready to be planned. */
export interface PreparedApp {
  readonly cluster: Cluster;
  readonly package: Package;
  /** Answers that an earlier plan of the same app got. */
  readonly cache?: PlanCache;
  /** Adds what the environment knows about the plan's limits. */
  finish(plan: Plan): Plan;
}

/** Where the dry-runs go. */
export interface Environment {
  readonly type: 'live' | 'sandbox';
  cluster(): Promise<Cluster>;
  /** The namespace of the kubeconfig's context. */
  namespace(): Promise<string>;
  /** `base` is the same app at the base revision. */
  prepare(rendered: RenderedApp, base: RenderedApp | undefined): Promise<PreparedApp>;
}

/** Shows that a long task is under way. */
export type Progress = <T>(
  label: string,
  task: (report: (done: number, total: number) => void) => Promise<T>,
) => Promise<T>;

export const NO_PROGRESS: Progress = (_label, task) => task(() => undefined);
