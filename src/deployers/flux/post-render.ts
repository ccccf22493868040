// What helm-controller does to a rendered chart: its kustomize post-renderers, common metadata, and its own labels.
// Follows internal/postrender of helm-controller 1.5.5.
import { UserError } from '../../model/errors.ts';
import { describeId, idOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { type JsonObject, listAt, recordAt } from '../../model/json.ts';
import { annotationOf, type KubeObject, type Manifest, withMarks, withoutMarks } from '../../model/object.ts';
import { buildKustomization } from '../../renderers/kustomize/build.ts';
import { withCommonMetadata } from './build.ts';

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
  return (await buildKustomization({ type: 'kustomization', files, directory: '.', flags: [], names }))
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

export async function postRendered(manifests: readonly Manifest[], release: KubeObject): Promise<Manifest[]> {
  const id = idOf(release);
  let rendered = manifests.filter(({ implied, phases }) => !implied && !phases);
  for (const renderer of rendered.length > 0 ? listAt(release, 'spec', 'postRenderers') : [])
    rendered = await kustomized(rendered, recordAt(renderer, 'kustomize'), describeId(id));
  const origin = { [`${id.group}/name`]: id.name, [`${id.group}/namespace`]: id.namespace };
  return [
    ...manifests.filter(({ implied }) => implied),
    ...rendered.map((manifest) => ({
      ...manifest,
      object: withCommonMetadata(manifest.object, recordAt(release, 'spec')),
    })),
  ]
    .map((manifest) => ({ ...manifest, object: withMarks(manifest.object, 'labels', origin) }))
    .concat(manifests.filter(({ phases }) => phases));
}
