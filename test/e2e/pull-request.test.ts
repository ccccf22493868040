// From a branch to a comment and a verdict.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { eventually, helmDirectory, INVENTORY, openLab } from '../support/lab.ts';
import { binding, configMap, deployment, object, podSpec, role, rule, service } from '../support/objects.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';
import { webhookFor } from '../support/webhook.ts';

const overlay = (tag, level) => `resources: [../base]
namePrefix: prod-
images: [{name: example.invalid/app, newTag: "${tag}"}]
configMapGenerator: [{name: settings, literals: [LEVEL=${level}, REGION=north]}]
`;

const MAIN = {
  'base/kustomization.yaml': 'resources: [web.yaml]\n',
  'base/web.yaml': yamlOf(
    service('web'),
    deployment('web', podSpec({ envFrom: [{ configMapRef: { name: 'settings' } }] })),
  ),
  'prod/kustomization.yaml': overlay('1', 'info'),
  'chart/Chart.yaml': 'apiVersion: v2\nname: extras\nversion: 1.0.0\n',
  'chart/values.yaml': 'legacy: true\n',
  'chart/templates/all.yaml': `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-about
data: {modern: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}", minor: "{{ .Capabilities.KubeVersion.Minor }}"}
{{- if .Values.legacy }}
---
${yamlOf(service('legacy'))}{{- end }}
---
${yamlOf({ ...configMap('hook'), metadata: { name: 'hook', annotations: { 'helm.sh/hook': 'pre-upgrade' } } })}`,
  '.kubeplan.yaml': 'deny:\n- {action: delete, kind: Service, message: Ask before removing a Service.}\n',
};
const BRANCH = {
  'prod/kustomization.yaml': overlay('2', 'debug'),
  'chart/values.yaml': 'legacy: false\n',
  '.kubeplan.yaml': undefined,
};
const INPUT = ['-k', 'prod', '--chart', 'chart'];

function expectComment({ code, stdout }) {
  expect(code).toBe(4);
  expect(stdout).toMatch(
    /^### ⛔ Blocked.* 4 of 4 .*\n\n\*\*Plan: 1 to create, 1 to update, 2 to delete, 2 unchanged/,
  );
  expect(stdout).toMatch(/- \*\*Delete\*\* `Service \S+\/legacy`\n {2}- ⛔ Ask before removing a Service./);
  expect(stdout).toContain('<code>example.invalid/app:1 → 2</code>');
  expect(stdout).toMatch(/Rename .*prod-settings-.*\n\n```diff\n! data.LEVEL: info → debug\n```/);
  expect(stdout).toContain("Only Helm runs a chart's hooks");
}

it.runIf(helmDirectory())('in the sandbox, with no credentials', async () => {
  const lab = await openLab();
  const { commit, git } = await repositoryIn(lab, MAIN);
  await commit(BRANCH);
  const result = await lab.kubeplan([...INPUT, '--base=main', '--sandbox', '-o', 'markdown'], {
    env: { KUBECONFIG: 'none' },
  });
  expectComment(result);
  expect(result.stdout).toContain('not against the live cluster');
  expect(await git('status', '--porcelain')).toBe('');
});

async function grant(lab, ...args) {
  const user = `${lab.ns}-ci`;
  const { stdout } = await lab.kubeplan(['rbac', '--user', user, ...args]);
  expect(stdout).toMatch(/^apiVersion: \S+\nkind: ValidatingAdmissionPolicy\n/);
  lab.write({ '.git/identity.yaml': stdout });
  await lab.kubectl(['apply', '-f', '.git/identity.yaml']);
  const as = ['--as', user];
  await eventually(
    async () => (await lab.tryKubectl(['patch', 'service', 'prod-web', '-p', '{}', ...as])).stderr,
  ).toContain('may only plan');
  return { as, printed: stdout };
}

it.runIf(helmDirectory())('against a cluster, as an identity that cannot write', async () => {
  const lab = await openLab();
  const { commit } = await repositoryIn(lab, MAIN);
  expect((await lab.kubeplan(['apply', '--yes', ...INPUT, INVENTORY])).code).toBe(0);
  const { version } = reportOf(await lab.kubeplan([...INPUT, INVENTORY, '-o', 'json'])).cluster;
  expect((await lab.get('configmap/chart-about')).data).toEqual({
    modern: 'true',
    minor: version.split('.')[1],
  });
  const { as } = await grant(lab, ...INPUT, INVENTORY);
  await commit(BRANCH);
  expectComment(await lab.kubeplan([...INPUT, INVENTORY, '--base=main', '-o', 'markdown', ...as]));

  const before = await lab.kubectl(['get', 'services,configmaps,deployments', '-o', 'json']);
  for (const write of [
    ['delete', 'service/legacy'],
    ['create', 'configmap', 'x'],
    ['label', 'deployment/prod-web', 'a=b'],
  ]) {
    expect((await lab.tryKubectl([...write, ...as])).stderr).toContain('may only plan');
  }
  expect((await lab.kubeplan(['apply', '--yes', ...INPUT, INVENTORY, ...as])).code).toBe(2);
  expect(await lab.kubectl(['get', 'services,configmaps,deployments', '-o', 'json'])).toBe(before);

  const sources = reportOf(await lab.kubeplan([...INPUT, INVENTORY, '-o', 'json']));
  expect([
    sources.action('Deployment/prod-web').source,
    sources.action('ConfigMap/chart-about').source,
  ]).toEqual([
    {
      file: 'base/web.yaml',
      line: readFileSync(join(lab.dir, 'base/web.yaml'), 'utf8').split('\n').indexOf('---') + 2,
    },
    { file: 'chart/templates/all.yaml', line: 1 },
  ]);
});

it('the identity plans roles, and shows admission configuration without the right to write it', async () => {
  const lab = await openLab();
  const webhook = await webhookFor(lab, ['pods'], () => ({ allowed: true }));
  const reader = role('reader', [rule(['secrets'], ['get'])]);
  const objects = [service('prod-web'), reader, binding('reader', reader, 'someone'), webhook];
  await lab.seed([service('prod-web'), webhook]);
  lab.write({ 'all.yaml': yamlOf(...objects) });
  const { as, printed } = await grant(lab, '-f', 'all.yaml');
  expect(printed).toMatch(/- validatingwebhookconfigurations\n {2}verbs:\n {2}- get\n(?! {2}-)/);
  const name = `ValidatingWebhookConfiguration/${lab.ns}`;
  expect(await lab.plan(objects, ...as)).toMatchObject({
    code: 0,
    types: { 'RoleBinding/reader': 'Create', [name]: 'Unchanged' },
  });
  const changed = object(webhook.apiVersion, webhook.kind, lab.ns, {
    webhooks: [{ ...webhook.webhooks[0], timeoutSeconds: 3 }],
  });
  expect((await lab.plan([changed], ...as)).action(name)).toMatchObject({
    verified: 'none',
    changes: [{ before: 10, after: 3 }],
  });
});
