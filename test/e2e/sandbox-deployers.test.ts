import { expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import { annotated, configMap, crd, KEEP, object } from '../support/objects.ts';
import { repositoryIn, yamlOf } from '../support/repository.ts';

const CHART = { 'c/Chart.yaml': '{apiVersion: v2, name: c, version: 1.0.0}' };
const flux = (key, value) => ({ [`kustomize.toolkit.fluxcd.io/${key}`]: value });

it('holds the base as Helm would have left it, and gates what an ignore rule hides', async () => {
  const lab = await openLab();
  const kept = annotated(configMap('kept'), { 'helm.sh/resource-policy': 'keep' });
  const { commit, review } = await repositoryIn(lab, {
    ...CHART,
    '.kubeplan.yaml': 'ignore: [{name: ignored}]',
    'c/crds/a.yaml': yamlOf(crd('example.com', 'Thing')),
    'c/templates/a.yaml': yamlOf(
      configMap('a'),
      kept,
      annotated(configMap('old'), KEEP),
      configMap('ignored'),
    ),
  });
  await commit({
    'c/templates/a.yaml': yamlOf(configMap('a', { a: '2' }), object('example.com/v1', 'Thing', 't')),
  });
  const plan = await review('--chart=c', '--inventory=helm:shop/web', '--sandbox', '--fail-on=delete');
  expect(plan.types).toEqual({
    'ConfigMap/a': 'Update',
    'Thing/t': 'Create',
    'ConfigMap/kept': 'Skip keep',
    'ConfigMap/old': 'Delete',
    'ConfigMap/ignored': 'Skip ignored',
  });
  expect(plan.action('ConfigMap/a')).toMatchObject({ namespace: 'shop', changes: [{ path: 'data.a' }] });
  expect(plan.action('ConfigMap/ignored').gates).toHaveLength(1);
});

it("follows Flux's marks, and says what it assumes", async () => {
  const lab = await openLab();
  const marked = (name, key, value, a = '1') => annotated(configMap(name, { a }), flux(key, value));
  const { commit, review } = await repositoryIn(lab, {
    'd/a.yaml': yamlOf(
      configMap('same'),
      configMap('old'),
      marked('kept', 'prune', 'disabled'),
      marked('once', 'ssa', 'IfNotPresent'),
    ),
  });
  await commit({ 'd/a.yaml': yamlOf(configMap('same'), marked('once', 'ssa', 'IfNotPresent', '2')) });
  const plan = await review('-f', 'd', '--inventory=flux:flux-system/app', '--sandbox');
  expect(plan.types).toEqual({
    'ConfigMap/same': 'Unchanged',
    'ConfigMap/once': 'Skip ignored',
    'ConfigMap/kept': 'Skip keep',
    'ConfigMap/old': 'Delete',
  });
  expect(plan.notices).toContainEqual({
    code: 'assumed-spec',
    message: expect.stringContaining('prune: true'),
  });
});
