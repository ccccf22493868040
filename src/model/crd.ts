import { type GroupKind, idOf, isKind, named, type ObjectId, type Resource } from './identity.ts';
import { at, type Json, listAt, textAt } from './json.ts';
import { CRD } from './kinds.ts';
import type { KubeObject } from './object.ts';

export const kindDefinedBy = (crd: KubeObject): GroupKind => ({
  group: textAt(crd, 'spec', 'group') ?? '',
  kind: textAt(crd, 'spec', 'names', 'kind') ?? '',
});

export const servedVersions = (crd: KubeObject | undefined): Json[] =>
  listAt(crd, 'spec', 'versions').filter((entry) => at(entry, 'served') === true);

/** The entry of `spec.versions` with this name, if it is served. */
export const servedVersion = (crd: KubeObject | undefined, version: string): Json | undefined =>
  servedVersions(crd).find((entry) => textAt(entry, 'name') === version);

export const storageVersion = (crd: KubeObject): string =>
  textAt(
    listAt(crd, 'spec', 'versions').find((entry) => at(entry, 'storage') === true),
    'name',
  ) ?? '';

export const resourceDefinedBy = (crd: KubeObject, version: string): Resource => ({
  ...kindDefinedBy(crd),
  version,
  plural: textAt(crd, 'spec', 'names', 'plural') ?? '',
  namespaced: textAt(crd, 'spec', 'scope') !== 'Cluster',
});

export const crdOf = ({ group, plural }: Resource): ObjectId => named(CRD, '', `${plural}.${group}`);

/** The kinds that the CRDs among these objects add, at each served version. */
export const resourcesDefinedBy = (objects: readonly KubeObject[]): Resource[] =>
  objects
    .filter((object) => isKind(idOf(object), CRD))
    .flatMap((crd) =>
      servedVersions(crd).map((entry) => resourceDefinedBy(crd, textAt(entry, 'name') ?? '')),
    );
