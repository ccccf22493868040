import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { INVENTORY, openLab } from '../support/lab.ts';
import { configMap, deployment, podSpec, secret, service, stream } from '../support/objects.ts';
import { kubeplan, ROOT, tempDir } from '../support/process.ts';
import { reportOf } from '../support/report.ts';

const env = (values) => podSpec({ env: Object.entries(values).map(([name, value]) => ({ name, value })) });

it('stops an apply at a gate, and lets show judge a report again', async () => {
  const lab = await openLab();
  await lab.seedInventory([configMap('old')]);
  const stopped = await lab.apply([configMap('new')], INVENTORY, '--fail-on=danger,delete');
  expect([stopped.code, await lab.names('configmaps')]).toEqual([4, ['inventory', 'old']]);
  const show = async (...args) => (await kubeplan(['show', '-', ...args], { input: stopped.stdout })).code;
  expect([
    await show(),
    await show('--fail-on=create'),
    await show('--fail-on=update', '--exit-code'),
    await show('--fail-on=deletes'),
    await show('--show-secrets', '-o', 'markdown'),
  ]).toEqual([0, 4, 1, 2, 2]);
});

it('never writes an ignored field or object', async () => {
  const lab = await openLab();
  await lab.seedInventory([
    deployment('web', env({ A: '1', PINNED: 'live', DROPPED: 'live' }), { replicas: 2 }),
    secret('s', { token: 'live', other: '1' }),
    configMap('manual'),
    configMap('manual-old'),
  ]);
  await lab.kubectl(['scale', 'deployment/web', '--replicas=5']);
  lab.write({
    '.kubeplan.yaml': `ignore:
- kind: Deployment
  path: [spec.replicas, 'spec.template.spec.containers[*].env[name=PINNED].value', 'spec.template.spec.containers[*].env[name=DROPPED]']
- {kind: Secret, path: data.token}
- {name: manual*}
`,
  });
  const applied = await lab.apply(
    [
      deployment('web', env({ A: '2', PINNED: 'new' }), { replicas: 1 }),
      secret('s', { token: 'new', other: '2' }),
      configMap('manual', { a: '2' }),
    ],
    INVENTORY,
  );
  expect(applied).toMatchObject({
    code: 0,
    notices: [{ code: 'ignored', message: expect.stringContaining('4 fields') }],
    types: { 'ConfigMap/manual': 'Skip ignored', 'ConfigMap/manual-old': 'Skip ignored' },
  });
  expect((await lab.get('deployment/web')).spec).toMatchObject({
    replicas: 5,
    template: { spec: env({ A: '2', PINNED: 'live', DROPPED: 'live' }) },
  });
  expect([(await lab.get('secret/s')).data, (await lab.get('configmap/manual')).data]).toEqual([
    { token: btoa('live'), other: btoa('2') },
    { a: '1' },
  ]);
});

it('masks more paths, in messages too, and no mask hides a change from a deny rule', async () => {
  const lab = await openLab();
  await lab.seed([deployment('web', env({ TOKEN: 'hush-one' }))]);
  lab.write({
    '.kubeplan.yaml': `mask: [{path: [spec.template.spec.containers, spec.externalName]}]
deny: [{path: 'spec.template.spec.containers[*].env[*].value', message: No.}]
`,
  });
  const plan = await lab.plan([
    deployment('web', env({ TOKEN: 'hush-two' })),
    service('s', { type: 'ExternalName', externalName: 'hush_three' }),
  ]);
  expect([plan.action('Deployment/web').gates, plan.types['Service/s']]).toEqual([['No.'], 'Error invalid']);
  expect(plan.stdout).not.toContain('hush');
});

it('opens the stored format, and takes its defaults', async () => {
  const lab = await openLab();
  lab.write({ 'team/deploy/deep/a.yaml': stream([configMap('a')]) });
  copyFileSync(join(ROOT, 'fixtures/formats/config-v1.yaml'), join(lab.dir, 'team/kubeplan.yaml'));
  expect(reportOf(await lab.kubeplan(['--config', 'team/kubeplan.yaml']))).toMatchObject({
    code: 0,
    inventory: { name: 'inventory' },
    types: { 'ConfigMap/a': 'Create' },
  });
});

it.each([
  'defaults: {server: "https://example.invalid"}',
  'defaults: {token: x}',
  'defaults: {showSecrets: true}',
  'defaults: {forceConflicts: true}',
  'defaults: {inventoryPolicy: adopt}',
  'defaults: {allowEmpty: true}',
  'defaults: {filename: [../other]}',
  'hooks: ./run',
  'failOn: [everything]',
  'deny: [{action: remove}]',
  'ignore: [{path: "spec..x"}]',
  'ignore: [{path: metadata}]',
])('refuses the config %s', async (text) => {
  expect(await kubeplan(['-f', '-'], { cwd: tempDir({ '.kubeplan.yaml': text }) })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^kubeplan: .kubeplan.yaml: /),
  });
});
