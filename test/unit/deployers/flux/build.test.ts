import { expect, it } from 'vitest';
import { artifactOf } from '../../../../src/deployers/flux/artifact.ts';
import { controllerFrom } from '../../../../src/deployers/flux/controllers.ts';
import { withSpecMerged } from '../../../../src/deployers/flux/kustomization-file.ts';
import { filesInTree } from '../../../../src/sources/tree.ts';
import { directoryCheckout } from '../../../../src/sources/checkouts.ts';
import { deployment, podSpec } from '../../../support/objects.ts';
import { tempDir } from '../../../support/process.ts';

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

it('drops the default ignore rules once the source has any', () => {
  const files = { '.github/a.yaml': '', 'app/a.yaml': '', 'app/b.yaml': '' };
  const namesWith = (more, rules = '') =>
    [...filesInTree(artifactOf(directoryCheckout(tempDir({ ...files, ...more })).files, rules), '.')].filter(
      (path) => path.endsWith('.yaml'),
    );
  expect(namesWith({})).toEqual(['app/a.yaml', 'app/b.yaml']);
  expect(namesWith({ 'app/.sourceignore': '/a.yaml' })).toEqual(['.github/a.yaml', 'app/b.yaml']);
  expect(namesWith({}, '/*\n!/app')).toEqual(['app/a.yaml', 'app/b.yaml']);
});
