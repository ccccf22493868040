import { expect, it } from 'vitest';
import { conform } from '../../../src/objects/crd/conform.ts';
import { metadataProblems } from '../../../src/objects/crd/metadata.ts';
import { validateObjects } from '../../../src/objects/crd/validate.ts';
import { object } from '../../support/objects.ts';

const thing = (spec) => object('x.io/v1', 'Thing', 't', { spec });
const root = (spec) => ({ type: 'object', properties: { spec } });
const PRESERVE = { 'x-kubernetes-preserve-unknown-fields': true };

it.each([
  [{ properties: { a: {} } }, { a: 1, b: 1 }, { a: 1 }, ['spec.b']],
  [{ properties: { a: { default: 2 } } }, {}, { a: 2 }, []],
  [{ properties: { a: { default: 2 } } }, { a: null }, { a: 2 }, []],
  [{ properties: { a: { default: 2, nullable: true } } }, { a: null }, { a: null }, []],
  [
    { ...PRESERVE, properties: { a: {} } },
    { a: { x: 1 }, b: { x: 1 } },
    { a: {}, b: { x: 1 } },
    ['spec.a.x'],
  ],
  [{ items: { properties: { a: { default: 2 } } } }, [{ b: 1 }], [{ a: 2 }], ['spec[0].b']],
  [{ additionalProperties: { type: 'integer' } }, { any: 1 }, { any: 1 }, []],
  [{ 'x-kubernetes-embedded-resource': true }, { kind: 'K', b: 1 }, { kind: 'K' }, ['spec.b']],
])('%j prunes and defaults %j', (schema, given, expected, pruned) =>
  expect(conform(thing(given), root(schema))).toEqual({ object: thing(expected), pruned }),
);

it.each([
  [{ type: 'integer', minimum: 1, exclusiveMinimum: true }, 2, 1, 'spec must be > 1'],
  [{ 'x-kubernetes-int-or-string': true }, '50%', true, 'spec must be integer,string'],
  [{ type: 'string', nullable: true }, null, 1, 'spec must be string,null'],
  [{ enum: ['a', 'b'] }, 'a', 'c', 'spec must be one of "a", "b"'],
  [{ pattern: '(?i)^a' }, 'Ab', 'b', 'spec must match pattern "(?i)^a"'],
  [{ format: 'ipv4' }, '10.0.0.1', '10.0.0', 'spec must match format "ipv4"'],
  [{ required: ['a'] }, { a: 1 }, {}, "spec must have required property 'a'"],
  [{ items: { maxLength: 1 } }, ['a'], ['a', 'bb'], 'spec[1] must NOT have more than 1 characters'],
  [
    { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['k'] },
    [{ k: 1 }, { k: 2 }],
    [{ k: 1 }, { k: 1, v: 1 }],
    'spec must not have two items with the same key',
  ],
])('%j takes %j and refuses %j', (schema, good, bad, message) =>
  expect(
    validateObjects(root(schema), [thing(good), thing(bad)]).violations.map((each) =>
      each.map((one) => one.message),
    ),
  ).toEqual([[], [message]]),
);

it('names the rules that it cannot check, where the object has a value for them', () => {
  const properties = {
    a: { format: 'duration' },
    b: { 'x-kubernetes-validations': [{ rule: 'self > 1' }] },
    c: { format: 'cidr' },
  };
  expect(validateObjects(root({ properties }), [thing({ a: '1s', b: 1 })]).unchecked).toEqual([
    'the format "duration" of spec.a',
    'the CEL rule "self > 1" on spec.b',
  ]);
});

it.each([
  [{ labels: { 'x.io/a': '' }, annotations: { 'X.io/a': 'any text' } }, undefined],
  [{ name: 'Upper' }, 'metadata.name must be'],
  [{ lables: {} }, 'metadata.lables is not a known field'],
  [{ labels: { a: 'two words' } }, 'metadata.labels.a must be up to 63'],
  [{ labels: { 'a/b/c': 'x' } }, 'has a key that is not valid'],
  [{ annotations: { a: 1 } }, 'metadata.annotations.a must be a string'],
  [{ labels: [] }, 'metadata.labels must be a map'],
])('the metadata %j', (metadata, problem) =>
  expect(metadataProblems(object('x.io/v1', 'Thing', 't', { metadata }))).toEqual(
    problem ? [expect.stringContaining(problem)] : [],
  ),
);
