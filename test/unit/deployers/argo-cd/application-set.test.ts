import { describe, expect, it } from 'vitest';
import { rowsOf } from '../../../../src/deployers/argo-cd/generators.ts';
import { rewriteTemplate } from '../../../../src/deployers/argo-cd/go-template.ts';
import { Unrendered } from '../../../../src/model/errors.ts';
import { firstObjection } from '../../../../src/plan/prune/guards.ts';
import {
  application,
  applicationSet,
  argoConfig,
  argoSecret,
  placed,
  rendered,
  repoURL,
  server,
  specOf,
} from '../../../support/argo-apps.ts';

const list = (...elements) => ({ list: { elements } });
const named = (...names) => list(...names.map((name) => ({ name })));
const git = (spec) => ({ git: { repoURL, revision: 'main', ...spec } });
const matrix = (...generators) => ({ matrix: { generators } });
const merge = (...generators) => ({ merge: { mergeKeys: ['name'], generators } });
const parameters = (data) =>
  argoConfig(
    Object.fromEntries(
      Object.entries(data).map(([key, value]) => [`applicationsetcontroller.${key}`, value]),
    ),
    'argocd-cmd-params-cm',
  );
const member = (metadata = {}) =>
  application(
    { source: { path: 'old' } },
    { ownerReferences: [{ kind: 'ApplicationSet', name: 'shops' }], ...metadata },
  );

const files = {
  'teams/a/team.yaml': 'team: {name: red}',
  'teams/B_b/deep/team.yaml': '[{team: {name: green}}, {team: {name: blue}}]',
  'teams/.hidden/a': '',
};
const CLUSTERS = [
  argoSecret('cluster', { name: 'eu', server: 'https://eu.invalid' }, { env: 'prod' }),
  argoSecret('cluster', { name: 'qa', server: 'https://qa.invalid' }),
];
const namesOf = async (generator, name, world = {}) =>
  (
    await rendered(applicationSet(generator, { template: { metadata: { name }, spec: specOf() } }), {
      files,
      objects: CLUSTERS,
      ...world,
    })
  ).names;

describe('generators', () => {
  it.each([
    [{ list: { elements: [{ name: 'a' }], elementsYaml: '[{name: b}]' } }, '{{ name }}', ['a', 'b']],
    [{ ...named('a', 'b'), selector: { matchLabels: { name: 'b' } } }, '{{name}}', ['b']],
    [
      { list: { ...named('a').list, template: { metadata: { name: 'own-{{name}}' } } } },
      '{{name}}',
      ['own-a'],
    ],
    [{ clusters: {} }, '{{name}}', ['eu', 'qa', 'in-cluster']],
    [
      { clusters: { selector: { matchLabels: { env: 'prod' } }, values: { a: '{{name}}' } } },
      '{{metadata.labels.env}}-{{values.a}}',
      ['prod-eu'],
    ],
    [
      git({ directories: [{ path: 'teams/*' }] }),
      '{{path[0]}}-{{path.basenameNormalized}}',
      ['teams-b-b', 'teams-a'],
    ],
    [
      git({ directories: [{ path: 'teams/B*', exclude: true }, { path: 'teams/*' }], pathParamPrefix: 'p' }),
      '{{p.path.basename}}',
      ['a'],
    ],
    [git({ files: [{ path: 'teams/*/team.yaml' }] }), '{{team.name}}', ['green', 'blue', 'red']],
    [
      matrix(list({ at: 'a' }), git({ files: [{ path: 'teams/{{at}}/*' }] })),
      '{{at}}-{{team.name}}',
      ['a-red'],
    ],
    [
      merge(
        list({ name: 'a', size: 's' }, { name: 'b', size: 's' }),
        list({ name: 'b', size: 'l' }, { name: 'c' }),
      ),
      '{{name}}-{{size}}',
      ['a-s', 'b-l'],
    ],
  ])('%j with the name %s gives %j', async (generator, name, expected) =>
    expect(await namesOf(generator, name)).toEqual(expected),
  );

  it("keep a * within one directory with the controller's new globbing", async () => {
    const objects = [parameters({ 'enable.new.git.file.globbing': 'true' })];
    expect(
      await namesOf(git({ files: [{ path: 'teams/*/team.yaml' }] }), '{{team.name}}', { objects }),
    ).toEqual(['red']);
  });

  it.each([
    [named('a', 'a'), 'two rows give the same name'],
    [named('A!'), 'a row gives an invalid name'],
    [named(1), 'no string'],
    [matrix(named('a')), 'exactly two generators'],
    [matrix(named('a'), named('b')), 'set "name", differently'],
    [merge(named('a', 'a'), named('a')), 'have the same name'],
  ])('%j is refused', (generator, message) =>
    expect(namesOf(generator, '{{name}}')).rejects.toThrow(message),
  );

  const many = (key) => list(...Array.from({ length: 1000 }, (_, index) => ({ [key]: String(index) })));
  it.each([
    ['a matrix', matrix(many('a'), many('b'))],
    ['a matrix in a matrix', matrix(many('a'), matrix(many('b'), many('c')))],
  ])('count %s before they build it', async (_, generator) => {
    let filled = 0;
    const templater = { isGo: false, text: async (template) => (filled++, template) };
    await expect(rowsOf(generator, { templater })).rejects.toThrow('more than 5,000 rows');
    // Each row of the second generator has a key and a value to fill in. The whole product would take two million.
    expect(filled).toBeLessThan(30_000);
  });

  it.each([
    ['a sandbox', { clusters: {} }, {}],
    [
      'a sandbox, with a selector',
      matrix({ clusters: { selector: { matchLabels: { env: 'prod' } } } }, list({ a: 'b' })),
      {},
    ],
    ['a cluster that hides its Secrets', { clusters: {} }, { live: CLUSTERS, hidden: ['Secret'] }],
  ])('have no clusters to go by in %s', async (_, generator, world) => {
    const error = await namesOf(generator, '{{name}}', { objects: [], ...world }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Unrendered);
    expect(error.message).toMatch(/--assume.*secret-type: cluster/);
  });

  it('take the word of a live cluster that it knows no other', async () =>
    expect(await namesOf({ clusters: {} }, '{{name}}', { objects: [], live: [] })).toEqual(['in-cluster']));

  it('that need a service take the live Applications, unless the set has changed', async () => {
    const set = applicationSet({ pullRequest: { github: { repo: 'a' } } });
    const live = [
      applicationSet({ pullRequest: { github: { repo: 'a' }, template: { spec: { project: '' } } } }),
      member(),
    ];
    expect((await rendered(set, { live })).manifests).toMatchObject([
      { unverifiedReason: expect.stringContaining('pullRequest') },
    ]);
    const edited = applicationSet(set.spec.generators[0], {
      template: { spec: specOf({ project: 'other' }) },
    });
    await expect(rendered(edited, { live })).rejects.toBeInstanceOf(Unrendered);
    await expect(rendered(set)).rejects.toBeInstanceOf(Unrendered);
  });

  it('are watched where their patterns start', async () => {
    const { watches } = await placed(
      applicationSet(matrix(named('a'), git({ directories: [{ path: 'teams/x*/app' }] }))),
    );
    expect(watches.map(({ path }) => path)).toEqual(['teams', 'shop']);
  });
});

describe('a generated Application', () => {
  const FINALIZER = 'resources-finalizer.argocd.argoproj.io';

  it.each([
    [{}, { metadata: { finalizers: [FINALIZER] }, spec: { destination: { server } } }],
    [
      { syncPolicy: { preserveResourcesOnDeletion: true } },
      { metadata: expect.not.objectContaining({ finalizers: [FINALIZER] }) },
    ],
    [
      { templatePatch: 'spec: {project: other, source: {path: "x-{{name}}"}}' },
      { spec: { project: 'default', source: { path: 'x-shop' } } },
    ],
  ])('follows %j', async (spec, expected) =>
    expect((await rendered(applicationSet(named('shop'), spec))).objects).toMatchObject([expected]),
  );

  it.each([
    ['create-update', [FINALIZER], 'prune-disabled'],
    ['create-update', [], undefined],
    ['sync', [FINALIZER], undefined],
  ])(
    'of a deleted set with %s and the finalizers %j is kept: %s',
    async (applicationsSync, finalizers, reason) => {
      const set = applicationSet(named('shop'), { syncPolicy: { applicationsSync } }, { finalizers });
      const { rules } = await rendered(set, { live: [member()], intent: 'destroy' });
      expect(firstObjection(member(), rules.pruneGuards, [])?.reason).toBe(reason);
    },
  );

  it('keeps the live marks and fields that the set or the controller preserves', async () => {
    const set = applicationSet(named('shop'), {
      preservedFields: { labels: ['a'] },
      ignoreApplicationDifferences: [{ jsonPointers: ['/spec/source/path'] }],
    });
    const live = [
      member({ labels: { a: '1', b: '2', c: '3' } }),
      parameters({ 'global.preserved.labels': 'x,b' }),
    ];
    const [{ metadata, spec }] = (await rendered(set, { live })).objects;
    expect([metadata.labels, spec.source.path]).toEqual([{ a: '1', b: '2' }, 'old']);
  });

  it.each([
    [undefined, {}, true, true],
    ['create-only', {}, false, false],
    ['create-update', {}, true, false],
    ['create-delete', {}, false, true],
    ['create-only', { policy: 'sync' }, true, true],
    ['sync', { policy: 'create-update' }, true, false],
    [undefined, { policy: 'create-only', 'enable.policy.override': 'true' }, false, false],
    ['sync', { policy: 'create-only', 'enable.policy.override': 'true' }, true, true],
    ['create-only', { 'enable.policy.override': 'false' }, true, true],
  ])(
    'with applicationsSync %s and the parameters %j is updated: %s, and deleted: %s',
    async (applicationsSync, data, updates, deletes) => {
      const set = applicationSet(named('shop'), { syncPolicy: { applicationsSync } });
      const { objects, rules, inventory } = await rendered(set, { live: [member(), parameters(data)] });
      expect(inventory.members).toMatchObject([{ kind: 'Application', name: 'shop' }]);
      expect(objects[0].spec.source.path).toBe(updates ? 'shop' : 'old');
      expect(rules.request(objects[0], member()).type).toBe(updates ? 'patch' : 'Skip');
      expect(rules.request(objects[0], undefined).type).toBe('patch');
      expect(firstObjection(member(), rules.pruneGuards, [])?.reason).toBe(
        deletes ? undefined : 'prune-disabled',
      );
    },
  );
});

describe('a Go template', () => {
  const rewritten = (text, isStrict = false) =>
    rewriteTemplate(text, { isStrict, textMaps: ['.metadata.labels'] }, new Map());

  it.each([
    ['{{ .a.b }} .c {{ ".d" }}', '{{ ((.a).b) }} .c {{ ".d" }}'],
    ['{{ normalize $.a }}', '{{ include "normalize" ($.a) }}'],
    ['{{ slugify 9 false "a" }}', '{{ include "slugify-9-false" "a" }}'],
    ['{{ index .metadata.labels "a" }}', '{{ get ((.metadata).labels) "a" }}'],
    ['{{ $l := .metadata.labels }}{{ index $l "a" }}', '{{ $l := ((.metadata).labels) }}{{ get $l "a" }}'],
    ['{{ index .other "a" }}', '{{ index (.other) "a" }}'],
  ])('%s is given to Helm as %s', (text, expected) => expect(rewritten(text)).toBe(expected));

  it('fails on a missing key with missingkey=error', () =>
    expect(rewritten('{{ .a }}', true)).toBe('{{ (index (pluck "a" .) 0) }}'));

  it.each([
    ['{{ lookup "v1" }}', 'which Argo CD does not have'],
    ['{{ .a', 'not closed'],
    ['{{ if .a }}', 'lacks an "end"'],
    ['{{ end }}', 'too many'],
    ['{{ define "a" }}{{ end }}', 'cannot evaluate'],
  ])('%s is refused', (text, message) => expect(() => rewritten(text)).toThrow(message));
});
