// A control plane with Argo CD's real controllers, and a git repository that they deploy.
import { once } from 'node:events';
import { createServer } from 'node:net';

import { expect } from 'vitest';
import { onTestFinished } from './current-test.ts';

import { FLUX_CRDS } from './fleet.ts';
import { eventually, openLab, ownPlane } from './lab.ts';
import { ANYTHING, configMap, crd, object, secret, withMeta } from './objects.ts';
import { start, tempDir } from './process.ts';
import { reportOf } from './report.ts';
import { repositoryIn } from './repository.ts';

const API = 'argoproj.io/v1alpha1';
export const IN_CLUSTER = 'https://kubernetes.default.svc';

const ARGO_CRDS = ['Application', 'ApplicationSet', 'AppProject'].map((kind) =>
  crd('argoproj.io', kind, [
    {
      name: 'v1alpha1',
      served: true,
      storage: true,
      schema: { openAPIV3Schema: ANYTHING },
      ...(kind === 'ApplicationSet' && { subresources: { status: {} } }),
    },
  ]),
);

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function startControllers(lab) {
  const [home, redis, repo] = [tempDir(), await freePort(), await freePort()];
  const env = {
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_SYNC_WAVE_DELAY: '0',
    GRPC_ENABLE_TXT_SERVICE_CONFIG: 'false',
    NAMESPACE: lab.ns,
    ...Object.fromEntries(
      ['HOME', 'TMPDIR', 'ARGOCD_PLUGINSOCKFILEPATH', 'ARGOCD_TLS_DATA_PATH', 'ARGOCD_SSH_DATA_PATH'].map(
        (name) => [name, home],
      ),
    ),
  };
  const launch = (program, flags, role = '') => {
    const { child, done } = start(
      program,
      flags.split(' '),
      lab.options({ cwd: home, env: { ...env, ARGOCD_BINARY_NAME: `argocd-${role}` } }),
    );
    onTestFinished(async () => void (child.kill('SIGKILL'), await done));
  };
  const cache = `--redis=127.0.0.1:${redis}`;
  launch('redis-server', `--bind 127.0.0.1 --port ${redis}`);
  launch(
    'argocd',
    `${cache} --address=127.0.0.1 --port=${repo} --metrics-address=127.0.0.1 --metrics-port=0 --disable-tls --revision-cache-expiration=1s`,
    'repo-server',
  );
  launch(
    'argocd',
    `${cache} -n ${lab.ns} --metrics-port=0 --repo-server=127.0.0.1:${repo} --repo-server-plaintext --commit-server=127.0.0.1:1`,
    'application-controller',
  );
  launch(
    'argocd',
    `-n ${lab.ns} --metrics-addr=0 --probe-addr=0 --webhook-addr=127.0.0.1:0 --argocd-repo-server=127.0.0.1:${repo} --repo-server-plaintext`,
    'applicationset-controller',
  );
  // Argo CD deletes in the foreground, which only the garbage collector finishes.
  launch(
    'kube-controller-manager',
    `--kubeconfig=${lab.env.KUBECONFIG} --leader-elect=false --secure-port=0 --controllers=garbagecollector`,
  );
}

/** Argo CD runs in the lab's namespace, and deploys to it too. Without `controllers`, only its CRDs are there. */
export async function openArgo({ controllers = true, settings = {} } = {}) {
  const lab = await openLab((await ownPlane()).kubeconfig);
  const repoURL = `file://${lab.dir}`;
  const repository = await repositoryIn(lab, {});
  await repository.git('remote', 'add', 'origin', repoURL);
  const partOf = { labels: { 'app.kubernetes.io/part-of': 'argocd' } };
  // No kubelet runs here, so a later wave would wait for ever on a workload's health.
  const healthy = { 'resource.customizations.health.apps_Deployment': "return {status = 'Healthy'}" };
  await lab.seed([
    ...ARGO_CRDS,
    ...(controllers ? [] : FLUX_CRDS),
    withMeta(configMap('argocd-cm', { ...healthy, ...settings }), partOf),
    withMeta(secret('argocd-secret', { 'server.secretkey': 'unused' }), partOf),
    object(API, 'AppProject', 'default', {
      spec: {
        sourceRepos: ['*'],
        destinations: [{ server: '*', namespace: '*' }],
        clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      },
    }),
  ]);
  if (controllers) await startControllers(lab);

  const specOf = (path, { source = {}, syncOptions = undefined, ...rest } = {}) => ({
    project: 'default',
    ...(!rest.sources && { source: { repoURL, targetRevision: 'main', path, ...source } }),
    destination: { server: IN_CLUSTER, namespace: lab.ns },
    syncPolicy: { automated: { prune: true }, ...(syncOptions && { syncOptions }) },
    ...rest,
  });
  const application = (name, spec = {}, metadata = {}) =>
    object(API, 'Application', name, {
      metadata: { namespace: lab.ns, ...metadata },
      spec: specOf(name, spec),
    });

  const stateOf = ({ metadata, operation, status }) => [
    metadata.name,
    metadata.generation,
    Boolean(
      operation ||
      metadata.deletionTimestamp ||
      !status ||
      Object.keys(metadata.annotations ?? {}).some((key) => key.endsWith('refresh')),
    ),
  ];

  /** Has Argo CD look at the repository, and waits until nothing has moved for a while. */
  async function settle() {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    await lab.tryKubectl([
      'annotate',
      '--overwrite',
      'applicationsets',
      '--all',
      'argocd.argoproj.io/application-set-refresh=true',
    ]);
    await lab.tryKubectl([
      'annotate',
      '--overwrite',
      'applications',
      '--all',
      'argocd.argoproj.io/refresh=hard',
    ]);
    let [last, since] = ['', 0];
    await eventually(async () => {
      await new Promise((resolve) => setTimeout(resolve, 400));
      const states = (await lab.get('applications,applicationsets')).items.map(stateOf);
      if (JSON.stringify(states) !== last) [last, since] = [JSON.stringify(states), Date.now()];
      return Date.now() - since < 2500 ? states : states.filter(([, , isBusy]) => isBusy);
    }, 100_000).toEqual([]);
    const conditions = (await lab.get('applications,applicationsets')).items.flatMap(
      ({ status }) => status.conditions ?? [],
    );
    expect(conditions.filter(({ type, status }) => type.includes('Error') && status !== 'False')).toEqual([]);
  }

  const merge = async (files = {}) => {
    await repository.commit(files);
    await repository.git('branch', '--force', 'main');
  };
  return {
    ...repository,
    lab,
    repoURL,
    application,
    merge,
    applicationSet: (name, spec, template) =>
      object(API, 'ApplicationSet', name, {
        metadata: { namespace: lab.ns },
        spec: {
          ...spec,
          template: { metadata: template.metadata, spec: specOf(template.path, template.spec) },
        },
      }),
    /** Deploys these files, with an Application `root` for the directory `root`. */
    async bootstrap(files) {
      await merge(files);
      await lab.seed([application('root')]);
      await settle();
    },
    sync: () => merge().then(settle),
    async plan(...args) {
      const report = reportOf(await lab.kubeplan(['plan', '-f', 'root', '--follow', '-o', 'json', ...args]));
      const changed = Object.fromEntries(
        Object.entries(report.types).filter(([, type]) => type !== 'Unchanged'),
      );
      return {
        ...report,
        changed,
        app: (name) => report.apps.find((each) => each.name.endsWith(`/${name}`)),
      };
    },
  };
}
