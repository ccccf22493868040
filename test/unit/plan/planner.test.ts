import { describe, expect, it } from 'vitest';
import { cliUtilsRules } from '../../../src/deployers/cli-utils.ts';
import { skipResult } from '../../../src/model/action.ts';
import { UserError } from '../../../src/model/errors.ts';
import { finding } from '../../../src/model/finding.ts';
import { parseFieldPath } from '../../../src/objects/diff/field-path.ts';
import { PlanCache } from '../../../src/plan/cache.ts';
import { withFindingsBothWays } from '../../../src/plan/ignore.ts';
import { serverSideRules } from '../../../src/plan/server-side.ts';
import { claim, configMap, crd, inNamespace, namespace, object, withMeta } from '../../support/objects.ts';
import { appPackage, listing, manifestsOf } from '../../support/packages.ts';
import { describeAction, planAll, refusal, scriptedCluster } from '../../support/scripted-cluster.ts';

const app = (name, objects, listed = [], more = {}, options = {}) =>
  appPackage(name, { manifests: manifestsOf(objects), inventory: listing(listed), ...more }, options);
const summaryOf = (plans) =>
  Object.fromEntries(
    [...plans].map(([name, plan]) => [name, plan.actions?.map(describeAction) ?? plan.message]),
  );
const idIn = (each) => listing([each]).members[0];

describe('an app that may be removed', () => {
  const [child, grandchild, data] = [configMap('child'), configMap('grandchild'), claim('data')];
  const removal = (name, listed, parent, declaration) => ({
    ...app(name, [], listed, {}, { destroy: true }),
    removedWith: { parent, declaration: idIn(declaration) },
  });
  const removals = [
    removal('lower', [data], 'upper', grandchild),
    removal('upper', [grandchild], 'root', child),
  ];
  const keeping = serverSideRules('Tool', 'tool', false, {
    pruneGuards: [() => skipResult('keep', 'Kept.')],
  });
  const ALL = { upper: ['grandchild Delete'], lower: ['data Delete'] };

  it.each([
    [
      'goes with its declaration, to any depth',
      [app('root', [], [child])],
      { root: ['child Delete'], ...ALL },
    ],
    ['stays if that stays', [app('root', [child], [child])], { root: ['child Unchanged'] }],
    ['stays if that is kept', [app('root', [], [child], { rules: keeping })], { root: ['child Skip keep'] }],
    ['stays if only another app deletes that', [app('other', [], [child])], { other: ['child Delete'] }],
    [
      'goes although an ignore rule hides the Delete',
      [app('root', [], [child], {}, { ignore: [{ names: ['child'] }] })],
      { root: ['child Skip ignored'], ...ALL },
    ],
    [
      'goes once if two parents delete it',
      [app('root', [], [child]), app('other', [], [child]), removal('upper', [grandchild], 'other', child)],
      { root: ['child Delete'], other: ['child Delete'], ...ALL },
    ],
  ])('%s', async (_, apps, expected) => {
    const plans = await planAll(scriptedCluster([child, grandchild, data]), [...apps, ...removals]);
    expect(summaryOf(plans)).toEqual(expected);
  });
});

describe('an object that moves between two apps', () => {
  const owned = (name) =>
    serverSideRules('Tool', 'tool', true, {
      mark: (each) => withMeta(each, { labels: { owner: name } }),
      pruneGuards: [
        (live) => (live.metadata.labels.owner === name ? undefined : skipResult('owned-by-other', 'Theirs.')),
      ],
    });
  it.each([
    [['old', 'new'], owned('old'), { old: ['data Delete'], new: ['data Create'] }],
    [['new', 'old'], owned('old'), { old: [], new: ['data Update'] }],
    [[], owned('old'), { old: [], new: ['data Update +data-loss'] }],
    [
      ['new', 'old'],
      serverSideRules('Helm', 'helm', false),
      { old: ['data Delete +still-referenced'], new: ['data Update'] },
    ],
  ])('in the order %j', async (order, rules, expected) => {
    const cluster = scriptedCluster([withMeta(claim('data'), { labels: { owner: 'old' } })]);
    const apps = [
      app('old', [], [claim('data')], { rules }),
      app('new', [claim('data')], [], { rules: owned('new') }),
    ];
    expect(summaryOf(await planAll(cluster, apps, { order }))).toEqual(expected);
  });
});

describe('several apps', () => {
  const [definition, thing] = [
    crd('example.com', 'Thing'),
    object('example.com/v1', 'Thing', 't', { spec: {} }),
  ];
  const retrying = { rules: serverSideRules('Tool', 'tool', false, { traits: { retries: true } }) };

  it.each([
    [['crds', 'user'], {}, 't Create'],
    [[], {}, 't Create'],
    [['user', 'crds'], {}, 't Error unknown-kind'],
    [['user', 'crds'], retrying, 't Create'],
  ])("see another's CRD unless it surely comes later: %j %j", async (order, more, expected) => {
    const apps = [app('crds', [definition]), app('user', [thing], [], more)];
    const plans = await planAll(scriptedCluster([namespace('shop')]), apps, { order });
    expect(summaryOf(plans).user).toEqual([expected]);
  });

  it('collide on an object only if they differ, and name the other file', async () => {
    const apps = [
      app('a', [configMap('same'), configMap('c')]),
      app('b', [configMap('same'), configMap('c', { a: '2' })]),
    ];
    const plans = await planAll(scriptedCluster(), apps);
    expect(summaryOf(plans).a.sort()).toEqual(['c Error collision', 'same Create']);
    expect(plans.get('a').actions.find(({ type }) => type === 'Error').message).toContain(
      'The app b deploys it too (deploy/shop.yaml:2), and differs in data.a',
    );
  });

  it.each([
    [app('bad', [configMap('c'), configMap('c', { a: '2' })]), /given twice/],
    [
      app('bad', inNamespace('other', configMap('c')), [], {}, { enforceNamespace: true }),
      /not in the namespace "shop"/,
    ],
    [app('bad', [configMap('c')], [], { refusal: new UserError('The tool says no.') }), /says no/],
  ])('are refused one by one: %#', async (bad, message) => {
    expect(summaryOf(await planAll(scriptedCluster(), [bad, app('good', [configMap('g')])]))).toEqual({
      good: ['g Create'],
      bad: expect.stringMatching(message),
    });
  });

  it("list an app's removal before what it deploys instead", async () => {
    const parts = [app('a', [configMap('new')]), app('a', [], [configMap('old')], {}, { destroy: true })];
    expect(summaryOf(await planAll(scriptedCluster([configMap('old')]), parts))).toEqual({
      a: ['old Delete', 'new Create'],
    });
  });
});

describe('ignore rules', () => {
  const live = [configMap('c', { a: '1', b: '1' }), configMap('old')];
  const onField = { names: ['c'], paths: [parseFieldPath('data.a')] };
  const native = { rules: cliUtilsRules(undefined, {}) };
  async function planned(data, ignore, more = {}) {
    const cluster = scriptedCluster(live);
    const plans = await planAll(cluster, [app('a', [configMap('c', data)], live, more, { ignore })]);
    const { actions } = plans.get('a');
    const told = actions.map((each) =>
      [describeAction(each), each.unignored?.type].filter(Boolean).join(' / '),
    );
    return {
      plan: plans.get('a'),
      told: [...told, cluster.sent.filter(({ method }) => method === 'PATCH').length],
    };
  }

  it.each([
    ['a rule that matches nothing', { a: '2' }, [{ names: ['x'] }], {}, ['c Update', 'old Delete', 1]],
    ['a field that does not differ', { a: '1', b: '2' }, [onField], {}, ['c Update', 'old Delete', 1]],
    ['a field', { a: '2' }, [onField], {}, ['c Unchanged / Update', 'old Delete', 2]],
    ['one of two fields', { a: '2', b: '2' }, [onField], {}, ['c Update / Update', 'old Delete', 2]],
    ['whole objects', { a: '2' }, [{}], {}, ['c Skip ignored / Update', 'old Skip ignored / Delete', 1]],
    ["a field, for kubeplan's apply", { a: '2' }, [onField], native, ['c Unchanged', 'old Delete', 1]],
    ["objects, for kubeplan's apply", { a: '2' }, [{}], native, ['c Skip ignored', 'old Skip ignored', 0]],
  ])('%s: what is shown, what is done, and the number of dry-runs', async (_, data, ignore, more, expected) =>
    expect((await planned(data, ignore, more)).told).toEqual(expected),
  );

  it('get their findings both ways', async () => {
    const { plan } = await planned({ a: '2', b: '2' }, [onField]);
    const quoting = (each) => ({ ...each, findings: [finding('rollout', each.updated?.data.a ?? 'gone')] });
    const { plans } = await withFindingsBothWays([plan], async (given) => ({
      plans: given.map((each) => ({ ...each, actions: each.actions.map(quoting) })),
    }));
    expect(
      plans[0].actions.map((each) => [each.findings[0].message, each.unignored?.findings[0].message]),
    ).toEqual([
      ['1', '2'],
      ['gone', undefined],
    ]);
  });

  it("leave the installer on, so that the server judges a new CRD's objects", async () => {
    const installed = [];
    const install = {
      takes: ({ namespace }) => !namespace,
      install: async ({ id }) => installed.push(id.name) > 0,
    };
    const cluster = scriptedCluster([], ({ body }) => body?.kind === 'Thing' && refusal(422, 'self < 5'));
    const objects = [crd('example.com', 'Thing'), object('example.com/v1', 'Thing', 't', { spec: {} })];
    const plans = await planAll(cluster, [app('a', objects, [], {}, { ignore: [onField] })], { install });
    expect([installed, summaryOf(plans).a[1]]).toEqual([['things.example.com'], 't Error invalid']);
  });
});

it('asks again only about what has changed since the plan that filled its cache', async () => {
  const cache = new PlanCache();
  async function asked(objects) {
    const cluster = scriptedCluster();
    await planAll(cluster, [{ ...app('a', objects), cache }]);
    return cluster.sent.map(({ body }) => body.metadata.name).sort();
  }
  const [a, b, edited] = [configMap('a'), configMap('b'), configMap('b', { a: '2' })];
  const quota = object('v1', 'ResourceQuota', 'quota');
  expect([await asked([a, b]), await asked([a, b]), await asked([a, edited])]).toEqual([
    ['a', 'b'],
    [],
    ['b'],
  ]);
  expect(await asked([a, edited, quota])).toEqual(['a', 'b', 'quota']);
  cache.forget([idIn(a)]);
  expect(await asked([a, edited, quota])).toEqual(['a']);
});
