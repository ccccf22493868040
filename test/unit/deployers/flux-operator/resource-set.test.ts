import { describe, expect, it } from 'vitest';
import { adler32, combinedRows } from '../../../../src/deployers/flux-operator/inputs.ts';
import { resourceSetRules } from '../../../../src/deployers/flux-operator/rules.ts';
import { objectsOfSet } from '../../../../src/deployers/flux-operator/templates.ts';
import {
  declared,
  deployedStatus,
  fluxObject,
  followed,
  kustomization,
  needsPrograms,
} from '../../../support/apps.ts';
import {
  annotated,
  configMap,
  inNamespace,
  job,
  namespace,
  object,
  secret,
  withMeta,
} from '../../../support/objects.ts';
import { refusal } from '../../../support/scripted-cluster.ts';

needsPrograms('helm', 'kustomize');

const PREFIX = 'fluxcd.controlplane.io/';
const inShop = (name, data = {}, annotations = undefined) =>
  withMeta(configMap(name, data), { namespace: 'shop', annotations });
const set = (spec, rest = {}) =>
  fluxObject('ResourceSet', 'shops', { resources: [inShop('<< inputs.name >>')], ...spec }, rest);
const provider = (name, spec, rest = {}) =>
  fluxObject('ResourceSetInputProvider', name, { type: 'Static', ...spec }, rest);
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).join(' ');

describe('the rows', () => {
  const others = [
    { object: provider('Home.region-', {}), rows: [{ name: 'eu' }, { name: 'us' }] },
    { object: provider('none', {}), rows: [] },
  ];
  const inputs = [{ name: 'a' }, { name: 'b' }];

  it('are joined, each with its provider', () =>
    expect(combinedRows(set({ inputs }), others).map((row) => `${row.name} ${row.provider.kind}`)).toEqual([
      'a ResourceSet',
      'b ResourceSet',
      'eu ResourceSetInputProvider',
      'us ResourceSetInputProvider',
    ]));

  it('are multiplied by Permute, with the last provider changing fastest', () => {
    const rows = combinedRows(set({ inputs, inputStrategy: { name: 'Permute' } }), others);
    expect(rows.map((row) => row.shops.name + row.home_region.name)).toEqual(['aeu', 'aus', 'beu', 'bus']);
    expect([rows[1].id, adler32('Wikipedia')]).toEqual([
      adler32('shops=0/home_region=1'),
      String(0x11e60398),
    ]);
  });

  it('are none with includeEmptyProviders, and at most 10,000', () => {
    expect(
      combinedRows(set({ inputs, inputStrategy: { name: 'Permute', includeEmptyProviders: true } }), others),
    ).toEqual([]);
    const many = set({ inputs: Array(5001).fill({}), inputStrategy: { name: 'Permute' } });
    expect(() => combinedRows(many, others)).toThrow('10,000 rows');
  });
});

describe('a template', () => {
  const row = {
    n: 3,
    text: 'Tom & Zoë: a/b',
    long: `${'word-'.repeat(12)}ending`,
    map: { a: [1] },
    items: ['x', 'y'],
  };
  const filled = async (text) => {
    const resourcesTemplate = `apiVersion: v1\nkind: Thing\nmetadata: {name: a}\nvalue: ${text}`;
    return (await objectsOfSet(set({ resources: [], resourcesTemplate }), [row]))[0].value;
  };

  it('is evaluated as by the operator', async () => {
    const table = [
      ['<< inputs.n >>', 3],
      ['<< inputs.n | quote >>', '3'],
      ['"{{ .Values.a }} {<< inputs.n >>}"', '{{ .Values.a }} {3}'],
      ['<< range $i := inputs.items >> <<- $i >><< inputs.n >><< end >>', 'x3y3'],
      ['<< with inputs.map >><< index .a 0 >><< end >>', 1],
      ['<< (split "/" inputs.text)._1 >>', 'b'],
      ['<< get inputs "gone" | default ">>inputs.n" | quote >> <</* inputs.gone */>>', '>>inputs.n'],
      ['<< inputs.text | slugify >>', 'tom-and-zoe-a-b'],
      ['<< slugify inputs.long >>', 'word-'.repeat(12).slice(0, -1)],
      ['<< toYaml inputs.map | quote >>', 'a:\n- 1\n'],
    ];
    expect(await filled(table.map(([text]) => `\n- ${text}`).join(''))).toEqual(
      table.map(([, value]) => value),
    );
  });

  it.each([
    ['<< inputs.map.gone >>', 'uses "gone"', 'invalid-input'],
    ['<< .inputs.n >>', 'uses "inputs"', 'invalid-input'],
    ['<< env "HOME" >>', 'calls "env"', 'invalid-input'],
    ['<< inputs.n }}{{ env "HOME" >>', '"}"', 'invalid-input'],
    ['<< inputs.n', 'not closed', 'invalid-input'],
    ['<< if true >>', 'lacks an "end"', 'invalid-input'],
    ['<< end >>', 'too many', 'invalid-input'],
    ['<< define "a" >><< end >>', 'cannot evaluate', 'unsupported'],
    ['<< slugify "日本" >>', 'ASCII', 'unsupported'],
  ])('%s is refused', (text, words, code) =>
    expect(filled(text)).rejects.toMatchObject({ code, message: expect.stringContaining(words) }),
  );

  const rows = [
    { name: 'a', on: 'enabled' },
    { name: 'b', on: 'disabled' },
  ];
  it.each([
    [{ resources: [inShop('<< inputs.name >>1'), inShop('<< inputs.name >>2')] }, rows, 'a1 b1 a2 b2'],
    [
      { resources: [inShop('<< inputs.name >>', {}, { [`${PREFIX}reconcile`]: '<< inputs.on >>' })] },
      rows,
      'a',
    ],
    [
      {
        steps: [
          { resources: [inShop('first')] },
          { resourcesTemplate: JSON.stringify(inShop('<< inputs.name >>')) },
        ],
      },
      rows,
      'first a b',
    ],
    [{ resources: [inShop('once')] }, [], 'once'],
    [{ resources: [inShop('once')], inputsFrom: [{ name: 'p' }] }, [], ''],
  ])('gives its objects: %#', async (spec, given, expected) =>
    expect(namesOf(await objectsOfSet(set(spec), given))).toBe(expected),
  );

  it('keeps the first of two objects, but not across steps', async () => {
    const resources = [inShop('same', { from: '<< inputs.name >>' })];
    expect(await objectsOfSet(set({ resources }), rows)).toMatchObject([{ data: { from: 'a' } }]);
    await expect(objectsOfSet(set({ steps: [{ resources }, { resources }] }), rows)).rejects.toThrow(
      'two steps',
    );
  });
});

describe('a provider', () => {
  const labelled = (name) =>
    provider(name, { defaultValues: { name } }, { metadata: { labels: { use: 'yes' } } });
  const pulls = (url = 'a', status = undefined) =>
    provider('p', { type: 'GitHubPullRequest', url }, { status });
  const ANSWER = { exportedInputs: [{ name: 'pr-1' }] };
  const [BY_NAME, BY_LABEL] = [[{ name: 'p' }], [{ selector: { matchLabels: { use: 'yes' } } }]];
  const setAmong = async (inputsFrom, objects, world) =>
    (
      await followed('cluster', { files: { 'cluster/a.yaml': [set({ inputsFrom }), ...objects] }, ...world })
    ).app('resourceset/flux-system/shops');

  it.each([
    [[{ name: 'z' }, ...BY_LABEL], [labelled('z'), labelled('m'), pulls()], {}, 'm z'],
    [BY_NAME, [pulls()], { live: [pulls('a', ANSWER)] }, 'pr-1'],
    [BY_NAME, [pulls()], { assumed: [pulls('a', ANSWER)] }, 'pr-1'],
    [BY_NAME, [pulls()], { live: [pulls('a', { conditions: [{ type: 'Ready', status: 'True' }] })] }, ''],
    [BY_LABEL, [], { live: [] }, ''],
  ])('gives its rows: %#', async (inputsFrom, objects, world, expected) =>
    expect(namesOf((await setAmong(inputsFrom, objects, world)).objects)).toBe(expected),
  );

  it.each([
    [BY_NAME, [pulls()], {}, 'unknown-values'],
    [BY_NAME, [pulls('b')], { live: [pulls('a', ANSWER)] }, 'unknown-values'],
    [BY_NAME, [], {}, 'unknown-values'],
    [BY_LABEL, [], {}, 'unknown-values'],
    [BY_NAME, [], { live: [] }, 'invalid-input'],
  ])('that is not known never makes the set empty: %#', (inputsFrom, objects, world, code) =>
    expect(setAmong(inputsFrom, objects, world)).rejects.toMatchObject({ code }),
  );

  it("gives no row once the set's Kustomization prunes it", async () => {
    const labels = {
      use: 'yes',
      'kustomize.toolkit.fluxcd.io/name': 'shop',
      'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
    };
    const declaration = set({ inputsFrom: BY_LABEL });
    const live = [
      ...[declaration, labelled('gone')].map((each) => withMeta(each, { labels })),
      labelled('foreign'),
    ];
    const files = { 'cluster/a.yaml': [kustomization()], 'shop/a.yaml': [declaration] };
    expect((await followed('cluster', { files, live })).app('resourceset/flux-system/shops').names).toEqual([
      'foreign',
    ]);
  });

  it('has an id that is known only from its UID', async () => {
    const declaration = set({
      inputsFrom: BY_NAME,
      resources: [inShop('a', { id: '<< inputs.id | quote >>' })],
    });
    const [before, after] = [
      await declared(declaration, { assumed: [labelled('p')] }),
      await declared(declaration, { live: [labelled('p')] }),
    ];
    expect(before.manifests[0].unknownFields).toEqual([['data', 'id']]);
    expect(after.objects[0].data.id).toBe(adler32('uid-p'));
  });
});

describe('data from elsewhere', () => {
  const copying = (kind, from = 'shop/from') =>
    set({
      resources: [
        object('v1', kind, 'copy', {
          metadata: { namespace: 'shop', annotations: { [`${PREFIX}copyFrom`]: from } },
        }),
      ],
    });
  const live = [configMap('from'), { ...secret('from'), type: 'Opaque', data: { a: btoa('hunter2') } }];

  it.each([
    ['ConfigMap', live, { object: { data: { a: '1' } } }],
    ['Secret', live, { object: { type: 'Opaque', data: live[1].data }, hiddenFields: [['data', 'a']] }],
    ['ConfigMap', undefined, { unknownFields: [['data']] }],
  ])('fills a %s: %#', async (kind, objects, expected) =>
    expect((await declared(copying(kind), { live: objects })).manifests[0]).toMatchObject(expected),
  );

  it.each([
    ['shop/gone', 'does not exist'],
    ['from', 'NAMESPACE/NAME'],
  ])('cannot be copied from %s', (from, message) =>
    expect(declared(copying('ConfigMap', from), { live })).rejects.toThrow(message),
  );

  it.each([
    ['1', 'abc'],
    ['2', expect.stringMatching(/^unknown/)],
  ])('keeps the live checksum only while it is the same: %s', async (a, expected) => {
    const user = inShop('user', {}, { [`${PREFIX}checksumFrom`]: 'ConfigMap/shop/from' });
    const { objects } = await declared(set({ resources: [user, inShop('from', { a })] }), {
      live: [...live, annotated(user, { [`${PREFIX}checksum`]: 'abc' })],
    });
    expect(objects[0].metadata.annotations[`${PREFIX}checksum`]).toEqual(expected);
  });
});

describe('the reconcile', () => {
  const rulesOf = (declaration = set({})) =>
    resourceSetRules(declaration, { overrides: {}, intent: 'apply' });
  const SUSPENDED = { metadata: { annotations: { [`${PREFIX}reconcile`]: 'disabled' } } };
  const ours = inNamespace(
    'shop',
    configMap('old'),
    annotated(configMap('kept'), { [`${PREFIX}prune`]: 'disabled' }),
  ).map(rulesOf().mark);
  const live = [
    namespace('shop'),
    set({}, deployedStatus('old', 'kept', 'taken')),
    ...ours,
    configMap('taken'),
  ];

  it.each([
    [{}, 'apply', ['a Create', 'kept Skip keep', 'old Delete', 'taken Skip not-owned']],
    [SUSPENDED, 'apply', ['a Create', 'kept Skip keep', 'old Delete', 'suspended', 'taken Skip not-owned']],
    [{}, 'destroy', ['kept Skip keep', 'old Delete', 'taken Skip not-owned']],
    [SUSPENDED, 'destroy', ['kept Skip prune-disabled', 'old Skip prune-disabled', 'taken Skip not-owned']],
  ])('of %j, on %s, plans %j', async (rest, intent, expected) =>
    expect(
      (await (await declared(set({ inputs: [{ name: 'a' }] }, rest), { live, intent })).plan()).sort(),
    ).toEqual(expected),
  );

  const FORCE = { [`${PREFIX}force`]: 'enabled' };
  const recreated = annotated(job('a'), { [`${PREFIX}recreateOnFailure`]: 'enabled' });
  it.each([
    [set({}), job('a'), job('a'), false],
    [annotated(set({}), FORCE), job('a'), job('a'), true],
    [set({}), annotated(job('a'), FORCE), job('a'), true],
    [set({}), recreated, job('a'), false],
    [set({}), recreated, { ...job('a'), status: { conditions: [{ type: 'Failed', status: 'True' }] } }, true],
  ])('replaces what cannot be updated: %#', (declaration, desired, existing, expected) =>
    expect(rulesOf(declaration).update.replaces(refusal(422, 'no'), desired, existing)).toBe(expected),
  );

  it('takes an object over from Helm and from a Kustomization', () => {
    const { absorbedManagers, cleanUp } = rulesOf().update;
    const marks = {
      labels: { 'kustomize.toolkit.fluxcd.io/name': 'a' },
      annotations: { 'meta.helm.sh/release-name': 'a' },
    };
    const entries = ['helm', 'helm-controller', 'kustomize-controller'].map((manager) => ({ manager }));
    expect(cleanUp(withMeta(configMap('a'), marks))).toEqual(configMap('a'));
    expect(absorbedManagers(entries, configMap('a'))).toEqual([entries[0], entries[2]]);
  });
});
