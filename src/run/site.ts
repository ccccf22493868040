// What a deployer may ask while it renders an app.
import { lookupIn } from '../cluster/lookup.ts';
import type { Site } from '../deployers/deployer.ts';
import type { Environment } from '../environments/environment.ts';
import { mayArrive } from '../findings/impact/pending.ts';
import { indexBy, lazily, unique } from '../model/collections.ts';
import { resourcesDefinedBy } from '../model/crd.ts';
import {
  asManifest,
  type GroupKind,
  idOf,
  keyOf,
  type ObjectId,
  splitApiVersion,
} from '../model/identity.ts';
import { CRD, isBuiltInGroup } from '../model/kinds.ts';
import { ABSENT, foundOrAbsent, foundValue } from '../model/lookup.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { SourceAccess } from '../sources/access.ts';

const NOTHING: Site['live'] = { get: async () => ABSENT, list: async () => foundOrAbsent([]) };

/** The cluster as it is now. A sandbox is filled only after the renders, so it has nothing to tell. */
export function liveObjectsOf({ existing, cluster }: Environment): Site['live'] {
  const lookup = lazily(async () => lookupIn(await cluster()));
  return !existing
    ? NOTHING
    : {
        get: async (id) => (await lookup()).get(id),
        list: async (...args) => (await lookup()).list(...args),
      };
}

/** The objects that the apps of a run render for one cluster. */
export interface Catalog {
  get(id: ObjectId): Manifest | undefined;
  list(kind: GroupKind, namespace: string): readonly Manifest[];
}

export interface SiteOptions {
  /** The cluster that the app's declaration is in. */
  readonly hub: Pick<Environment, 'existing'> & { readonly live: Site['live']; readonly catalog: Catalog };
  readonly destination: () => { readonly environment: Environment; readonly catalog: Catalog };
  readonly assumed: Catalog;
  readonly sources: SourceAccess;
  /** What a sandbox is to assume. */
  readonly isDeployed: boolean;
}

/** An object comes from this change first, then from the cluster, and then from --assume. */
export function siteIn({ hub, destination, assumed, sources, isDeployed }: SiteOptions): Site {
  const { existing, live, catalog } = hub;
  const planned = {
    list: async (kind: GroupKind, namespace: string) =>
      foundOrAbsent(catalog.list(kind, namespace).map(({ object }) => object)),
  };
  return {
    cluster: () => destination().environment.cluster(),
    namespace: () => destination().environment.namespace(),
    capabilities: () => destination().environment.capabilities(),
    async arriving(apiVersions) {
      const crdsOf = (group: string): KubeObject[] =>
        [destination().catalog, assumed].flatMap((each) => each.list(CRD, group)).map(({ object }) => object);
      const groups = unique(apiVersions.map((each) => splitApiVersion(each).group)).filter(
        (group) => !isBuiltInGroup(group),
      );
      return resourcesDefinedBy(groups.flatMap(crdsOf));
    },
    async find(id) {
      const own = catalog.get(id);
      const found = own ? ABSENT : await live.get(id);
      const manifest = own ?? (found.state === 'found' ? asManifest(found.value) : assumed.get(id));
      if (manifest) return foundOrAbsent(manifest);
      if (found.state === 'unknown') return found;
      if (!existing) return { state: 'unknown', why: 'a sandbox has only what the repository holds' };
      return (await mayArrive(id, { now: NOTHING, after: planned }))
        ? { state: 'unknown', why: 'a controller has yet to make it' }
        : ABSENT;
    },
    async list(kind, namespace) {
      const found = await live.list(kind, namespace);
      const all = [
        ...assumed.list(kind, namespace),
        ...(foundValue(found) ?? []).map(asManifest),
        ...catalog.list(kind, namespace),
      ];
      return found.state === 'unknown' && assumed.list(kind, namespace).length === 0
        ? found
        : foundOrAbsent([...indexBy(all, ({ object }) => keyOf(idOf(object))).values()]);
    },
    live,
    sources,
    deployed: !existing ? (isDeployed ? 'yes' : 'no') : 'record',
    readOnly: existing?.isReadOnly === true,
  };
}

/** For an app by itself. */
export function siteFor(environment: Environment, sources: SourceAccess): Site {
  const catalog: Catalog = { get: () => undefined, list: () => [] };
  const hub = { existing: environment.existing, live: liveObjectsOf(environment), catalog };
  return siteIn({
    hub,
    destination: () => ({ environment, catalog }),
    assumed: catalog,
    sources,
    isDeployed: false,
  });
}
