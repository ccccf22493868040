import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { holdsSecretValues } from '../../../src/renderers/cache.ts';
import { digestOfData, isSameData } from '../../../src/renderers/digest.ts';
import { inFixedOrder } from '../../../src/renderers/helm/output.ts';
import { callsClock } from '../../../src/renderers/helm/template-calls.ts';
import { Variant } from '../../../src/renderers/variants.ts';
import { mayKeepRender } from '../../../src/run/render-app.ts';
import { configMap, object, secret, service } from '../../support/objects.ts';

const ENCRYPTED = 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]';

it.each([
  ['a ConfigMap', configMap('a'), false],
  ['a Secret', secret('a', { password: 'x' }), true],
  ['a Secret with data', object('v1', 'Secret', 'a', { data: { password: 'eA==' } }), true],
  ['an empty Secret', object('v1', 'Secret', 'a'), false],
  ['an encrypted Secret', secret('a', { password: ENCRYPTED }), false],
  ['a Secret that is partly encrypted', secret('a', { password: ENCRYPTED, token: 'x' }), true],
  ['a reference to a Secret', { spec: { valuesFrom: [{ kind: 'Secret', name: 'a' }] } }, false],
  ['a Secret among values', { spec: { values: { extra: [secret('a', { password: 'x' })] } } }, true],
])("tells whether %s holds a Secret's values", (_, value, holds) =>
  expect(holdsSecretValues(value)).toBe(holds),
);

it.each([
  ['{{ now }}', true],
  ['{{ date "2006" .Values.day }}', true],
  ['{{ .Values.day | toDate "2006" }}', true],
  ['{{ .Values.date }} {{ $now }}', false],
  ['{{/* up to date for now */}} now', false],
])('tells whether %s goes by the clock', (text, calls) => expect(callsClock([text])).toBe(calls));

describe('a render is kept', () => {
  const [plain, declared] = [{ deployer: 'native' }, { deployer: 'flux', declaration: {} }];
  const [build, chart] = [{ inputs: [{ type: 'kustomization' }] }, { inputs: [{ type: 'chart' }] }];
  const after = (act) => {
    const variant = new Variant('actual');
    act(variant);
    return variant;
  };
  const fresh = after(String);
  const madeUp = { object: configMap('a'), variants: { other: configMap('a', { a: '2' }) } };

  it.each([
    ['for a sandbox', declared, chart, fresh, false, true],
    ['with a stand-in', declared, build, after((v) => v.unknown('a', 'Unknown.', true)), false, true],
    [
      'with one that was read',
      declared,
      build,
      after((v) => v.read({ ...madeUp, unverifiedReason: 'Unknown.' })),
      false,
      true,
    ],
    ['for a live plan of files', plain, build, fresh, true, true],
    ["not with a Secret's value", declared, chart, after((v) => v.secret(Buffer.from('x'))), false, false],
    ['not with what another render made up', declared, chart, after((v) => v.read(madeUp)), false, false],
    [
      'not with --show-secrets',
      { ...declared, overrides: { showSecrets: true } },
      build,
      fresh,
      false,
      false,
    ],
    ['not for a live declaration', declared, build, fresh, true, false],
    ["not with a live cluster's capabilities", plain, chart, fresh, true, false],
    ['not from a helmfile', { deployer: 'helmfile-release' }, chart, fresh, false, false],
  ])('%s', (_, app, job, variant, isLive, isKept) =>
    expect(mayKeepRender({ overrides: {}, ...app }, job, variant, isLive)).toBe(isKept),
  );
});

it('compares data as its digest does', () => {
  const leaf = fc.oneof(
    fc.constantFrom(1, '1', null, undefined),
    fc.constantFrom('1', '2').map((text) => Buffer.from(text)),
  );
  const { data } = fc.letrec((tie) => ({
    data: fc.oneof(
      { maxDepth: 2 },
      leaf,
      fc.array(tie('data'), { maxLength: 1 }),
      fc.dictionary(fc.constantFrom('a', 'b'), tie('data')),
      fc.dictionary(fc.constantFrom('a', 'b'), tie('data')).map((record) => new Map(Object.entries(record))),
    ),
  }));
  fc.assert(
    fc.property(data, data, (a, b) => isSameData([a], [b]) === (digestOfData([a]) === digestOfData([b]))),
    { numRuns: 2000 },
  );
});

it("orders a template's objects of one kind by name, and moves no other", () => {
  const manifests = [
    ['z.yaml', service('b')],
    ['z.yaml', service('a')],
    ['a.yaml', service('0')],
    ['z.yaml', configMap('1')],
  ].map(([template, each]) => ({ template, object: each }));
  expect(inFixedOrder(manifests).map((each) => each.object.metadata.name)).toEqual(['a', 'b', '0', '1']);
});
