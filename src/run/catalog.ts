// The objects that a run's apps render, so that one app can read another's.
import { groupByEach, indexBy, oncePer, remember } from '../model/collections.ts';
import { kindDefinedBy } from '../model/crd.ts';
import { type GroupKind, idOf, isKind, keyOf, kindKey, named, type ObjectId } from '../model/identity.ts';
import { isEqual } from '../model/json.ts';
import { CRD, NAMESPACE } from '../model/kinds.ts';
import { type KubeObject, type Manifest, withMetadata } from '../model/object.ts';

export interface Catalog {
  get(id: ObjectId): Manifest | undefined;
  /** An empty namespace means all of them. */
  list(kind: GroupKind, namespace: string): readonly Manifest[];
}

/** A CRD is listed under the group that it defines, where another object is under its namespace. */
const shelfOf = (object: KubeObject, { namespace, ...kind }: ObjectId): string =>
  isKind(kind, CRD) ? kindDefinedBy(object).group : namespace;

/** With the namespace that its app gives it, if it is of a kind that has one. */
export const placed = (manifest: Manifest, namespace: string): Manifest =>
  manifest.object.metadata.namespace ||
  !namespace ||
  [CRD, NAMESPACE].some((kind) => isKind(idOf(manifest.object), kind))
    ? manifest
    : { ...manifest, object: withMetadata(manifest.object, { namespace }) };

/** A run makes its catalogs anew after each round of renders. */
const placesOf = oncePer((object: KubeObject) => {
  const id = idOf(object);
  return { key: keyOf(id), shelves: [`${kindKey(id)} `, `${kindKey(id)} ${shelfOf(object, id)}`] };
});

/** Of two manifests of one object, the first counts. */
export function catalogOf(manifests: readonly Manifest[]): Catalog {
  const byKey = indexBy(manifests.toReversed(), ({ object }) => placesOf(object).key);
  const shelves = groupByEach([...byKey.values()].toReversed(), ({ object }) => placesOf(object).shelves);
  return {
    get: (id) => byKey.get(keyOf(id)),
    list: (kind, namespace) => shelves.get(`${kindKey(kind)} ${namespace}`) ?? [],
  };
}

/** A question that a render has asked, and the answer that it was rendered with. */
export interface Query {
  readonly cluster: string;
  /** With no name, it is a list. */
  readonly id: ObjectId;
  readonly answer: readonly Manifest[];
}

export const answerTo = (id: ObjectId, catalog: Catalog): readonly Manifest[] =>
  id.name ? [catalog.get(id) ?? []].flat() : catalog.list(id, id.namespace);

export const isSameAnswer = (a: readonly Manifest[], b: readonly Manifest[]): boolean =>
  a.length === b.length && a.every(({ object }, index) => isEqual(object, b[index]?.object));

/** The catalog, with each question noted. */
export function recording(catalog: Catalog, cluster: string, queries: Map<string, Query>): Catalog {
  const ask = (id: ObjectId): readonly Manifest[] =>
    remember(queries, `${cluster} ${keyOf(id)}`, () => ({ cluster, id, answer: answerTo(id, catalog) }))
      .answer;
  return {
    get: (id) => (id.name ? ask(id)[0] : undefined),
    list: (kind, namespace) => ask(named(kind, namespace, '')),
  };
}
