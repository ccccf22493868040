// What an object refers to by name.
import { idOf, isKind, named, type ObjectId, type Resource } from '../model/identity.ts';
import { at, type Json, type JsonObject, listAt, numberAt, textAt } from '../model/json.ts';
import {
  PVC,
  CONFIG_MAP,
  INGRESS,
  PRIORITY_CLASS,
  SECRET,
  SERVICE,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../model/kinds.ts';
import type { KubeObject } from '../model/object.ts';
import { serviceAccountOf, containersOf, podTemplateOf } from '../model/workloads.ts';
import {
  LISTENER,
  LISTENER_CLASS,
  LISTENER_CLASS_ANNOTATION,
  LISTENER_STORAGE,
  SECRET_STORAGE,
} from './stackable.ts';

export interface ObjectReference {
  readonly id: ObjectId;
  /** How it is used. A pod reads `env` and `subPath` once, when a container starts. */
  readonly use: 'env' | 'subPath' | 'volume' | 'other';
  /** Such as `volume "data"`. */
  readonly place: string;
  /** The keys of a ConfigMap or Secret that are used; absent for all. */
  readonly keys?: readonly string[];
  /** Whether a missing key stops the pod. A subPath names a key without needing it. */
  readonly needsKeys?: boolean;
  readonly optional: boolean;
}

type Draft = Omit<ObjectReference, 'id' | 'optional'> & {
  readonly kind: Resource;
  readonly name: string | undefined;
  readonly from?: Json;
};

function inContainer(container: Json): Draft[] {
  const place = `container "${textAt(container, 'name')}"`;
  const source = (from: Json | undefined, kind: Resource): Draft => {
    const key = textAt(from, 'key');
    return {
      kind,
      name: textAt(from, 'name'),
      from,
      use: 'env',
      place,
      keys: key === undefined ? undefined : [key],
      needsKeys: true,
    };
  };
  return [
    ...listAt(container, 'env').flatMap((entry) => [
      source(at(entry, 'valueFrom', 'configMapKeyRef'), CONFIG_MAP),
      source(at(entry, 'valueFrom', 'secretKeyRef'), SECRET),
    ]),
    ...listAt(container, 'envFrom').flatMap((entry) => [
      source(at(entry, 'configMapRef'), CONFIG_MAP),
      source(at(entry, 'secretRef'), SECRET),
    ]),
  ];
}

function inVolume(volume: Json, mounts: readonly Json[]): Draft[] {
  const place = `volume "${textAt(volume, 'name')}"`;
  const subPaths = mounts
    .filter(
      (mount) =>
        at(mount, 'name') === at(volume, 'name') && (at(mount, 'subPath') || at(mount, 'subPathExpr')),
    )
    .map((mount) => textAt(mount, 'subPath'));
  const source = (from: Json | undefined, kind: Resource): Draft[] => {
    const [name, items] = [textAt(from, 'name') ?? textAt(from, 'secretName'), listAt(from, 'items')];
    const keysOf = (chosen: readonly Json[]): string[] => chosen.map((item) => textAt(item, 'key') ?? '');
    const keys = items.length > 0 ? keysOf(items) : undefined;
    const keysAt = (path: string | undefined): readonly string[] | undefined =>
      path === undefined
        ? keys
        : keys
          ? keysOf(items.filter((item) => `${textAt(item, 'path')}/`.startsWith(`${path}/`)))
          : [path];
    return [
      { kind, name, from, use: 'volume', place, keys, needsKeys: true },
      ...subPaths.map((path): Draft => ({ kind, name, from, use: 'subPath', place, keys: keysAt(path) })),
    ];
  };
  return [
    ...[volume, ...listAt(volume, 'projected', 'sources')].flatMap((owner) => [
      ...source(at(owner, 'configMap'), CONFIG_MAP),
      ...source(at(owner, 'secret'), SECRET),
    ]),
    { kind: PVC, name: textAt(volume, 'persistentVolumeClaim', 'claimName'), use: 'volume', place },
    { kind: SECRET, name: textAt(volume, 'csi', 'nodePublishSecretRef', 'name'), use: 'other', place },
    ...inClaim(at(volume, 'ephemeral', 'volumeClaimTemplate'), place),
  ];
}

/** Stackable's own classes come with its operators, and are followed by their annotations instead. */
function inClaim(claim: Json | undefined, place: string): Draft[] {
  const name = textAt(claim, 'spec', 'storageClassName');
  return [
    {
      kind: STORAGE_CLASS,
      name: name === LISTENER_STORAGE || name === SECRET_STORAGE ? undefined : name,
      use: 'other',
      place,
    },
    {
      kind: LISTENER_CLASS,
      name: textAt(claim, 'metadata', 'annotations', LISTENER_CLASS_ANNOTATION),
      use: 'other',
      place,
    },
  ];
}

const pullSecrets = (owner: Json | undefined): Draft[] =>
  listAt(owner, 'imagePullSecrets').map((entry) => ({
    kind: SECRET,
    name: textAt(entry, 'name'),
    use: 'other',
    place: 'imagePullSecrets',
  }));

function inTemplate(template: JsonObject, claimTemplates: readonly Json[]): Draft[] {
  const containers = containersOf(template);
  const mounts = containers.flatMap((container) => listAt(container, 'volumeMounts'));
  // A StatefulSet's claim template takes the place of a volume with its name.
  const replaced = claimTemplates.map((claim) => textAt(claim, 'metadata', 'name'));
  return [
    ...containers.flatMap(inContainer),
    ...listAt(template, 'spec', 'volumes')
      .filter((volume) => !replaced.includes(textAt(volume, 'name')))
      .flatMap((volume) => inVolume(volume, mounts)),
    ...claimTemplates.flatMap((claim) => inClaim(claim, `volume "${textAt(claim, 'metadata', 'name')}"`)),
    ...pullSecrets(template.spec),
    { kind: SERVICE_ACCOUNT, name: serviceAccountOf(template), use: 'other', place: 'serviceAccountName' },
    {
      kind: PRIORITY_CLASS,
      name: textAt(template, 'spec', 'priorityClassName'),
      use: 'other',
      place: 'priorityClassName',
    },
  ];
}

function inIngress(ingress: KubeObject): Draft[] {
  const backends = [
    at(ingress, 'spec', 'defaultBackend'),
    ...listAt(ingress, 'spec', 'rules')
      .flatMap((rule) => listAt(rule, 'http', 'paths'))
      .map((path) => at(path, 'backend')),
  ];
  // For AWS's controller, this port name makes the "Service" the name of an annotation.
  const real = backends.filter((backend) => textAt(backend, 'service', 'port', 'name') !== 'use-annotation');
  return real.map((backend) => ({
    kind: SERVICE,
    name: textAt(backend, 'service', 'name'),
    use: 'other',
    place: 'a backend',
  }));
}

function draftsOf(object: KubeObject): Draft[] {
  const [id, template] = [idOf(object), podTemplateOf(object)];
  if (template) return inTemplate(template, claimTemplatesOf(object));
  if (isKind(id, INGRESS)) return inIngress(object);
  if (isKind(id, SERVICE_ACCOUNT)) return pullSecrets(object);
  if (isKind(id, LISTENER))
    return [
      { kind: LISTENER_CLASS, name: textAt(object, 'spec', 'className'), use: 'other', place: 'className' },
    ];
  return isKind(id, PVC) ? inClaim(object, 'the claim') : [];
}

export const claimTemplatesOf = (object: KubeObject): readonly Json[] =>
  listAt(object, 'spec', 'volumeClaimTemplates');

export const referencesOf = (object: KubeObject): ObjectReference[] =>
  draftsOf(object).flatMap(({ kind, name, from, ...rest }) =>
    name
      ? [
          {
            id: named(kind, kind.namespaced ? (object.metadata.namespace ?? '') : '', name),
            optional: at(from, 'optional') === true,
            ...rest,
          },
        ]
      : [],
  );

/** A StatefulSet's claims are named `TEMPLATE-STATEFULSET-ORDINAL`. These are the names without the ordinal. */
export const claimStemsOf = (statefulSet: KubeObject): string[] =>
  claimTemplatesOf(statefulSet).map(
    (template) => `${textAt(template, 'metadata', 'name')}-${statefulSet.metadata.name}`,
  );

export const stemOfClaim = (name: string): string => name.replace(/-\d+$/, '');

/** Whether a claim is one that this StatefulSet makes for one of its pods. */
export function makesClaim(statefulSet: KubeObject, claim: string): boolean {
  const [first, replicas] = [
    numberAt(statefulSet, 'spec', 'ordinals', 'start') ?? 0,
    numberAt(statefulSet, 'spec', 'replicas') ?? 1,
  ];
  const ordinal = Number(/-(\d+)$/.exec(claim)?.[1]);
  return (
    claimStemsOf(statefulSet).includes(stemOfClaim(claim)) && ordinal >= first && ordinal < first + replicas
  );
}
