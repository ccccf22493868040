// Argo CD's apps with their repository and cluster in memory, to be resolved and rendered without a server.
import { argoCdSet } from '../../src/deployers/argo-cd/application-set.ts';
import { argoCd } from '../../src/deployers/argo-cd/application.ts';
import { asManifest, idOf, isKind, keyOf } from '../../src/model/identity.ts';
import { foundOrAbsent } from '../../src/model/lookup.ts';
import { NO_PATHS } from '../../src/renderers/input-paths.ts';
import { Variant } from '../../src/renderers/variants.ts';
import { TRUSTED } from '../../src/sources/permissions.ts';
import { filesTree } from '../../src/sources/tree.ts';
import { configMap, object, secret, withMeta } from './objects.ts';

export const repoURL = 'https://git.invalid/team/fleet.git';
export const server = 'https://kubernetes.default.svc';
const SOURCE = { file: 'apps/shop.yaml', line: 1 };

const argoObject = (kind, name, spec, metadata = {}) =>
  object('argoproj.io/v1alpha1', kind, name, { metadata: { namespace: 'argocd', ...metadata }, spec });

export const specOf = ({ source = {}, ...rest } = {}) => ({
  project: 'default',
  ...(!rest.sources && { source: { repoURL, targetRevision: 'main', path: 'shop', ...source } }),
  destination: { server, namespace: 'shop' },
  syncPolicy: { automated: { prune: true } },
  ...rest,
});

export const application = (spec = {}, metadata = {}) =>
  argoObject('Application', 'shop', specOf(spec), metadata);

export const applicationSet = (generator, spec = {}, metadata = {}) =>
  argoObject(
    'ApplicationSet',
    'shops',
    { generators: [generator], template: { metadata: { name: '{{name}}' }, spec: specOf() }, ...spec },
    metadata,
  );

export const project = (spec = {}, name = 'team', metadata = {}) =>
  argoObject(
    'AppProject',
    name,
    { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }], ...spec },
    metadata,
  );

export const argoConfig = (data, name = 'argocd-cm', metadata = {}) =>
  withMeta(configMap(name, data), { namespace: 'argocd', ...metadata });

export const argoSecret = (type, fields, labels = {}) =>
  withMeta(secret(fields.name ?? type, fields), {
    namespace: 'argocd',
    labels: { 'argocd.argoproj.io/secret-type': type, ...labels },
  });

const checkoutOf = (files, commit) => ({
  files: filesTree(new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])), String),
  commit: async () => commit,
});

/**
 * `files` are the work tree's, and `tags` have a `commit` and `files` each. `objects` are what the run's apps render. Without
 * `live` objects it is a sandbox. The kinds in `hidden` may not be read.
 */
export function contextOf({
  files = {},
  commit = undefined,
  tags = {},
  objects = [],
  live = undefined,
  hidden = [],
  mappings = {},
} = {}) {
  const workTree = checkoutOf(files, commit);
  const UNKNOWN = { state: 'unknown', why: 'it is out of sight' };
  const among = (all) => ({
    get: (id) => all.findLast((each) => keyOf(idOf(each)) === keyOf(id)),
    list: (kind, namespace) =>
      all.filter((each) => isKind(idOf(each), kind) && each.metadata.namespace === namespace),
  });
  const [existing, known] = [among(live ?? []), among([...(live ?? []), ...objects])];
  return {
    sources: {
      ...TRUSTED,
      offline: true,
      mappings: Object.entries(mappings).map(([url, content]) => {
        const checkout = checkoutOf(content, undefined);
        return { url, path: 'copy', checkout, location: { tree: checkout.files, path: '.' } };
      }),
      own: {
        revision: workTree,
        remotes: async () => [repoURL],
        checkoutAt: async (revision) => {
          const tag = tags[revision?.name];
          return tag ? checkoutOf(tag.files ?? files, tag.commit) : workTree;
        },
      },
    },
    variant: new Variant('actual'),
    isOutline: false,
    deployed: live ? 'record' : 'no',
    readOnly: false,
    live: {
      get: async (id) => foundOrAbsent(existing.get(id)),
      list: async (kind, namespace) => foundOrAbsent(existing.list(kind, namespace)),
    },
    async find(id) {
      const found = known.get(id);
      return hidden.includes(id.kind) || (!found && !live)
        ? UNKNOWN
        : foundOrAbsent(found && asManifest(found));
    },
    list: async (kind, namespace) =>
      hidden.includes(kind.kind) ? UNKNOWN : foundOrAbsent(known.list(kind, namespace).map(asManifest)),
    namespace: async () => 'default',
    capabilities: async () => ({ version: 'v1.34.0', apiVersions: ['v1', 'policy/v1'] }),
    arriving: () => [],
  };
}

export const appOf = (declaration, intent = 'apply') => ({
  name: declaration.metadata.name,
  input: NO_PATHS,
  declaration: { object: declaration, source: SOURCE },
  destination: {},
  intent,
  overrides: {},
});

const deployerOf = ({ kind }) => (kind === 'Application' ? argoCd : argoCdSet);

export const placed = (declaration, world = {}) =>
  deployerOf(declaration).place(appOf(declaration), contextOf(world));

export const resolved = (declaration, world = {}) =>
  deployerOf(declaration).resolve(appOf(declaration, world.intent), contextOf(world));

/** The app's objects and notices, with its inventory and rules. */
export async function rendered(declaration, world = {}) {
  const [deployer, job] = [deployerOf(declaration), await resolved(declaration, world)];
  const output = await deployer.render(job, { variant: new Variant('actual'), source: SOURCE });
  const packager = deployer.packager(appOf(declaration, world.intent), job, output);
  const { rules, inventory } = await packager.readInventory({ mapper: { preferred: () => undefined } });
  const objects = output.manifests.map((manifest) => manifest.object);
  return { ...output, rules, inventory, objects, names: objects.map(({ metadata }) => metadata.name) };
}
