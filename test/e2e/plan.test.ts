import { describe, expect, it } from 'vitest';
import { openLab, uniqueName } from '../support/lab.ts';
import {
  annotated,
  configMap,
  crd,
  DEPENDS_ON,
  deployment,
  inNamespace,
  namespace,
  object,
  podSpec,
  role,
  rule,
  secret,
  service,
  stream,
  withMeta,
} from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';

describe('a plan', () => {
  it('equals what kubectl then applies', async () => {
    const lab = await openLab();
    await lab.seed([deployment('web'), configMap('same'), secret('creds', { k: 'one' })]);
    const policy = object('networking.k8s.io/v1', 'NetworkPolicy', 'in', {
      spec: { podSelector: {}, ingress: [{ from: [{ podSelector: {} }] }] },
    });
    const after = [
      deployment('web', podSpec({ env: [{ name: 'A', value: 'é\u2028' }] })),
      configMap('same'),
      secret('creds', { k: 'two' }),
      policy,
      role('Team:Reader', []),
    ];
    const plan = await lab.plan(after, '--show-secrets');
    expect(plan.types).toEqual({
      'Role/Team:Reader': 'Create',
      'ConfigMap/same': 'Unchanged',
      'Secret/creds': 'Update',
      'Deployment/web': 'Update',
      'NetworkPolicy/in': 'Create',
    });
    expect((await lab.plan(after, '--show-secrets')).stdout).toBe(plan.stdout);
    await lab.seed(after);
    await lab.expectCameTrue(plan);
  });

  it('sees a change in an int64 that a double cannot hold', async () => {
    const lab = await openLab();
    const group = `${lab.ns}.example.com`;
    const counter = (n) => object(`${group}/v1`, 'Counter', 'c', { spec: { n } });
    await lab.seed([crd(group, 'Counter'), counter(9007199254740993n)]);
    expect((await lab.plan([counter(9007199254740992n)])).action('Counter/c').changes).toEqual([
      { path: 'spec.n', before: 9007199254740993n, after: 9007199254740992n },
    ]);
  });

  it('sends nothing but reads and dry-runs, over one connection', async () => {
    const lab = await openLab();
    await lab.seedInventory([configMap('old'), configMap('edited')]);
    const proxy = await startProxy(lab, { h2: true });
    const plan = await lab.plan(
      [configMap('edited', { a: '2' }), configMap('new')],
      '--inventory=inventory',
      ...proxy.flags,
    );
    expect(plan.types).toEqual({
      'ConfigMap/edited': 'Update',
      'ConfigMap/new': 'Create',
      'ConfigMap/old': 'Delete',
    });
    for (const { method, url } of proxy.requests)
      expect(method === 'GET' || url.includes('dryRun=All')).toBe(true);
    expect(await lab.names('configmaps')).toEqual(['edited', 'inventory', 'old']);
    expect(proxy.connections).toBe(1);
  });

  it('lists a conflict with its owner and what forcing would do', async () => {
    const lab = await openLab();
    await lab.seed([configMap('c', { a: '1' })], '--field-manager=operator');
    const plan = await lab.plan([configMap('c', { a: '2', b: '3' })]);
    expect(plan.code).toBe(3);
    expect(plan.action('ConfigMap/c')).toMatchObject({
      reason: 'conflict',
      conflicts: [{ path: '.data.a', manager: 'operator' }],
      changes: [
        { path: 'data.a', before: '1', after: '2' },
        { path: 'data.b', after: '3' },
      ],
    });
  });

  it('gives each bad object its own Error, and plans the rest', async () => {
    const lab = await openLab();
    const plan = await lab.plan([
      configMap('good'),
      configMap('../secrets/x'),
      configMap('a?b#c'),
      service('port', { ports: [{ port: 0 }] }),
      { ...configMap('typo'), dta: {} },
      object('apps/v1beta1', 'Deployment', 'old'),
      ...inNamespace('nowhere', configMap('lost')),
    ]);
    expect(plan.types).toEqual({
      'ConfigMap/good': 'Create',
      'ConfigMap/../secrets/x': 'Error invalid',
      'ConfigMap/a?b#c': 'Error invalid',
      'Service/port': 'Error invalid',
      'ConfigMap/typo': 'Error invalid',
      'Deployment/old': 'Error unknown-kind',
      'ConfigMap/lost': 'Error missing-namespace',
    });
    expect(plan.action('Deployment/old').message).toContain('apps/v1:');
  });

  it.each([
    [{ stringData: { k: 73519264 } }, '351926'],
    [{ stringData: { k: 7.351926e30 } }, '351926'],
    [{ stringData: { k: { nested: 'topsecret' } } }, 'topsecret'],
    [{ stringData: ['topsecret'] }, 'topsecret'],
    [{ stringData: 'topsecret' }, 'topsecret'],
    [{ data: { k: 'top secret!' } }, 'top secret'],
    [{ type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': 'Qtopsecret' } }, "'Q'"],
  ])('keeps the value of a malformed Secret out of the message: %j', async (content, value) => {
    const plan = await (await openLab()).plan([object('v1', 'Secret', 's', content)]);
    expect(plan.types).toEqual({ 'Secret/s': 'Error invalid' });
    expect(plan.stdout + plan.stderr).not.toContain(value);
  });
});

describe('reading live objects', () => {
  const many = Array.from({ length: 30 }, (_, index) => configMap(`c${index}`));
  const reads = (proxy) =>
    proxy.requests
      .filter(({ method, url }) => method === 'GET' && url.includes('/configmaps'))
      .map(({ url }) => (url.includes('/configmaps/') ? 'get' : 'list'));

  it('lists many and gets few', async () => {
    const lab = await openLab();
    await lab.seed(many);
    const proxy = await startProxy(lab);
    expect((await lab.plan(many, ...proxy.flags)).summary.unchanged).toBe(30);
    await lab.plan(many.slice(0, 2), ...proxy.flags);
    expect(reads(proxy)).toEqual(['list', 'get', 'get']);
  });

  it('gets each one when list is forbidden, and never takes forbidden for absent', async () => {
    const lab = await openLab();
    await lab.seed(many);
    const user = await lab.user([
      rule(['configmaps'], ['get', 'patch']),
      rule(['secrets'], ['patch', 'create']),
    ]);
    expect((await lab.plan([...many, secret('s', {})], ...user)).summary).toMatchObject({
      unchanged: 30,
      error: 1,
      create: 0,
    });
  });

  it('survives an API group that is down, and does not call its kinds unknown', async () => {
    const lab = await openLab();
    const group = `${lab.ns}.example.com`;
    const spec = {
      group,
      version: 'v1',
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service: { namespace: lab.ns, name: 'none' },
    };
    await lab.seed([object('apiregistration.k8s.io/v1', 'APIService', `v1.${group}`, { spec })]);
    try {
      const types = async () => (await lab.plan([configMap('c'), object(`${group}/v1`, 'Gauge', 'g')])).types;
      await expect
        .poll(types, { timeout: 20_000 })
        .toEqual({ 'ConfigMap/c': 'Create', 'Gauge/g': 'Error unavailable' });
    } finally {
      await lab.kubectl(['delete', 'apiservice', `v1.${group}`]);
    }
  });
});

describe('order', () => {
  const after = (lab, base, ...names) =>
    annotated(base, {
      [DEPENDS_ON]: names.map((name) => name.replace('/', `/namespaces/${lab.ns}/`)).join(', '),
    });

  it('follows Namespace, CRD, kind and depends-on', async () => {
    const lab = await openLab();
    const [ns, group] = [uniqueName('new'), `${lab.ns}.example.com`];
    const plan = await lab.plan([
      after(lab, configMap('late'), 'apps/Deployment/web'),
      ...inNamespace(ns, object(`${group}/v1`, 'Widget', 'w')),
      deployment('web'),
      crd(group, 'Widget'),
      configMap('early'),
      namespace(ns),
    ]);
    expect(plan.order.map((name) => name.split('/')[0])).toEqual([
      'Namespace',
      'CustomResourceDefinition',
      'ConfigMap',
      'Deployment',
      'Widget',
      'ConfigMap',
    ]);
    expect(plan.summary.create).toBe(6);
  });

  it('reports cycles and bad references, and skips what waits on them', async () => {
    const lab = await openLab();
    const plan = await lab.plan([
      after(lab, configMap('a'), '/ConfigMap/b'),
      after(lab, configMap('b'), '/ConfigMap/a'),
      after(lab, configMap('c'), '/ConfigMap/a'),
      after(lab, configMap('d'), '/ConfigMap/nothing'),
      after(lab, configMap('e'), 'web'),
    ]);
    expect(plan.types).toEqual({
      'ConfigMap/a': 'Error invalid',
      'ConfigMap/b': 'Error invalid',
      'ConfigMap/c': 'Skip dependency',
      'ConfigMap/d': 'Error invalid',
      'ConfigMap/e': 'Error invalid',
    });
    expect(plan.action('ConfigMap/a').message).toMatch(/cycle: .*\/a → .*\/b → .*\/a/);
  });
});

it('refuses one object given twice with different content, even if only one copy names the namespace', async () => {
  const lab = await openLab();
  const [implicit, explicit] = [configMap('c'), withMeta(configMap('c'), { namespace: lab.ns })];
  expect((await lab.plan([implicit, explicit])).order).toEqual(['ConfigMap/c']);
  const result = await lab.kubeplan(['-f', '-'], { input: stream([implicit, { ...explicit, data: {} }]) });
  expect(result).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('<stdin>:1 and <stdin>:2'),
  });
});
