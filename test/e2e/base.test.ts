import { createServer } from 'node:net';
import { expect, it } from 'vitest';
import { INVENTORY, openLab, ownPlane } from '../support/lab.ts';
import {
  configMap,
  crd,
  crdVersion,
  inNamespace,
  namespace,
  object,
  pod,
  service,
} from '../support/objects.ts';
import { kubeplan, tempDir } from '../support/process.ts';
import { listen } from '../support/proxy.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const causes = ({ actions }) =>
  Object.fromEntries(actions.map(({ name, type, cause }) => [name, `${type} ${cause}`]));

it("tells the branch's changes from drift", async () => {
  const lab = await openLab();
  const maps = (...entries) => yamlOf(...entries.map(([name, a, b = '1']) => configMap(name, { a, b })));
  const { commit, review } = await repositoryIn(lab, {
    'pkg/a.yaml': maps(
      ['same', '1'],
      ['edited', '1'],
      ['drifted', '1'],
      ['both', '1'],
      ['removed', '1'],
      ['lost', '1'],
    ),
  });
  await lab.apply(
    [
      ['same', '1'],
      ['edited', '1'],
      ['drifted', '9'],
      ['both', '9'],
      ['removed', '1'],
      ['stale', '1'],
    ].map(([name, a]) => configMap(name, { a, b: '1' })),
    INVENTORY,
  );
  await commit({
    'pkg/a.yaml': maps(
      ['same', '1'],
      ['edited', '2'],
      ['drifted', '1'],
      ['both', '1', '2'],
      ['lost', '1'],
      ['added', '1'],
    ),
  });
  expect(causes(await review('-f', 'pkg', INVENTORY))).toEqual({
    same: 'Unchanged undefined',
    edited: 'Update change',
    added: 'Create change',
    removed: 'Delete change',
    drifted: 'Update drift',
    lost: 'Create drift',
    stale: 'Delete drift',
    both: 'Update both',
  });
});

it('takes paths that are new or gone, and without an inventory deletes what the branch removed', async () => {
  const lab = await openLab();
  const { commit, review } = await repositoryIn(lab, { 'old/a.yaml': yamlOf(configMap('old')) });
  await lab.seed([configMap('old'), configMap('bystander')]);
  await commit({ old: undefined, 'new.yaml': yamlOf(configMap('new')) });
  expect(causes(await review('-f', 'old', '-f', 'new.yaml'))).toEqual({
    new: 'Create change',
    old: 'Delete change',
  });
  expect(causes(await review('-f', 'old'))).toEqual({ old: 'Delete change' });
});

it('explains what stands in its way', async () => {
  const lab = await openLab();
  const { commit, git } = await repositoryIn(lab, {
    'a.yaml': 'kind: [',
    'k/kustomization.yaml': 'resources: [gone.yaml]\n',
    'k/Chart.yaml': 'apiVersion: v2\nname: k\nversion: 1.0.0\n',
  });
  await commit({ 'a.yaml': yamlOf(configMap('a')) });
  const shallow = tempDir();
  await git('clone', '--quiet', '--depth=1', `file://${lab.dir}`, shallow);
  const failure = async (args, more = {}) =>
    (({ code, stderr }) => `${code} ${stderr}`)(await lab.kubeplan(args, more));
  expect(await lab.kubeplan(['-f', 'a.yaml', '--base=main'])).toMatchObject({
    code: 5,
    stdout: expect.stringMatching(/does not render at the base.*a\.yaml:/s),
  });
  expect(await failure(['-f', 'a.yaml', '--base=main'], { cwd: shallow })).toMatch(
    /^2 .*shallow clone.*fetch-depth: 0/,
  );
  expect(await failure(['-f', 'a.yaml', '--base=--output=x'])).toMatch(/^2 .*no revision/);
  expect(await failure(['-f', 'typo.yaml', '--base=HEAD'])).toMatch(/^2 .*typo.yaml: no such file/);
  expect(await failure(['-f', 'a.yaml', '--base=HEAD', '--out=x'])).toMatch(/^2 .*--out cannot/);
  expect(await failure(['apply', '-f', 'a.yaml', '--base=HEAD'])).toMatch(/^2 .*unknown option/);
  expect(await failure(['-k', 'k'])).toMatch(/^2 .*could not render k:.*gone.yaml/s);
  expect(await failure(['--chart', 'k'], { env: { PATH: '', XDG_CACHE_HOME: tempDir() } })).toMatch(
    /^2 .*needs helm on PATH/,
  );
});

it('validates a package on an empty sandbox', async () => {
  const widget = (name, size) => object('example.com/v1', 'Widget', name, { spec: { size } });
  const cwd = tempDir({
    'pkg.yaml': yamlOf(
      namespace('own'),
      ...inNamespace('assumed', pod('p'), widget('fine', 1), widget('wrong', 'big')),
      object('other.example.com/v1', 'Gadget', 'g'),
      object('apps/v1', 'Deploymnt', 'typo'),
    ),
    'crds/widget.yaml': yamlOf(
      crd('example.com', 'Widget', [
        crdVersion({ type: 'object', properties: { size: { type: 'integer' } } }),
      ]),
    ),
  });
  const plan = reportOf(
    await kubeplan(['-f', 'pkg.yaml', '--sandbox', '--crds', 'crds', '-o', 'json'], { cwd }),
  );
  expect(
    Object.fromEntries(plan.actions.map(({ name, type, verified }) => [name, `${type} ${verified}`])),
  ).toEqual({
    own: 'Create server',
    p: 'Create server',
    fine: 'Create server',
    wrong: 'Error server',
    g: 'Create none',
    typo: 'Error local',
  });
});

it("is neither blocked by the package's webhooks and APIServices, nor dials them", async () => {
  const lab = await openLab();
  let calls = 0;
  const { port } = await listen(createServer((socket) => socket.destroy(void calls++)));
  const clientConfig = { url: `https://127.0.0.1:${port}` };
  const rules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }];
  const converted = crd('example.com', 'Widget', [
    crdVersion({ type: 'object' }),
    crdVersion({ type: 'object', properties: { a: { type: 'string' } } }, 'v2'),
  ]);
  converted.spec.conversion = {
    strategy: 'Webhook',
    webhook: { clientConfig, conversionReviewVersions: ['v1'] },
  };
  const fixed = [
    object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'all', {
      webhooks: [
        {
          name: 'all.example.com',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          clientConfig,
          rules,
        },
      ],
    }),
    service('api', { type: 'ExternalName', externalName: 'localhost' }),
    object('apiregistration.k8s.io/v1', 'APIService', 'v1.gauges.example.com', {
      spec: {
        group: 'gauges.example.com',
        version: 'v1',
        groupPriorityMinimum: 1,
        versionPriority: 1,
        insecureSkipTLSVerify: true,
        service: { namespace: 'default', name: 'api', port },
      },
    }),
    converted,
  ];
  const varying = (a) => [
    configMap('c', { a }),
    object('gauges.example.com/v1', 'Gauge', 'g', { spec: { a } }),
    object('example.com/v2', 'Widget', 'w', { spec: { a } }),
  ];
  const { commit, review } = await repositoryIn(lab, {
    'a.yaml': yamlOf(...fixed, ...varying('1'), object('other.example.com/v1', 'Gadget', 'gone')),
  });
  await commit({ 'a.yaml': yamlOf(...fixed, ...varying('2')) });
  const plan = await review('-f', 'a.yaml', '--sandbox');
  expect(plan).toMatchObject({
    code: 0,
    summary: { unchanged: 4 },
    types: { 'ConfigMap/c': 'Update', 'Gauge/g': 'Update', 'Widget/w': 'Update', 'Gadget/gone': 'Delete' },
  });
  expect(calls).toBe(0);
});

it('prints no identity where the policy would not be enforced', async () => {
  const { kubeconfig } = await ownPlane({
    apiServerFlags: [
      '--runtime-config=admissionregistration.k8s.io/v1/validatingadmissionpolicies=false',
      '--disable-admission-plugins=ValidatingAdmissionPolicy',
    ],
  });
  const result = await kubeplan(['rbac', '-f', '-', '--user=ci', '--kubeconfig', kubeconfig], {
    input: yamlOf(configMap('c')),
  });
  expect(result).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('could really write'),
  });
});
