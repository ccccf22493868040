import { describe, expect, it } from 'vitest';
import { application, argoConfig, rendered } from '../../../support/argo-apps.ts';
import {
  annotated,
  claim,
  configMap,
  deployment,
  object,
  podSpec,
  stream,
  withMeta,
  workload,
} from '../../../support/objects.ts';
import { action } from '../../../support/plans.ts';

const inShop = (given) => withMeta(given, { namespace: 'shop' });
const marked = (given, key, value) => annotated(given, { [`argocd.argoproj.io/${key}`]: value });
const rulesOf = async (spec = {}, { manifests = [configMap('any')], metadata = {}, ...world } = {}) =>
  (await rendered(application(spec, metadata), { files: { 'shop/a.yaml': stream(manifests) }, ...world }))
    .rules;
const create = (desired) => action('Create', undefined, desired, { desired });
const prune = (live) => action('Delete', live, undefined, { live });
const kept = (live) => action('Skip', live, undefined, { live, source: undefined, reason: 'keep' });
const codesOf = ({ findings }) => findings.map(({ code }) => code);
const RESPECTING = { syncPolicy: { automated: {}, syncOptions: ['RespectIgnoreDifferences=true'] } };

describe('tracking', () => {
  const version = (label) => ({ labels: { 'app.kubernetes.io/version': label } });
  const controller = (image) =>
    withMeta(workload('StatefulSet', 'argocd-application-controller', podSpec({ image })), {
      namespace: 'argocd',
    });

  it.each([
    [[], ['annotations']],
    [[argoConfig({ 'application.resourceTrackingMethod': 'annotation+label' })], ['annotations', 'labels']],
    [[argoConfig({}, 'argocd-cm', version('v2.14.3'))], ['labels']],
    [[argoConfig({}, 'argocd-cm', version('v3.0.0'))], ['annotations']],
    [
      [argoConfig({ 'application.resourceTrackingMethod': 'annotation' }, 'argocd-cm', version('v2.14.3'))],
      ['annotations'],
    ],
    [[argoConfig({}), controller('argocd:v2.9.0')], ['labels']],
  ])('goes by the setting, or else by the version: %#', async (objects, maps) => {
    const rules = await rulesOf({}, { objects });
    const ours = rules.mark(inShop(configMap('c')));
    expect(['annotations', 'labels'].filter((map) => ours.metadata[map])).toEqual(maps);
    expect(rules.ownerOf(ours)).toEqual({ is: 'us' });
  });
});

describe('an ignored field', () => {
  const [desired, live] = ['git', 'live'].map((value) => inShop(configMap('c', { a: value, b: value })));
  const managedFields = [{ manager: 'tuner', operation: 'Update', fieldsV1: { 'f:data': { 'f:a': {} } } }];
  const POINTER = 'jsonPointers: [/data/a]';

  it.each([
    [{ kind: 'ConfigMap', jsonPointers: ['/data/a'] }, {}, 'live'],
    [{ kind: 'ConfigMap', name: 'other', jsonPointers: ['/data/a'] }, {}, 'git'],
    [{ group: '*', kind: '*', jqPathExpressions: ['.data.a', 'no such ('] }, {}, 'live'],
    [{ kind: 'ConfigMap', managedFieldsManagers: ['tuner'] }, {}, 'live'],
    [{}, { 'resource.customizations.ignoreDifferences.all': POINTER }, 'live'],
    [{}, { 'resource.customizations.ignoreDifferences.apps_ConfigMap': POINTER }, 'git'],
    [{}, { 'resource.customizations': `ConfigMap: {ignoreDifferences: "${POINTER}"}` }, 'live'],
  ])('of %j and %j has the value from %s', async (rule, settings, a) => {
    const { update } = await rulesOf(
      { ...RESPECTING, ignoreDifferences: [rule] },
      { objects: [argoConfig(settings)] },
    );
    expect(update.keepLive(desired, withMeta(live, { managedFields })).data).toEqual({ a, b: 'git' });
  });

  it.each([
    ['example.com/v1', 'fast', 'slow', ['field-stays']],
    ['example.com/v1', 'slow', 'slow', []],
    ['v1', 'fast', 'fast', []],
  ])('in a list of %s turns the mode %s into %s', async (apiVersion, wanted, mode, codes) => {
    const version = (item) =>
      inShop(object(apiVersion, 'Pod', 'p', { spec: { containers: [{ name: 'app', ...item }] } }));
    const [manifest, before] = [version({ image: '2', mode: wanted }), version({ image: '1', mode: 'slow' })];
    const ignoreDifferences = [{ group: '*', kind: 'Pod', jsonPointers: ['/spec/containers/0/image'] }];
    const rules = await rulesOf({ ...RESPECTING, ignoreDifferences }, { manifests: [manifest] });
    expect(rules.update.keepLive(manifest, before).spec.containers).toEqual([
      { name: 'app', image: '1', mode },
    ]);
    expect(codesOf(rules.conclude([action('Unchanged', before, before, { live: before })])[0])).toEqual(
      codes,
    );
  });
});

describe('an object with IgnoreExtraneous that leaves', () => {
  const [config, data] = [configMap('extra'), claim('extra')].map((each) =>
    prune(marked(each, 'compare-options', 'IgnoreExtraneous')),
  );

  it.each([
    [[config], 'Skip', []],
    [[data], 'Skip', ['data-loss']],
    [[config, create(configMap('new'))], 'Delete', []],
    [[config, kept(marked(configMap('old'), 'sync-options', 'Prune=false'))], 'Delete', []],
  ])('waits for a sync that something else starts: %#', async (actions, type, codes) => {
    const [first] = (await rulesOf()).conclude(actions);
    expect([first.type, codesOf(first)]).toEqual([type, codes]);
  });

  it('goes with its Application', async () =>
    expect((await rulesOf({}, { intent: 'destroy' })).conclude([config])).toEqual([config]));
});

describe('Prune=confirm', () => {
  const old = marked(inShop(configMap('old')), 'sync-options', 'Prune=confirm');

  it.each([
    ['2020-01-01T00:00:00Z', 'keep'],
    ['yes', 'keep'],
    ['2999-01-01T00:00:00Z', undefined],
  ])('with the approval %s gives %s', async (date, reason) => {
    const { pruneGuards } = await rulesOf(
      {},
      { metadata: { annotations: { 'argocd.argoproj.io/deletion-approved': date } } },
    );
    expect(pruneGuards.at(-1)(old)?.reason).toBe(reason);
  });

  it.each([
    [old, [[], ['sync-waits'], ['sync-waits']]],
    [marked(old, 'sync-options', 'Prune=confirm,PruneLast=true'), [[], [], []]],
  ])('holds up its own wave and the later ones: %#', async (live, codes) => {
    const creates = ['-1', '0', '1'].map((wave) => create(marked(configMap(`c${wave}`), 'sync-wave', wave)));
    expect(
      (await rulesOf())
        .conclude([...creates, kept(live)])
        .slice(0, 3)
        .map(codesOf),
    ).toEqual(codes);
  });
});

describe('a workload that needs a ConfigMap', () => {
  const needing = (reference) =>
    create(
      deployment(
        'web',
        podSpec({
          env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'c', key: 'a', ...reference } } }],
        }),
      ),
    );
  const inWave = (wave) => marked(configMap('c'), 'sync-wave', wave);
  const update = (data) =>
    action('Update', configMap('c', data), inWave('1'), { desired: inWave('1'), live: configMap('c', data) });

  it.each([
    ['a later wave creates it', {}, create(inWave('1')), ['missing-reference']],
    ['a later wave adds the key', {}, update({ b: '1' }), ['missing-reference']],
    ['a later wave changes the value', {}, update({ a: '0' }), []],
    ['its own wave creates it', {}, create(inWave('0')), []],
    ['it is optional', { optional: true }, create(inWave('1')), []],
  ])('where %s', async (_, reference, target, codes) =>
    expect(codesOf((await rulesOf()).conclude([needing(reference), target])[0])).toEqual(codes),
  );
});
