// Objects as the API server keeps them in etcd. Written there, a copy keeps its uid, managedFields and status, and meets no admission.

import { randomUUID } from 'node:crypto';

import type { Address } from '../../cluster/paths.ts';
import { apiVersionOf, idOf, kindKey, qualifiedName, type Resource } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { type JsonObject, textAt } from '../../model/json.ts';
import { API_SERVICE, CRD, isBuiltInGroup } from '../../model/kinds.ts';
import { type KubeObject, withMetadata } from '../../model/object.ts';
import { type Etcd, toBase64 } from './etcd.ts';

/** Where a built-in kind is not stored under its plural. */
const FOLDERS: Readonly<Record<string, string>> = {
  Service: 'services/specs',
  Endpoints: 'services/endpoints',
  Node: 'minions',
  ReplicationController: 'controllers',
  'Ingress.networking.k8s.io': 'ingress',
  [kindKey(CRD)]: `${CRD.group}/${CRD.plural}`,
  [kindKey(API_SERVICE)]: `${API_SERVICE.group}/${API_SERVICE.plural}`,
};

export interface Copy {
  readonly resource: Resource;
  readonly object: KubeObject;
}

export const copiesOf = (resource: Resource, objects: readonly KubeObject[]): Copy[] =>
  objects.map((object) => ({ resource, object }));

function storageKey({ resource, object }: Copy): string {
  const { group, plural } = resource;
  const folder =
    textAt(FOLDERS, kindKey(resource)) ?? (isBuiltInGroup(group) ? plural : `${group}/${plural}`);
  return `/registry/${folder}/${qualifiedName(idOf(object))}`;
}

export const storeCopies = (etcd: Etcd, copies: readonly Copy[]): Promise<void> =>
  etcd.write(
    copies.map((copy) => ({
      key: toBase64(storageKey(copy)),
      value: toBase64(stringifyJson(withMetadata(copy.object, { resourceVersion: undefined }))),
    })),
  );

/** Stands for an object that exists or is taken to, and may not be read. */
export function placeholder(
  resource: Resource,
  { namespace, name }: Address,
  content: JsonObject = {},
): Copy {
  const metadata = { name, namespace: namespace || undefined, uid: randomUUID() };
  return {
    resource,
    object: { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata, ...content },
  };
}
