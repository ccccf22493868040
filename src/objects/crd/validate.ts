// Validates custom resources against a CRD that the server does not have yet. Imported only when that is needed.
import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { RE2JS } from 're2js';
import { pathTo } from '../diff/changes.ts';
import { remember } from '../../model/collections.ts';
import { canonicalJson, stringifyJson } from '../../model/json-text.ts';
import { at, type Json, type JsonObject, type Step, stepsIn } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { CHECKED_FORMATS, translate } from './json-schema.ts';

export interface Violation {
  readonly steps: readonly Step[];
  readonly message: string;
}

export interface Validation {
  /** For each object, in order. */
  readonly violations: readonly (readonly Violation[])[];
  readonly unchecked: readonly string[];
}

/** Go's syntax and Go's linear time: a pattern from a pull request cannot hang the plan. */
const goRegExp = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(pattern);
    return { test: (text: string) => compiled.matcher(text).find(), toString: () => pattern };
  },
  { code: 'goRegExp' },
);

const ajv = new Ajv({
  strict: false,
  allErrors: true,
  validateSchema: false,
  ownProperties: true,
  multipleOfPrecision: 9,
  code: { regExp: goRegExp, optimize: false },
  formats: {
    ...Object.fromEntries(CHECKED_FORMATS.map((name) => [name, fullFormats[name]])),
    uuid: /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i,
  },
}).addKeyword({
  keyword: 'uniqueKeys',
  type: 'array',
  error: { message: 'must not have two items with the same key' },
  errors: false,
  validate: (keys: string[], items: Json[]) =>
    new Set(items.map((item) => canonicalJson(keys.map((key) => at(item, key) ?? null)))).size ===
    items.length,
});

const compiled = new Map<string, ValidateFunction>();

function toViolation({ instancePath, message, params }: ErrorObject, object: Json): Violation {
  const steps = stepsIn(object, instancePath);
  const path = steps.reduce<string>(
    (parent, step) => (typeof step === 'number' ? `${parent}[${step}]` : pathTo(parent, step)),
    '',
  );
  const { allowedValues } = params as { allowedValues?: Json[] };
  return {
    steps,
    message: `${path || 'the object'} ${allowedValues ? `must be one of ${allowedValues.map((value) => stringifyJson(value)).join(', ')}` : message}`,
  };
}

export function validateObjects(root: JsonObject, objects: readonly KubeObject[]): Validation {
  const { schema, unchecked } = translate(root, objects);
  // Plain JSON.parse turns int64 values into doubles, which is all that ajv knows.
  const text = stringifyJson(schema);
  const validate = remember(compiled, text, () => ajv.compile(JSON.parse(text) as object));
  const violations = objects.map((object) =>
    validate(JSON.parse(stringifyJson(object)))
      ? []
      : (validate.errors ?? []).map((error) => toViolation(error, object)),
  );
  return { violations, unchecked };
}
