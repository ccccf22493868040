// What an object refers to by name.
import { indexBy } from '../../model/collections.ts';
import {
  type GroupKind,
  idOf,
  isKind,
  keyOf,
  kindKey,
  named,
  type ObjectId,
  type Resource,
  splitApiVersion,
} from '../../model/identity.ts';
import { at, type Json, type JsonObject, listAt, numberAt, textAt } from '../../model/json.ts';
import {
  CONFIG_MAP,
  isBuiltInGroup,
  PVC,
  SECRET,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
} from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { containersOf, podTemplateOf, serviceAccountOf } from '../../model/workloads.ts';
import {
  LISTENER,
  LISTENER_CLASS,
  LISTENER_CLASS_ANNOTATION,
  LISTENER_STORAGE,
  SECRET_CLASS,
  SECRET_STORAGE,
} from './stackable.ts';
import { REFERENCE_TABLE, type ReferenceRow, type Target, TEMPLATE_TABLE } from './table.ts';
import { WORKLOAD_KINDS } from './workloads.ts';

export interface ObjectReference {
  readonly id: ObjectId;
  /** How it is used. A pod reads `env` and `subPath` once, when a container starts. */
  readonly use: 'env' | 'subPath' | 'volume' | 'other';
  /** Such as `volume "data"`. */
  readonly place: string;
  /** The keys of a ConfigMap or Secret, the ports of a Service or the listeners of a Gateway that are used; absent for all. */
  readonly keys?: readonly string[];
  /** Whether a missing key stops the pod. A subPath names a key without needing it. */
  readonly needsKeys?: boolean;
  readonly optional: boolean;
}

type Draft = Omit<ObjectReference, 'id' | 'optional'> & {
  readonly kind: Target;
  readonly namespace?: string;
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

const valuesAt = (root: Json, path: string): Json[] =>
  path.split('.').reduce<Json[]>((values, key) => values.flatMap((value) => at(value, key) ?? []), [root]);

function targetOf({ to, isOpen }: Omit<ReferenceRow, 'from'>, reference: Json): Target | undefined {
  const [kind = to[0].kind, apiVersion] = [textAt(reference, 'kind'), textAt(reference, 'apiVersion')];
  const group =
    textAt(reference, 'group') ??
    textAt(reference, 'apiGroup') ??
    (apiVersion ? splitApiVersion(apiVersion).group : undefined);
  const listed = to.find((target) => target.kind === kind && target.group === (group ?? target.group));
  return listed ?? (isOpen ? { group: group ?? '', kind, namespaced: true } : undefined);
}

const byRow = (row: Omit<ReferenceRow, 'from'>, root: Json): Draft[] =>
  valuesAt(root, row.path).flatMap((reference) => {
    const [kind, keys] = [
      targetOf(row, reference),
      row.keys?.flatMap((path) => valuesAt(reference, path)).map(String),
    ];
    if (!kind || row.unless?.(reference)) return [];
    const namespace = row.crosses ? textAt(reference, 'namespace') : undefined;
    return [
      {
        kind,
        name: textAt(reference) ?? textAt(reference, 'name'),
        namespace,
        use: 'other',
        place: row.place,
        ...(keys && { keys, needsKeys: true }),
      },
    ];
  });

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
    { kind: SERVICE_ACCOUNT, name: serviceAccountOf(template), use: 'other', place: 'serviceAccountName' },
    ...TEMPLATE_TABLE.flatMap((row) => byRow(row, template)),
  ];
}

function draftsOf(object: KubeObject): Draft[] {
  const [id, template] = [idOf(object), podTemplateOf(object)];
  if (template) return inTemplate(template, claimTemplatesOf(object));
  if (isKind(id, PVC)) return inClaim(object, 'the claim');
  return REFERENCE_TABLE.filter(({ from }) => from.some((kind) => isKind(id, kind))).flatMap((row) =>
    byRow(row, object),
  );
}

const OF_CLAIMS: readonly GroupKind[] = [STORAGE_CLASS, LISTENER_CLASS];
const OF_TEMPLATES: readonly GroupKind[] = [
  ...[CONFIG_MAP, SECRET, SERVICE_ACCOUNT, PVC, LISTENER, SECRET_CLASS],
  ...OF_CLAIMS,
  ...TEMPLATE_TABLE.flatMap(({ to }) => to),
];

/** The kinds that can refer to this one, and whether they can from another namespace. */
export function referrersOf(target: GroupKind): { kind: GroupKind; crosses: boolean }[] {
  const has = (kinds: readonly GroupKind[]): boolean => kinds.some((kind) => isKind(kind, target));
  const rows = REFERENCE_TABLE.filter(
    ({ to, isOpen }) => has(to) || (isOpen && !isBuiltInGroup(target.group)),
  );
  const all = [
    ...[...(has(OF_TEMPLATES) ? WORKLOAD_KINDS : []), ...(has(OF_CLAIMS) ? [PVC] : [])].map((kind) => ({
      kind,
      crosses: false,
    })),
    ...rows.flatMap(({ from, crosses = false }) => from.map((kind) => ({ kind, crosses }))),
  ];
  return [...indexBy(all, ({ kind }) => kindKey(kind)).values()];
}

export const claimTemplatesOf = (object: KubeObject): readonly Json[] =>
  listAt(object, 'spec', 'volumeClaimTemplates');

export const referencesOf = (object: KubeObject): ObjectReference[] =>
  draftsOf(object).flatMap(({ kind, name, namespace, from, ...rest }) =>
    name
      ? [
          {
            id: named(kind, kind.namespaced ? (namespace ?? object.metadata.namespace ?? '') : '', name),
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

/** The references that the earlier version did not have in just this way. */
export function newReferences(earlier: KubeObject | undefined, later: KubeObject): ObjectReference[] {
  const keyFor = ({ id, keys, optional }: ObjectReference): string =>
    `${keyOf(id)} ${optional} ${keys?.join()}`;
  const known = new Set((earlier ? referencesOf(earlier) : []).map(keyFor));
  return referencesOf(later).filter((reference) => !known.has(keyFor(reference)));
}
