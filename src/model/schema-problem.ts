import { Ajv, type ValidateFunction } from 'ajv';
import { remember } from './collections.ts';
import { fromPointer, type Json } from './json.ts';

const validators = new Map<object, ValidateFunction>();

/** The first way in which a document breaks one of our own schemas, as a phrase. It never quotes a value. */
export function schemaProblem(
  schema: object,
  document: Json,
  referenced: readonly object[] = [],
): string | undefined {
  const validate = remember(validators, schema, () =>
    new Ajv({
      strict: false,
      validateSchema: false,
      schemas: referenced.filter((other) => other !== schema),
    }).compile(schema),
  );
  const [error] = validate(document) ? [] : (validate.errors ?? []);
  if (!error) return undefined;
  const { additionalProperty, allowedValues } = error.params as {
    additionalProperty?: string;
    allowedValues?: string[];
  };
  const place = fromPointer(error.instancePath).join('.') || 'the top level';
  if (additionalProperty !== undefined) return `"${additionalProperty}" is not a key of ${place}`;
  if (error.keyword === 'pattern') return `${place} is not allowed to have that form`;
  return `${place} ${allowedValues ? `must be one of ${allowedValues.join(', ')}` : error.message}`;
}
