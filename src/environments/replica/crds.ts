// The CRDs of a package's custom kinds. One that may not be read is rebuilt from what every user may: discovery and OpenAPI.

import type { Cluster } from '../../cluster/cluster.ts';
import { required } from '../../cluster/required.ts';
import { crdOf, storageVersion } from '../../model/crd.ts';
import { isKind, kindKey, type Resource } from '../../model/identity.ts';
import {
  isEmpty,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  setAt,
  textAt,
  without,
} from '../../model/json.ts';
import { CRD } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { definitionOf, takesStrategicPatch } from '../../objects/ssa/type-schema.ts';
import { placeholder } from '../control-plane/storage.ts';

export interface CopiedKind {
  readonly resource: Resource;
  /** Undefined for a kind that an aggregated API server holds. */
  readonly crd?: KubeObject;
  readonly isRebuilt?: boolean;
  /** The version that a webhook converts all others to and from. */
  readonly convertsTo?: string;
}

/** The published schema refers to the type of `metadata`, where a CRD has a bare object. */
function asDeclared(schema: Json): Json {
  if (isList(schema)) return schema.map(asDeclared);
  if (!isRecord(schema)) return schema;
  if (textAt(schema, '$ref') ?? textAt(listAt(schema, 'allOf')[0], '$ref')) return { type: 'object' };
  return mapValues(schema, (value, key) => (key === 'default' || key === 'enum' ? value : asDeclared(value)));
}

/** `published` has each served version with its OpenAPI document, the preferred one first. */
function rebuiltCrd(
  published: readonly { resource: Resource; document: JsonObject }[],
): KubeObject | undefined {
  const [first] = published;
  // Only a server with Go types takes a strategic patch.
  if (!first || takesStrategicPatch(first.document, first.resource)) return undefined;
  const { group, kind, plural, namespaced } = first.resource;
  const versions = published.map(({ resource, document }, index) => {
    const definition = without(
      definitionOf(document, resource) ?? {},
      'x-kubernetes-group-version-kind',
      'x-kubernetes-selectable-fields',
    );
    const hasStatus = Object.keys(recordAt(document, 'paths')).some((path) =>
      path.endsWith(`/${plural}/{name}/status`),
    );
    return {
      name: resource.version,
      served: true,
      storage: index === 0,
      schema: {
        openAPIV3Schema: {
          type: 'object',
          ...recordAt(
            isEmpty(definition) ? { 'x-kubernetes-preserve-unknown-fields': true } : asDeclared(definition),
          ),
        },
      },
      subresources: hasStatus ? { status: {} } : undefined,
    };
  });
  const names = { kind, plural, singular: kind.toLowerCase(), listKind: `${kind}List` };
  return placeholder(CRD, crdOf(first.resource), {
    spec: {
      group,
      names,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions,
      conversion: { strategy: 'None' },
    },
    status: {
      acceptedNames: names,
      storedVersions: [first.resource.version],
      conditions: ['NamesAccepted', 'Established'].map((type) => ({ type, status: 'True' })),
    },
  }).object;
}

/** A CRD that `isPlanned` is copied exactly. Any other loses its conversion webhook, which the replica cannot call. */
export async function copyKind(
  { reader, mapper }: Cluster,
  resource: Resource,
  isPlanned: boolean,
): Promise<CopiedKind> {
  const read = await reader.get(CRD, crdOf(resource));
  if (read.ok || read.failure.status !== 403) {
    const crd = required(read, `copy the CRD of ${kindKey(resource)}`);
    const converts = crd && textAt(crd, 'spec', 'conversion', 'strategy') === 'Webhook';
    return {
      resource,
      crd: converts && !isPlanned ? setAt(crd, ['spec', 'conversion'], { strategy: 'None' }) : crd,
      convertsTo: converts ? storageVersion(crd) : undefined,
    };
  }
  const served = mapper.versions
    .flatMap(({ resources }) => resources)
    .filter((each) => isKind(each, resource));
  const documents = await Promise.all(
    served.map(async (each) => ({ resource: each, read: await reader.openApi(each) })),
  );
  const published = documents.flatMap((each) =>
    each.read.ok ? [{ resource: each.resource, document: each.read.value }] : [],
  );
  return { resource, crd: rebuiltCrd(published), isRebuilt: true };
}
