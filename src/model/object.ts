import type { Finding } from './finding.ts';
import {
  at,
  isEmpty,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  setAt,
  type Step,
  textAt,
  without,
} from './json.ts';

/** Labels and annotations are left untyped: a manifest can hold anything there until the server has seen it. */
export interface Metadata extends JsonObject {
  readonly name?: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly deletionTimestamp?: string;
}

export interface KubeObject extends JsonObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Metadata;
}

export interface Source {
  readonly file: string;
  readonly line: number;
}

export interface Manifest {
  readonly object: KubeObject;
  readonly source: Source;
  /** For a chart's object, its file within the chart. */
  readonly template?: string;
  /** Why the deployer may send something else than this, as a sentence. */
  readonly unverifiedReason?: string;
  /** The places of values that only stand in for what the deployer will have. */
  readonly unknownFields?: readonly (readonly Step[])[];
  /** The places of values that were made from a Secret's. */
  readonly hiddenFields?: readonly (readonly Step[])[];
  /** Its name is not known either, and matches this. */
  readonly namePattern?: string;
  /** The object as it is with other stand-ins, and with decoys for the Secrets' values. What is rendered from it needs both. */
  readonly variants?: { readonly other?: KubeObject; readonly decoy?: KubeObject };
  /**
   * The deployer provides it on the side, and it is no member: only `if-absent` from the cluster, like a Namespace that is
   * created on demand, or `if-unclaimed` by another app, like a chart's CRD.
   */
  readonly implied?: 'if-absent' | 'if-unclaimed';
  /** For a hook, when it runs, such as `PreSync` or `post-upgrade`. */
  readonly phases?: readonly string[];
  /** What the renderer has to say about it. */
  readonly findings?: readonly Finding[];
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const LOCAL_CONFIG = 'config.kubernetes.io/local-config';
export const MUTATION = 'config.kubernetes.io/apply-time-mutation';
export const OWNER_ANNOTATION = 'config.k8s.io/owning-inventory';
export const ID_LABEL = 'cli-utils.sigs.k8s.io/inventory-id';

export const describeSource = (source: Source): string => `${source.file}:${source.line}`;

export const isKubeObject = (value: unknown): value is KubeObject =>
  isRecord(value) &&
  typeof value.apiVersion === 'string' &&
  typeof value.kind === 'string' &&
  isRecord(value.metadata);

export const annotationOf = (object: JsonObject | undefined, key: string): string | undefined =>
  textAt(object, 'metadata', 'annotations', key);

export const labelOf = (object: JsonObject | undefined, key: string): string | undefined =>
  textAt(object, 'metadata', 'labels', key);

export const withMetadata = (object: KubeObject, fields: Metadata): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, ...fields },
});

/** Adds labels or annotations. A malformed map is left for the server to refuse, not papered over. */
export function withMarks(object: KubeObject, map: 'labels' | 'annotations', marks: JsonObject): KubeObject {
  const existing = at(object, 'metadata', map) ?? {};
  return isRecord(existing) ? setAt(object, ['metadata', map], { ...existing, ...marks }) : object;
}

/** Go reads a label or annotation without a value as an empty string. */
export const withTextMarks = (object: KubeObject, map: 'labels' | 'annotations'): KubeObject =>
  Object.values(recordAt(object, 'metadata', map)).includes(null)
    ? withMarks(
        object,
        map,
        mapValues(recordAt(object, 'metadata', map), (value) => value ?? ''),
      )
    : object;

/** Removes labels or annotations, and the map too if that leaves it empty. */
export function withoutMarks(
  object: KubeObject,
  map: 'labels' | 'annotations',
  keys: readonly string[],
): KubeObject {
  if (keys.every((key) => at(object, 'metadata', map, key) === undefined)) return object;
  const rest = without(recordAt(object, 'metadata', map), ...keys);
  return setAt(object, ['metadata', map], isEmpty(rest) ? undefined : rest);
}

export const conditionOf = (object: KubeObject | undefined, type: string): Json | undefined =>
  listAt(object, 'status', 'conditions').find((condition) => textAt(condition, 'type') === type);
