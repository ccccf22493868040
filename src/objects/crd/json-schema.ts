// Translates a CRD's OpenAPI schema into JSON Schema, for just the parts that some values use:
// compiling a large operator's whole schema would take seconds.
import { pathTo } from '../diff/changes.ts';
import {
  at,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  numberAt,
  recordAt,
  textAt,
} from '../../model/json.ts';
import { shorten } from '../../model/words.ts';

const SAME_MEANING = [
  'required',
  'multipleOf',
  'minLength',
  'maxLength',
  'pattern',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
];

/** The formats on which ajv and the API server agree. */
export const CHECKED_FORMATS = ['date', 'date-time', 'ipv4', 'ipv6', 'uuid', 'byte', 'int32'] as const;
/** The server checks these too, by rules of its own. It ignores any other format. */
const SERVER_FORMATS =
  /^(?:uri|email|hostname|cidr|mac|duration|datetime|uuid[345]|isbn\d*|creditcard|ssn|(?:hex|rgb)color|bsonobjectid|k8s-.*)$/;

export interface Translation {
  readonly schema: JsonObject;
  /** What the server will check and this cannot: CEL rules, and some formats. */
  readonly unchecked: readonly string[];
}

function bounds(schema: JsonObject): JsonObject {
  const bound = (name: string, exclusive: string): JsonObject => ({
    [schema[exclusive] === true ? exclusive : name]: numberAt(schema, name),
  });
  return { ...bound('minimum', 'exclusiveMinimum'), ...bound('maximum', 'exclusiveMaximum') };
}

function typesOf(schema: JsonObject): Json | undefined {
  const types =
    schema['x-kubernetes-int-or-string'] === true ? ['integer', 'string'] : schema.type ? [schema.type] : [];
  return types.length === 0 ? undefined : schema.nullable === true ? [...types, 'null'] : types;
}

export function translate(root: JsonObject, objects: readonly Json[]): Translation {
  const unchecked = new Set<string>();

  function walk(schema: JsonObject, values: readonly Json[], path: string): JsonObject {
    if (values.length === 0) return {};
    const [format, place] = [textAt(schema, 'format') ?? '', path || 'the object'];
    for (const rule of listAt(schema, 'x-kubernetes-validations'))
      unchecked.add(
        `the CEL rule "${shorten(textAt(rule, 'rule')?.replace(/\s+/g, ' ') ?? '', 120)}" on ${place}`,
      );
    if (SERVER_FORMATS.test(format)) unchecked.add(`the format "${format}" of ${place}`);
    const [maps, declared] = [values.filter(isRecord), recordAt(schema, 'properties')];
    const alike = (key: string): Json[] | undefined =>
      isList(schema[key])
        ? listAt(schema, key).map((branch) => walk(recordAt(branch), values, path))
        : undefined;
    const listType = schema['x-kubernetes-list-type'];
    return {
      ...mapValues(schema, (value, key) => (SAME_MEANING.includes(key) ? value : undefined)),
      ...bounds(schema),
      type: typesOf(schema),
      enum: isList(schema.enum) && schema.enum.length > 0 ? schema.enum : undefined,
      format: CHECKED_FORMATS.some((known) => known === format) ? format : undefined,
      uniqueItems: listType === 'set' || undefined,
      uniqueKeys: listType === 'map' ? schema['x-kubernetes-list-map-keys'] : undefined,
      properties: mapValues(declared, (property, key) => {
        const used = maps.map((map) => at(map, key)).filter((value) => value !== undefined);
        return used.length > 0 ? walk(recordAt(property), used, pathTo(path, key)) : undefined;
      }),
      additionalProperties: isRecord(schema.additionalProperties)
        ? walk(
            schema.additionalProperties,
            maps.flatMap((map) => Object.values(map) as Json[]),
            `${path}[*]`,
          )
        : undefined,
      items: isRecord(schema.items)
        ? walk(
            schema.items,
            values.filter(isList).flatMap((list) => [...list]),
            `${path}[*]`,
          )
        : undefined,
      allOf: alike('allOf'),
      anyOf: alike('anyOf'),
      oneOf: alike('oneOf'),
      not: isRecord(schema.not) ? walk(schema.not, values, path) : undefined,
    };
  }

  return { schema: walk(root, objects, ''), unchecked: [...unchecked] };
}
