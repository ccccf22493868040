import { describe, expect, it } from 'vitest';
import { KNOWN_AFTER_APPLY } from '../../../../src/model/action.ts';
import { compareHook } from '../../../../src/plan/hooks/compare.ts';
import { maskPair } from '../../../../src/report/masking.ts';
import { configMap, secret, withMeta } from '../../../support/objects.ts';
import { appPackage, manifestsOf } from '../../../support/packages.ts';
import { planAll, refusal, scriptedCluster } from '../../../support/scripted-cluster.ts';

const hook = (name, a, more = {}) =>
  manifestsOf([configMap(name, { a })], { phases: ['PreSync'], ...more })[0];
/** It has another value in a second render. */
const varying = (a, other, name = 'h', otherName = name) =>
  hook(name, a, { variants: { other: configMap(otherName, { a: other }) }, unknownFields: [['data', 'a']] });

it.each([
  ['new', hook('h', '1'), undefined, 'Create'],
  ['the same', hook('h', '1'), hook('h', '1'), 'Unchanged'],
  ['edited', hook('h', '2'), hook('h', '1'), 'Update'],
  ['random', varying('x1Y', 'q9Z'), hook('h', 'k2P'), 'Unchanged'],
  ['random in both revisions', varying('run x1Y', 'run q9Z'), varying('run k2P', 'run m3N'), 'Unchanged'],
  [
    'dated',
    varying('2026-01-02 10:00:01', '2026-01-02 10:00:02'),
    hook('h', '2025-12-24 09:00:00'),
    'Unchanged',
  ],
  ['randomly named', varying('1', '1', 'test-x1y', 'test-q9z'), hook('test-k2p', '1'), 'Unchanged'],
  [
    'given a word beside its random part',
    varying('run --drop x1Y', 'run --drop q9Z'),
    hook('h', 'run k2P'),
    'Update',
  ],
  [
    'rid of a word beside it',
    varying('run x1Y', 'run q9Z'),
    varying('run --dry k2P', 'run --dry m3N'),
    'Update',
  ],
  ['no longer random', hook('h', 'fixed'), varying('k2P', 'm3N'), 'Update'],
])('a hook that is %s', (_, now, before, type) => expect(compareHook(now, before).type).toBe(type));

it('shows an edit without the random value beside it', () => {
  const withB = (manifest, b) => ({ ...manifest, object: configMap('h', { ...manifest.object.data, b }) });
  expect(compareHook(withB(varying('x1Y', 'q9Z'), '2'), withB(hook('h', 'k2P'), '1'))).toMatchObject({
    original: { data: { a: KNOWN_AFTER_APPLY, b: '1' } },
    updated: { data: { a: KNOWN_AFTER_APPLY, b: '2' } },
  });
});

async function plan(hooks, { previousHooks = undefined, baseHooks = undefined, destroy = false } = {}) {
  const cluster = scriptedCluster([], ({ body }) => {
    if (body?.data?.a?.startsWith('bad')) return refusal(422, body.data.a.replace(/ .*/, ''));
    return body?.metadata?.name === 'exists' && refusal(409, 'exists', { reason: 'AlreadyExists' });
  });
  const given = { ...appPackage('app', { hooks, previousHooks }, { destroy }), baseHooks };
  return { ...(await planAll(cluster, [given])).get('app'), sent: cluster.sent };
}

describe('the plan of hooks', () => {
  const [one, two, three, bad] = ['1', '2', '3', 'bad'].map((value) => [hook('h', value)]);
  const post = (value) => hook('h', value, { phases: ['PostSync'] });
  const templated = (name) => [hook(name, '1', { template: 'job.yaml' })];
  const test = (value) => [hook('h', value, { phases: ['test'] })];

  it.each([
    ['without a base', one, {}, ['Create']],
    ['with an object of that name', [hook('exists', '1')], {}, ['Create']],
    ['new in the branch', one, { baseHooks: [] }, ['Create change']],
    ['edited in the branch', two, { baseHooks: one }, ['Update change']],
    ['edited since the release', two, { previousHooks: one }, ['Update']],
    ['edited at the base, and not released', two, { previousHooks: one, baseHooks: two }, ['Update drift']],
    ['edited in both', three, { previousHooks: one, baseHooks: two }, ['Update both']],
    ['put back as it was released', one, { previousHooks: one, baseHooks: two }, ['Unchanged']],
    ['broken by the branch', bad, { baseHooks: one }, ['Error change']],
    ['broken at the base', bad, { baseHooks: bad }, ['Error drift']],
    ['broken alike, and edited', [hook('h', 'bad still')], { baseHooks: bad }, ['Error both']],
    ['broken in another way', [hook('h', 'badder')], { baseHooks: bad }, ['Error change']],
    ['a new test that is refused', test('bad'), { baseHooks: [] }, ['Create change']],
    ['an old test that is refused', test('bad'), { baseHooks: test('bad') }, ['Unchanged']],
    [
      'two of one name',
      [post('3'), ...one],
      { baseHooks: [...one, post('2')] },
      ['Update change', 'Unchanged'],
    ],
    ['named by the revision', templated('h-2'), { previousHooks: templated('h-1') }, ['Update']],
  ])('%s', async (_, hooks, more, expected) => {
    const planned = await plan(hooks, more);
    expect(planned.hooks.map(({ type, cause }) => [type, cause].join(' ').trim())).toEqual(expected);
    expect([planned.actions, planned.sent.filter(({ method }) => method !== 'POST')]).toEqual([[], []]);
  });

  it('sends generateName without a name', async () => {
    const generated = withMeta(configMap(undefined), { generateName: 'h-' });
    const { hooks, sent } = await plan(manifestsOf([generated], { phases: ['Sync'] }));
    expect([hooks[0].id.name, hooks[0].phases, sent[0].body.metadata]).toEqual([
      'h-',
      ['Sync'],
      { generateName: 'h-', namespace: 'shop' },
    ]);
  });

  it('has none for an app that is removed', async () =>
    expect((await plan(one, { destroy: true })).hooks).toBeUndefined());

  const hidden = (value) => [hook('h', value, { hiddenFields: [['data', 'a']] })];
  const secretHook = (value) => manifestsOf([secret('h', { a: value })], { phases: ['Sync'] });

  it.each([
    ['in the branch', hidden('new-secret'), [hook('h', 'old-secret')]],
    ['at the base', [hook('h', 'plain')], hidden('old-secret')],
    ['in a Secret', secretHook('new-secret'), secretHook('old-secret')],
  ])("hides a Secret's value %s", async (_, hooks, baseHooks) => {
    const [action] = (await plan(hooks, { baseHooks })).hooks;
    const { original, updated } = maskPair({ ...action.id, ...action }, action, { showSecrets: false });
    expect([original.data, updated.data, updated.stringData]).toEqual([
      { a: '*** (before)' },
      { a: '*** (after)' },
      undefined,
    ]);
  });

  it("leaves a Secret's value out of a refusal", async () =>
    expect((await plan(hidden('bad-secret'))).hooks[0].message).not.toContain('bad-secret'));
});
