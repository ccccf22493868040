import type { GroupKind, ObjectId } from './identity.ts';
import type { KubeObject } from './object.ts';

/** `unknown` is for what could not be read. It never means absent. */
export type Found<T> =
  | { readonly state: 'found'; readonly value: T }
  | { readonly state: 'absent' }
  | { readonly state: 'unknown'; readonly why: string };

/** Read access to a cluster, as it is or as it will be. A kind that the cluster lacks is absent. */
export interface Lookup {
  get(id: ObjectId): Promise<Found<KubeObject>>;
  /** An empty namespace means all of them. */
  list(
    kind: GroupKind,
    namespace: string,
    options?: { readonly metadataOnly?: boolean },
  ): Promise<Found<readonly KubeObject[]>>;
  /** The kinds of object that go when their namespace does. */
  readonly namespacedKinds: readonly GroupKind[];
}

export const ABSENT = { state: 'absent' } as const;
export const foundOrAbsent = <T>(value: T | undefined): Found<T> =>
  value === undefined ? ABSENT : { state: 'found', value };
export const foundValue = <T>(found: Found<T>): T | undefined =>
  found.state === 'found' ? found.value : undefined;
