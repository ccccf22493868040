// helm-controller has no package. The real Helm installs what it would, under its field manager.

import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { openFleet } from '../support/fleet.ts';
import { annotated, claim, configMap, secret } from '../support/objects.ts';
import { mustRun, tempDir } from '../support/process.ts';
import { configMapTemplate } from '../support/release.ts';
import { yamlOf } from '../support/repository.ts';

const chartOf = (version = '1.0.0', extra = []) => ({
  'chart/Chart.yaml': `{apiVersion: v2, name: app, version: ${version}}`,
  'chart/values.yaml': '{a: default, b: default, nested: {c: default}}',
  'chart/templates/settings.yaml': configMapTemplate("'{{ .Release.Name }}'", [
    'values: {{ toJson .Values | quote }}',
    'version: {{ .Chart.Version | quote }}',
    'upgrade: {{ .Release.IsUpgrade | quote }}',
    ...extra,
  ]),
});

async function openRelease() {
  const fleet = await openFleet();
  const { lab } = fleet;
  // Helm's field manager is the name that it is run by.
  const controller = join(tempDir(), 'helm-controller');
  symlinkSync(join(inject('helm')[4], 'helm'), controller);
  const helm = (...args) => mustRun(controller, args, lab.options());
  const deploy = async (release, ...args) => {
    await fleet.merge({ [fleet.root]: yamlOf(configMap('other'), release) });
    await fleet.bootstrap();
    await helm('install', 'web', 'chart', ...args);
    const labels = ['name=web', `namespace=${lab.ns}`].map((label) => `helm.toolkit.fluxcd.io/${label}`);
    await lab.kubectl(['label', 'configmaps,pvc', '-l', 'app.kubernetes.io/managed-by=Helm', ...labels]);
  };
  const edit = (...objects) => lab.write({ [fleet.root]: yamlOf(configMap('other'), ...objects) });
  return { ...fleet, helm, deploy, edit };
}

describe.skipIf(!inject('gitops') || !inject('helm')[4])('a HelmRelease', () => {
  it('upgrades as Helm does with the same values, and hides those from a Secret', async () => {
    const { lab, helm, deploy, edit, helmRelease, plan } = await openRelease();
    lab.write({ ...chartOf(), 'values.yaml': '{a: file, b: inline, nested: {d: file}}' });
    await deploy(helmRelease('web', { values: { b: 'old' } }), '--set=b=old');
    await lab.seed([secret('token', { token: 'CANARY' })]);
    const valuesFrom = [
      { kind: 'ConfigMap', name: 'values' },
      { kind: 'Secret', name: 'token', valuesKey: 'token', targetPath: 'nested.c' },
      { kind: 'Secret', name: 'none', optional: true },
    ];
    edit(
      configMap('values', { 'values.yaml': '{a: file, b: file, nested: {d: file}}' }),
      helmRelease('web', { valuesFrom, values: { b: 'inline' } }),
    );
    expect((await plan()).stdout).not.toContain('CANARY');
    const report = await plan('--show-secrets', '--app=helmrelease/*');
    expect(report.types).toEqual({ 'ConfigMap/web': 'Update' });
    await lab.expectDoneBy(report, () =>
      helm('upgrade', 'web', 'chart', '--values=values.yaml', '--set=nested.c=CANARY'),
    );
  });

  it('does nothing for an edit of the chart until its version is raised, nor for drift unless asked', async () => {
    const { lab, deploy, edit, helmRelease, plan } = await openRelease();
    lab.write(chartOf());
    await deploy(helmRelease('web'));
    await lab.kubectl(['patch', 'configmap/web', '-p', '{"data": {"version": "drifted"}}']);
    lab.write(chartOf('1.0.0', ['more: x']));
    const idle = await plan();
    expect([idle.types['ConfigMap/web'], idle.said('web')]).toEqual(['Unchanged', ['not-upgraded']]);
    edit(helmRelease('web', { driftDetection: { mode: 'enabled' } }));
    expect((await plan()).action('ConfigMap/web').changes).toMatchObject([
      { path: 'data.version', after: '1.0.0' },
    ]);
    lab.write(chartOf('1.0.1', ['more: x']));
    expect((await plan()).action('ConfigMap/web').updated.data).toMatchObject({
      more: 'x',
      version: '1.0.1',
    });
  });

  it('is uninstalled when it is renamed or removed, less what Helm keeps', async () => {
    const { lab, helm, deploy, edit, helmRelease, plan } = await openRelease();
    const kept = annotated(configMap('kept'), { 'helm.sh/resource-policy': 'keep' });
    lab.write({ ...chartOf(), 'chart/templates/data.yaml': yamlOf(claim('{{ .Release.Name }}-data'), kept) });
    await deploy(helmRelease('web'));
    edit(helmRelease('web', { targetNamespace: lab.ns }));
    const renamed = await plan();
    expect(renamed.types).toMatchObject({ 'ConfigMap/web': 'Delete', [`ConfigMap/${lab.ns}-web`]: 'Create' });
    expect(renamed.said('web')).toContain('reinstall');

    edit();
    const removed = await plan();
    expect(removed.codes('PersistentVolumeClaim/web-data')).toContain('data-loss');
    const actions = removed.actions.filter(({ app }) => app.startsWith('helmrelease/'));
    expect(actions.map(({ type }) => type).sort()).toEqual(['Delete', 'Delete', 'Skip']);
    await lab.expectDoneBy({ actions }, () => helm('uninstall', 'web'));
  });

  it('gets its post-renderers, common metadata, CRD policy and values files', async () => {
    const { lab, root, sourceRef, helmRelease, merge, plan } = await openRelease();
    const patch = '- {op: add, path: /data/patched, value: "yes"}';
    const spec = {
      chart: { spec: { chart: 'chart', sourceRef, valuesFiles: ['prod.yaml'] } },
      postRenderers: [{ kustomize: { patches: [{ target: { kind: 'ConfigMap' }, patch }] } }],
      commonMetadata: { labels: { team: 'shop' } },
      install: { crds: 'Skip' },
    };
    await merge({
      ...chartOf(),
      'chart/crds/a.yaml': yamlOf(configMap('skipped')),
      'prod.yaml': 'a: prod',
      [root]: yamlOf(helmRelease('web', spec)),
    });
    const report = await plan('--app=helmrelease/*');
    expect(report.order).toEqual(['ConfigMap/web']);
    expect(report.action('ConfigMap/web').updated).toMatchObject({
      metadata: {
        labels: {
          team: 'shop',
          'helm.toolkit.fluxcd.io/name': 'web',
          'helm.toolkit.fluxcd.io/namespace': lab.ns,
        },
      },
      data: { patched: 'yes', values: '{"a":"prod"}', version: '1.0.0+1', upgrade: 'false' },
    });
  });
});
