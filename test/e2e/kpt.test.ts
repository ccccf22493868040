// kubeplan's own apply of a kpt package. kpt-real.test.ts holds the plan to kpt itself.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { openLab, ownPlane } from '../support/lab.ts';
import {
  annotated,
  ANYTHING,
  configMap,
  crd,
  crdVersion,
  ID_LABEL,
  job,
  object,
  OWNER,
  podSpec,
  secret,
  service,
  stream,
} from '../support/objects.ts';
import { ROOT } from '../support/process.ts';
import { reportOf } from '../support/report.ts';

const LOCAL = { 'config.kubernetes.io/local-config': 'true' };
const kptfile = (rest = {}) => toYaml(annotated(object('kpt.dev/v1', 'Kptfile', 'package', rest), LOCAL));
const group = (name, id) =>
  object('kpt.dev/v1alpha1', 'ResourceGroup', name, { metadata: { labels: { [ID_LABEL]: id } } });
const mutated = (base, ...mutations) =>
  annotated(base, { 'config.kubernetes.io/apply-time-mutation': toYaml(mutations) });
const sourcesIn =
  (namespace) =>
  (kind, name, sourcePath, targetPath, token = '') => ({
    sourceRef: { kind, name, namespace },
    sourcePath,
    targetPath,
    token,
  });

async function openKpt() {
  const lab = await openLab();
  await lab.seed([
    crd('kpt.dev', 'ResourceGroup', [
      crdVersion(ANYTHING, 'v1alpha1', { storage: true, subresources: { status: {} } }),
    ]),
  ]);
  const kubeplan = async (...args) => reportOf(await lab.kubeplan([...args, '-f', 'pkg', '-o', 'json']));
  return { lab, plan: () => kubeplan('plan'), apply: () => kubeplan('apply', '--yes') };
}

describe('a kpt package', () => {
  it('plans as it is, and apply keeps its ResourceGroup', async () => {
    const { lab, plan, apply } = await openKpt();
    lab.write({
      'pkg/Kptfile': kptfile(),
      'pkg/resourcegroup.yaml': toYaml(group('inventory', 'id-1')),
      'pkg/.krmignore': 'ci/\r\n*.draft.yaml\r\n',
      'pkg/a.yaml': stream([
        annotated(configMap('a'), { 'config.kubernetes.io/path': 'a.yaml' }),
        annotated(configMap('setters'), LOCAL),
      ]),
      'pkg/b.draft.yaml': 'not: a manifest',
      'pkg/package.json': '{}',
      'pkg/ci/pipeline.yaml': 'not: a manifest',
      'pkg/sub/Kptfile': kptfile(),
      'pkg/sub/resourcegroup.yaml': toYaml(group('sub', 'id-2')),
      'pkg/sub/b.yaml': stream([configMap('b')]),
    });
    const first = await plan();
    expect(first.types).toEqual({ 'ConfigMap/a': 'Create', 'ConfigMap/b': 'Create' });
    expect(first.action('ConfigMap/a').updated.metadata.annotations).toEqual({ [OWNER]: 'id-1' });
    await lab.expectDoneBy(first, apply);

    lab.write({ 'pkg/sub/b.yaml': stream([secret('s', { a: 'hunter2' })]) });
    const krm = (await lab.kubeplan(['plan', '-f', 'pkg', '-o', 'krm'])).stdout;
    expect(krm).not.toMatch(/hunter2|aHVudGVy/);
    expect(yaml.load(krm)).toMatchObject({
      kind: 'ResourceList',
      items: [
        {
          apiVersion: 'kpt.dev/v1alpha1',
          kind: 'Plan',
          spec: {
            actions: [
              { action: 'Unchanged', name: 'a' },
              { action: 'Create', apiVersion: '', kind: 'Secret' },
              { action: 'Delete', original: { data: { a: '1' } } },
            ],
          },
        },
      ],
    });
    expect((await apply()).code).toBe(0);
    const { metadata, spec } = await lab.get('resourcegroup/inventory');
    expect(metadata.labels).toEqual({ [ID_LABEL]: 'id-1' });
    expect(spec.resources).toEqual(
      [
        ['ConfigMap', 'a'],
        ['Secret', 's'],
      ].map(([kind, name]) => ({ group: '', kind, namespace: lab.ns, name })),
    );

    expect((await lab.kubeplan(['destroy', '--yes', '--inventory', 'resourcegroup:inventory'])).code).toBe(0);
    expect(await lab.names('resourcegroups,configmaps,secrets')).toEqual([]);
  });

  it('opens the stored format', async () => {
    const { lab } = await openKpt();
    const stored = readFileSync(join(ROOT, 'fixtures/formats/resourcegroup-v1.json'), 'utf8').replace(
      'NAMESPACE',
      lab.ns,
    );
    await lab.seed([JSON.parse(stored), annotated(configMap('old'), { [OWNER]: 'id-1' })]);
    expect((await lab.plan([configMap('a')], '--inventory=resourcegroup:inventory')).types).toEqual({
      'ConfigMap/a': 'Create',
      'ConfigMap/old': 'Delete',
    });
  });

  it('takes the inventory from a Kptfile, and refuses two', async () => {
    const { lab, plan } = await openKpt();
    lab.write({
      'pkg/Kptfile': kptfile({ inventory: { namespace: lab.ns, name: 'old', inventoryID: 'id-3' } }),
      'pkg/a.yaml': stream([configMap('a')]),
    });
    expect((await plan()).inventory).toEqual({
      type: 'resourcegroup',
      namespace: lab.ns,
      name: 'old',
      id: 'id-3',
    });
    lab.write({ 'pkg/resourcegroup.yaml': toYaml(group('new', 'id-4')) });
    await expect(plan()).rejects.toThrow(
      /several inventory templates: pkg\/Kptfile:1 and pkg\/resourcegroup.yaml/,
    );
  });

  it('plans without the CRD, and then applies nothing', async () => {
    const lab = await openLab((await ownPlane()).kubeconfig);
    const objects = [group('inventory', 'id'), configMap('a')];
    expect((await lab.plan(objects)).types).toEqual({ 'ConfigMap/a': 'Create' });
    await expect(lab.apply(objects)).rejects.toThrow('kpt live install-resource-group');
    expect(await lab.names('configmaps')).toEqual([]);
  });

  it('carries out apply-time-mutation, and hides what comes from a Secret', async () => {
    const { lab, plan, apply } = await openKpt();
    const from = sourcesIn(lab.ns);
    const env = [{ name: 'URL', value: 'http://${ip}:${port}' }];
    const target = '$.spec.template.spec.containers[?(@.name=="app")].env[0].value';
    lab.write({
      'pkg/resourcegroup.yaml': toYaml(group('inventory', 'id')),
      'pkg/all.yaml': stream([
        service('db'),
        secret('s', { key: 'hunter2' }),
        mutated(configMap('copy'), from('Secret', 's', '$.data.key', '$.data.a')),
        mutated(configMap('again'), from('ConfigMap', 'copy', '$.data.a', '$.data.a')),
        mutated(
          job('web', podSpec({ env })),
          from('Service', 'db', '$.spec.clusterIP', target, '${ip}'),
          from('Service', 'db', '$.spec.ports[0].port', target, '${port}'),
        ),
      ]),
    });
    const first = await plan();
    expect(first.action('Job/web')).toMatchObject({
      verified: 'none',
      unknown: expect.arrayContaining(['/spec/template/spec/containers/0/env/0/value']),
    });
    expect(first.action('ConfigMap/copy').updated.data).toEqual({ a: '***' });
    const applied = await apply();
    expect([applied.code, first.stdout + applied.stdout]).toEqual([
      0,
      expect.not.stringMatching(/hunter2|aHVudGVy/),
    ]);
    const { clusterIP } = (await lab.get('service/db')).spec;
    expect((await lab.get('job/web')).spec.template.spec.containers[0].env[0].value).toBe(
      `http://${clusterIP}:80`,
    );
    expect((await lab.get('configmap/copy')).data.a).toBe(btoa('hunter2'));
    expect((await plan()).summary.unchanged).toBe(5);

    const loop = (name, other) => mutated(configMap(name), from('ConfigMap', other, '$.data.a', '$.data.a'));
    lab.write({
      'pkg/all.yaml': stream([
        loop('x', 'y'),
        loop('y', 'x'),
        loop('z', 'absent'),
        mutated(configMap('bad'), from('Service', 'db', '$.spec', '$.data.none')),
      ]),
    });
    const broken = await plan();
    expect(['x', 'y', 'z', 'bad'].map((name) => broken.types[`ConfigMap/${name}`])).toEqual(
      Array(4).fill('Error invalid'),
    );
    expect(broken.action('ConfigMap/copy').original.data).toEqual({ a: '***' });
  });
});
