// Apps in a directory, resolved and rendered by the real helm and kustomize, and planned against a scripted cluster.
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll } from 'vitest';
import { succeeded } from '../../src/cluster/failure.ts';
import { lookupIn } from '../../src/cluster/lookup.ts';
import { UserError } from '../../src/model/errors.ts';
import { asManifest } from '../../src/model/identity.ts';
import { parseSelector, selects } from '../../src/model/selector.ts';
import { NO_PATHS } from '../../src/renderers/input-paths.ts';
import { AppGraph } from '../../src/run/app-graph.ts';
import { catalogOf } from '../../src/run/catalog.ts';
import { declaredApp } from '../../src/run/roots.ts';
import { sourcesOf } from '../../src/run/sources.ts';
import { openRevisions } from '../../src/sources/revision.ts';
import { installMissingPrograms, requireProgram } from '../../src/system/install.ts';
import { crd, object, stream } from './objects.ts';
import { appPackage } from './packages.ts';
import { tempDir } from './process.ts';
import { describeAction, planAll, scriptedCluster } from './scripted-cluster.ts';

/** For the top of a test file. */
export const needsPrograms = (...names) =>
  beforeAll(async () => {
    installMissingPrograms({ offline: false, note: console.error });
    for (const name of names) await requireProgram(name);
  }, 300_000);

const GROUPS = {
  Kustomization: 'kustomize.toolkit.fluxcd.io',
  HelmRelease: 'helm.toolkit.fluxcd.io',
  GitRepository: 'source.toolkit.fluxcd.io',
  OCIRepository: 'source.toolkit.fluxcd.io',
  HelmRepository: 'source.toolkit.fluxcd.io',
  Bucket: 'source.toolkit.fluxcd.io',
  ArtifactGenerator: 'source.extensions.fluxcd.io',
  FluxInstance: 'fluxcd.controlplane.io',
  ResourceSet: 'fluxcd.controlplane.io',
  ResourceSetInputProvider: 'fluxcd.controlplane.io',
};
const FLUX_CRDS = Object.entries(GROUPS).map(([kind, group]) => crd(group, kind));

export const fluxObject = (kind, name, spec, { metadata = {}, ...rest } = {}) =>
  object(`${GROUPS[kind]}/v1`, kind, name, {
    metadata: { namespace: 'flux-system', ...metadata },
    spec,
    ...rest,
  });

export const OWN_SOURCE = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };

export const kustomization = (spec = {}, rest = {}) =>
  fluxObject('Kustomization', 'shop', { path: './shop', prune: true, sourceRef: OWN_SOURCE, ...spec }, rest);

/** The `status` of a Kustomization or a ResourceSet that has deployed these ConfigMaps of `shop`. */
export const deployedStatus = (...names) => ({
  status: { inventory: { entries: names.map((name) => ({ id: `shop_${name}__ConfigMap`, v: 'v1' })) } },
});

/** Helm's dry-run asks for the version and the kinds, and for its own records by their labels. */
function withDiscovery(cluster) {
  const { reader, mapper } = cluster;
  const core = mapper.versions.find(({ group }) => group === '').resources;
  const resources = core.map(({ kind, plural, namespaced }) => ({
    kind,
    name: plural,
    namespaced,
    verbs: ['get', 'list'],
  }));
  const documents = {
    '/version': { major: '1', minor: '34', gitVersion: 'v1.34.0' },
    '/api': { kind: 'APIVersions', versions: ['v1'] },
    '/api/v1': { kind: 'APIResourceList', groupVersion: 'v1', resources },
    '/apis': { kind: 'APIGroupList', groups: [] },
  };
  const [document, list] = [reader.document.bind(reader), reader.list.bind(reader)];
  const selected = (result, selector) =>
    result.ok && selector
      ? succeeded({
          ...result.value,
          items: result.value.items.filter((each) => selects(parseSelector(selector), each)),
        })
      : result;
  reader.document = async (path, options) =>
    documents[path]
      ? succeeded(documents[path])
      : selected(await document(path, options), new URLSearchParams(path.split('?')[1]).get('labelSelector'));
  reader.list = async (resource, namespace, options) =>
    selected(await list(resource, namespace, options), options?.labelSelector);
  return cluster;
}

const FOLLOW = { prefix: '', ownSources: [] };
const APP = {
  name: 'app',
  deployer: 'native',
  input: NO_PATHS,
  destination: {},
  intent: 'apply',
  overrides: {},
};

/**
 * `appIn` is given the directory that has the `files`, each a text or a list of objects. With `live` objects there is a
 * cluster, and without it is a sandbox. `assumed` are those of --assume, and `mappings` those of --source.
 */
export async function openApps(
  appIn,
  { files = {}, live = undefined, assumed = [], mappings = {}, offline = true } = {},
) {
  const texts = Object.entries(files).map(([path, each]) => [
    path,
    Array.isArray(each) ? stream(each).replaceAll('\n{', '\n---\n{') : each,
  ]);
  const root = tempDir(Object.fromEntries(texts));
  const cluster = withDiscovery(scriptedCluster([...FLUX_CRDS, ...(live ?? [])]));
  const target = {
    existing: live && lookupIn(cluster),
    cluster: live && (async () => cluster),
    namespace: async () => 'shop',
    capabilities: async () => ({ version: 'v1.34.0', apiVersions: ['v1'] }),
  };
  const graph = new AppGraph({
    clusters: { keyOf: () => '', isGiven: () => true, environment: () => target },
    sources: sourcesOf(await openRevisions({ root, isConfined: true }), {
      offline,
      mappings: Object.entries(mappings).map(([url, path]) => ({ url, path: join(root, path) })),
    }).branch,
    assumedIn: () => catalogOf(assumed.map(asManifest)),
    isLazy: false,
    checkCluster: () => undefined,
    onProgress: () => undefined,
  });
  await graph.addRoots([{ ...APP, ...appIn(root) }]);

  /** The first app, or the one of that name. Its fault is thrown. */
  function app(name = [...graph.nodes.keys()][0]) {
    const { rendered, placement } = graph.nodes.get(name);
    if (rendered instanceof UserError) throw rendered;
    const objects = rendered.manifests.map((manifest) => manifest.object);
    return {
      ...rendered,
      placement,
      objects,
      cluster,
      names: objects.map(({ metadata }) => metadata.name),
      /** Each action in words, and then the code of each notice. */
      async plan() {
        const made = await rendered.readInventory(cluster);
        const options = { destroy: rendered.app.intent === 'destroy' };
        const [plan] = (await planAll(cluster, [appPackage(name, made, options)])).values();
        if (plan instanceof UserError) throw plan;
        return [...plan.actions.map(describeAction), ...made.notices.map(({ code }) => code)];
      },
    };
  }
  return { graph, app };
}

/** The app that this object declares. Those that it declares in turn are not followed. */
export async function declared(declaration, { intent = 'apply', ...world } = {}) {
  const app = declaredApp(asManifest(declaration), { ...APP, follow: FOLLOW }, intent);
  return (await openApps(() => ({ ...app, follow: undefined }), world)).app();
}

/** As with `-f DIRECTORY --follow`. */
export const followed = (directory, world) =>
  openApps((root) => ({ input: { ...NO_PATHS, files: [join(root, directory)] }, follow: FOLLOW }), world);

/** The Secret in which Helm keeps the first revision of a release of the chart `app`, in `shop`. */
export function storedRelease(name, objects, { config = {}, version = '1.0.0', status = 'deployed' } = {}) {
  const record = {
    name,
    namespace: 'shop',
    version: 1,
    info: { status },
    chart: { metadata: { apiVersion: 'v2', name: 'app', version } },
    config,
    manifest: objects
      .map((each) => `---\n# Source: app/templates/a.yaml\n${JSON.stringify(each)}\n`)
      .join(''),
    apply_method: 'ssa',
  };
  return object('v1', 'Secret', `sh.helm.release.v1.${name}.v1`, {
    metadata: { labels: { owner: 'helm', name, status, version: '1' } },
    data: { release: btoa(gzipSync(JSON.stringify(record)).toString('base64')) },
  });
}
