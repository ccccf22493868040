import { textAt } from './json.ts';
import type { KubeObject, Manifest } from './object.ts';

export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

/** The version is no part of identity: every served version is a view of the same object. */
export interface ObjectId extends GroupKind {
  readonly namespace: string;
  readonly name: string;
}

/** A kind at one version, with what is needed to build its URL. */
export interface Resource extends GroupKind {
  readonly version: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export const apiVersionOf = ({
  group,
  version,
}: {
  readonly group: string;
  readonly version: string;
}): string => (group ? `${group}/${version}` : version);

export const idOf = (object: KubeObject): ObjectId => ({
  group: splitApiVersion(object.apiVersion).group,
  kind: object.kind,
  namespace: object.metadata.namespace ?? '',
  name: object.metadata.name || (textAt(object.metadata, 'generateName') ?? ''),
});

export const keyOf = (id: ObjectId): string => `${id.group}/${id.kind}/${id.namespace}/${id.name}`;

/** `Deployment.apps`, or `Service` in the core group. */
export const kindKey = ({ group, kind }: GroupKind): string => (group ? `${kind}.${group}` : kind);

export const isKind = (id: GroupKind, kind: GroupKind): boolean =>
  id.kind === kind.kind && id.group === kind.group;

export const qualifiedName = (id: Pick<ObjectId, 'namespace' | 'name'>): string =>
  id.namespace ? `${id.namespace}/${id.name}` : id.name;

export const describeId = (id: ObjectId): string => `${id.kind} ${qualifiedName(id)}`;

export const named = ({ group, kind }: GroupKind, namespace: string, name: string): ObjectId => ({
  group,
  kind,
  namespace,
  name,
});

/** By code point, so that order does not depend on the locale. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export const DNS_LABEL = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;
export const DNS_NAME =
  /^(?=.{1,253}$)[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*$/;

/** For an object that comes from a cluster, and so from no file. */
export const asManifest = (object: KubeObject): Manifest => ({
  object,
  source: { file: describeId(idOf(object)), line: 1 },
});
