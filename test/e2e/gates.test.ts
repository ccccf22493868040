import { expect, inject, it, onTestFinished } from 'vitest';
import { resolveAccess } from '../../src/cluster/access.ts';
import { openCluster } from '../../src/cluster/cluster.ts';
import { Transport } from '../../src/cluster/http/transport.ts';
import { builtInKinds } from '../../src/model/built-in-kinds.ts';
import { setAt } from '../../src/model/json.ts';
import { isBuiltInGroup } from '../../src/model/kinds.ts';
import { eventually, openLab } from '../support/lab.ts';
import { configMap, crd, object, stream } from '../support/objects.ts';
import { mustRun } from '../support/process.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

it("judges a branch by the base's ignore rules, and says that its own differ", async () => {
  const lab = await openLab();
  await lab.seed([configMap('a'), configMap('b')]);
  const config = (...names) => `deny: [{kind: configmaps}]\nignore: [{name: [${names}], path: data}]`;
  const { commit, review } = await repositoryIn(lab, {
    '.kubeplan.yaml': config('a'),
    'd/all.yaml': yamlOf(configMap('a'), configMap('b')),
  });
  await commit({
    '.kubeplan.yaml': config('a', 'b'),
    'd/all.yaml': yamlOf(configMap('a', { a: '2' }), configMap('b', { a: '2' })),
  });
  const plan = await review('-f', 'd');
  expect([plan.code, plan.types]).toEqual([4, { 'ConfigMap/a': 'Unchanged', 'ConfigMap/b': 'Update' }]);
  expect(plan.notices.map(({ code }) => code)).toContain('ignore-differs');
});

it('judges gates without the ignore rules where another tool deploys, also from a saved plan', async () => {
  const lab = await openLab();
  const args = ['apply', '--server-side', '--prune', '--applyset=set', '-n', lab.ns, '-f', '-'];
  await mustRun(
    inject('kubectl'),
    args,
    lab.options({ input: stream([configMap('a'), configMap('b')]), env: { KUBECTL_APPLYSET: 'true' } }),
  );
  lab.write({ '.kubeplan.yaml': 'ignore: [{name: a, path: data}, {name: b}]' });
  const plan = (...more) => lab.plan([configMap('a', { a: '2' })], '--applyset=set', '--exit-code', ...more);
  expect(await plan('--out=plan')).toMatchObject({
    code: 0,
    types: { 'ConfigMap/a': 'Unchanged', 'ConfigMap/b': 'Skip ignored' },
  });
  const gated = await plan('--fail-on=update');
  expect([gated.code, gated.actions.filter(({ gates }) => gates).map(({ name }) => name)]).toEqual([
    4,
    ['a'],
  ]);
  expect(gated.notices).toContainEqual({
    code: 'ignore-not-gated',
    message: expect.stringContaining('/a (Update)'),
  });
  expect((await lab.kubeplan(['show', 'plan', '--fail-on=delete'])).code).toBe(4);
});

it("knows a custom kind's short name from the cluster, and the built-in kinds' names without one", async () => {
  const lab = await openLab();
  const group = `${lab.ns}.example.com`;
  await lab.seed([setAt(crd(group, 'Thing'), ['spec', 'names', 'shortNames'], ['tg'])]);
  lab.write({ '.kubeplan.yaml': 'deny: [{kind: tg}]' });
  await eventually(async () => (await lab.plan([object(`${group}/v1`, 'Thing', 'a')])).code).toBe(4);

  const access = resolveAccess({ kubeconfig: inject('kubeconfig') }, {});
  const transport = new Transport(access);
  onTestFinished(() => transport.close());
  const served = (await openCluster(access, transport)).mapper.kinds.filter(
    (kind) => isBuiltInGroup(kind.group) && kind.verbs.includes('get'),
  );
  const names = ({ group, kind, plural, aliases, categories }) => [
    group,
    kind,
    plural,
    aliases.filter((alias) => alias !== kind.toLowerCase()),
    categories,
  ];
  expect(builtInKinds().map(names)).toEqual(expect.arrayContaining(served.map(names)));
});
