import { describe, expect, it } from 'vitest';
import { artifactOf } from '../../../../src/deployers/flux/artifact.ts';
import { controllerFrom } from '../../../../src/deployers/flux/controllers.ts';
import { withSpecMerged } from '../../../../src/deployers/flux/kustomization-file.ts';
import { filesInTree, filesTree } from '../../../../src/sources/tree.ts';
import { deployment, podSpec } from '../../../support/objects.ts';

const running = (tag, args = []) =>
  controllerFrom(
    'kustomize-controller',
    deployment('c', podSpec({ image: `ghcr.io/fluxcd/kustomize-controller:${tag}`, args })),
  );

it("reads a controller's version and flags, and is Flux 2.8 without one", () => {
  expect(
    [
      running('v1.9.0'),
      running('v1.10.1'),
      running('v1.8.9'),
      controllerFrom('kustomize-controller', undefined),
    ].map((each) => each.isAtLeast(1, 9)),
  ).toEqual([true, true, false, false]);
  const controller = running('v1.8.0', ['--feature-gates=A=true,B=false', '--no-remote-bases']);
  expect([
    controller.gate('A'),
    controller.gate('B'),
    controller.gate('C'),
    controller.flag('no-remote-bases'),
  ]).toEqual([true, false, undefined, 'true']);
});

it.each([
  ['v1.9.3', { name: 'a', newTag: '2' }],
  ['v1.9.4', { name: 'a', newName: 'b', newTag: '2' }],
])('merges an image as %s does', (tag, expected) => {
  const own = { images: [{ name: 'a', newName: 'b', digest: 'd' }] };
  expect(
    withSpecMerged(own, { images: [{ name: 'a', newTag: '2' }] }, running(tag), () => true).images,
  ).toEqual([expected]);
});

describe('an artifact', () => {
  const PATHS = ['.github/a.yaml', 'app/a.yaml', 'app/deep/a.yaml', 'app/deep/b.yaml'];
  const artifact = (rules, more = {}) => {
    const files = { ...Object.fromEntries(PATHS.map((path) => [path, ''])), ...more };
    const tree = filesTree(
      new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])),
      String,
    );
    return artifactOf(tree, rules);
  };

  it.each([
    ['', {}, '.github/a.yaml'],
    ['', { '.sourceignore': '# nothing yet\n\n' }, '.github/a.yaml'],
    ['', { 'app/.sourceignore': '/a.yaml\r\n' }, 'app/a.yaml'],
    ['/*\n!/app', {}, '.github/a.yaml'],
    ['/*\n!/app/deep/', {}, '.github/a.yaml app/a.yaml'],
    ['/app/\n!/app/deep/b.yaml', {}, 'app/a.yaml app/deep/a.yaml'],
    ['b.yaml\n!deep', {}, ''],
    ['a.yaml/', {}, ''],
    ['deep/  ', {}, 'app/deep/a.yaml app/deep/b.yaml'],
    ['app/**/a.yaml', {}, 'app/a.yaml app/deep/a.yaml'],
    ['**/deep/[b-z].yaml', {}, 'app/deep/b.yaml'],
    ['app/**.yaml', {}, ''],
    ['!a.yaml', { '.sourceignore': '*.yaml', 'app/.sourceignore': 'a.yaml' }, 'app/deep/b.yaml'],
  ])('with spec.ignore %j and %j lacks "%s"', (rules, more, expected) => {
    const kept = [...filesInTree(artifact(rules, more), '.')];
    expect(PATHS.filter((path) => !kept.includes(path)).join(' ')).toBe(expected);
  });

  it('has no directory that is ignored whole, and has one whose files are', () => {
    expect(['/app/deep', '*.yaml'].map((rules) => artifact(rules).typeOf('app/deep'))).toEqual([
      undefined,
      'directory',
    ]);
  });
});
