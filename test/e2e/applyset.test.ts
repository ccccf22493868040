import { describe, expect, inject, it } from 'vitest';
import { openLab, uniqueName } from '../support/lab.ts';
import {
  annotated,
  configMap,
  deployment,
  KEEP,
  podSpec,
  role,
  rule,
  secret,
  service,
  stream,
  withMeta,
} from '../support/objects.ts';
import { mustRun } from '../support/process.ts';

const deploy = (lab, objects, ...args) =>
  mustRun(
    inject('kubectl'),
    ['apply', '-n', lab.ns, '--prune', '-f', '-', ...args],
    lab.options({ input: stream(objects), env: { KUBECTL_APPLYSET: 'true' } }),
  );

describe('an ApplySet', () => {
  it.each([
    ['server-side', 'set', ['--server-side']],
    ['client-side, with a ConfigMap as its parent', 'configmaps/set', []],
  ])('is planned as kubectl then applies it %s', async (_, parent, flags) => {
    const lab = await openLab();
    const act = (objects) => () => deploy(lab, objects, `--applyset=${parent}`, ...flags);
    const reader = role(uniqueName('reader'), [rule(['pods'], ['get'])], 'ClusterRole');
    const before = [
      configMap('same'),
      configMap('keys', { a: '1', b: '2' }),
      annotated(secret('old', { a: 'b' }), KEEP),
      reader,
      deployment('web', podSpec({ env: [{ name: 'A', value: '1' }] })),
    ];
    await lab.expectDoneBy(await lab.plan(before, '--applyset', parent, '--show-secrets'), act(before));

    await lab.seed([configMap('stranger'), configMap('adopted')], '--field-manager=other');
    if (flags.length === 0) await lab.kubectl(['patch', 'configmap/keys', '-p', '{"data":{"a":"drift"}}']);
    const after = [
      configMap('same'),
      configMap('keys', { a: '2' }),
      configMap('adopted'),
      service('new'),
      deployment('web'),
    ];
    const planned = await lab.plan(after, '--inventory', 'applyset:set');
    expect(planned.types).toEqual({
      'ConfigMap/same': 'Unchanged',
      'ConfigMap/keys': 'Update',
      'ConfigMap/adopted': 'Update',
      'Service/new': 'Create',
      'Deployment/web': 'Update',
      'Secret/old': 'Delete',
      [`ClusterRole/${reader.metadata.name}`]: 'Delete',
    });
    await lab.expectDoneBy(planned, act(after));
    expect((await lab.plan(after, '--applyset', parent)).summary).toMatchObject({ unchanged: 5, delete: 0 });
  });

  it('refuses what kubectl refuses, and is never applied', async () => {
    const lab = await openLab();
    await lab.seed([secret('plain', { a: 'b' })]);
    const refusal = async (command, objects, name) => {
      const { code, stderr } = await lab.kubeplan([command, '-f', '-', '--applyset', name], {
        input: stream(objects),
      });
      return `${code} ${stderr}`;
    };
    expect(await refusal('plan', [configMap('a')], 'plain')).toMatch(
      /^2 .*no annotation applyset.kubernetes.io\/tooling/,
    );
    await expect(deploy(lab, [configMap('a')], '--applyset=plain')).rejects.toThrow('tooling');
    expect(
      await refusal(
        'plan',
        [withMeta(configMap('a'), { labels: { 'applyset.kubernetes.io/part-of': 'x' } })],
        'set',
      ),
    ).toMatch(/^2 .*<stdin>:1.*part-of/);
    expect(await refusal('apply', [configMap('a')], 'set')).toMatch(/^2 .*Use kubectl apply/);
  });
});
