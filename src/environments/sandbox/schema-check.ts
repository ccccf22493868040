// The server takes any object of a stand-in CRD. Where a catalogue has the kind's schema, the object is checked here: that
// schema may be of another release than the cluster's, so it must neither refuse the object nor add its defaults to the plan.
import { type Action, isWrite, withFindings } from '../../model/action.ts';
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { finding } from '../../model/finding.ts';
import { idOf, kindKey, splitApiVersion } from '../../model/identity.ts';
import { isRecord, type Json, type JsonObject, mapValues, setAt, without } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { conform } from '../../objects/crd/conform.ts';
import type { validateObjects } from '../../objects/crd/validate.ts';
import { withoutNulls } from '../../objects/ssa/last-applied.ts';
import type { Catalogue } from './catalogue.ts';
import { canDefine } from './stored-crd.ts';

/** Says of each action whose kind is among `standIns` what it was checked against. */
export type SchemaCheck = (actions: readonly Action[], standIns: ReadonlySet<string>) => readonly Action[];

type Validate = typeof validateObjects;

const PRESERVES = 'x-kubernetes-preserve-unknown-fields';

/** A catalogue's JSON Schema, as the CRD that it was made from had it. */
function asCrdSchema(schema: Json): JsonObject {
  if (!isRecord(schema) || schema.$ref !== undefined) return { [PRESERVES]: true };
  const types = [schema.type ?? []].flat().filter((type) => type !== 'null');
  const { properties, items, additionalProperties: values } = schema;
  const declaresNothing = properties === undefined && items === undefined && values === undefined;
  return {
    ...schema,
    type: types.length === 1 ? types[0] : undefined,
    properties: isRecord(properties) ? mapValues(properties, asCrdSchema) : undefined,
    items: items === undefined ? undefined : asCrdSchema(items),
    additionalProperties: isRecord(values) ? asCrdSchema(values) : values,
    ...(declaresNothing && { [PRESERVES]: true }),
  };
}

/** What the server would find fault with in each object. Nulls and the status are dropped before it looks. */
export function mismatchesOf(
  schema: JsonObject,
  objects: readonly KubeObject[],
  validate: Validate,
): string[][] {
  const conformed = objects.map((object) =>
    conform(without(withoutNulls(object) as KubeObject, 'status') as KubeObject, schema),
  );
  const { violations } = validate(
    setAt(schema, ['properties', 'metadata'], undefined),
    conformed.map(({ object }) => object),
  );
  return conformed.map(({ pruned }, index) => [
    ...pruned.map((path) => `${path} is not a known field`),
    ...unique(violations[index]?.map(({ message }) => message) ?? []),
  ]);
}

const NO_SCHEMA = finding(
  'unverified',
  'The sandbox has no CRD and no schema for this kind, so its fields were not checked. If the CRD is kept elsewhere, pass --crds.',
);

const NO_CRD = finding(
  'unverified',
  'The sandbox has no CRD for this kind, so the deletion was tried only on a stand-in.',
);

const typeOf = ({ id, version }: Pick<Action, 'id' | 'version'>): string => `${kindKey(id)} ${version}`;

function withMismatches(action: Action, mismatches: readonly string[] | undefined): Action {
  if (action.type === 'Delete') return withFindings({ ...action, verified: 'none' }, [NO_CRD]);
  if (!mismatches) return withFindings({ ...action, verified: 'none' }, isWrite(action) ? [NO_SCHEMA] : []);
  // A value that is not known yet may be what does not fit.
  if (action.verified === 'none') return action;
  const message = `By the catalogue's schema, which may be of another release than the cluster's, ${enumerate(mismatches)}.`;
  return withFindings(
    { ...action, verified: 'schema' },
    mismatches.length > 0 ? [finding('schema-mismatch', message)] : [],
  );
}

/** Fetches the schemas for those of the `objects` whose kinds are among `standIns`. */
export async function loadSchemaCheck(
  standIns: ReadonlySet<string>,
  objects: readonly KubeObject[],
  catalogue: Catalogue,
): Promise<SchemaCheck> {
  const types = objects
    .map((object) => ({ id: idOf(object), version: splitApiVersion(object.apiVersion).version }))
    .filter(({ id, version }) => standIns.has(kindKey(id)) && canDefine(id, version));
  const schemas = new Map<string, JsonObject>();
  await Promise.all(
    [...indexBy(types, typeOf)].map(async ([type, { id, version }]) => {
      const schema = await catalogue.schemaOf(id, version);
      if (schema) schemas.set(type, asCrdSchema(schema));
    }),
  );
  const validate =
    schemas.size > 0 ? (await import('../../objects/crd/validate.ts')).validateObjects : undefined;

  function check(type: string, actions: readonly Action[]): string[][] | undefined {
    const schema = schemas.get(type);
    try {
      return (
        schema &&
        validate &&
        mismatchesOf(
          schema,
          actions.flatMap(({ desired }) => desired ?? []),
          validate,
        )
      );
    } catch {
      // The schema does not compile, so its objects are reported as unchecked.
      return undefined;
    }
  }

  return (actions, kinds) => {
    const own = actions.filter(
      ({ id, type }) => kinds.has(kindKey(id)) && type !== 'Error' && type !== 'Skip',
    );
    const checked = new Map(own.map((action) => [action, withMismatches(action, undefined)]));
    for (const [type, alike] of groupBy(
      own.filter(({ desired }) => desired),
      typeOf,
    )) {
      const mismatches = check(type, alike);
      for (const [index, action] of alike.entries())
        checked.set(action, withMismatches(action, mismatches?.[index]));
    }
    return actions.map((action) => checked.get(action) ?? action);
  };
}
