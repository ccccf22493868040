import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { eventually, openLab } from '../support/lab.ts';
import { configMap, secret } from '../support/objects.ts';
import { ROOT, tempDir } from '../support/process.ts';
import { isRealWrite, startProxy } from '../support/proxy.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';
import { webhookFor } from '../support/webhook.ts';

const CHART = { 'c/Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n' };
const MASK_RULE = { '.kubeplan.yaml': 'mask: [{kind: cm, path: data}]' };

it.each([
  [
    { 'k/kustomization.yaml': 'secretGenerator: [{name: s, literals: [a=CANARY, CANARY2]}]' },
    'invalid literal source',
  ],
  [{ 'k/kustomization.yaml': 'secretGenerator: [{name: s, envs: [a=CANARY]}]' }, 'no such file or directory'],
  [{ 'k/kustomization.yaml': 'patches: [{patch: "p: CANARY"}]' }, 'unable to parse SM or JSON patch'],
  [{ 'k/kustomization.yaml': 'resources: [s.yaml]', 'k/s.yaml': 'p: *CANARY' }, 'k/s.yaml: unknown anchor'],
  [
    { ...CHART, 'c/templates/a.yaml': '{{ fail (b64enc .Values.p | printf "%s CANARY") }}' },
    'execution error: c/templates/a.yaml:1:3',
  ],
  [{ ...CHART, 'c/templates/a.yaml': '{{ tpl (printf "{{ %s }}" .Values.p) . }}' }, 'c/templates/a.yaml:1:3'],
  [
    { ...CHART, 'c/values.schema.json': '{"properties": {"p": {"pattern": "^[a-z]$"}}}' },
    'at /p: does not match pattern',
  ],
])("tells a renderer's fault without its values (%#)", async (files, fault) => {
  const lab = await openLab();
  lab.write(files);
  const input = 'k/kustomization.yaml' in files ? ['-k', 'k'] : ['--chart', 'c', '--set', 'p=CANARY'];
  const { code, stderr } = await lab.kubeplan(['plan', ...input]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(fault)]);
  expect(stderr).not.toContain('CANARY');
  expect((await lab.kubeplan(['plan', ...input, '--show-secrets'])).stderr).toContain('CANARY');
});

it("prints the text of a chart's own `required`", async () => {
  const lab = await openLab();
  lab.write({ ...CHART, 'c/templates/a.yaml': '{{ required "set the host" .Values.host }}' });
  expect((await lab.kubeplan(['plan', '--chart', 'c'])).stderr).toContain(
    'c/templates/a.yaml:1:3: set the host',
  );
});

it("builds a webhook's refusal and warning anew for a Secret or a masked object, also when shown later", async () => {
  const lab = await openLab();
  const review = ({ object: { metadata } }) =>
    metadata.name === 'warned'
      ? { allowed: true, warnings: ['CANA RY'] }
      : { allowed: false, status: { message: 'CANA RY' } };
  await lab.seed([await webhookFor(lab, ['secrets', 'configmaps'], review)]);
  const objects = [
    secret('s', { k: 'CANARY' }),
    secret('warned', { k: 'CANARY' }),
    configMap('a', { k: 'CANARY' }),
  ];
  await eventually(async () => (await lab.plan(objects)).summary.error).toBe(2);
  const whole = await lab.plan(objects, '--show-secrets');
  expect(whole.action('Secret/s').message).toContain('CANA RY');

  lab.write(MASK_RULE);
  const plan = await lab.plan(objects);
  expect(plan.action('ConfigMap/a').message).toContain(`admission webhook "${lab.ns}.example.com" denied`);
  expect(plan.codes('Secret/warned')).toEqual(['server-warning']);
  const shown = await lab.kubeplan(['show', '-', '-o', 'json'], { input: whole.stdout });
  expect(plan.stdout + shown.stdout).not.toContain('CANA');
  expect((await lab.kubeplan(['show', '-', '-o', 'json'], { input: plan.stdout })).stdout).toBe(plan.stdout);
});

it('prints nothing of a Secret that a proxy quotes when it blocks a read or a real write', async () => {
  const lab = await openLab();
  const proxy = await startProxy(lab);
  for (const isBlocked of [isRealWrite, ({ url }) => url.includes('/secrets/')]) {
    proxy.fault = (exchange) =>
      isBlocked(exchange) && Boolean(exchange.response.writeHead(403).end('Blocked: CANA'));
    const { code, stdout, stderr } = await lab.apply([secret('s', { k: 'CANARY' })], ...proxy.flags);
    expect([code, stdout + stderr]).toEqual([3, expect.not.stringContaining('CANA')]);
  }
});

it('keeps the masks in a saved plan, as version 2', async () => {
  const lab = await openLab();
  const file = join(lab.dir, 'plan');
  await lab.plan([configMap('a', { k: 'CANARY' })], '--out', file);
  expect(JSON.parse(readFileSync(file, 'utf8')).formatVersion).toBe(1);
  lab.write(MASK_RULE);
  await lab.plan([configMap('a', { k: 'CANARY' })], '--out', file);
  expect(JSON.parse(readFileSync(file, 'utf8')).formatVersion).toBe(2);
  for (const args of [
    ['show', file],
    ['apply', '--plan', file],
    ['show', join(ROOT, 'fixtures/formats/saved-plan-v2.json')],
  ])
    expect(
      reportOf(await lab.kubeplan([...args, '-o', 'json'], { cwd: tempDir() })).action('ConfigMap/a').updated
        .data,
    ).toEqual({ k: '***' });
  expect((await lab.get('configmap/a')).data).toEqual({ k: 'CANARY' });
});

it.each(['deploy/b.yaml', '.kubeplan.yaml'])(
  'refuses %s as a link out of the repository, in the branch or at the base',
  async (name) => {
    const lab = await openLab();
    const outside = join(tempDir({ file: yamlOf(configMap('b', { k: 'CANARY' })) }), 'file');
    const { commit } = await repositoryIn(lab, { 'deploy/a.yaml': yamlOf(configMap('a')) });
    symlinkSync(outside, join(lab.dir, name));
    const refusal = (place) => ({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(`the link ${place} leads out`),
    });
    for (const flag of ['--base=main', '--untrusted'])
      expect(await lab.kubeplan(['plan', '-f', 'deploy', flag])).toMatchObject(refusal(name));
    await commit({});
    await commit({ [name]: undefined });
    const { code, stdout, stderr } = await lab.kubeplan(['plan', '-f', 'deploy', '--base=HEAD~']);
    expect(code).toBe(name === '.kubeplan.yaml' ? 2 : 5);
    expect((stdout + stderr).replace(/\s+/g, ' ')).toContain(`the link ${name} leads out`);
    expect(stdout).not.toContain('CANARY');
  },
);

it('builds a remote base, which cannot name a local repository in turn', async () => {
  const [lab, remote, local] = await Promise.all([openLab(), openLab(), openLab()]);
  await repositoryIn(local, {
    'kustomization.yaml': 'configMapGenerator: [{name: a, literals: [k=CANARY]}]',
  });
  await repositoryIn(remote, {
    'good/kustomization.yaml': 'resources: [a.yaml]',
    'good/a.yaml': yamlOf(configMap('a')),
    'bad/kustomization.yaml': `resources: ["file://${local.dir}"]`,
  });
  const env = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `url.${remote.dir}.insteadOf`,
    GIT_CONFIG_VALUE_0: 'ssh://git@127.0.0.1/team/bases',
  };
  const namingBase = (base) => ({
    'k/kustomization.yaml': `resources: ["ssh://git@127.0.0.1/team/bases//${base}?ref=main"]`,
  });
  await repositoryIn(lab, namingBase('good'));
  const planWith = (base) => {
    lab.write(namingBase(base));
    return lab.kubeplan(['plan', '-k', 'k', '--base=main', '-o', 'json'], { env });
  };
  expect(reportOf(await planWith('good')).types).toEqual({ 'ConfigMap/a': 'Create' });
  expect(await planWith('bad')).toMatchObject({ code: 2, stdout: '' });
});
