// Prunes and defaults a custom resource by its structural schema, as the API server does.
import { pathTo } from '../diff/changes.ts';
import { at, isList, isRecord, type Json, type JsonObject, mapValues, recordAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

export interface Conformed {
  readonly object: KubeObject;
  /** The paths of the fields that the schema does not know. */
  readonly pruned: readonly string[];
}

const TYPE_FIELDS = ['apiVersion', 'kind', 'metadata'];

export const schemaOf = (version: Json | undefined): JsonObject =>
  recordAt(version, 'schema', 'openAPIV3Schema');

/** The schema of one field of a map; undefined if the map does not declare it. */
function fieldSchema(schema: JsonObject, key: string): JsonObject | undefined {
  const declared = at(schema, 'properties', key) ?? schema.additionalProperties;
  return isRecord(declared)
    ? declared
    : declared === true
      ? { 'x-kubernetes-preserve-unknown-fields': true, nullable: true }
      : undefined;
}

export function conform(object: KubeObject, root: JsonObject): Conformed {
  const pruned: string[] = [];

  function walk(value: Json, schema: JsonObject, path: string, inherited: boolean): Json {
    const preserves = inherited || schema['x-kubernetes-preserve-unknown-fields'] === true;
    if (isList(value)) {
      const items = recordAt(schema, 'items');
      return value.map((item, index) =>
        walk(
          item === null && items.nullable !== true ? (items.default ?? null) : item,
          items,
          `${path}[${index}]`,
          preserves,
        ),
      );
    }
    if (!isRecord(value)) return value;
    const isResource = path === '' || schema['x-kubernetes-embedded-resource'] === true;
    const defaults = mapValues(recordAt(schema, 'properties'), (property) => at(property, 'default'));
    return mapValues({ ...defaults, ...value }, (given, key) => {
      if (isResource && TYPE_FIELDS.includes(key)) return given;
      const field = fieldSchema(schema, key);
      if (!field && !preserves) pruned.push(pathTo(path, key));
      if (!field) return preserves ? given : undefined;
      // Unlike a create, an apply does not drop a null that has no default: it fails validation.
      return walk(
        given === null && field.nullable !== true ? (field.default ?? null) : given,
        field,
        pathTo(path, key),
        false,
      );
    });
  }

  return { object: walk(object, root, '', false) as KubeObject, pruned };
}
