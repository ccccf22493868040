// Runs over a real git repository, in this process. Their apps are Argo CD's directories and plain files, which need no program.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { lookupIn } from '../../src/cluster/lookup.ts';
import { baseOf, FULL_COVERAGE, NO_PROGRESS } from '../../src/environments/environment.ts';
import { packageIn } from '../../src/environments/live.ts';
import { NO_CONFIG } from '../../src/report/config/config.ts';
import { NO_CLUSTERS } from '../../src/run/list-apps.ts';
import { planRun } from '../../src/run/plan-run.ts';
import { sourcesOf } from '../../src/run/sources.ts';
import { openRevisions } from '../../src/sources/revision.ts';
import { ANYTHING, crd, crdVersion, namespace, object } from './objects.ts';
import { tempDir, writeFiles } from './process.ts';
import { scriptedCluster } from './scripted-cluster.ts';
import { gitIn } from './sources.ts';

export const OWN_URL = 'https://git.invalid/team/fleet';

export const application = (name, source = {}, spec = {}) =>
  object('argoproj.io/v1alpha1', 'Application', name, {
    metadata: { namespace: 'argocd', finalizers: ['resources-finalizer.argocd.argoproj.io'] },
    spec: {
      project: 'default',
      destination: { name: 'in-cluster', namespace: 'shop' },
      syncPolicy: { automated: { prune: true } },
      source: { repoURL: OWN_URL, targetRevision: 'HEAD', path: name, ...source },
      ...spec,
    },
  });

/** `files` are committed on main. `changes` are then made in the work tree, where undefined removes a file. */
export async function repositoryWith(files, changes = {}) {
  const root = tempDir(files);
  await gitIn(root, 'init', '--quiet', '--initial-branch=main');
  await gitIn(root, 'remote', 'add', 'origin', OWN_URL);
  await gitIn(root, 'add', '--all');
  await gitIn(root, 'commit', '--quiet', '--allow-empty', '--message=base');
  for (const [name, content] of Object.entries(changes)) {
    if (content === undefined) rmSync(join(root, name), { recursive: true });
    else writeFiles(root, { [name]: content });
  }
  return root;
}

/** A run that follows the file or directory `input`. */
export async function runIn(root, { base = 'main', input = 'apps.yaml', ...more } = {}) {
  const revisions = await openRevisions({ root, isConfined: true, base: base || undefined });
  const app = {
    name: 'main',
    deployer: 'native',
    input: { files: [join(root, input)], recursive: false },
    destination: {},
    intent: 'apply',
    overrides: { allowEmpty: true },
    follow: { prefix: '', ownSources: [] },
  };
  return {
    apps: [app],
    only: [],
    allApps: false,
    sources: sourcesOf(revisions, { offline: true }),
    trustedContexts: [],
    clusters: NO_CLUSTERS,
    assumedIn: () => [],
    notices: [],
    incomplete: [],
    ...more,
  };
}

const APPLICATION_CRD = crd('argoproj.io', 'Application', [
  { ...crdVersion({}, 'v1alpha1'), schema: { openAPIV3Schema: ANYTHING } },
]);

/** Plans the run against a scripted cluster that has these objects. */
export async function planIn(run, live, config = NO_CONFIG) {
  const cluster = scriptedCluster([APPLICATION_CRD, namespace('shop'), namespace('argocd'), ...live]);
  const finish = (actions) => actions;
  const prepare = async ({ bases, assumed }) => ({
    cluster,
    coverage: FULL_COVERAGE,
    finish,
    surroundings: cluster,
    notices: async () => [],
    assumed,
    packageFor: async (rendered) => ({
      package: await packageIn(
        cluster,
        rendered,
        bases.find(({ app }) => app.name === rendered.app.name),
      ),
      finish,
    }),
  });
  const environment = {
    existing: { ...lookupIn(cluster), isReadOnly: false },
    cluster: async () => cluster,
    info: async () => cluster.info,
    namespace: async () => 'default',
    capabilities: async () => undefined,
    prepare,
    prepareBase: (change) => prepare(baseOf(change)),
    close: async () => undefined,
  };
  const settings = {
    config,
    showSecrets: false,
    verify: 'all',
    applying: false,
    impact: false,
    progress: NO_PROGRESS,
  };
  return (await planRun({ ...run, clusters: { ...NO_CLUSTERS, environment: () => environment } }, settings))
    .plan;
}
