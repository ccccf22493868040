import { describe, expect, it } from 'vitest';
import { KNOWN_AFTER_APPLY } from '../../../src/model/action.ts';
import { DEPLOYMENT } from '../../../src/model/kinds.ts';
import { LAST_APPLIED } from '../../../src/model/object.ts';
import { driftOf, fulfils, makesSameChanges, withoutHeartbeats } from '../../../src/objects/ssa/drift.ts';
import { wasAppliedClientSide, withLastApplied } from '../../../src/objects/ssa/last-applied.ts';
import { leftoversOf } from '../../../src/objects/ssa/leftovers.ts';
import { applyLocally } from '../../../src/objects/ssa/local-apply.ts';
import { foldEntries } from '../../../src/objects/ssa/managed-fields.ts';
import { threeWayMergePatch, twoWayMergePatch } from '../../../src/objects/ssa/merge-patch.ts';
import { provesUnchanged } from '../../../src/objects/ssa/proof.ts';
import { strategicPatch } from '../../../src/objects/ssa/strategic-patch.ts';
import { typeSchemaOf, withKnownFields } from '../../../src/objects/ssa/type-schema.ts';
import { annotated, configMap, object, OWNER, withMeta } from '../../support/objects.ts';

const entry = (manager, fieldsV1, operation = 'Apply') => ({
  manager,
  operation,
  apiVersion: 'v1',
  fieldsV1,
});
const spec = (content, ...managedFields) =>
  object('v1', 'Thing', 't', { spec: content, metadata: managedFields.length > 0 ? { managedFields } : {} });
const owning = (manager, set, operation = 'Apply') => entry(manager, { 'f:spec': set }, operation);
const items = (...names) => ({
  'f:list': Object.fromEntries(names.map((name) => [`k:{"name":"${name}"}`, { '.': {}, 'f:name': {} }])),
});
const list = (...names) => ({ list: names.map((name) => ({ name })) });
const [A, B] = [{ 'f:a': {} }, { 'f:b': {} }];
const CLIENT_SIDE = entry(
  'kubectl-client-side-apply',
  { 'f:spec': { ...A, ...B }, 'f:metadata': { 'f:annotations': { [`f:${LAST_APPLIED}`]: {} } } },
  'Update',
);

it.each([
  ['removes what it let go', spec({ a: 1, b: 1 }, owning('kubectl', { ...A, ...B })), { a: 1 }, { a: 1 }, []],
  ["keeps another's field", spec({ a: 1, b: 1 }, owning('them', B)), { a: 2 }, { a: 2, b: 1 }, []],
  [
    'keeps a shared field',
    spec({ a: 1, b: 1 }, owning('kubectl', B), owning('them', B)),
    { a: 1 },
    { a: 1, b: 1 },
    [],
  ],
  ['conflicts on a change', spec({ a: 1 }, owning('them', A)), { a: 2 }, { a: 2 }, ['.spec.a']],
  ['shares an equal value', spec({ a: 1 }, owning('them', A)), { a: 1 }, { a: 1 }, []],
  [
    'replaces an atomic map',
    spec({ a: { x: 1 } }, owning('kubectl', A)),
    { a: { y: 1 } },
    { a: { y: 1 } },
    [],
  ],
  [
    'merges a list by key',
    spec(list('x', 'y', 'z'), owning('kubectl', items('x', 'z')), owning('them', items('y'))),
    list('z', 'n'),
    list('y', 'z', 'n'),
    [],
  ],
  ['takes over from client-side apply', spec({ a: 1, b: 1 }, CLIENT_SIDE), { a: 2 }, { a: 2 }, []],
])('a local apply %s', (_, live, wanted, expected, paths) => {
  const { object: result, conflicts } = applyLocally(live, spec(wanted), 'kubectl');
  expect([result.spec, conflicts.map(({ path }) => path)]).toEqual([expected, paths]);
});

it.each([
  [{ a: 1 }, spec({ a: 1, b: 1 }, owning('me', A)), true],
  [{ a: 2 }, spec({ a: 1 }, owning('me', A)), false],
  [{ a: 1 }, spec({ a: 1, b: 1 }, owning('me', { ...A, ...B })), false],
  [{ a: 1 }, spec({ a: 1 }, owning('them', A)), false],
  [{ a: 1 }, spec({ a: 1 }, owning('me', A), CLIENT_SIDE), false],
  [list('x', 'y'), spec(list('x', 'y'), owning('me', items('x', 'y'))), true],
  [list('y', 'x'), spec(list('x', 'y'), owning('me', items('x', 'y'))), false],
])('proves %j unchanged only by its field set: %#', (wanted, live, expected) =>
  expect(provesUnchanged(spec(wanted), live, 'me')).toBe(expected),
);

it("finds what another holds and we do not, but for the system's keys", () => {
  const live = withMeta(spec({ a: 1, b: 1, ...list('x', 'y') }), {
    labels: { team: 'x', 'kubernetes.io/y': 'z' },
  });
  const theirs = {
    'f:metadata': { 'f:labels': { 'f:team': {}, 'f:kubernetes.io/y': {} } },
    'f:spec': { ...A, ...B, ...items('y') },
  };
  expect(
    leftoversOf(live, { 'f:spec': { ...A, ...items('x') } }, theirs, 'them')
      .map(({ shape, path }) => `${shape} ${path}`)
      .sort(),
  ).toEqual(['field spec.b', 'item spec.list[name=y]', 'key metadata.labels.team']);
});

it('folds one manager into another', () => {
  const [ours, old, other] = [owning('me', A), owning('old', B, 'Update'), owning('them', B)];
  expect(foldEntries([ours, old, other], [old], 'me')).toEqual([owning('me', { ...A, ...B }), other]);
});

it('writes the last-applied annotation as Go does, and knows it again', () => {
  expect(withLastApplied(configMap('c', { a: '<' })).metadata.annotations[LAST_APPLIED]).toBe(
    '{"apiVersion":"v1","data":{"a":"\\u003c"},"kind":"ConfigMap","metadata":{"annotations":{},"name":"c"}}\n',
  );
  expect(
    [spec({}, CLIENT_SIDE), spec({}, CLIENT_SIDE, owning('kubectl', A))].map(wasAppliedClientSide),
  ).toEqual([true, false]);
});

it('makes merge patches that mend drift only with three ways', () => {
  const [previous, wanted, live] = [
    { a: 1, m: { gone: 1 } },
    { a: 1, m: { n: 1 } },
    { a: 2, theirs: 1, m: { gone: 1 } },
  ];
  expect(twoWayMergePatch(previous, wanted)).toEqual({ m: { gone: null, n: 1 } });
  expect(threeWayMergePatch({ previous, wanted, live })).toEqual({ a: 1, m: { gone: null, n: 1 } });
});

describe('by a schema', () => {
  const merged = { 'x-kubernetes-patch-strategy': 'merge', items: {} };
  const properties = {
    list: { ...merged, 'x-kubernetes-patch-merge-key': 'name', items: { $ref: '#/components/schemas/Item' } },
    words: merged,
    plain: { items: {} },
    union: { 'x-kubernetes-patch-strategy': 'retainKeys' },
  };
  const schemas = {
    Item: { properties: { name: {}, v: {} } },
    Root: {
      properties,
      'x-kubernetes-group-version-kind': [{ group: 'apps', version: 'v1', kind: 'Deployment' }],
    },
  };
  const type = typeSchemaOf({ components: { schemas } }, { ...DEPLOYMENT, version: 'v1' });
  const order = (...names) => ({ '$setElementOrder/list': list(...names).list });

  it.each([
    ['nothing for what is in place', list('x'), list('x'), list('x'), {}],
    [
      'an item that has left',
      list('x', 'y'),
      list('x'),
      list('x', 'y'),
      { list: [{ name: 'y', $patch: 'delete' }], ...order('x') },
    ],
    ["no removal of another's item", list('x'), list('x'), list('x', 'y'), order('x')],
    [
      'a field of an item',
      { list: [{ name: 'x', v: 1 }] },
      list('x'),
      { list: [{ name: 'x', v: 1 }] },
      { list: [{ name: 'x', v: null }], ...order('x') },
    ],
    [
      'both halves',
      list('x', 'y'),
      list('n', 'x'),
      list('x', 'y'),
      { list: [{ name: 'n' }, { name: 'y', $patch: 'delete' }], ...order('n', 'x') },
    ],
    [
      'a list of words',
      { words: ['a'] },
      { words: ['b'] },
      { words: ['a'] },
      { words: ['b'], '$deleteFromPrimitiveList/words': ['a'], '$setElementOrder/words': ['b'] },
    ],
    ['a whole list', {}, { plain: [1] }, { plain: [1, 2] }, { plain: [1] }],
    ['a union', {}, { union: { a: 1 } }, { union: { b: 1 } }, { union: { a: 1, $retainKeys: ['a'] } }],
  ])('a strategic patch has %s', (_, previous, wanted, live, expected) =>
    expect(strategicPatch({ previous, wanted, live }, type)).toEqual(expected),
  );

  it('unknown fields are dropped', () =>
    expect(withKnownFields({ list: [{ name: 'x', typo: 1 }], union: { any: 1 } }, type)).toEqual({
      object: { list: [{ name: 'x' }], union: { any: 1 } },
      dropped: ['list[0].typo'],
    }));
});

describe('drift', () => {
  const seen = withMeta(spec({ a: 1, b: 1 }, owning('me', A)), { uid: '1' });

  it.each([
    [{ ...seen, status: { ready: true } }, undefined, true],
    [{ ...seen, spec: { a: 1, b: 2 } }, 'has changed (spec.b)', true],
    [{ ...seen, spec: { a: 3, b: 1 } }, 'has changed (spec.a)', false],
    [withMeta(seen, { ownerReferences: [{ uid: 'x' }] }), 'has changed (metadata.ownerReferences)', false],
    [withMeta(seen, { uid: '2' }), 'has been deleted and created again', false],
  ])('of a live object: %#', (now, phrase, isHarmless) => {
    const apply = {
      desired: spec({ a: 2 }),
      manager: 'me',
      reviewed: [{ path: 'spec.a', before: 1, after: 2 }],
    };
    expect([driftOf(seen, now), makesSameChanges(seen, now, apply)]).toEqual([phrase, isHarmless]);
  });

  it('takes a rewritten annotation for a heartbeat, unless it names the owner', () =>
    expect(
      withoutHeartbeats(
        annotated(seen, { beat: '1', [OWNER]: 'a' }),
        annotated(seen, { beat: '2', [OWNER]: 'b' }),
      ).metadata.annotations,
    ).toEqual({ beat: '1', [OWNER]: 'b' }));

  it.each([
    [{ a: [1] }, true],
    [{ a: [] }, false],
    [{ a: [1], b: 1 }, false],
  ])('%j fulfils a prediction: %s', (actual, expected) =>
    expect(fulfils(actual, { a: [KNOWN_AFTER_APPLY] })).toBe(expected),
  );
});
