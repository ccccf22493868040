import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, it } from 'vitest';

import { parseManifests } from '../../src/renderers/files/load.ts';
import { openFleet } from '../support/fleet.ts';
import { eventually, INVENTORY, openLab, ownPlane, uniqueName } from '../support/lab.ts';
import {
  claim,
  configMap,
  crd,
  crdVersion,
  deployment,
  object,
  pod,
  podSpec,
  secret,
  service,
  stream,
} from '../support/objects.ts';
import { tempDir } from '../support/process.ts';
import { answer, startProxy } from '../support/proxy.ts';
import { asReader, asViewer, reading } from '../support/reader.ts';
import { configMapTemplate, openRelease } from '../support/release.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';
import { onlyIn, webhookFor } from '../support/webhook.ts';

const said = ({ notices }, code) =>
  notices
    .filter((notice) => notice.code === code)
    .map(({ message }) => message)
    .join('\n');
const isSelfReview = ({ url }) => url.includes('/selfsubjectaccessreviews');
const sent = ({ requests }) => requests.filter((each) => each.method !== 'GET' && !isSelfReview(each));
const growing = (group) =>
  crd(group, 'Thing', [
    crdVersion({
      type: 'object',
      properties: {
        size: {
          type: 'integer',
          'x-kubernetes-validations': [{ rule: 'self >= oldSelf', message: 'may only grow' }],
        },
        colour: { type: 'string', default: 'red' },
      },
      'x-kubernetes-validations': [{ rule: 'self.size < 100', message: 'is too large' }],
    }),
  ]);
const thing = (group, name, size) => object(`${group}/v1`, 'Thing', name, { spec: { size } });

describe('--read-only', () => {
  it('gives the plan of a real dry-run, and sends the cluster only GETs', async () => {
    const lab = await openLab();
    await lab.seedInventory([deployment('web'), service('web'), configMap('old'), secret('s', { a: '1' })]);
    await lab.seed([configMap('contested')], '--field-manager=another');
    await lab.seed([claim('data')]);
    const after = [
      deployment('web', podSpec({ image: 'app:2' })),
      service('web'),
      service('fresh'),
      secret('s', { a: '2' }),
      configMap('contested', { a: '2' }),
      claim('data', { accessModes: ['ReadWriteMany'] }),
    ];
    const [proxy, flags] = [await startProxy(lab), [INVENTORY, '--inventory-policy=adopt']];
    const live = await lab.plan(after, ...flags);
    const plan = await lab.plan(after, ...flags, ...proxy.flags, ...(await asReader(lab)));

    expect(plan.types).toMatchObject({
      'ConfigMap/old': 'Delete',
      'ConfigMap/contested': 'Error conflict',
      'PersistentVolumeClaim/data': 'Error immutable',
    });
    expect(plan.actions).toEqual(live.actions.map((action) => ({ ...action, verified: 'replica' })));
    expect(sent(proxy)).toEqual([]);
    expect(said(plan, 'replica')).toContain("deployer's rights");
  });

  it('copies no object that the plan does not need', async () => {
    const lab = await openLab();
    await lab.seed([configMap('mine'), secret('other', { a: '1' }), deployment('other')]);
    const proxy = await startProxy(lab);
    await lab.plan([configMap('mine')], ...proxy.flags, '--read-only');
    expect(proxy.requests.filter(({ url }) => /secrets|deployments|pods|configmaps\?/.test(url))).toEqual([]);
  });

  it('is what a forbidden dry-run suggests', async () => {
    const lab = await openLab();
    const viewer = (await asViewer(lab)).slice(0, 2);
    expect(said(await lab.plan([configMap('a')], ...viewer), 'try-read-only')).toContain('--read-only');
    expect(said(await lab.plan([configMap('a')]), 'try-read-only')).toBe('');
  });

  it('is a key of the config that only plan reads', async () => {
    const lab = await openLab();
    lab.write({ '.kubeplan.yaml': 'defaults: {readOnly: true}' });
    expect((await lab.plan([configMap('a')])).actions[0].verified).toBe('replica');
    expect((await lab.plan([configMap('a')], '--read-only=false')).actions[0].verified).toBe('server');
    expect((await lab.apply([configMap('a')])).outcomes).toEqual({ 'ConfigMap/a': 'done' });
  });

  it.each([
    [['plan', '--read-only', '--sandbox'], '--read-only'],
    [['plan', '--read-only', '--out=saved'], '--out'],
    [['plan', '--kube-version=1.31'], '--read-only or --sandbox'],
    [['plan', '--sandbox', '--kube-version=latest'], 'like 1.34'],
    [['apply', '--read-only'], '--read-only'],
  ])('refuses %j', async (args, words) => {
    const lab = await openLab();
    expect(await lab.kubeplan([...args, '-f', '-'], { input: stream([configMap('a')]) })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  });

  it('follows Flux, and tells the branch from drift', async () => {
    const { lab, root, kustomization, merge, commit, bootstrap, reconcile, plan } = await openFleet();
    await merge({
      [root]: yamlOf(kustomization('web')),
      'web/a.yaml': yamlOf(deployment('web'), configMap('old')),
    });
    await bootstrap();
    await commit({ 'web/a.yaml': yamlOf(deployment('web', podSpec({ image: 'app:2' }))) });
    const report = await plan('--base=main', ...(await asReader(lab)));
    expect(report.action('Deployment/web')).toMatchObject({ verified: 'replica', cause: 'change' });
    expect(report.types['ConfigMap/old']).toBe('Delete');
    await reconcile('root');
    await lab.expectCameTrue(report);
  });
});

describe('what may not be read', () => {
  it('is skipped, and never created, deleted or "No changes"', async () => {
    const lab = await openLab();
    await lab.seedInventory([configMap('a'), secret('kept', { a: '1' }), secret('gone', { a: '1' })]);
    const viewer = await asViewer(lab);
    const input = stream([configMap('a'), secret('kept', { a: '1' }), secret('new', { a: '1' })]);
    const run = (...args) => lab.kubeplan([...args, '-f', '-', ...viewer], { input });

    expect(reportOf(await run('plan', INVENTORY, '-o', 'json'))).toMatchObject({
      code: 0,
      types: {
        'ConfigMap/a': 'Unchanged',
        'Secret/kept': 'Skip unreadable',
        'Secret/new': 'Skip unreadable',
        'Secret/gone': 'Skip unreadable',
      },
    });
    const gated = await run('plan', INVENTORY, '--fail-on=unreadable');
    expect(gated).toMatchObject({ code: 4, stdout: expect.stringMatching(/3 .*unreadable|3 .*not .*read/) });
    expect(gated.stdout).not.toContain('No changes');
    expect((await run('diff')).code).toBe(3);
  });

  it('ends the run if it is a fault and not a right', async () => {
    const lab = await openLab();
    const proxy = await startProxy(lab);
    proxy.fault = ({ url, response }) =>
      url.includes('limitranges') && answer(response, 500, 'InternalError', 'down');
    const result = await lab.kubeplan(['plan', '-f', '-', '--read-only', ...proxy.flags], {
      input: stream([pod('a')]),
    });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot copy limitranges') });
  });

  it('rebuilds a CRD, with its defaults and CEL rules', async () => {
    const [lab, group] = [await openLab(), `${uniqueName('g')}.example.com`];
    await lab.seed([growing(group), thing(group, 'shrinks', 3), thing(group, 'grows', 3)]);
    const viewer = await asViewer(lab, [reading(['things'], [group])]);
    const good = [thing(group, 'grows', 4), thing(group, 'fresh', 1)];
    const plan = await lab.plan([thing(group, 'shrinks', 1), thing(group, 'huge', 200), ...good], ...viewer);
    expect(plan.action('Thing/shrinks').message).toContain('may only grow');
    expect(plan.action('Thing/huge').message).toContain('is too large');
    expect(said(plan, 'replica-incomplete')).toContain('rebuilt from OpenAPI');
    await lab.seed(good);
    await lab.expectCameTrue(plan);
  });

  describe.each([3, 4].filter((major) => inject('helm')[major]))("Helm %i's release", (major) => {
    const looking = configMapTemplate('looks', [
      'seen: "{{ len (lookup "v1" "ConfigMap" .Release.Namespace "a") }}"',
    ]);

    it('is replaced by the marks on its objects', async () => {
      const { lab, chart, upgrade, plan } = await openRelease(major);
      chart([configMap('a', { a: '1', b: '1' }), configMap('old'), secret('s', { a: '1' })]);
      await upgrade();
      chart([configMap('a', { a: '2' })], { 'chart/templates/looks.yaml': looking });
      const report = await plan(...(await asViewer(lab)));
      expect(report.types).toEqual({
        'ConfigMap/a': 'Update',
        'ConfigMap/looks': 'Create',
        'ConfigMap/old': 'Delete',
      });
      expect(report.finding('ConfigMap/looks', 'unverified')).toContain('looks up');
      expect(said(report, 'inventory-unreadable')).toContain('secrets');
      await upgrade();
      expect((await lab.get('configmap/a')).data).toEqual(report.action('ConfigMap/a').updated.data);
    });

    it('is rendered against the live cluster where it may be read', async () => {
      const { lab, chart, upgrade, plan } = await openRelease(major);
      chart([configMap('a')], { 'chart/templates/looks.yaml': looking });
      await upgrade();
      const proxy = await startProxy(lab);
      const report = await plan(...proxy.flags, ...(await asReader(lab)));
      expect(sent(proxy)).toEqual([]);
      await lab.expectDoneBy(report, upgrade);
    });
  });
});

describe('admission in a replica', () => {
  it('has the quotas, limits, policies and taken ports of the cluster', async () => {
    const [lab, group] = [await openLab(), `${uniqueName('g')}.example.com`];
    const policy = (kind, spec) =>
      object('admissionregistration.k8s.io/v1', `ValidatingAdmission${kind}`, lab.ns, { spec });
    await lab.seed([
      growing(group),
      thing(group, 'most', 3),
      object('v1', 'ResourceQuota', 'q', { spec: { hard: { secrets: '0' } } }),
      object('v1', 'LimitRange', 'l', { spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } }),
      service('holder', { type: 'NodePort' }),
      policy('Policy', {
        paramKind: { apiVersion: `${group}/v1`, kind: 'Thing' },
        matchConstraints: {
          namespaceSelector: onlyIn(lab.ns),
          resourceRules: [
            { apiGroups: ['apps'], apiVersions: ['*'], operations: ['*'], resources: ['deployments'] },
          ],
        },
        validations: [{ expression: 'object.spec.replicas <= params.spec.size', message: 'too many' }],
      }),
      policy('PolicyBinding', {
        policyName: lab.ns,
        validationActions: ['Deny'],
        paramRef: { name: 'most', namespace: lab.ns, parameterNotFoundAction: 'Deny' },
      }),
    ]);
    await lab.setStatus('resourcequota/q', { hard: { secrets: '0' }, used: { secrets: '0' } });
    const { clusterIP, ports } = (await lab.get('service/holder')).spec;
    const plan = await lab.plan(
      [
        secret('s', { a: '1' }),
        pod('limited'),
        service('port', { type: 'NodePort', ports }),
        service('address', { clusterIP }),
        deployment('many', podSpec(), { replicas: 4 }),
        deployment('few', podSpec(), { replicas: 3 }),
      ],
      ...(await asReader(lab)),
    );
    expect(plan.types).toEqual({
      'Secret/s': 'Error quota',
      'Pod/limited': 'Create',
      'Service/port': 'Error collision',
      'Service/address': 'Error collision',
      'Deployment/many': 'Error invalid',
      'Deployment/few': 'Create',
    });
    expect(plan.action('Pod/limited').updated.spec.containers[0].resources.limits).toEqual({ cpu: '1' });
  });

  it("does not call a mutating webhook's field a sure change", async () => {
    const lab = await openLab();
    const patch = Buffer.from('[{"op":"add","path":"/data/a","value":"kept"}]').toString('base64');
    await lab.seed([
      await webhookFor(lab, ['configmaps'], () => ({ allowed: true, patchType: 'JSONPatch', patch }), {
        kind: 'Mutating',
      }),
    ]);
    await eventually(
      async () => (await lab.seed([configMap('a')]), (await lab.get('configmap/a')).data.a),
    ).toBe('kept');

    const listed = await lab.plan(
      [configMap('a'), configMap('b'), service('other')],
      ...(await asReader(lab)),
    );
    expect(listed.action('ConfigMap/a').verified).toBe('none');
    for (const name of ['a', 'b'])
      expect(listed.finding(`ConfigMap/${name}`, 'unverified')).toContain(`${lab.ns}.example.com`);
    expect(listed.codes('Service/other')).toEqual([]);
    expect(
      (await lab.plan([configMap('a')], ...(await asViewer(lab)))).finding('ConfigMap/a', 'unverified'),
    ).toContain('may not be listed');
  });

  it('says that it cannot convert', async () => {
    const [lab, group] = [await openLab((await ownPlane()).kubeconfig), 'converts.example.com'];
    const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const definition = crd(group, 'Thing', [crdVersion(anything), crdVersion(anything, 'v2')]);
    const webhook = { conversionReviewVersions: ['v1'], clientConfig: { url: 'https://127.0.0.1:1' } };
    await lab.kubectl(
      ['create', '-f', '-'],
      [{ ...definition, spec: { ...definition.spec, conversion: { strategy: 'Webhook', webhook } } }],
    );
    await lab.kubectl(['wait', '--for=condition=Established', `crd/things.${group}`]);
    const plan = await lab.plan([object(`${group}/v2`, 'Thing', 'a', { spec: {} })], '--read-only');
    expect(plan.finding('Thing/a', 'unverified')).toContain('converts it');
  });

  it.each(['--read-only', '--sandbox'])(
    'installs an arriving CRD, and runs its CEL rules, with %s',
    async (flag) => {
      const [lab, group] = [await openLab(), `${uniqueName('g')}.example.com`];
      const plan = await lab.plan([growing(group), thing(group, 'huge', 200), thing(group, 'fine', 1)], flag);
      expect(plan.action('Thing/huge').message).toContain('is too large');
      expect(plan.action('Thing/fine')).toMatchObject({
        type: 'Create',
        findings: [],
        verified: flag === '--sandbox' ? 'server' : 'replica',
      });
      expect(await lab.get(`crd/things.${group}`)).toBeUndefined();
    },
  );
});

describe("a replica's files", () => {
  const filesIn = (directory) =>
    readdirSync(directory, { recursive: true })
      .map((name) => join(directory, name))
      .filter((path) => statSync(path).isFile());

  it.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('are private, and go on %s', async (signal) => {
    const [lab, TMPDIR] = [await openLab(), tempDir()];
    await lab.seed([secret('s', { a: 'CANARY' }), configMap('last')]);
    const proxy = await startProxy(lab);
    proxy.fault = ({ url }) => url.endsWith('/last') && new Promise(() => undefined);
    const { child, done } = lab.start(['plan', '-f', '-', '--read-only', ...proxy.flags], {
      input: stream([secret('s', { a: '2' }), configMap('last')]),
      env: { TMPDIR },
    });
    await eventually(() =>
      filesIn(TMPDIR).some((path) => path.endsWith('.wal') && readFileSync(path).includes(btoa('CANARY'))),
    ).toBe(true);
    expect(readdirSync(TMPDIR).map((name) => statSync(join(TMPDIR, name)).mode & 0o777)).toEqual([0o700]);
    child.kill(signal);
    await done;
    expect(readdirSync(TMPDIR)).toEqual([]);
  });

  it('leave no Secret in the cache', async () => {
    const [lab, XDG_CACHE_HOME] = [await openLab(), tempDir()];
    Object.assign(lab.env, { XDG_CACHE_HOME, KUBEBUILDER_ASSETS: inject('binaries').directory });
    await lab.seed([secret('s', { a: 'CANARY' })]);
    const plan = await lab.plan([secret('s', { a: '2' })], '--read-only');
    expect(plan.types).toEqual({ 'Secret/s': 'Update' });
    const texts = [plan.stdout, ...filesIn(XDG_CACHE_HOME).map((path) => readFileSync(path, 'utf8'))];
    const decoded = texts
      .flatMap((text) => text.match(/[\w+/=]{20,}/g) ?? [])
      .map((each) => Buffer.from(each, 'base64').toString());
    expect(
      [...texts, ...decoded].filter((text) => text.includes('CANARY') || text.includes(btoa('CANARY'))),
    ).toEqual([]);
  });
});

describe('rbac --read-only', () => {
  it('grants only reads, and enough for a whole replica', async () => {
    const [lab, group, user] = [await openLab(), `${uniqueName('g')}.example.com`, uniqueName('reader')];
    const objects = [
      deployment('web'),
      service('web'),
      claim('data'),
      secret('s', { a: '1' }),
      thing(group, 'a', 1),
    ];
    await lab.seed([growing(group)]);
    const { stdout } = await lab.kubeplan(['rbac', '--read-only', '--impact', '--user', user, '-f', '-'], {
      input: stream(objects),
    });
    const rights = parseManifests(stdout, 'rights').map((manifest) => manifest.object);
    expect(new Set(rights.flatMap(({ rules = [] }) => rules.flatMap(({ verbs }) => verbs)))).toEqual(
      new Set(['get', 'list']),
    );
    await lab.seed(rights);
    const plan = await lab.plan(objects, '--read-only', '--as', user);
    expect(plan.actions.map(({ verified }) => verified)).toEqual(objects.map(() => 'replica'));
    expect(said(plan, 'replica-incomplete') + said(plan, 'impact-unknown')).toBe('');
  });
});

describe('--kube-version', () => {
  const level = object('flowcontrol.apiserver.k8s.io/v1beta3', 'PriorityLevelConfiguration', 'x', {
    spec: { type: 'Limited', limited: { limitResponse: { type: 'Reject' } } },
  });

  it.skipIf(!inject('olderServers')['1.31'])(
    "defaults to the cluster's, and shows what an upgrade removes",
    async () => {
      const older = {
        ...inject('binaries'),
        apiServer: join(inject('olderServers')['1.31'], 'kube-apiserver'),
      };
      const lab = await openLab((await ownPlane({}, older)).kubeconfig);
      const today = await lab.plan([level], '--read-only');
      expect(today.finding('PriorityLevelConfiguration/x', 'deprecated-api')).toContain('1.32');
      expect(said(today, 'replica-version')).toBe('');
      const upgraded = await lab.plan([level], '--read-only', '--kube-version=1.34');
      expect(upgraded.types).toEqual({ 'PriorityLevelConfiguration/x': 'Error unknown-kind' });
    },
  );

  it('is an error if it cannot be installed, where the default takes the nearest', async () => {
    const lab = await openLab();
    Object.assign(lab.env, {
      PATH: '',
      XDG_CACHE_HOME: tempDir(),
      KUBEBUILDER_ASSETS: inject('binaries').directory,
    });
    const asked = await lab.kubeplan(['plan', '-f', '-', '--sandbox', '--kube-version=1.99'], {
      input: stream([configMap('a')]),
    });
    expect(asked).toMatchObject({ code: 2, stderr: expect.stringContaining('1.99 could not be installed') });

    const proxy = await startProxy(lab);
    proxy.fault = ({ url, response }) =>
      url === '/version' && Boolean(response.end('{"gitVersion": "v1.99.0"}'));
    expect(
      said(await lab.plan([configMap('a')], '--read-only', ...proxy.flags), 'replica-version'),
    ).toContain('could not be installed');
  });
});
