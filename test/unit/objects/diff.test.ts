import { applyPatch } from 'diff';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { describe, expect, it } from 'vitest';
import { changesBetween } from '../../../src/objects/diff/changes.ts';
import { hunksBetween } from '../../../src/objects/diff/hunks.ts';
import { patchBetween } from '../../../src/objects/diff/patch.ts';
import { isEqual } from '../../../src/model/json.ts';
import { maskSpots, secretSpots } from '../../../src/objects/secrets/mask.ts';
import { annotated, object } from '../../support/objects.ts';

const key = fc.constantFrom('name', 'a', 'b/c', 'd~', 'labels');
const { record } = fc.letrec((tie) => ({
  record: fc.dictionary(key, tie('value'), { noNullPrototype: true, maxKeys: 3 }),
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom('x', 'y', '', 0, 1, null, false),
    fc.array(tie('value'), { maxLength: 4 }),
    tie('record'),
  ),
}));

describe('changes', () => {
  const env = (...names) => ({ env: names.map((name) => ({ name, value: name })) });

  it.each([
    [
      'an insertion in a keyed list',
      env('A', 'B'),
      env('Z', 'A', 'B'),
      [{ path: 'env[name=Z]', after: { name: 'Z', value: 'Z' } }],
    ],
    [
      'a new order',
      env('A', 'B'),
      env('B', 'A'),
      [{ path: 'env', before: env('A', 'B').env, after: env('B', 'A').env, reordered: true }],
    ],
    [
      'an insertion in a plain list',
      { args: ['a', 'b'] },
      { args: ['z', 'a', 'b'] },
      [{ path: 'args[0]', after: 'z' }],
    ],
    [
      'a key that is no plain word',
      { metadata: {} },
      { metadata: { labels: { 'a.b/c': '1' } } },
      [{ path: 'metadata.labels["a.b/c"]', after: '1' }],
    ],
    ['null, which is not absence', { a: null }, {}, [{ path: 'a', before: null }]],
  ])('%s', (_, before, after, expected) => expect(changesBetween(before, after)).toEqual(expected));

  it('are found exactly when the objects differ', () => {
    fc.assert(
      fc.property(
        record,
        record,
        (a, b) =>
          (changesBetween(a, b).length === 0) === isEqual(a, b) &&
          changesBetween(a, structuredClone(a)).length === 0,
      ),
    );
  });
});

describe('patches', () => {
  it('turn the one object into the other', () => {
    fc.assert(
      fc.property(
        record,
        record,
        (a, b) =>
          void expect(jsonPatch.applyPatch(structuredClone(a), patchBetween(a, b)).newDocument).toEqual(b),
      ),
    );
  });

  it('carry int64 values', () => {
    expect(patchBetween({}, { a: { n: 2n ** 60n } })).toEqual([
      { op: 'add', path: '/a', value: { n: 2n ** 60n } },
    ]);
  });
});

it('hunks form a unified diff that applies', () => {
  const lines = fc.array(fc.constantFrom('a', 'b', 'c', 'd', 'e'), { maxLength: 40, size: 'max' });
  const text = (list) => list.map((line) => `${line}\n`).join('');
  fc.assert(
    fc.property(lines, lines, fc.integer({ min: 1, max: 3 }), (before, after, context) => {
      const body = hunksBetween(before, after, context).flatMap(({ header, lines }) => [header, ...lines]);
      expect(applyPatch(text(before), text(['--- a', '+++ b', ...body]))).toBe(text(after));
    }),
  );
});

describe('Secrets', () => {
  const stored = (data) =>
    object('v1', 'Secret', 's', {
      data: Object.fromEntries(
        Object.entries(data).map(([name, value]) => [name, Buffer.from(value).toString('base64')]),
      ),
    });
  const mask = (pair) => maskSpots(pair, secretSpots(pair));

  it('still show which keys change', () => {
    const { original, updated } = mask({
      original: stored({ same: 'a', edited: 'b', gone: 'c' }),
      updated: stored({ same: 'a', edited: 'x', added: 'y' }),
    });
    expect(original.data).toEqual({ same: '***', edited: '*** (before)', gone: '***' });
    expect(updated.data).toEqual({ same: '***', edited: '*** (after)', added: '***' });
  });

  it('hide an annotation that repeats a value or embeds an older Secret', () => {
    const updated = annotated(stored({ k: 'swordfish' }), {
      copy: 'it is swordfish',
      old: '{"data":{"k":"b2xk"}}',
      note: 'plain',
    });
    expect(mask({ updated }).updated.metadata.annotations).toEqual({
      copy: '***',
      old: '***',
      note: 'plain',
    });
  });
});
