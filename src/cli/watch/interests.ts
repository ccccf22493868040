// Decides what to watch so that a plan stays current.

import { isPathSegment } from '../../cluster/paths.ts';
import { groupBy, unique } from '../../model/collections.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { apiVersionOf, isKind, type ObjectId, type Resource } from '../../model/identity.ts';
import { CRD, isBuiltInGroup, NAMESPACE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { InventorySource } from '../../plan/rules.ts';

/** One collection to watch. */
export interface Interest extends Omit<InventorySource, 'name'> {
  /** The objects that count. For CRDs these are API groups. Without it, all that the selector lets through. */
  readonly names?: ReadonlySet<string>;
  /** Beyond the package, so that an identity may well lack the right to watch it. */
  readonly optional?: boolean;
  /** A change means that the inventory has to be read again. */
  readonly holdsInventory?: boolean;
}

export const scopeOf = ({ resource, namespace, labelSelector = '', holdsInventory }: Interest): string =>
  [apiVersionOf(resource), resource.kind, namespace, labelSelector, holdsInventory].join(' ');

export const counts = ({ resource, names }: Interest, object: KubeObject): boolean =>
  !names ||
  names.has(object.metadata.name ?? '') ||
  (isKind(resource, CRD) && names.has(kindDefinedBy(object).group));

/** `objects` are the package's and the inventory's, each with the resource that serves it today, if any does. */
export function interestsIn(
  objects: readonly { readonly id: ObjectId; readonly resource?: Resource }[],
  sources: readonly InventorySource[],
): Interest[] {
  const ids = objects.map(({ id }) => id);
  const context = [
    ...unique([...ids, ...sources].map(({ namespace }) => namespace))
      .filter(Boolean)
      .map((name) => ({ name, resource: NAMESPACE })),
    ...unique(ids.map(({ group }) => group))
      .filter((group) => !isBuiltInGroup(group))
      .map((name) => ({ name, resource: CRD })),
  ].map((entry) => ({ ...entry, namespace: '', optional: true }));
  const own = objects.flatMap(({ id, resource }) =>
    resource && resource.namespaced === (id.namespace !== '') && isPathSegment(id.namespace)
      ? [{ ...id, resource, optional: false }]
      : [],
  );
  const named = [...groupBy([...own, ...context], scopeOf).values()].map((group) => {
    const [{ resource, namespace, optional }] = group;
    return { resource, namespace, optional, names: new Set(group.map(({ name }) => name)) };
  });
  const inventory = sources.map(({ name, ...source }) => ({
    ...source,
    names: name ? new Set([name]) : undefined,
    holdsInventory: true,
  }));
  return [...named, ...inventory];
}
