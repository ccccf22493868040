// What an Application and its objects say about how they are synced.
// Follows gitops-engine/pkg/sync/{common/types,syncwaves/waves}.go and `IsDeletionConfirmed` in
// pkg/apis/application/v1alpha1/types.go of Argo CD 3.4.3.
import { at, isRecord, type JsonObject, textsAt } from '../../model/json.ts';
import { annotationOf, type KubeObject } from '../../model/object.ts';
import { ARGO_PREFIX } from './kinds.ts';

export const optionsOn = (object: KubeObject | undefined): string[] =>
  annotationOf(object, `${ARGO_PREFIX}sync-options`)
    ?.split(',')
    .map((option) => option.trim()) ?? [];

export const syncOptionsOf = (application: KubeObject): string[] =>
  textsAt(application, 'spec', 'syncPolicy', 'syncOptions');

/** Undefined if a person has to start each sync. */
export function automationOf(application: KubeObject): JsonObject | undefined {
  const automated = at(application, 'spec', 'syncPolicy', 'automated');
  return isRecord(automated) && automated.enabled !== false ? automated : undefined;
}

export const waveOf = (object: KubeObject | undefined): number =>
  [`${ARGO_PREFIX}sync-wave`, 'helm.sh/hook-weight']
    .map((key) => Number(annotationOf(object, key)))
    .find(Number.isInteger) ?? 0;

/** The `Prune=` or `Delete=` option that spares a live object. The object's own goes before the Application's. */
export function sparingOption(
  live: KubeObject | undefined,
  application: KubeObject,
  verb: 'Prune' | 'Delete',
): string | undefined {
  const option = [...optionsOn(live), ...syncOptionsOf(application)].find((each) =>
    each.startsWith(`${verb}=`),
  );
  // An approval counts only if it is dated after the start of the sync or the deletion, which is still to come.
  const isApproved =
    Date.parse(annotationOf(application, `${ARGO_PREFIX}deletion-approved`) ?? '') > Date.now();
  return option === `${verb}=false` || (option === `${verb}=confirm` && !isApproved) ? option : undefined;
}
