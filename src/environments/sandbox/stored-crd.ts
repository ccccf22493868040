// CRDs as the API server keeps them in etcd. Written there, one costs a fraction of what the API's validation costs.
// The status follows apiextensions-apiserver's pkg/controller/{status,establish,apiapproval} of Kubernetes 1.34.
import { usualPlural } from '../../model/built-in-kinds.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { apiVersionOf, DNS_LABEL, DNS_NAME, type GroupKind, idOf } from '../../model/identity.ts';
import {
  at,
  entriesOf,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  textAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import { type KubeObject, withMarks } from '../../model/object.ts';
import { schemaOf } from '../../objects/crd/conform.ts';
import { type Copy, placeholder } from '../control-plane/storage.ts';

const SCHEMALESS = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** The server delays each create by two seconds if a CRD has only just been established. */
const LONG_AGO = '2020-01-01T00:00:00Z';
const APPROVAL = 'api-approved.kubernetes.io';

const isText = (value: Json | undefined): boolean => typeof value === 'string';
const isFlag = (value: Json | undefined): boolean => typeof value === 'boolean';
const isNumber = (value: Json | undefined): boolean => typeof value === 'number' || typeof value === 'bigint';
const isCount = (value: Json | undefined): boolean => Number.isSafeInteger(value);
const isTexts = (value: Json | undefined): boolean => isList(value) && value.every(isText);
const isAnything = (): boolean => true;

const isRule = (rule: Json): boolean =>
  isRecord(rule) &&
  entriesOf(rule).every(([key, value]) => (key === 'optionalOldSelf' ? isFlag(value) : isText(value)));
const areSchemas = (value: Json): boolean => isList(value) && value.every((each) => isSchema(each, false));

/** What each keyword of a schema may hold. `isTyped` is false within `anyOf` and its like. */
const KEYWORDS = new Map<string, (value: Json, isTyped: boolean) => boolean>(
  (
    [
      ['description title format pattern x-kubernetes-list-type x-kubernetes-map-type', isText],
      [
        `nullable exclusiveMaximum exclusiveMinimum uniqueItems x-kubernetes-preserve-unknown-fields
        x-kubernetes-embedded-resource x-kubernetes-int-or-string`,
        isFlag,
      ],
      ['maximum minimum multipleOf', isNumber],
      ['maxLength minLength maxItems minItems maxProperties minProperties', isCount],
      ['required x-kubernetes-list-map-keys', isTexts],
      ['default example', isAnything],
      ['enum', isList],
      ['allOf anyOf oneOf', areSchemas],
      [
        'type',
        (value) => isText(value) && /^(?:object|array|string|integer|number|boolean)$/.test(String(value)),
      ],
      ['x-kubernetes-validations', (value) => isList(value) && value.every(isRule)],
      ['not', (value) => isSchema(value, false)],
      ['items', isSchema],
      ['additionalProperties', (value, isTyped) => isFlag(value) || isSchema(value, isTyped)],
      [
        'properties',
        (value, isTyped) => isRecord(value) && entriesOf(value).every(([, each]) => isSchema(each, isTyped)),
      ],
    ] satisfies [string, (value: Json, isTyped: boolean) => boolean][]
  ).flatMap(([keywords, holds]) => keywords.split(/\s+/).map((keyword) => [keyword, holds] as const)),
);

function isSchema(schema: Json | undefined, isTyped: boolean): boolean {
  if (!isRecord(schema)) return false;
  const hasType =
    schema.type ?? schema['x-kubernetes-int-or-string'] ?? schema['x-kubernetes-preserve-unknown-fields'];
  if (isTyped && (!hasType || (schema.type === 'array' && !schema.items))) return false;
  return entriesOf(schema).every(([key, value]) => KEYWORDS.get(key)?.(value, isTyped) === true);
}

/** Whether a CRD can have these names. */
export const canDefine = ({ group, kind }: GroupKind, version: string): boolean =>
  group.includes('.') &&
  DNS_NAME.test(group) &&
  [kind.toLowerCase(), version].every((name) => /^[a-z]/.test(name) && DNS_LABEL.test(name));

/** One value in etcd that the server cannot decode stops it from serving any CRD, so a doubtful CRD goes through the API. */
export function isStorable(crd: KubeObject): boolean {
  const [versions, kind] = [listAt(crd, 'spec', 'versions'), kindDefinedBy(crd)];
  const plural = textAt(crd, 'spec', 'names', 'plural') ?? '';
  return (
    crd.apiVersion === apiVersionOf(CRD) &&
    DNS_LABEL.test(plural) &&
    crd.metadata.name === `${plural}.${kind.group}` &&
    ['Cluster', 'Namespaced'].includes(textAt(crd, 'spec', 'scope') ?? '') &&
    versions.filter((version) => at(version, 'storage') === true).length === 1 &&
    versions.every(
      (version) => canDefine(kind, textAt(version, 'name') ?? '') && isSchema(schemaOf(version), true),
    )
  );
}

/** Descriptions are most of a schema, and the server parses them several times over. */
function withoutDescriptions(schema: Json): Json {
  if (!isRecord(schema)) return schema;
  return mapValues(schema, (value, key) => {
    if (key === 'description') return undefined;
    if (key === 'properties') return mapValues(recordAt(value), withoutDescriptions);
    return key === 'items' || key === 'additionalProperties' ? withoutDescriptions(value) : value;
  });
}

export const hasConversionWebhook = (crd: KubeObject): boolean =>
  textAt(crd, 'spec', 'conversion', 'strategy') === 'Webhook';

/** The same CRD, but one that takes any object. */
export const withoutSchemas = (crd: KubeObject): KubeObject => ({
  ...crd,
  spec: {
    ...without(recordAt(crd, 'spec'), 'conversion'),
    versions: listAt(crd, 'spec', 'versions').map((version) => ({
      ...without(recordAt(version), 'selectableFields'),
      schema: { openAPIV3Schema: SCHEMALESS },
    })),
  },
});

/** Lets the sandbox hold objects of a kind whose real CRD is out of reach. */
export function standInCrd(
  { group, kind }: GroupKind,
  versions: readonly string[],
  isNamespaced: boolean,
): KubeObject {
  const plural = usualPlural(kind);
  return {
    apiVersion: apiVersionOf(CRD),
    kind: CRD.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: isNamespaced ? 'Namespaced' : 'Cluster',
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema: SCHEMALESS },
        subresources: { status: {} },
      })),
    },
  };
}

function storedVersions(crd: KubeObject): JsonObject[] {
  const isConverted = hasConversionWebhook(crd);
  const versions = listAt(crd, 'spec', 'versions').map((version) => ({
    name: textAt(version, 'name'),
    served: at(version, 'served') === true,
    storage: !isConverted && at(version, 'storage') === true,
    deprecated: at(version, 'deprecated') === true,
    deprecationWarning: textAt(version, 'deprecationWarning'),
    schema: { openAPIV3Schema: withoutDescriptions(schemaOf(version)) },
    subresources: at(version, 'subresources', 'status') ? { status: {} } : undefined,
  }));
  // No webhook converts an object here, so the schema of another version would prune fields from it as it is stored.
  const lossless = {
    name: 'unconverted',
    served: false,
    storage: true,
    schema: { openAPIV3Schema: SCHEMALESS },
  };
  return isConverted ? [...versions, lossless] : versions;
}

/** Only what decides how objects are checked and stored. With this status the server's controllers have nothing to add. */
export function storedCrd(crd: KubeObject): Copy {
  const { group, kind } = kindDefinedBy(crd);
  const given = recordAt(crd, 'spec', 'names');
  const names = {
    kind,
    plural: textAt(given, 'plural'),
    singular: textAt(given, 'singular') ?? kind.toLowerCase(),
    listKind: textAt(given, 'listKind') ?? `${kind}List`,
    shortNames: textsAt(given, 'shortNames'),
    categories: textsAt(given, 'categories'),
  };
  const versions = storedVersions(crd);
  const needsApproval = /(?:^|\.)(?:k8s|kubernetes)\.io$/.test(group);
  const approval = 'https://kubernetes.io';
  const conditions = [
    ['NamesAccepted', 'NoConflicts', 'no conflicts found'],
    ['Established', 'InitialNamesAccepted', 'the initial names have been accepted'],
    ...(needsApproval
      ? [['KubernetesAPIApprovalPolicyConformant', 'ApprovedAnnotation', `approved in ${approval}`]]
      : []),
  ].map(([type, reason, message]) => ({
    type,
    reason,
    message,
    status: 'True',
    lastTransitionTime: LONG_AGO,
  }));
  const { object } = placeholder(CRD, idOf({ ...crd, metadata: { name: crd.metadata.name } }), {
    spec: { group, names, scope: textAt(crd, 'spec', 'scope'), versions, conversion: { strategy: 'None' } },
    status: {
      acceptedNames: names,
      storedVersions: versions.flatMap(({ name, storage }) => (storage && name ? [name] : [])),
      conditions,
    },
  });
  return {
    resource: CRD,
    object: needsApproval ? withMarks(object, 'annotations', { [APPROVAL]: approval }) : object,
  };
}
