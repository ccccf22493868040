// What helm-controller does to a rendered chart: its kustomize post-renderers, common metadata, and its own labels.
// Follows internal/postrender of helm-controller 1.5.5, and internal/action/post_render.go of 1.6.3.
import { UserError } from '../../model/errors.ts';
import { describeId, idOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, type Manifest, withMarks, withoutMarks } from '../../model/object.ts';
import { UNKEPT } from '../../renderers/cache.ts';
import { buildKustomization } from '../../renderers/kustomize/build.ts';
import { withCommonMetadata } from './build.ts';
import type { Controller } from './controllers.ts';

const PLACE = 'kubeplan.dev/place';

async function kustomized(
  manifests: readonly Manifest[],
  settings: JsonObject,
  name: string,
): Promise<Manifest[]> {
  const resources = manifests.map(({ object }, index) =>
    stringifyJson(withMarks(object, 'annotations', { [PLACE]: String(index) })),
  );
  const kustomization = { resources: ['all.yaml'], patches: settings.patches, images: settings.images };
  const files = new Map([
    ['kustomization.yaml', Buffer.from(stringifyJson(kustomization))],
    ['all.yaml', Buffer.from(resources.join('\n---\n'))],
  ]);
  // A patch may only be inline, so none can name a file.
  if (
    listAt(settings, 'patches').some((patch) =>
      Object.keys(recordAt(patch)).some((key) => key !== 'patch' && key !== 'target'),
    )
  )
    throw new UserError(
      `${name}: a post-renderer's patch may have only "patch" and "target". Remove the other keys.`,
    );
  const names = new Map(['.', ...files.keys()].map((path) => [path, `the post-renderer of ${name}`]));
  return (
    await buildKustomization({ type: 'kustomization', files, directory: '.', flags: [], names }, UNKEPT)
  )
    .map(({ manifest }) => ({
      manifest,
      place: Number(annotationOf(manifest.object, PLACE) ?? manifests.length),
    }))
    .sort((a, b) => a.place - b.place)
    .map(({ manifest, place }) => ({
      ...(manifests[place] ?? manifest),
      object: withoutMarks(manifest.object, 'annotations', [PLACE]),
    }));
}

/** Whether hooks pass through with the other objects (`combined`), after them (`separate`), or not at all (`nohooks`). */
export const postRenderStrategyOf = (release: KubeObject, controller: Controller): string =>
  !controller.isAtLeast(1, 6)
    ? 'nohooks'
    : textAt(release, 'spec', 'postRenderStrategy') ||
      (controller.gate('UseHelm3Defaults') ? 'nohooks' : 'combined');

export async function postRendered(
  manifests: readonly Manifest[],
  release: KubeObject,
  strategy: string,
): Promise<Manifest[]> {
  const id = idOf(release);
  const origin = { [`${id.group}/name`]: id.name, [`${id.group}/namespace`]: id.namespace };
  const labelled = (manifest: Manifest): Manifest => ({
    ...manifest,
    object: withMarks(manifest.object, 'labels', origin),
  });
  const passThrough = async (given: readonly Manifest[]): Promise<Manifest[]> => {
    let rendered = given;
    for (const renderer of given.length > 0 ? listAt(release, 'spec', 'postRenderers') : [])
      rendered = await kustomized(rendered, recordAt(renderer, 'kustomize'), describeId(id));
    return rendered.map((manifest) =>
      labelled({ ...manifest, object: withCommonMetadata(manifest.object, recordAt(release, 'spec')) }),
    );
  };
  const hooks = manifests.filter(({ phases }) => phases);
  const members = manifests.filter(({ implied, phases }) => !implied && !phases);
  return [
    ...manifests.filter(({ implied }) => implied).map(labelled),
    ...(await passThrough(strategy === 'combined' ? [...members, ...hooks] : members)),
    ...(strategy === 'combined' ? [] : strategy === 'separate' ? await passThrough(hooks) : hooks),
  ];
}
