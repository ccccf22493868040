import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, inject, it, test } from 'vitest';
import { eventually } from '../support/lab.ts';
import {
  annotated,
  configMap,
  crd,
  DEPENDS_ON,
  deployment,
  object,
  podSpec,
  secret,
  service,
  withMeta,
} from '../support/objects.ts';
import { mustRun, run } from '../support/process.ts';
import { openRelease } from '../support/release.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';
import { startWatch } from '../support/watch.ts';
import { workloads } from '../support/workloads.ts';

const yaml = (objects) => yamlOf(...objects);

describe.each([3, 4])('a release of Helm %i', (major) => {
  const it = test.runIf(inject('helm')[major]);
  it('is planned as the install and the upgrade then turn out', async () => {
    const { lab, chart, upgrade, plan } = await openRelease(major);
    const group = `${lab.ns}.example.com`;
    const widget = (spec) => object(`${group}/v1`, 'Widget', 'w', { spec });
    const app = (env, more = {}) =>
      deployment('web', podSpec({ env: env.map((name) => ({ name, value: '1' })), ...more }));
    const port = (number) => service('web', { ports: [{ name: 'http', port: number }] });
    const hook = annotated(configMap('hook'), { 'helm.sh/hook': 'post-upgrade' });
    const kept = annotated(configMap('kept'), { 'helm.sh/resource-policy': 'keep' });
    const same = [configMap('same'), annotated(configMap('needy'), { [DEPENDS_ON]: '/Namespace/elsewhere' })];
    chart(
      [
        ...same,
        configMap('old'),
        kept,
        configMap('keys', { a: '1', b: '2' }),
        secret('s', { key: 'hunter2' }),
        port(80),
        widget({ a: 1, b: 2 }),
        app(['A', 'B'], { imagePullPolicy: 'Never' }),
      ],
      { 'chart/crds/widget.yaml': yaml([crd(group, 'Widget')]) },
    );
    const install = await plan('--show-secrets');
    expect(install.summary).toMatchObject({ create: 10, error: 0 });
    await lab.expectDoneBy(install, upgrade);
    expect((await plan()).summary).toMatchObject({ unchanged: 9, update: 0, delete: 0 });

    await lab.kubectl(['set', 'env', 'deployment/web', 'EXTRA=1']);
    chart(
      [
        ...same,
        hook,
        configMap('new'),
        configMap('keys', { a: '2' }),
        secret('s', { key: 'hunter3' }),
        port(81),
        widget({ a: 2 }),
        app(['C', 'A']),
      ],
      { 'chart/crds/widget.yaml': yaml([annotated(crd(group, 'Widget'), { changed: 'yes' })]) },
    );
    const planned = await plan('--show-secrets');
    expect(planned.types).toMatchObject({
      'ConfigMap/same': 'Unchanged',
      'ConfigMap/old': 'Delete',
      'ConfigMap/kept': 'Skip keep',
      'Service/web': 'Update',
    });
    expect(planned.notices.map(({ code }) => code)).toEqual(['helm-crds']);
    expect(planned.hooks).toMatchObject([{ name: 'hook', phases: ['post-upgrade'] }]);
    expect((await plan()).stdout).not.toMatch(/hunter|aHVudGVy/);
    await lab.expectDoneBy(planned, upgrade);
  });

  it('treats drift as this Helm does', async () => {
    const { lab, helm, chart, upgrade, plan } = await openRelease(major);
    const group = `${lab.ns}.example.com`;
    await lab.seed([crd(group, 'Widget')]);
    chart([configMap('c'), object(`${group}/v1`, 'Widget', 'w', { spec: { a: 1 } })]);
    await upgrade();
    await lab.kubectl(['patch', 'configmap/c', '--type=merge', '-p', '{"data":{"a":"2","b":"3"}}']);
    await lab.kubectl(['patch', `widget.${group}/w`, '--type=merge', '-p', '{"spec":{"a":2}}']);
    const planned = await plan();
    if (major === 3) {
      expect(planned.types).toEqual({ 'ConfigMap/c': 'Update', 'Widget/w': 'Unchanged' });
      return lab.expectDoneBy(planned, upgrade);
    }
    expect(planned.types).toEqual({ 'ConfigMap/c': 'Error conflict', 'Widget/w': 'Error conflict' });
    expect((await helm('upgrade', 'shop', 'chart')).stderr).toContain('conflict');
    await lab.expectDoneBy(await plan('--force-conflicts'), () => upgrade('--force-conflicts'));
  });

  it('adopts only what has its marks, and prunes what it deployed', async () => {
    const { lab, helm, chart, upgrade, plan } = await openRelease(major);
    chart([configMap('a'), configMap('given')]);
    await upgrade();
    const marks = (name) => ({
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': lab.ns },
    });
    await lab.seed([
      configMap('bare'),
      withMeta(configMap('theirs'), marks('other')),
      withMeta(configMap('ours'), marks('shop')),
    ]);
    await lab.kubectl(['annotate', '--overwrite', 'configmap/given', 'meta.helm.sh/release-name=other']);
    chart(['a', 'bare', 'theirs', 'ours'].map((name) => configMap(name)));
    expect((await plan()).types).toMatchObject({
      'ConfigMap/bare': 'Skip not-owned',
      'ConfigMap/theirs': 'Skip owned-by-other',
      'ConfigMap/ours': 'Unchanged',
    });
    expect((await helm('upgrade', 'shop', 'chart')).stderr).toContain('invalid ownership metadata');
    chart([configMap('a'), configMap('ours')]);
    await lab.expectDoneBy(await plan(), upgrade);
  });

  it('previews --take-ownership and an uninstall, with releases kept in ConfigMaps', async () => {
    const { lab, helm, chart, upgrade, plan } = await openRelease(major);
    lab.env.HELM_DRIVER = 'configmap';
    const kept = annotated(configMap('kept'), { 'helm.sh/resource-policy': 'keep' });
    chart([configMap('a'), kept]);
    await upgrade();
    await lab.seed([configMap('bare')]);
    chart([configMap('a'), kept, configMap('bare')]);
    await lab.expectDoneBy(await plan('--inventory-policy=force-adopt'), () => upgrade('--take-ownership'));
    await lab.kubectl(['annotate', 'configmap/a', 'helm.sh/resource-policy=keep']);
    await lab.kubectl(['annotate', '--overwrite', 'configmap/bare', 'meta.helm.sh/release-name=other']);
    await lab.expectDoneBy(await plan('--destroy'), () => helm('uninstall', 'shop'));
  });

  it("renders with the release's name and values, and with its lookups", async () => {
    const { lab, chart, upgrade, plan } = await openRelease(major);
    const template = (name, value) =>
      `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {a: "${value}"}\n`;
    chart([], {
      'chart/values.yaml': 'level: info',
      'chart/templates/all.yaml': template(
        'plain',
        '{{ .Release.Name }} {{ .Values.level }} {{ .Release.IsUpgrade }}',
      ),
      'chart/templates/_helpers.tpl':
        '{{ define "uid" }}{{ (lookup "v1" "Namespace" "" "default").kind }}{{ end }}',
      'chart/templates/looked-up.yaml': template('looked-up', '{{ include "uid" . }}'),
    });
    await upgrade('--set', 'level=debug');
    const planned = await plan();
    expect(planned.action('ConfigMap/plain')).toMatchObject({
      verified: 'server',
      updated: { data: { a: 'shop debug true' } },
    });
    expect(planned.action('ConfigMap/looked-up')).toMatchObject({ type: 'Unchanged', verified: 'server' });
    await lab.expectDoneBy(planned, upgrade);

    await run(join(inject('helm')[major], 'helm'), ['package', 'chart'], lab.options());
    expect((await plan('--chart', 'app-1.0.0.tgz')).summary.unchanged).toBe(2);
  });
});

describe.runIf(inject('helm')[3])('a client-side upgrade', () => {
  it('matches Helm 3 on generated changes with drift', async () => {
    const { lab, chart, upgrade, plan } = await openRelease(3);
    const pairs = fc.sample(fc.tuple(workloads, workloads), 40);
    chart(pairs.map(([before], index) => JSON.parse(JSON.stringify(before(`d${index}`)))));
    await upgrade();
    await lab.kubectl([
      'set',
      'env',
      ...pairs.slice(0, 20).map((_, index) => `deployment/d${index}`),
      'Z=drift',
    ]);
    chart(
      pairs.map(([before, after], index) =>
        JSON.parse(JSON.stringify((index % 5 ? after : before)(`d${index}`))),
      ),
    );
    const planned = await plan();
    expect(planned.summary.error).toBe(0);
    await lab.expectDoneBy(planned, upgrade);
  });

  it.runIf(inject('helm')[4])('stays client-side when Helm 4 takes over', async () => {
    const { lab, chart, upgrade, plan } = await openRelease(3);
    const group = `${lab.ns}.example.com`;
    await lab.seed([crd(group, 'Widget')]);
    const objects = (b) => [
      configMap('c', { a: '1', b }),
      object(`${group}/v1`, 'Widget', 'w', { spec: { a: '1', b } }),
    ];
    chart(objects('1'));
    await upgrade();
    await lab.kubectl(['patch', 'configmap/c', '--type=merge', '-p', '{"data":{"a":"2"}}']);
    await lab.kubectl(['patch', `widget.${group}/w`, '--type=merge', '-p', '{"spec":{"a":"2"}}']);
    chart(objects('2'));
    await lab.expectDoneBy(await plan(), () =>
      mustRun(join(inject('helm')[4], 'helm'), ['upgrade', 'shop', 'chart'], lab.options()),
    );
  });

  it('is followed by a watch, and can be planned with the rights that rbac prints', async () => {
    const { lab, chart, upgrade } = await openRelease(3);
    chart([configMap('a'), configMap('old')]);
    await upgrade();
    chart([configMap('a', { a: '2' })]);
    const args = ['--chart', 'chart', '--inventory', 'helm:shop'];
    const expected = { 'ConfigMap/a': 'Update', 'ConfigMap/old': 'Delete' };
    await mustRun(
      inject('kubectl'),
      ['apply', '-f', '-'],
      lab.options({ input: (await lab.kubeplan(['rbac', '--user', lab.ns, ...args])).stdout }),
    );
    await eventually(
      async () => reportOf(await lab.kubeplan(['plan', '-o', 'json', '--as', lab.ns, ...args])).types,
    ).toEqual(expected);
    const watch = await startWatch(lab, args);
    expect(watch.latest().types).toEqual(expected);
    await upgrade();
    await eventually(() => [watch.latest().types, watch.latest().notices]).toEqual([
      { 'ConfigMap/a': 'Unchanged' },
      [],
    ]);
  });

  it('is refused while another is pending, and is never applied', async () => {
    const { lab, chart, upgrade } = await openRelease(3);
    chart([configMap('a')]);
    await upgrade();
    const args = ['--chart', 'chart', '--inventory', 'helm:shop'];
    expect(await lab.kubeplan(['apply', '--yes', ...args])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Use helm upgrade'),
    });
    await lab.kubeplan(['plan', '--out', 'saved', ...args]);
    expect(await lab.kubeplan(['apply', '--plan', 'saved'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Use helm upgrade'),
    });
    await lab.kubectl([
      'label',
      '--overwrite',
      'secret/sh.helm.release.v1.shop.v1',
      'status=pending-upgrade',
    ]);
    expect(await lab.kubeplan(['plan', ...args])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is pending-upgrade'),
    });
  });
});
