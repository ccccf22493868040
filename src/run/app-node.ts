// One app of a revision, and how far its resolving and rendering have come.
import type { App, Placement, RenderedApp, RenderJob } from '../deployers/deployer.ts';
import { UserError } from '../model/errors.ts';
import type { Manifest } from '../model/object.ts';
import type { Query } from './catalog.ts';
import type { Outline } from './render-app.ts';

export interface AppNode {
  app: App;
  parent: AppNode | undefined;
  /** The app of the command line or the config that it was followed from, and that one's place among the others. */
  readonly given: App;
  readonly rank: number;
  /** The keys of the cluster that it deploys to, and of the one that has its declaration. */
  cluster: string;
  readonly hub: string;
  /** Undefined until the app has been placed, and for one that no object declares. */
  placement?: Placement;
  queries: Map<string, Query>;
  passes: number;
  /** Null where the run has no use for one. */
  outline?: Outline | UserError | null;
  rendered?: RenderedApp | UserError;
  /** Its objects, with their namespaces. */
  manifests: readonly Manifest[];
  /** What controllers make of those, such as a FluxInstance's Kustomization. */
  implied?: readonly Manifest[];
}

export const objectsOfApp = ({ manifests, implied = [] }: AppNode): readonly Manifest[] =>
  manifests.length > 0 ? [...manifests, ...implied] : [];

export const renderedOf = (node: AppNode | undefined): RenderedApp | undefined =>
  node?.rendered instanceof UserError ? undefined : node?.rendered;

export const jobOf = (node: AppNode | undefined): RenderJob | undefined =>
  node?.outline instanceof UserError ? undefined : node?.outline?.job;

export const depthOf = ({ parent }: AppNode): number => (parent ? depthOf(parent) + 1 : 0);

export function childNode(app: App, parent: AppNode): AppNode {
  const { given, rank, cluster } = parent;
  return { app, parent, given, rank, hub: cluster, cluster, queries: new Map(), passes: 0, manifests: [] };
}

export const unresolved = (): Pick<AppNode, 'outline' | 'rendered' | 'queries'> => ({
  outline: undefined,
  rendered: undefined,
  queries: new Map(),
});
