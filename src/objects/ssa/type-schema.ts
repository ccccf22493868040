// A kind's schema from the server's OpenAPI document: which fields it has, and how a strategic patch merges them.
import { pathTo } from '../diff/changes.ts';
import type { Resource } from '../../model/identity.ts';
import {
  at,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  textAt,
} from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

export interface TypeSchema {
  /** The schema of a map's field or of a list's items. Undefined for a field that the type does not have. */
  child(key: string): TypeSchema | undefined;
  /** `merge`, `replace` and `retainKeys`. A list with none is replaced whole. */
  readonly strategies: readonly string[];
  readonly mergeKey: string | undefined;
}

/** Takes any field, and has no strategy for any. */
const OPEN_SCHEMA: TypeSchema = { child: () => OPEN_SCHEMA, strategies: [], mergeKey: undefined };

function schemaAt(field: JsonObject, definitions: JsonObject): TypeSchema {
  const reference = textAt(field, '$ref') ?? textAt(listAt(field, 'allOf')[0], '$ref');
  const type = reference ? recordAt(definitions, reference.replace(/^.*\//, '')) : field;
  return {
    strategies: textAt(field, 'x-kubernetes-patch-strategy')?.split(',') ?? [],
    mergeKey: textAt(field, 'x-kubernetes-patch-merge-key'),
    child(key) {
      const inner = type.items ?? at(type, 'properties', key) ?? type.additionalProperties;
      return isRecord(inner) ? schemaAt(inner, definitions) : type.properties ? undefined : OPEN_SCHEMA;
    },
  };
}

const isOfResource = (kind: Json | undefined, resource: Resource): boolean =>
  (['group', 'version', 'kind'] as const).every((key) => textAt(kind, key) === resource[key]);

export const definitionOf = (document: JsonObject, resource: Resource): JsonObject | undefined =>
  Object.values(recordAt(document, 'components', 'schemas'))
    .filter(isRecord)
    .find((each) =>
      listAt(each, 'x-kubernetes-group-version-kind').some((kind) => isOfResource(kind, resource)),
    );

export function typeSchemaOf(document: JsonObject, resource: Resource): TypeSchema {
  const definition = definitionOf(document, resource);
  return definition ? schemaAt(definition, recordAt(document, 'components', 'schemas')) : OPEN_SCHEMA;
}

export const takesStrategicPatch = (document: JsonObject, resource: Resource): boolean =>
  Object.values(recordAt(document, 'paths')).some(
    (path) =>
      isOfResource(at(path, 'patch', 'x-kubernetes-group-version-kind'), resource) &&
      at(path, 'patch', 'requestBody', 'content', 'application/strategic-merge-patch+json') !== undefined,
  );

/**
 * The object without the fields that its schema lacks, as decoding into its Go type leaves it, and the paths of those
 * fields.
 */
export function withKnownFields(
  object: KubeObject,
  root: TypeSchema,
): { object: KubeObject; dropped: string[] } {
  const dropped: string[] = [];
  const keep = (value: Json, schema: TypeSchema, path: string): Json => {
    if (isList(value))
      return value.map((item, index) => keep(item, schema.child('') ?? OPEN_SCHEMA, `${path}[${index}]`));
    if (!isRecord(value)) return value;
    return mapValues(value, (item, key) => {
      const field = schema.child(key);
      if (!field) dropped.push(pathTo(path, key));
      return field && keep(item, field, pathTo(path, key));
    });
  };
  return { object: keep(object, root, '') as KubeObject, dropped };
}
