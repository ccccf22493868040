// The kustomization.yaml that kustomize-controller builds: the directory's own, or a generated one, with the spec merged in.
// Follows kustomize/kustomize_generator.go of fluxcd/pkg, as in Flux 2.8.
import { posix } from 'node:path';

import { UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  entriesOf,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapLeaves,
  recordAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { CONFIG_NAME } from '../../renderers/files/find.ts';
import { documentsIn, kustomizationFileIn } from '../../renderers/kustomize/paths.ts';
import type { Tree } from '../../sources/tree.ts';
import type { Controller } from './controllers.ts';

/** Flux reads the file into a Go type, which drops any other key. */
const KEYS =
  `apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels commonAnnotations
  patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas resources sortOptions components crds bases
  configMapGenerator secretGenerator helmGlobals helmCharts helmChartInflationGenerator generatorOptions vars configurations
  generators transformers validators buildMetadata`.split(/\s+/);

/** The same type makes text of a number or a boolean. */
const asText = (value: Json): Json => mapLeaves(value, (leaf) => (leaf === null ? leaf : String(leaf)));
const TEXT_KEYS = ['namePrefix', 'nameSuffix', 'namespace', 'commonLabels', 'commonAnnotations', 'images'];

function ownKustomization(tree: Tree, file: string): JsonObject {
  const written = documentsIn(tree, file)[0]?.value ?? {};
  if (!isRecord(written)) throw new UserError(`${tree.show(file)} is not a kustomization: it must be a map.`);
  const known = entriesOf(written).flatMap(([given, value]) => {
    const key = KEYS.find((each) => each.toLowerCase() === given.toLowerCase());
    return key && value !== null ? [[key, TEXT_KEYS.includes(key) ? asText(value) : value] as const] : [];
  });
  const own: JsonObject = Object.fromEntries(known);
  return listAt(own, 'resources').length > 0 ? own : { ...own, buildMetadata: ['originAnnotations'] };
}

/** Each YAML file below the directory, and each directory that has a kustomization of its own. JSON is not read. */
function resourcesUnder(tree: Tree, directory: string): string[] {
  return tree.list(directory).flatMap((name) => {
    const path = posix.join(directory, name);
    if (tree.typeOf(path) === 'directory')
      return kustomizationFileIn(tree, path) ? [path] : resourcesUnder(tree, path);
    if (name === CONFIG_NAME)
      throw new UserError(
        `${tree.show(path)} lies in a path without a kustomization, so Flux reads it as a manifest and fails. Move it, or name it in a .sourceignore.`,
      );
    return /\.ya?ml$/.test(name) ? [path] : [];
  });
}

export function kustomizationAt(tree: Tree, directory: string): JsonObject {
  const file = kustomizationFileIn(tree, directory);
  return file
    ? ownKustomization(tree, file)
    : {
        resources: resourcesUnder(tree, directory).map(
          (path) => `./${posix.relative(`/${directory}`, `/${path}`)}`,
        ),
      };
}

function withImages(own: readonly Json[], given: readonly Json[], controller: Controller): Json[] {
  return given.filter(isRecord).reduce<Json[]>(
    (images, image) => {
      const index = images.findIndex((each) => at(each, 'name') === image.name);
      const kept = controller.isAtLeast(1, 9, 4)
        ? without(recordAt(images[index]), ...(image.newTag || image.digest ? ['newTag', 'digest'] : []))
        : {};
      return index < 0 ? [...images, image] : images.with(index, { ...kept, ...image });
    },
    [...own],
  );
}

/** `exists` tells whether a component's path does. */
export function withSpecMerged(
  own: JsonObject,
  spec: JsonObject,
  controller: Controller,
  exists: (path: string) => boolean,
): JsonObject {
  const appended = (key: string, more: readonly Json[]): Json | undefined =>
    more.length > 0 ? [...listAt(own, key), ...more] : own[key];
  const components = textsAt(spec, 'components').filter(
    (path) => spec.ignoreMissingComponents !== true || exists(path),
  );
  return without({
    apiVersion: 'kustomize.config.k8s.io/v1beta1',
    kind: 'Kustomization',
    ...own,
    namespace: spec.targetNamespace ?? own.namespace,
    namePrefix: spec.namePrefix ?? own.namePrefix,
    nameSuffix: spec.nameSuffix ?? own.nameSuffix,
    patches: appended(
      'patches',
      listAt(spec, 'patches').map((each) => ({ patch: at(each, 'patch'), target: at(each, 'target') })),
    ),
    patchesStrategicMerge: appended(
      'patchesStrategicMerge',
      listAt(spec, 'patchesStrategicMerge').map((each) => stringifyJson(each)),
    ),
    patchesJson6902: appended(
      'patchesJson6902',
      listAt(spec, 'patchesJson6902').map((each) => ({
        patch: stringifyJson(at(each, 'patch')),
        target: at(each, 'target'),
      })),
    ),
    components: appended('components', components),
    images: spec.images ? withImages(listAt(own, 'images'), listAt(spec, 'images'), controller) : own.images,
    buildMetadata: listAt(spec, 'buildMetadata').length > 0 ? spec.buildMetadata : own.buildMetadata,
  });
}
