// The team's own tools, each the real one.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, inject, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import { mustRun, ROOT } from '../support/process.ts';
import { configMapTemplate } from '../support/release.ts';
import { reportOf } from '../support/report.ts';
import { repositoryIn } from '../support/repository.ts';

it('plans what cdk8s makes of each revision', async () => {
  const lab = await openLab();
  const main = (size) => `
    const { ApiObject, App, Chart } = require('cdk8s');
    const app = new App();
    const chart = new Chart(app, 'shop');
    for (const [name, size] of [['same', '1'], ['edited', '${size}']])
      new ApiObject(chart, name, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { size } });
    console.log(app.synthYaml());`;
  const { commit } = await repositoryIn(lab, { 'main.cjs': main(1) });
  const flags = ['--exec', 'node main.cjs', '--pass-env', 'NODE_PATH', '-o', 'json'];
  const options = { env: { NODE_PATH: join(ROOT, 'node_modules') } };
  expect((await lab.kubeplan(['apply', '--yes', ...flags], options)).code).toBe(0);
  await commit({ 'main.cjs': main(2) });
  const report = reportOf(await lab.kubeplan(['plan', '--base=main', ...flags], options));
  expect(report.types).toEqual({ 'ConfigMap/edited': 'Update', 'ConfigMap/same': 'Unchanged' });
  expect(report.action('ConfigMap/edited')).toMatchObject({
    cause: 'change',
    updated: { data: { size: '2' } },
  });
  expect(report.files).toEqual([{ path: 'main.cjs', apps: ['main'] }]);
});

it.skipIf(!inject('helmfile'))(
  'plans what helmfile sync then does, and hides what a secret store holds',
  async () => {
    const lab = await openLab();
    const env = {
      PATH: `${lab.env.PATH}${delimiter}${inject('helmfile')}`,
      HELMFILE_UPGRADE_NOTICE_DISABLED: '1',
    };
    const settings = [
      'values: {{ omit .Values "token" | toJson | quote }}',
      'token: {{ .Values.token | default "" | quote }}',
    ];
    const plain = (name) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}`;
    lab.write({
      'chart/Chart.yaml': '{apiVersion: v2, name: chart, version: 1.0.0}',
      'chart/templates/settings.yaml': configMapTemplate("'{{ .Release.Name }}'", settings),
      'nested/helmfile.yaml': `environments: {prod: {}}\n---\nreleases: [{name: plain, namespace: ${lab.ns}, chart: ./plain}]`,
      'nested/plain/a.yaml': plain('from-directory'),
      'values.yaml.gotmpl': 'from: {{ .Release.Name }}-{{ .Values.stage }}',
      text: 'a, b',
      token: 'CANARY',
      'helmfile.yaml.gotmpl': `
environments: {prod: {values: [{stage: prod}]}}
---
helmfiles: [nested/helmfile.yaml]
releases:
  - {name: gone, namespace: ${lab.ns}, chart: ./chart, installed: false}
  - {name: reset, namespace: ${lab.ns}, chart: ./chart}
  - name: web
    namespace: ${lab.ns}
    chart: ./chart
    needs: [reset]
    values: [values.yaml.gotmpl, {token: 'ref+file://${lab.dir}/token'}]
    valuesTemplate: [{templated: '{{ "{{ .Release.Name }}" }}'}]
    set: [{name: list, values: [1, 'a,b']}, {name: text, file: text}]
    setTemplate: [{name: named, value: '{{ "{{ .Release.Name }}" }}'}]
    setString: [{name: number, value: 1}]
    hooks: [{events: [presync], command: touch, args: [${lab.dir}/ran]}]`,
    });
    await Promise.all(
      ['gone', 'reset', 'web'].map((name) =>
        mustRun(
          'helm',
          ['install', name, 'chart', `--set=old=1${name === 'web' ? ',token=CANARY' : ''}`],
          lab.options({ env }),
        ),
      ),
    );
    const flags = ['--helmfile', 'helmfile.yaml.gotmpl', '--environment', 'prod', '-o', 'json'];
    const report = reportOf(await lab.kubeplan(['plan', ...flags], { env }));
    expect(report.types).toEqual({
      'ConfigMap/from-directory': 'Create',
      'ConfigMap/gone': 'Delete',
      'ConfigMap/reset': 'Update',
      'ConfigMap/web': 'Update',
    });
    expect(report.stdout).not.toContain('CANARY');
    expect(existsSync(join(lab.dir, 'ran'))).toBe(false);
    const web = report.action('ConfigMap/web').updated;
    web.data.token = 'CANARY';
    await lab.expectDoneBy(report, () => mustRun('helmfile', ['-e', 'prod', 'sync'], lab.options({ env })));
  },
);
