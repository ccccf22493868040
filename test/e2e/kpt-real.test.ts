import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { toYaml } from '../../src/report/formats/yaml.ts';
import { findProgram, pathOf } from '../../src/system/program.ts';
import { openLab, ownPlane } from '../support/lab.ts';
import { annotated, configMap, DEPENDS_ON, ID_LABEL, object, role, withMeta } from '../support/objects.ts';
import { mustRun, run } from '../support/process.ts';
import { reportOf } from '../support/report.ts';
import { yamlOf } from '../support/repository.ts';

const kpt = findProgram('kpt', pathOf(process.env));
const group = (name, namespace, id = 'id') =>
  toYaml(
    object('kpt.dev/v1alpha1', 'ResourceGroup', name, {
      metadata: { namespace, labels: id ? { [ID_LABEL]: id } : {} },
    }),
  );

describe.runIf(kpt)('the real kpt', () => {
  async function openPackage() {
    const lab = await openLab((await ownPlane()).kubeconfig);
    await mustRun(kpt, ['live', 'install-resource-group'], lab.options());
    lab.write({
      'p/Kptfile': toYaml(object('kpt.dev/v1', 'Kptfile', 'p')),
      'p/resourcegroup.yaml': group('inventory', lab.ns),
    });
    const apply = () =>
      run(kpt, ['live', 'apply', 'p', '--server-side', '--reconcile-timeout=10s'], lab.options());
    const raw = () => lab.kubeplan(['plan', '-f', 'p', '-o', 'json']);
    return { lab, apply, raw, plan: async () => reportOf(await raw()) };
  }

  it('reads the same files, skips the same applies, and forgets a renamed inventory', async () => {
    const { lab, apply, plan } = await openPackage();
    const needy = (a) =>
      annotated(configMap('needy', { a }), { [DEPENDS_ON]: `/namespaces/${lab.ns}/ConfigMap/needed` });
    lab.write({
      'p/.krmignore': '**/x.yaml\n',
      'p/x.yaml': yamlOf(configMap('top')),
      'p/deep/x.yaml': yamlOf(configMap('ignored')),
      'p/sub/Kptfile': toYaml(object('kpt.dev/v1', 'Kptfile', 'sub')),
      'p/sub/.krmignore': 's.yaml\n',
      'p/sub/s.yaml': yamlOf(configMap('sub')),
      'p/a.yaml': yamlOf(configMap('needed'), needy('1')),
      'elsewhere/l.yaml': yamlOf(configMap('linked')),
    });
    symlinkSync('../elsewhere', join(lab.dir, 'p/link'));
    const first = await plan();
    await lab.expectDoneBy(first, apply);
    expect(first.actions.map(({ name }) => name).sort()).toEqual(await lab.names('configmaps'));

    lab.write({ 'p/a.yaml': yamlOf(needy('2')) });
    const second = await plan();
    expect(second.types).toMatchObject({
      'ConfigMap/needy': 'Skip dependency',
      'ConfigMap/needed': 'Skip dependency',
    });
    await lab.expectDoneBy(second, apply);

    lab.write({ 'p/a.yaml': '', 'p/resourcegroup.yaml': group('renamed', lab.ns) });
    expect((await plan()).summary.delete).toBe(0);
    await apply();
    expect(await lab.names('configmaps')).toContain('needy');
  });

  it('refuses the same packages', async () => {
    const { lab, apply, raw } = await openPackage();
    const mutation = toYaml([
      { sourceRef: { kind: 'ConfigMap', name: 'a' }, sourcePath: '$.data.a', targetPath: '$.data.a' },
    ]);
    for (const [files, cause] of [
      [
        {
          'p/a.yaml': yamlOf(
            configMap('a'),
            annotated(configMap('b'), { 'config.kubernetes.io/apply-time-mutation': mutation }),
          ),
        },
        'without a namespace',
      ],
      [
        { 'p/a.yaml': yamlOf(withMeta(role('r', [], 'ClusterRole'), { namespace: lab.ns })) },
        'its kind has no namespace',
      ],
      [
        { 'p/a.yaml': yamlOf(configMap('a')), 'p/resourcegroup.yaml': group('inventory', lab.ns, '') },
        'has no id',
      ],
    ]) {
      lab.write(files);
      expect(await raw()).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
      expect((await apply()).code).toBe(1);
    }
  });
});
