import { expect, it } from 'vitest';
import { kindsAmong, resolveKinds } from '../../../../src/report/config/kind-spellings.ts';
import { parseConfig } from '../../../../src/report/config/parse.ts';
import { takesIn } from '../../../../src/objects/diff/field-rules.ts';
import { setAt } from '../../../../src/model/json.ts';
import { crd } from '../../../support/objects.ts';

const known = kindsAmong(
  [
    setAt(
      crd('example.com', 'Cactus', undefined, 'Namespaced', 'cacti'),
      ['spec', 'names', 'shortNames'],
      ['cc'],
    ),
  ],
  [{ group: 'example.com', kind: 'Policy' }],
);
const resolved = (kind) => resolveKinds(parseConfig({ deny: [{ kind }] }, 'f'), () => known);
const matches = (word, group, kind) =>
  takesIn(resolved(word).deny[0], { group, kind, namespace: '', name: 'a' });

it.each([
  ...['configmaps', 'cm', 'CM', 'ConfigMap.v1', 'configmaps.v1.', 'secret,cm', 'Config*'].map((word) => [
    word,
    '',
    'ConfigMap',
  ]),
  ...['deploy', 'deployments.apps', 'Deployment.v1.apps', 'all'].map((word) => [word, 'apps', 'Deployment']),
  ['storageclass.storage', 'storage.k8s.io', 'StorageClass'],
  ['cacti.example.com', 'example.com', 'Cactus'],
  ['cc', 'example.com', 'Cactus'],
  ['policies', 'example.com', 'Policy'],
])('takes %s for %s %s', (word, group, kind) => {
  expect([matches(word, group, kind), resolved(word).notices]).toEqual([true, []]);
});

it.each([
  ['cm', '', 'Secret'],
  ['cm', 'example.com', 'ConfigMap'],
  ['deploy.batch', 'apps', 'Deployment'],
  ['events.v1.', 'events.k8s.io', 'Event'],
])('does not take %s for %s %s', (word, group, kind) => expect(matches(word, group, kind)).toBe(false));

it('names a kind that nothing knows', () =>
  expect(resolved(['Confgmap', 'cm']).notices).toEqual([
    { code: 'unknown-rule-kind', message: expect.stringMatching(/for "Confgmap", which/) },
  ]));
