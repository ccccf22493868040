// What a deployer may ask while it resolves an app.
import type { App, ObjectFinder, ResolveContext } from '../deployers/deployer.ts';
import type { Environment } from '../environments/environment.ts';
import { mayArrive } from '../findings/impact/pending.ts';
import type { Capabilities } from '../model/capabilities.ts';
import { indexBy, unique } from '../model/collections.ts';
import { resourcesDefinedBy } from '../model/crd.ts';
import { asManifest, type GroupKind, idOf, keyOf, splitApiVersion } from '../model/identity.ts';
import { CRD, isBuiltInGroup } from '../model/kinds.ts';
import { ABSENT, foundOrAbsent, foundValue } from '../model/lookup.ts';
import type { SourceAccess } from '../sources/access.ts';
import type { Catalog } from './catalog.ts';

/** What an app is rendered for: an environment, or for a command that plans nothing, no cluster at all. */
export interface RenderTarget extends Pick<Environment, 'existing' | 'namespace'> {
  readonly cluster?: Environment['cluster'];
  capabilities(): Promise<Capabilities | undefined>;
}

/** A cluster, and the objects that the run's apps render for it. */
export interface ClusterView {
  readonly target: RenderTarget;
  readonly catalog: Catalog;
  /** The objects of --assume. */
  readonly assumed: Catalog;
}

export interface AppSurroundings {
  /** The cluster that has the app's declaration. */
  readonly hub: ClusterView;
  readonly destination: ClusterView;
  readonly sources: SourceAccess;
  /** Whether the base has the app. That stands for "deployed" where there is no cluster to tell. */
  readonly isAtBase: boolean;
}

const NOTHING: ResolveContext['live'] = { get: async () => ABSENT, list: async () => foundOrAbsent([]) };

/** An object comes from this change first, then from the cluster, and then from --assume. */
export function finderIn({ target: { existing }, catalog, assumed }: ClusterView): ObjectFinder {
  const planned = {
    list: async (kind: GroupKind, namespace: string) =>
      foundOrAbsent(catalog.list(kind, namespace).map(({ object }) => object)),
  };
  return {
    async find(id) {
      const own = catalog.get(id);
      const found = own || !existing ? ABSENT : await existing.get(id);
      const manifest = own ?? (found.state === 'found' ? asManifest(found.value) : assumed.get(id));
      if (manifest) return foundOrAbsent(manifest);
      if (found.state === 'unknown') return found;
      if (!existing) return { state: 'unknown', why: 'a sandbox has only what the repository holds' };
      return (await mayArrive(id, { now: NOTHING, after: planned }))
        ? { state: 'unknown', why: 'a controller has yet to make it' }
        : ABSENT;
    },
    async list(kind, namespace) {
      const found = await (existing ?? NOTHING).list(kind, namespace);
      const all = [
        ...assumed.list(kind, namespace),
        ...(foundValue(found) ?? []).map(asManifest),
        ...catalog.list(kind, namespace),
      ];
      return found.state === 'unknown' && assumed.list(kind, namespace).length === 0
        ? found
        : foundOrAbsent([...indexBy(all, ({ object }) => keyOf(idOf(object))).values()]);
    },
  };
}

export function contextFor(
  app: App,
  { hub, destination, sources, isAtBase }: AppSurroundings,
): Omit<ResolveContext, 'variant' | 'isOutline'> {
  const [{ existing }, { target, catalog, assumed }] = [hub.target, destination];
  return {
    ...finderIn(hub),
    sources,
    live: existing ?? NOTHING,
    assumed: (id) => hub.assumed.get(id),
    deployed: existing ? 'record' : isAtBase ? 'yes' : 'no',
    readOnly: existing?.isReadOnly === true,
    cluster: () => target.cluster?.() ?? Promise.reject(new Error('a record was read without a cluster')),
    namespace: async () => app.destination.namespace ?? target.namespace(),
    capabilities: () => target.capabilities(),
    arriving(apiVersions) {
      const groups = unique(apiVersions.map((each) => splitApiVersion(each).group)).filter(
        (group) => !isBuiltInGroup(group),
      );
      const crds = groups.flatMap((group) => [catalog, assumed].flatMap((each) => each.list(CRD, group)));
      return resourcesDefinedBy(crds.map(({ object }) => object));
    },
  };
}
