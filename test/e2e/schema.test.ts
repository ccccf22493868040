import fc from 'fast-check';
import { expect, it } from 'vitest';
import { openLab } from '../support/lab.ts';
import { crd, crdVersion, inNamespace, object, rule } from '../support/objects.ts';

const of = (properties, rest = {}) => ({ type: 'object', properties, ...rest });

async function widgetLab() {
  const lab = await openLab();
  const group = `${lab.ns}.example.com`;
  return {
    lab,
    definition: (spec, ...more) => crd(group, 'Widget', [crdVersion(spec), ...more]),
    widget: (name, spec, version = 'v1') => object(`${group}/${version}`, 'Widget', name, { spec }),
  };
}

it('judges objects of a new CRD as the server does once it has the CRD', async () => {
  const { lab, definition, widget } = await widgetLab();
  const schema = of({
    size: { type: 'integer', format: 'int32', minimum: 0, exclusiveMinimum: true, maximum: 9 },
    mode: { type: 'string', enum: ['a', 'b'], default: 'a' },
    word: { type: 'string', pattern: '^(?i)[[:alpha:]]+$', maxLength: 3, nullable: true },
    when: { type: 'string', format: 'date-time' },
    port: { 'x-kubernetes-int-or-string': true },
    tls: of({ on: { type: 'boolean', default: true } }, { default: {} }),
    items: {
      type: 'array',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['id'],
      items: of({ id: { type: 'string' }, weight: { type: 'number', default: 0.5 } }, { required: ['id'] }),
    },
    tags: { type: 'array', 'x-kubernetes-list-type': 'set', items: { type: 'string' } },
    env: { type: 'object', additionalProperties: { type: 'string' } },
    free: of({ n: { type: 'integer' } }, { 'x-kubernetes-preserve-unknown-fields': true }),
    either: of(
      { a: { type: 'string' }, b: { type: 'string' } },
      { oneOf: [{ required: ['a'] }, { required: ['b'] }] },
    ),
  });
  const values = {
    size: [1, 9, 0, 10, '1', 1.5, null],
    mode: ['b', 'c', null],
    word: ['Ab', 'a1', 'abcd', null],
    when: ['2024-01-02T03:04:05Z', 'soon'],
    port: [80, 'http', true],
    tls: [{}, { on: false }, { off: 1 }, null],
    items: [[], [{ id: 'x' }], [{ id: 'x' }, { id: 'x' }], [{ weight: 1 }], null],
    tags: [['a'], ['a', 'a'], [null]],
    env: [{ a: 'b' }, { a: 1 }, { a: null }],
    free: [{ any: { thing: [null] } }, { n: 'x' }],
    either: [{ a: '' }, { a: '', b: '' }, {}],
    typo: [1],
  };
  const fields = Object.entries(values).flatMap(([key, options]) => options.map((value) => [key, value]));
  const specs = [
    ...fields.map((field) => [field]),
    ...fc.sample(fc.array(fc.constantFrom(...fields), { maxLength: 3 }), 60),
  ].map((entries) => Object.fromEntries(entries));
  const widgets = [
    ...specs.map((spec, index) => widget(`w${index}`, spec)),
    widget('Bad_Name', {}),
    { ...widget('label', {}), metadata: { name: 'label', labels: { a: 'b c' } } },
  ];
  const outcome = ({ actions }) =>
    actions
      .filter(({ kind }) => kind === 'Widget')
      .map(({ name, type, reason, updated }) => [
        JSON.stringify(specs[name.slice(1)]),
        type,
        reason,
        updated,
      ]);
  const predicted = await lab.plan([definition(schema), ...widgets]);
  await lab.seed([definition(schema)]);
  expect(outcome(predicted)).toEqual(outcome(await lab.plan(widgets)));
  expect(predicted.action('Widget/w0').verified).toBe('schema');
});

it('names the CEL rules that went unchecked', async () => {
  const { lab, definition, widget } = await widgetLab();
  const guarded = (rule) => ({ type: 'integer', 'x-kubernetes-validations': [{ rule }] });
  const plan = await lab.plan([
    definition(of({ used: guarded('self > 1'), unused: guarded('self > 2') })),
    widget('w', { used: 0 }),
  ]);
  expect(plan.finding('Widget/w', 'unverified')).toMatch(/: the CEL rule "self > 1" on spec.used.$/);
});

it('still sees a missing namespace or right', async () => {
  const { lab, definition, widget } = await widgetLab();
  const user = await lab.user([], [rule(['customresourcedefinitions'], ['*'], ['apiextensions.k8s.io'])]);
  expect(
    (await lab.plan([definition(of({})), ...inNamespace('nowhere', widget('w', {}))])).types['Widget/w'],
  ).toBe('Error missing-namespace');
  expect((await lab.plan([definition(of({})), widget('w', {})], ...user)).types['Widget/w']).toBe(
    'Error forbidden',
  );
});

it("merges an update under a changed schema, with other managers' fields and conflicts", async () => {
  const { lab, definition, widget } = await widgetLab();
  const items = {
    type: 'array',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['id'],
    items: of({ id: { type: 'string' } }, { required: ['id'] }),
  };
  const [text, before] = [
    { type: 'string' },
    { items, dropped: { type: 'string' }, theirs: { type: 'string' } },
  ];
  await lab.seed([definition(of(before)), widget('w', { items: [{ id: 'a' }, { id: 'b' }], dropped: 'x' })]);
  await lab.seed([widget('w', { items: [{ id: 'z' }], theirs: 'x' })], '--field-manager=operator');
  const incoming = definition(of({ ...before, added: text, mode: { ...text, default: 'fast' } }));
  expect(
    (await lab.plan([incoming, widget('w', { added: 'y', theirs: 'mine' })])).action('Widget/w').conflicts,
  ).toEqual([{ path: '.spec.theirs', manager: 'operator' }]);
  const after = [incoming, widget('w', { items: [{ id: 'b' }], added: 'y' })];
  const plan = await lab.plan(after);
  expect((await lab.apply(after)).code).toBe(0);
  await lab.expectCameTrue(plan);
});

it('moves an object to a new version in one pass', async () => {
  const { lab, definition, widget } = await widgetLab();
  const schema = of({ n: { type: 'integer' } });
  await lab.seed([definition(schema), widget('w', { n: 1 })]);
  const applied = await lab.apply([
    definition(schema, crdVersion(schema, 'v2')),
    widget('w', { n: 1 }, 'v2'),
  ]);
  expect([applied.code, applied.types['Widget/w']]).toEqual([0, 'Unchanged']);
});

it('warns of existing objects that lose a field or become invalid, and of no others', async () => {
  const { lab, definition, widget } = await widgetLab();
  await lab.seed([
    definition(of({ n: { type: 'integer' }, old: { type: 'string' } })),
    widget('loses', { old: 'x' }),
    widget('breaks', { n: 9 }),
    widget('fine', { n: 1 }),
  ]);
  const plan = await lab.plan([definition(of({ n: { type: 'integer', maximum: 5 } }))]);
  expect(plan.actions[0].findings.map(({ message }) => message)).toEqual([
    `1 existing object will lose fields: ${lab.ns}/loses (spec.old).`,
    `1 existing object will become invalid: ${lab.ns}/breaks (spec.n must be <= 5).`,
  ]);
});
