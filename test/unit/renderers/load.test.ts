import { truncateSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { gatherFiles } from '../../../src/renderers/files/gather.ts';
import { isLocalConfig, parseManifests, renderFiles } from '../../../src/renderers/files/load.ts';
import { openRevisions } from '../../../src/sources/revision.ts';
import { annotated, configMap, stream } from '../../support/objects.ts';
import { tempDir } from '../../support/process.ts';

async function loadFiles(paths, recursive) {
  const { workTree } = await openRevisions({ root: paths[0], isConfined: false });
  const { files, leftOut } = await gatherFiles({ files: paths, recursive }, workTree);
  return { manifests: renderFiles({ type: 'files', files }), leftOut };
}

const doc = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
const places = (text) =>
  parseManifests(text, 'f').map(({ object, source }) => `${object.metadata.name}:${source.line}`);
const indented = (name) => `- ${doc(name).trimEnd().replaceAll('\n', '\n  ')}\n`;

describe('documents', () => {
  it.each([
    ['a YAML stream', `# top\n\n${doc('a')}---\n---# note\n\n${doc('b')}...\n`, ['a:3', 'b:10']],
    ['CRLF', `${doc('a')}---\n${doc('b')}`.replaceAll('\n', '\r\n'), ['a:1', 'b:6']],
    [
      'a JSON stream',
      stream([configMap('a'), configMap('b')]) + JSON.stringify(configMap('c')),
      ['a:1', 'b:2', 'c:3'],
    ],
    ['JSON and then YAML', `${stream([configMap('a')])}---\n${doc('b')}`, ['a:1', 'b:3']],
    ['a List', `apiVersion: v1\nkind: List\nitems:\n${indented('a')}${indented('b')}`, ['a:4', 'b:8']],
    [
      'a List in JSON',
      `{"apiVersion": "v1", "kind": "List", "items": [\n${JSON.stringify(configMap('a'))},\n${JSON.stringify(configMap('b'))}]}`,
      ['a:2', 'b:3'],
    ],
    ['a typed list', 'apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n', ['a:4']],
  ])('%s gives each object its line', (_, text, expected) => expect(places(text)).toEqual(expected));

  it('leaves out local-config objects for a deployer that does', () => {
    const local = (name, value) => annotated(configMap(name), { 'config.kubernetes.io/local-config': value });
    const text = stream([local('a', 'true'), local('b', 'false')]);
    expect(parseManifests(text, 'f', undefined, isLocalConfig).map(({ source }) => source.line)).toEqual([2]);
    expect(places(text)).toEqual(['a:1', 'b:2']);
  });

  it.each([
    [`${doc('a')}---\nkind: ConfigMap\nmetadata: {name: b}\n`, 'f:6: the object has no apiVersion'],
    [`${doc('a')}--- x\n`, 'f:5: only a comment may follow'],
    [`${doc('a')}...\n${doc('b')}`, 'kubectl would drop'],
    [doc('12'), 'f:1: metadata.name is not a string'],
    [`${doc('a')}data:\n  k: v\n   bad: x\n`, 'f:7: invalid YAML'],
    [`[${JSON.stringify(configMap('a'))}]`, 'a list is not a manifest'],
  ])('names the place of a fault (%#)', (text, message) => expect(() => places(text)).toThrow(message));
});

describe('limits', () => {
  const nested = (depth) => `${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}`;

  it('takes 100 levels and refuses 101, in YAML and JSON', () => {
    expect(places(`${doc('a')}v: ${nested(100)}\n`)).toEqual(['a:1']);
    expect(() => places(`${doc('a')}v: ${nested(101)}\n`)).toThrow('100 levels');
    expect(() => places(`{"v": ${nested(100_000)}}`)).toThrow('100 levels');
  });

  it('refuses runaway aliases', () => {
    const levels = Array.from(
      { length: 12 },
      (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]\n`,
    );
    expect(() => places(`${doc('a')}l0: &l0 x\n${levels.join('')}`)).toThrow('1,000,000 values');
    expect(() => places(`${doc('a')}s: &s ${'x'.repeat(2 ** 20)}\nv: [${Array(300).fill('*s')}]\n`)).toThrow(
      '256 MiB',
    );
  });

  it('refuses input over 256 MiB, also when no single file is', async () => {
    const dir = tempDir({ 'a.yaml': '', 'b.yaml': '' });
    for (const name of ['a.yaml', 'b.yaml']) truncateSync(join(dir, name), 130 * 2 ** 20);
    await expect(loadFiles([dir], false)).rejects.toThrow(/b\.yaml.*256 MiB/);
  });
});

describe('files', () => {
  it.each([
    ['UTF-8 with a BOM', (text) => Buffer.from(`\uFEFF${text}`)],
    ['UTF-16LE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['UTF-16BE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ])('reads %s', async (_, encode) => {
    const { manifests } = await loadFiles(
      [tempDir({ 'a.yaml': encode(`${doc('a')}data: {k: é😀}\n`) })],
      false,
    );
    expect(manifests[0].object.data).toEqual({ k: 'é😀' });
  });

  it('reads a directory in order, and tells what only -R would reach', async () => {
    const dir = tempDir({
      'b.yml': doc('b'),
      'a.json': stream([configMap('a')]),
      'README.md': 'x',
      'sub/c.yaml': doc('c'),
      '.git/d.yaml': 'x',
    });
    const names = ({ manifests }) => manifests.map(({ object }) => object.metadata.name);
    const flat = await loadFiles([dir], false);
    expect([names(flat), flat.leftOut.map((file) => basename(file))]).toEqual([['a', 'b'], ['c.yaml']]);
    expect(names(await loadFiles([dir], true))).toEqual(['a', 'b', 'c']);
    expect((await loadFiles([dir, join(dir, 'sub')], false)).leftOut).toEqual([]);
  });

  it.each([
    ['kustomization.yaml', 'resources: [a.yaml]\n', /kustomization\.yaml:1.*-k/],
    ['values-prod.yaml', 'replicas: 2\n', /values-prod\.yaml:1.*--values/],
    ['mac.yaml', 'kind: A\r---\rkind: B\r', /mac\.yaml:1.*carriage return/],
    ['notes.yaml', 'todo: x\n', /notes\.yaml:1.*no apiVersion and kind/],
    ['wide.yaml', Buffer.from(doc('a'), 'utf16le'), /wide\.yaml.*UTF-16/],
  ])('says what to do about %s', async (name, content, message) => {
    await expect(loadFiles([tempDir({ [name]: content })], false)).rejects.toThrow(message);
  });
});
