import fc from 'fast-check';
import yaml from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { expandEmbedded } from '../../../../src/report/formats/embedded.ts';
import { imageStep } from '../../../../src/report/images.ts';
import { formatReport } from '../../../../src/report/formats/registry.ts';
import { toReport } from '../../../../src/report/report.ts';
import { configMap, deployment, object, podSpec, secret, withMeta } from '../../../support/objects.ts';
import { action, PLAIN, planOf, reportFor } from '../../../support/plans.ts';

const shown = (actions, format = 'table', options = {}) =>
  formatReport(reportFor(actions), format, { ...PLAIN, width: 120, ...options });
const times = (text, part) => text.split(part).length - 1;
const relabelled = (name, rest) =>
  action(
    'Update',
    ...['v1', 'v2'].map((version) => withMeta(configMap(name), { labels: { version } })),
    rest,
  );
const danger = { findings: [{ code: 'data-loss', severity: 'danger', message: 'Data goes.' }] };
const newImage = (name) =>
  action('Update', deployment(name), deployment(name, podSpec({ image: 'example.invalid/app:2' })));

describe.each(['table', 'markdown'])('in %s', (format) => {
  it('errors, dangers and deletions come first, then images, then the rest', async () => {
    const text = await shown(
      [
        action('Update', configMap('plain'), configMap('plain', { a: '2' })),
        newImage('web'),
        action('Delete', configMap('gone')),
        relabelled('risky', danger),
        action('Error', configMap('bad'), undefined, { reason: 'invalid', message: 'No.' }),
      ],
      format,
    );
    const places = ['shop/bad', 'shop/risky', 'shop/gone', 'app:1 → 2', 'shop/plain'].map((part) =>
      text.indexOf(part),
    );
    expect(places).not.toContain(-1);
    expect(places).toEqual(places.toSorted((a, b) => a - b));
  });

  it('a change on many objects is shown once, but not at the cost of a danger', async () => {
    const many = Array.from({ length: 30 }, (_, index) => relabelled(`c${index}`));
    expect(times(await shown(many, format), 'v1 → v2')).toBe(1);
    expect(await shown(many, format)).toContain('30 objects');
    expect(times(await shown(many, format, { detail: 'full' }), 'v1 → v2')).toBe(30);
    const dangers = await shown(
      many.map((each) => ({ ...each, ...danger })),
      format,
    );
    expect([times(dangers, 'v1 → v2'), times(dangers, 'Data goes.')]).toEqual([30, 30]);
  });

  it('masked values are not taken for the same change', async () => {
    const secrets = ['a', 'b', 'c'].map((name) =>
      action('Update', secret(name, { key: 'old' }), secret(name, { key: name })),
    );
    expect(times(await shown(secrets, format), '*** (before) → *** (after)')).toBe(3);
  });

  it('--summary has the objects and no changes', async () => {
    const text = await shown([newImage('web')], format, { detail: 'summary' });
    expect(text).toContain('Deployment shop/web');
    expect(text).not.toContain('app:');
  });

  it('a CRD is summed up by version and field', async () => {
    const version = (name, properties, rest = {}) => ({
      name,
      served: true,
      schema: {
        openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties, ...rest } } },
      },
    });
    const crd = (...versions) =>
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'w.example.com', { spec: { versions } });
    const text = { type: 'string' };
    const before = crd(
      version('v1alpha1', {}),
      version('v1', {
        old: text,
        size: { maximum: 9 },
        mode: { enum: ['a', 'b'] },
        tier: { enum: ['a'] },
        description: { description: 'Old.' },
      }),
    );
    const fields = {
      fresh: text,
      size: { maximum: 5 },
      mode: { enum: ['a'] },
      tier: { enum: ['a', 'b'] },
      description: { description: 'New.' },
    };
    const after = crd(
      { ...version('v1', fields, { required: ['fresh'] }), served: false },
      version('v2', {}),
    );
    const folded = await shown([action('Update', before, after)], format);
    for (const part of [
      '- version v1alpha1 is removed',
      '+ version v2 is added',
      '- v1: 1 field removed: spec.old',
      'v1: 3 fields tightened: spec.size (maximum), spec.mode (enum) and spec.fresh (required)',
      '+ v1: 1 field added: spec.fresh',
      'v1: 1 field changed: spec.tier (enum)',
      'v1: 1 description reworded',
      'spec.versions[name=v1].served: true → false',
    ])
      expect(folded).toContain(part);
    expect(folded).not.toContain('New.');
    expect(await shown([action('Update', before, after)], format, { detail: 'full' })).toContain('New.');
  });
});

it('says what it folded, and names every object however large the plan is', async () => {
  const file = (name, fill) =>
    configMap(name, { text: Array.from({ length: 30 }, (_, line) => `${name} ${fill} ${line}`).join('\n') });
  const many = Array.from({ length: 100 }, (_, index) =>
    action('Update', file(`c${index}`, 'a'), file(`c${index}`, 'b')),
  );
  const text = await shown(many);
  expect(text.split('\n').length).toBeLessThan(450);
  expect(times(text, '… 1 change, in data.text')).toBe(100);
  expect(text).toMatch(/Folded: [\d,]+ lines of long diffs\. --full/);
  expect(await shown(many, 'table', { only: ['configmap/c7'] })).toContain('+   c7 b 0');
  expect(await shown(many, 'table', { detail: 'full' })).not.toContain('…');
});

describe('a file in a string', () => {
  const paths = (before, after) =>
    expandEmbedded({ path: 'data["app.conf"]', before, after }).map(({ path }) => path);

  it.each([
    ['JSON', '{"a":{"b":3}}', '{\n\t"a": {"b": 9}\n}'],
    ['YAML', '# Tuned.\na:\n  b: 3\n', '# Tuned.\na:\n  b: 9\n'],
    ['YAML with CRLF', 'a:\r\n  b: 3\r\n', 'a:\r\n  b: 9\r\n'],
    ['a version that is the same number', 'a:\n  b: 1.10\n', 'a:\n  b: 1.1\n'],
    ['a number that becomes text', 'a:\n  b: 3\n', 'a:\n  b: "3"\n'],
    ['a large integer', '{"a":{"b":9007199254740992}}', '{"a":{"b":9007199254740993}}'],
  ])('is compared by key: %s', (_, before, after) => expect(paths(before, after)).toEqual(['app.conf: a.b']));

  it.each([
    ['only its layout changes', '{"a":1}', '{ "a": 1 }'],
    ['a comment changes too', '# Old.\na: 1\n', '# New.\na: 2\n'],
    ['it no longer parses', 'a: 1\nb: 1\n', 'a: 1\nb: [\n'],
    ['a key is given twice', 'a: 1\nb: 1\n', 'a: 1\na: 2\n'],
    ['it has anchors', 'a: &x [1]\nb: *x\n', 'a: &x [2]\nb: *x\n'],
    ['it is a sentence', 'Note: old', 'Note: new'],
    ['it is a script', 'set -e\necho a\n', 'set -e\necho b\n'],
    [
      'it is nested past reason',
      `${'['.repeat(50_000)}1${']'.repeat(50_000)}`,
      `${'['.repeat(50_000)}2${']'.repeat(50_000)}`,
    ],
  ])('is compared as text if %s', (_, before, after) =>
    expect(paths(before, after)).toEqual(['data["app.conf"]']),
  );

  it('always shows some change', () =>
    fc.assert(
      fc.property(fc.json(), fc.oneof(fc.json(), fc.string()), (before, after) => {
        expect(paths(before, after).length).toBeGreaterThan(0);
      }),
    ));

  it('is named by its key path, once for a list whose items change alike', async () => {
    const file = (retries, version) =>
      configMap('app', {
        'app.json': JSON.stringify({
          service17: { retries },
          panels: [1, 2, 3].map((id) => ({ id, version })),
        }),
      });
    const text = await shown([action('Update', file(3, 'a'), file(9, 'b'))]);
    expect(text).toContain('~ app.json: service17.retries: 3 → 9');
    expect(text).toContain('~ app.json: panels[*].version (3 places): a → b');
  });
});

it.each([
  ['host:5000/web:1', 'host:5000/web:2', 'host:5000/web:1 → 2'],
  ['web:1', 'mirror/web:1', 'web:1 → mirror/web:1'],
  ['web:1', 'web', 'web:1 → web'],
  [
    `web:1@sha256:${'a'.repeat(64)}`,
    `web:1@sha256:${'b'.repeat(64)}`,
    'web:1@sha256:aaaaaaaaaaaa… → 1@sha256:bbbbbbbbbbbb…',
  ],
])('tells the step from %s to %s', (before, after, step) => expect(imageStep({ before, after })).toBe(step));

describe('--only', () => {
  const actions = [newImage('web'), relabelled('web'), action('Delete', configMap('gone'))];

  it.each([
    ['Deployment/web', 'deployment.apps/web\n'],
    ['deployment.apps/w*', 'deployment.apps/web\n'],
    ['*/web', 'deployment.apps/web\nconfigmap/web\n'],
    ['configmap', 'configmap/web\nconfigmap/gone\n'],
    ['configmap/shop/gone', 'configmap/gone\n'],
    ['configmap/other/gone', ''],
  ])('%s', async (pattern, names) => expect(await shown(actions, 'name', { only: [pattern] })).toBe(names));

  it.each(['table', 'diff', 'markdown'])(
    'keeps the whole summary in %s, and counts what it hides',
    async (format) => {
      const text = await shown(actions, format, { only: ['deployment/web'] });
      expect(text).not.toContain('gone');
      expect(text).toContain('Plan: 2 to update, 1 to delete.');
      expect(text).toContain('hides 2 objects, 1 with an error, a deletion or a danger.');
    },
  );
});

it('prints the same report as YAML and as JSON, whatever the text formats are told', async () => {
  const actions = [
    newImage('web'),
    action('Create', undefined, configMap('c', { on: 'no', text: '::error\n1.0' })),
  ];
  for (const some of [actions, actions.slice(0, 1)])
    expect(yaml.load(await shown(some, 'yaml', { only: ['none'], detail: 'summary' }))).toEqual(
      JSON.parse(await shown(some, 'json')),
    );
});

it.each(['table', 'markdown'])('tells once in %s why many apps are unrendered', async (format) => {
  const apps = ['a', 'b', 'c', 'd'].map((name) => ({
    name: `app-${name}`,
    state: 'unrendered',
    message: 'No source.',
    notices: [],
  }));
  const text = await formatReport(toReport({ ...planOf([]), apps }, {}), format, PLAIN);
  expect([times(text, 'No source.'), apps.every(({ name }) => text.includes(name))]).toEqual([1, true]);
});
