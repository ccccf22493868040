import { expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import { annotated, configMap, OWNER, role, rule, secret, stream } from '../support/objects.ts';

const diff = (lab, objects, args = [], env = {}) =>
  lab.kubeplan(['diff', '--server-side=true', '-f', '-', ...args], { input: stream(objects), env });
const comparable = ({ code, stdout }) => [
  code,
  stdout.replace(/\S*\/(LIVE|MERGED)-\w+/g, '$1').replace(/\t.*/g, ''),
];

it("prints what kubectl prints, with kubectl's exit codes", async () => {
  const lab = await openLab();
  const before = [
    annotated(configMap('c', { a: '1', b: '--flag' }), { [OWNER]: 'someone' }),
    role('a:b', [rule(['pods'], ['get'])]),
    secret('s', { k: 'one', same: 'x' }),
  ];
  await lab.seed(before);
  for (const objects of [
    before,
    [configMap('c', { a: 'no', b: '--flag' }), role('a:b', [rule(['pods'], ['list'])])],
  ]) {
    expect(comparable(await diff(lab, objects))).toEqual(
      comparable(await lab.tryKubectl(['diff', '--server-side', '-f', '-'], objects)),
    );
  }
  expect((await diff(lab, [secret('s', { k: 'two', same: 'x' })])).stdout).toMatch(
    /- {2}k: .\*\*\* \(before\).\n\+ {2}k: .\*\*\* \(after\)/,
  );
  expect(await diff(lab, [configMap('Bad'), configMap('new')])).toMatchObject({
    code: 3,
    stdout: expect.stringContaining(`v1.ConfigMap.${lab.ns}.new`),
  });
});

it('runs KUBECTL_EXTERNAL_DIFF without a shell, and shows prunes', async () => {
  const lab = await openLab();
  await lab.kubectl(['apply', '-f', '-'], [configMap('old')]);
  lab.write({ tool: '#!/bin/sh\nls "$1"; shift 2; echo "$@"; exit 1\n' }, 0o755);
  const result = await diff(lab, [configMap('new')], ['--prune', '--prune-allowlist=core/v1/ConfigMap'], {
    KUBECTL_EXTERNAL_DIFF: './tool --brief $(id)',
  });
  expect(result).toMatchObject({
    code: 1,
    stdout: `v1.ConfigMap.${lab.ns}.new\nv1.ConfigMap.${lab.ns}.old\n--brief\n`,
  });
});
