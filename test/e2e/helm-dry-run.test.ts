// What Helm's own dry-run adds: lookups, capabilities, and its refusals.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it, test } from 'vitest';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { startChartServer } from '../support/chart-server.ts';
import { eventually, helmDirectory, openLab } from '../support/lab.ts';
import { configMap, crd, object, rule, secret, service } from '../support/objects.ts';
import { mustRun } from '../support/process.ts';
import { isRealWrite, startProxy } from '../support/proxy.ts';
import { configMapTemplate, openRelease } from '../support/release.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const LOOKED_UP =
  '{{ $s := dig "data" "p" "" (lookup "v1" "Secret" .Release.Namespace "other") | b64dec }}\n';

describe.each([3, 4])("Helm %i's dry-run", (major) => {
  const it = test.runIf(inject('helm')[major]);

  it('prints no looked-up Secret, however the chart spells it', async () => {
    const { lab, chart, upgrade, plan, tryPlan } = await openRelease(major);
    await lab.seed([secret('other', { p: 'liveCANARY' })]);
    const leaks = ({ stdout, stderr }) =>
      /CANARY|bGl2ZUNBTkFSW|YRANAC|"first": "l"|"length": "10"/i.exec(stdout + stderr)?.[0];
    const spelled = [
      'plain: "kept"',
      'upper: {{ upper $s | quote }}',
      'backwards: {{ splitList "" $s | reverse | join "" | quote }}',
      'first: {{ trunc 1 $s | quote }}',
      'length: "{{ len $s }}"',
    ];
    chart([], { 'chart/templates/a.yaml': LOOKED_UP + configMapTemplate('copy', spelled) });
    const first = await plan();
    expect(first.action('ConfigMap/copy').updated.data).toEqual({
      plain: 'kept',
      upper: '***',
      backwards: '***',
      first: '***',
      length: '***',
    });
    await lab.expectDoneBy(await plan('--show-secrets'), upgrade);
    expect((await plan()).types).toEqual({ 'ConfigMap/copy': 'Unchanged' });

    for (const template of [
      configMapTemplate('copy', ['{{ $s }}: "key"']),
      configMapTemplate('x{{ lower $s }}', ['a: "b"']),
      `apiVersion: v1\nkind: Service\nmetadata: {name: s}\nspec: {type: "{{ $s }}", ports: [{port: 80}]}`,
      '{{ fail $s }}',
      '{{ if eq $s "liveCANARY" }}{{ fail "liveCANARY" }}{{ end }}',
    ]) {
      chart([], {
        'chart/templates/a.yaml': LOOKED_UP + template,
        'chart/templates/b.yaml': LOOKED_UP + configMapTemplate('copy2', ['a: "b"']),
      });
      // The live copy is the cluster's to show, as far as no render has a say in it any more.
      await lab.kubectl(['delete', 'configmap/copy', '--ignore-not-found']);
      expect(leaks(await tryPlan()), template).toBeUndefined();
    }
  });

  it('knows a kept password, and not a random one or the time', async () => {
    const { chart, upgrade, plan } = await openRelease(major);
    chart([], {
      'chart/templates/kept.yaml': `{{ $old := dig "data" "p" "" (lookup "v1" "Secret" .Release.Namespace "kept") }}
apiVersion: v1\nkind: Secret\nmetadata: {name: kept}\ndata: {p: {{ $old | default (randAlphaNum 9 | b64enc) | quote }}}`,
      'chart/templates/random.yaml': configMapTemplate('random', [
        'sure: "1"',
        'salt: {{ randAlphaNum 20 | quote }}',
      ]),
      'chart/templates/time.yaml': configMapTemplate('time', ['day: {{ now | date "2006" | quote }}']),
    });
    expect((await plan()).action('Secret/kept').unknown).toEqual(['/data/p']);
    await upgrade();
    const planned = await plan();
    expect(planned.action('Secret/kept')).toMatchObject({ type: 'Unchanged', verified: 'server' });
    expect(planned.action('ConfigMap/random')).toMatchObject({
      type: 'Update',
      verified: 'server',
      unknown: ['/data/salt'],
      updated: { data: { sure: '1' } },
    });
    expect(planned.finding('ConfigMap/time', 'unverified')).toContain('uses the time');
  });

  it("keeps one object's fault to that object, and sends only GETs for the render", async () => {
    const { lab, helm, chart, upgrade, plan } = await openRelease(major);
    const group = `${lab.ns}.example.com`;
    chart([configMap('a')]);
    await upgrade();
    chart([
      configMap('a', { a: '2' }),
      object('nowhere.example.com/v1', 'Ghost', 'g'),
      crd(group, 'Widget'),
      object(`${group}/v1`, 'Widget', 'w'),
    ]);
    const proxy = await startProxy(lab);
    const planned = await plan(...proxy.flags);
    expect(planned.types).toMatchObject({
      'ConfigMap/a': 'Update',
      'Ghost/g': 'Error unknown-kind',
      'Widget/w': 'Error unknown-kind',
    });
    expect(planned.action('ConfigMap/a').source.file).toBe('chart/templates/all.yaml');
    expect(proxy.requests.filter(isRealWrite)).toEqual([]);
    expect((await helm('upgrade', 'shop', 'chart')).code).toBe(1);
  });

  it("takes capabilities from the cluster and the chart's crds/, and values in every form", async () => {
    const { lab, chart, upgrade, plan } = await openRelease(major);
    const group = `${lab.ns}.example.com`;
    const has = (what) => `"{{ .Capabilities.APIVersions.Has "${what}" }}"`;
    chart([], {
      'chart/crds/w.yaml': yamlOf(crd(group, 'Widget')),
      'chart/templates/all.yaml': configMapTemplate('c', [
        `own: ${has(`${group}/v1/Widget`)}`,
        `gone: ${has('policy/v1beta1')}`,
        'values: {{ toJson .Values | quote }}',
      ]),
      'note.txt': 'text',
    });
    const values = ['--set-string', 'a=1', '--set-json', 'b=[1]', '--set-file', 'c=note.txt'];
    const install = await plan(...values);
    expect(install.action('ConfigMap/c').updated.data).toEqual({
      own: 'true',
      gone: 'false',
      values: '{"a":"1","b":[1],"c":"text"}',
    });
    // Without --wait, Helm 4 may render before the CRD is served.
    await lab.expectDoneBy(install, () => upgrade('--wait', ...values));
    const more = ['--reuse-values', '--set', 'd=2'];
    await lab.expectDoneBy(await plan(...more), () => upgrade(...more));
  });

  it('says what a lookup lacks, and rbac grants it', async () => {
    const { lab, chart, tryPlan } = await openRelease(major);
    await lab.seed([service('db')]);
    chart([], {
      'chart/templates/all.yaml': configMapTemplate('c', [
        'a: "{{ (lookup "v1" "Service" .Release.Namespace "db").kind }}"',
      ]),
    });
    const user = await lab.user([rule(['secrets', 'configmaps'], ['get', 'list', 'create', 'patch'])]);
    expect(await tryPlan(...user)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('looks up services, and the server answers 403'),
    });
    const { stdout } = await lab.kubeplan([
      'rbac',
      '--user',
      lab.ns,
      '--chart',
      'chart',
      '--inventory',
      'helm:shop',
    ]);
    await mustRun(inject('kubectl'), ['apply', '-f', '-'], lab.options({ input: stdout }));
    await eventually(async () => (await tryPlan('--as', lab.ns)).stdout).toContain('"a": "Service"');
  });

  it('pulls charts and missing dependencies, and writes nothing to the work tree', async () => {
    const { lab, helm, plan } = await openRelease(major);
    const [open, closed] = [await startChartServer(), await startChartServer('user:password')];
    const content = {
      'templates/c.yaml': configMapTemplate('{{ .Chart.Name }}', ['v: "{{ .Chart.Version }}"']),
    };
    for (const server of [open, closed])
      for (const version of ['1.0.0', '1.1.0', '2.0.0']) await server.publish('web', version, content);
    await helm('repo', 'add', 'closed', closed.url, '--username=user', '--password=password');
    const versionOf = async (...args) =>
      (await plan('--chart', ...args)).action('ConfigMap/web').updated.data.v;
    expect(await versionOf('web', '--repo', open.url, '--chart-version', '1.x')).toBe('1.1.0');
    expect(await versionOf('closed/web')).toBe('2.0.0');
    expect(await versionOf(`${open.oci}/web`, '--chart-version', '1.0.0')).toBe('1.0.0');
    expect(await versionOf(`${open.url}/web-1.1.0.tgz`)).toBe('1.1.0');

    const dependencies = [
      { name: 'web', version: '^1', repository: open.url },
      { name: 'lib', version: '1.0.0', repository: 'file://../lib' },
    ];
    lab.write({
      'app/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'app', version: '1.0.0', dependencies }),
      'app/Chart.lock': toYaml({ dependencies: [{ ...dependencies[0], version: '1.0.0' }] }),
      'lib/Chart.yaml': '{apiVersion: v2, name: lib, version: 1.0.0}',
      'lib/templates/c.yaml': content['templates/c.yaml'],
    });
    expect(
      (await plan('--chart', 'app')).actions.map(({ name, updated }) => `${name} ${updated.data.v}`).sort(),
    ).toEqual(['lib 1.0.0', 'web 1.0.0']);
    expect(readdirSync(join(lab.dir, 'app'))).toEqual(['Chart.lock', 'Chart.yaml']);
  });
});

it.runIf(helmDirectory())('lets no untrusted chart at the top of a repository read .git', async () => {
  const lab = await openLab();
  const { git } = await repositoryIn(lab, {
    'Chart.yaml': '{apiVersion: v2, name: app, version: 1.0.0}',
    'templates/c.yaml': configMapTemplate('c', ['a: {{ .Files.Get ".git/config" | quote }}']),
  });
  await git('config', 'http.extraheader', 'CANARY');
  const { stdout } = await lab.kubeplan(['plan', '--chart', '.', '--untrusted', '-o', 'json']);
  expect(stdout).toContain('"a": ""');
});
