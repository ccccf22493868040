// Finds the field behind a rejection as immutable: the server often names a whole `spec` for one changed field.
import { changesBetween } from '../../objects/diff/changes.ts';
import { normalise } from '../../objects/diff/normalise.ts';
import { KNOWN_AFTER_APPLY } from '../../model/action.ts';
import { unique } from '../../model/collections.ts';
import { idOf, isKind, kindKey, type ObjectId } from '../../model/identity.ts';
import { CRD, NAMESPACE, PV, PVC } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';

/** What may change, under the fields that the server names too widely. */
const MUTABLE: Readonly<Record<string, RegExp>> = {
  'StatefulSet.apps':
    /^spec\.(?:replicas|ordinals|template|updateStrategy|persistentVolumeClaimRetentionPolicy|minReadySeconds|revisionHistoryLimit)\b/,
  Pod: /^spec\.(?:(?:initC|c)ontainers\[[^\]]*\]\.image|activeDeadlineSeconds)$/,
  PersistentVolumeClaim: /^spec\.(?:resources\.requests|volumeAttributesClassName)\b/,
};

/** Deleting one of these destroys more than the object. */
export const isIrreplaceable = (id: ObjectId): boolean =>
  [NAMESPACE, CRD, PV, PVC].some((kind) => isKind(id, kind));

const bare = (path: string): string => `${path.replace(/\[[^\]]*\]/g, '').toLowerCase()}.`;
const isRelated = (a: string, b: string): boolean =>
  bare(a).startsWith(bare(b)) || bare(b).startsWith(bare(a));

/**
 * The exact paths behind `named`. A fresh object has the defaults that a local merge lacks, and a local merge has the
 * controllers' fields that a fresh object lacks, so only what both change counts.
 */
export function changedImmutables(
  named: readonly string[],
  live: KubeObject,
  merged: KubeObject,
  fresh: KubeObject | undefined,
): string[] {
  const pathsTo = (object: KubeObject): string[] =>
    changesBetween(normalise(live), normalise(object))
      .filter(({ after }) => after !== KNOWN_AFTER_APPLY)
      .map(({ path }) => path);
  const asked = pathsTo(merged);
  const shapes = unique(
    asked.map((path) =>
      bare(path)
        .slice(0, -1)
        .replace(/^((?:binary)?data)\..*/, '$1'),
    ),
  );
  const changed = (
    fresh ? pathsTo(fresh).filter((path) => shapes.some((other) => isRelated(path, other))) : asked
  ).filter((path) => !MUTABLE[kindKey(idOf(live))]?.test(path));
  return unique(
    named.flatMap((field) => {
      const exact = changed.filter((path) => isRelated(path, field));
      return exact.length > 0 ? exact : [field];
    }),
  );
}
