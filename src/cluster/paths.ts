// The API's URLs. Names are checked and encoded, so that no text in a manifest can steer a request.
import { UserError } from '../model/errors.ts';
import type { ObjectId, Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';

export type Address = Pick<ObjectId, 'namespace' | 'name'>;
export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** The server decodes %2F before it routes, so a name with a slash would address something else. */
export const isPathSegment = (name: string): boolean =>
  name !== '.' && name !== '..' && !/[/%\p{Surrogate}]/u.test(name);

function segment(text: string): string {
  if (text === '' || !isPathSegment(text))
    throw new UserError(`"${text}" cannot be the name of anything in Kubernetes.`);
  return encodeURIComponent(text);
}

export const groupPath = (group: string, version: string): string =>
  group ? `/apis/${segment(group)}/${segment(version)}` : `/api/${segment(version)}`;

export function collectionPath(resource: Resource, namespace: string): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${groupPath(resource.group, resource.version)}${scope}/${segment(resource.plural)}`;
}

export const objectPath = (resource: Resource, { namespace, name }: Address, subresource?: string): string =>
  `${collectionPath(resource, namespace)}/${segment(name)}${subresource ? `/${segment(subresource)}` : ''}`;

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value === undefined || value === '' ? [] : [`${key}=${encodeURIComponent(value)}`],
  );
  return pairs.length === 0 ? path : `${path}?${pairs.join('&')}`;
}

export const addressOf = ({ metadata }: KubeObject): Address => ({
  namespace: metadata.namespace ?? '',
  name: metadata.name ?? '',
});

/** One term of a field selector. */
export const fieldTerm = (field: string, value: string, sign: '=' | '!=' = '='): string =>
  `${field}${sign}${value.replace(/[\\,=]/g, '\\$&')}`;
