import type { ObjectId } from '../model/identity.ts';
import { annotationOf, type KubeObject } from '../model/object.ts';

export const DEPENDS_ON = 'config.kubernetes.io/depends-on';

/** `GROUP/namespaces/NAMESPACE/KIND/NAME`, or `GROUP/KIND/NAME` for a cluster-scoped object. */
const REFERENCE = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/;

export interface Dependencies {
  readonly ids: readonly ObjectId[];
  /** References that could not be read. */
  readonly malformed: readonly string[];
}

export function declaredDependencies(object: KubeObject | undefined): Dependencies {
  const references =
    annotationOf(object, DEPENDS_ON)
      ?.split(',')
      .map((reference) => reference.trim()) ?? [];
  const ids = references.flatMap((reference) => {
    const [, group = '', namespace = '', kind, name] = REFERENCE.exec(reference) ?? [];
    return kind && name ? [{ group, kind, namespace, name }] : [];
  });
  return { ids, malformed: references.filter((reference) => !REFERENCE.test(reference)) };
}
