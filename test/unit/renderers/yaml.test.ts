import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseManifests } from '../../../src/renderers/files/load.ts';
import { parseJson, stringifyJson } from '../../../src/model/json-text.ts';
import { toYaml } from '../../../src/report/formats/yaml.ts';

const HEAD = 'apiVersion: v1\nkind: Thing\nmetadata: {name: x}\n';
const read = (text) => parseManifests(HEAD + text, 'a.yaml')[0].object.v;

describe('values are read as kubectl reads them', () => {
  it.each([
    ['0755', 493],
    ['0o17', 15],
    ['0xff', 255],
    ['0b11', 3],
    ['2_000', 2000],
    ['098', 98],
    ['2e2', 200],
    ['1.50', 1.5],
    ['Off', false],
    ['Y', true],
    ['oN', 'oN'],
    ['~', null],
    ['22:22', '22:22'],
    ['2030-05-06', '2030-05-06'],
    ['9007199254740995', 9007199254740995n],
    ['!!str 7', '7'],
    ['!!binary a3ViZQ==', 'kube'],
    ['!Sub 5', '5'],
    ['"no"', 'no'],
    ['{on: 1, 010: 2, 2.50: 3}', { true: 1, 8: 2, '2.5': 3 }],
    ['{k: 1, k: 2}', { k: 2 }],
    ['{<<: {a: 1, b: 1}, a: 2}', { a: 2, b: 1 }],
    ['{a: 2, <<: {a: 1}}', { a: 1 }],
    ['{<<: [{a: 1}, {a: 2}]}', { a: 1 }],
    ['{<<: {a: 1}, <<: {a: 2}}', { a: 2 }],
    ['{"<<": 1}', { '<<': 1 }],
    ['[&a {k: 1}, *a]', [{ k: 1 }, { k: 1 }]],
  ])('%s', (text, value) => expect(read(`v: ${text}\n`)).toEqual(value));

  it('keeps __proto__ as a plain key', () => {
    expect(stringifyJson(read('v: {__proto__: {a: 1}, b: &x 1, c: *x}\n'))).toBe(
      '{"__proto__":{"a":1},"b":1,"c":1}',
    );
  });
});

describe('what could be misread is refused', () => {
  it.each([
    ['{{ .Values.x }}', /template/],
    ['.inf', /infinite/],
    ['{~: 1}', /key is null/],
    ['{[a]: 1}', /a list or a map/],
    ['[?a]', /must be quoted/],
    ['&r {k: *r}', /recursive/],
    ['{1.23456789: x}', /respell/],
    ['"a\u0085b"', /line break/],
    ['{<<: 3}', /followed by a map/],
  ])('%s', (text, message) => expect(() => read(`v: ${text}\n`)).toThrow(message));

  it.each(['*hunter2', '!hunter2!x y', '"hunter2', 'hunter2: x: y', '!!int hunter2', '&hunter2.x y'])(
    'does not quote %s in the error',
    (text) => {
      expect(() => read(`v: ${text}\n`)).toThrow(/^a\.yaml:\d+: (?!.*hunter2)/s);
    },
  );
});

describe('writing', () => {
  const tricky = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.stringMatching(/^[-+._0-9xXoObeEyYnN:~<\n #]{0,6}$/),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { depthSize: 'small' },
      tricky,
      fc.integer(),
      fc.boolean(),
      fc.bigInt(2n ** 54n, 2n ** 63n - 1n),
      fc.array(tie('value')),
      fc.dictionary(tricky, tie('value'), { noNullPrototype: true }),
    ),
  }));

  it('gives YAML that reads back to the same value', () => {
    fc.assert(fc.property(value, (v) => void expect(read(toYaml({ v }))).toEqual(v)));
  });

  it('gives JSON that keeps int64 exact', () => {
    fc.assert(fc.property(value, (v) => void expect(parseJson(stringifyJson({ v }))).toEqual({ v })));
  });
});
