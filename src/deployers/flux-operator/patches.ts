// Applies a FluxInstance's `spec.kustomize.patches` to one of the objects that the operator makes.
// Follows PatchTransformer of kustomize 5.8. kustomize itself cannot be used: a patch may also edit parts of Flux's
// own manifests, which we do not have.
import jsonPatch, { type Operation } from 'fast-json-patch';
import { RE2JS } from 're2js';

import { UserError } from '../../model/errors.ts';
import { describeId, idOf, splitApiVersion } from '../../model/identity.ts';
import {
  at,
  entriesOf,
  isList,
  isRecord,
  type Json,
  listAt,
  recordAt,
  textAt,
  without,
} from '../../model/json.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { parseSelector, type Selector, selects } from '../../model/selector.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';

/** A name, or a choice of names, is the usual pattern. The library for any other takes 50 ms to load and warm up. */
function matches(pattern: string, value: string): boolean {
  const [, bracketed, names = bracketed] = /^(?:\(([\w|-]+)\)|([\w|-]+))$/.exec(pattern) ?? [];
  return names ? names.split('|').includes(value) : RE2JS.matches(pattern, value);
}

/** The fields of a target are regular expressions for the whole value. */
function isTarget(target: Json, object: KubeObject): boolean {
  const values = { ...idOf(object), ...splitApiVersion(object.apiVersion) };
  const selectorIn = (key: string): Selector => parseSelector(textAt(target, key) ?? '');
  return (
    Object.entries(values).every(([key, value]) => {
      const pattern = textAt(target, key);
      return !pattern || matches(pattern, value);
    }) &&
    selects(selectorIn('labelSelector'), object) &&
    selects(selectorIn('annotationSelector'), { metadata: { labels: object.metadata.annotations } })
  );
}

/** A strategic merge. Of the lists in these objects, only `containers` is merged item by item. */
function merged(base: Json | undefined, patch: Json, key = ''): Json | undefined {
  if (patch === null || at(patch, '$patch') === 'delete') return undefined;
  if (key === 'containers' && isList(base) && isList(patch))
    return base.flatMap(
      (container) =>
        merged(container, patch.find((each) => at(each, 'name') === at(container, 'name')) ?? {}) ?? [],
    );
  if (!isRecord(patch)) return patch;
  const kept = patch.$patch === 'replace' ? {} : recordAt(base);
  const patched = entriesOf(without(patch, '$patch')).map(
    ([name, value]) => [name, merged(at(kept, name), value, name)] as const,
  );
  return without({ ...kept, ...Object.fromEntries(patched) });
}

function withPatch(
  object: KubeObject,
  patch: Json,
  target: Json | undefined,
  within: string,
): KubeObject | undefined {
  if (isList(patch)) {
    const operations = patch.filter((each) => textAt(each, 'path')?.startsWith(within));
    return target
      ? jsonPatch.applyPatch(structuredClone(object), operations as unknown as Operation[], true).newDocument
      : object;
  }
  // Without a target, the patch names its object.
  if (
    !target &&
    (at(patch, 'kind') !== object.kind || at(patch, 'metadata', 'name') !== object.metadata.name)
  )
    return object;
  const result = merged(object, patch) as KubeObject | undefined;
  const { apiVersion, kind, metadata } = object;
  return (
    result &&
    withMetadata({ ...result, apiVersion, kind }, { name: metadata.name, namespace: metadata.namespace })
  );
}

/**
 * Undefined if a patch deletes the object. JSON patch operations outside the pointer `within` are passed over, for an
 * object of which we have only that part.
 */
export function withInstancePatches(
  object: KubeObject,
  instance: KubeObject,
  within = '',
): KubeObject | undefined {
  return listAt(instance, 'spec', 'kustomize', 'patches').reduce<KubeObject | undefined>(
    (current, entry, index) => {
      const target = at(entry, 'target');
      try {
        if (!current || (target && !isTarget(target, current))) return current;
        return parseDocuments(textAt(entry, 'patch') ?? '', 'the patch').reduce<KubeObject | undefined>(
          (patched, { value }) => patched && withPatch(patched, value, target, within),
          current,
        );
      } catch (cause) {
        // The libraries' own messages quote the object, which may hold a Secret's value.
        throw new UserError(
          `spec.kustomize.patches[${index}] of ${describeId(idOf(instance))} cannot be applied to the ${object.kind} ${object.metadata.name}. Check its target, its YAML and its paths.`,
          { cause },
        );
      }
    },
    object,
  );
}
