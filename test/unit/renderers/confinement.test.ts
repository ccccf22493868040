import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { resolvePaths } from '../../../src/deployers/plain-input.ts';
import { Variant } from '../../../src/renderers/variants.ts';
import { sourcesOf } from '../../../src/run/sources.ts';
import { openRevisions } from '../../../src/sources/revision.ts';
import { gitIn } from '../../support/sources.ts';
import { tempDir } from '../../support/process.ts';

/** A repository with a file beside it. A value that starts with `->` is a link. */
function repositoryWith(files) {
  const outer = tempDir({
    'outside/kustomization.yaml': 'resources: []',
    'outside/a.yaml': '',
    'repo/c/Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n',
  });
  for (const [name, content] of Object.entries(files)) {
    const path = join(outer, 'repo', name);
    mkdirSync(dirname(path), { recursive: true });
    if (content.startsWith('->')) symlinkSync(content.slice(2), path);
    else writeFileSync(path, content);
  }
  return (path) => join(outer, 'repo', path);
}

/** Reads all that a render of the input would be given, as for a stranger's branch. */
async function confine(at, input) {
  await gitIn(at(''), 'init', '--quiet');
  const revisions = await openRevisions({ root: at(''), isConfined: true });
  const context = {
    sources: sourcesOf(revisions, { offline: true, isUntrusted: true }).branch,
    variant: new Variant('actual'),
    namespace: async () => 'default',
    capabilities: async () => undefined,
    arriving: () => [],
  };
  await resolvePaths(
    { input: { files: [], recursive: true, ...input }, destination: {}, overrides: {} },
    context,
  );
}

const OUT = '../../outside/a.yaml';

it.each([
  'resources: [../../outside]',
  'BASES: [../../outside]',
  'reſources: [../../outside]',
  'components: [/etc]',
  'resources: ["file:///srv/repo.git"]',
  'resources: ["git::FILE:///srv/repo.git"]',
  `configMapGenerator: [{name: a, FILES: [key=${OUT}]}]`,
  `secretGenerator: [{name: a, env: ${OUT}}]`,
  'configMapGenerator: [{name: a, files: [../.git/config]}]',
  `patches: [{path: ${OUT}}]`,
  `patchesStrategicMerge: ["x\\n/../${OUT}"]`,
  `replacements: [{path: ${OUT}}]`,
  `openapi: {path: ${OUT}}`,
  `generators: ["{apiVersion: builtin, kind: ConfigMapGenerator, files: [${OUT}]}"]`,
  'transformers: [plugin.yaml]',
  'resources: [link]',
  'resources: [../inner]',
])('refuses a kustomization with %s', async (kustomization) => {
  const at = repositoryWith({
    'k/kustomization.yaml': kustomization,
    'k/plugin.yaml': `{kind: List, items: [{kind: PatchTransformer, path: ${OUT}}]}`,
    'k/link': '->../../outside',
    'inner/Kustomization': `crds: [${OUT}]`,
  });
  await expect(confine(at, { kustomization: at('k') })).rejects.toThrow(
    /the (?:path ".*"|link \S+) leads out of the repository/s,
  );
});

it('lets remote bases, inline patches and paths within the repository pass', async () => {
  const at = repositoryWith({
    'k/kustomization.yaml': `resources: [../base, link, "https://host/a/b//c?ref=v1", "git@host:a/b"]\npatchesStrategicMerge: ["path: /../../../x\\n"]`,
    'k/link': '->../base',
    'k/unused': '->/etc',
    'base/kustomization.yaml': 'resources: [../k]',
    'files/python': '->/usr/bin/env',
  });
  await expect(
    confine(at, { kustomization: at('k'), files: [at('files'), at('../outside')] }),
  ).resolves.toBeUndefined();
});

it.each([
  ['d/a.yaml', OUT, (at) => ({ files: [at('d')] })],
  ['d/a.yaml', '../../nothing', (at) => ({ files: [at('d')] })],
  ['d/sub', '../../outside', (at) => ({ files: [at('d')] })],
  ['d/a.yaml', '../.git/config', (at) => ({ files: [at('d/a.yaml')] })],
  ['d', '../outside', (at) => ({ files: [at('d/a.yaml')] })],
  ['d', '../outside', (at) => ({ kustomization: at('d') })],
  ['c/files/any', `../${OUT}`, (at) => ({ chart: { path: at('c'), values: [] } })],
  ['d/values.yaml', OUT, (at) => ({ chart: { path: at('c'), values: [at('d/values.yaml')] } })],
])('refuses the link %s to %s (%#)', async (name, target, inputAt) => {
  const at = repositoryWith({ [name]: `->${target}` });
  await expect(confine(at, inputAt(at))).rejects.toThrow(/the link \S*repo\/\S+ leads out/);
});

it("refuses a chart's schema that refers to a file", async () => {
  const at = repositoryWith({
    'c/charts/sub/values.schema.json': '{"properties": {"a": {"$ref": "etc/hostname"}}}',
  });
  await expect(confine(at, { chart: { path: at('c'), values: [] } })).rejects.toThrow(
    '"etc/hostname" leads out',
  );
});

it("leaves alone a schema that Helm does not use, such as a test chart's", async () => {
  const at = repositoryWith({
    'c/charts/sub/test-chart/values.schema.json': '{"$ref": "file://../values.schema.json"}',
  });
  await expect(confine(at, { chart: { path: at('c'), values: [] } })).resolves.toBeUndefined();
});

it.each([
  ['a web id', { $id: 'https://example.invalid/s.json' }, true],
  [
    'a web id in draft 4',
    { $id: 'https://example.invalid/s.json', $schema: 'http://json-schema.org/draft-04/schema' },
    false,
  ],
  ['a web id beside a reference', { $id: 'https://example.invalid/s.json', $ref: '#/properties/a' }, false],
  ['an inner id of a file', { $id: 'https://example.invalid/s.json', items: { $id: 'file:///etc/' } }, false],
])("judges a schema's relative reference under %s", async (_, head, isAllowed) => {
  const at = repositoryWith({
    'c/values.schema.json': JSON.stringify({ ...head, properties: { a: { $ref: 'etc/a.json' } } }),
  });
  const outcome = await confine(at, { chart: { path: at('c'), values: [] } }).then(
    () => 'allowed',
    ({ message }) => message,
  );
  expect(outcome).toMatch(isAllowed ? 'allowed' : 'leads out');
});
