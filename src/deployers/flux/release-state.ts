// How helm-controller names a release, and decides whether to upgrade it, reinstall it or do nothing.
// Follows internal/reconcile/state.go and internal/action/verify.go of helm-controller 1.5.5.
import { createHash } from 'node:crypto';

import type { Address } from '../../cluster/paths.ts';
import { idOf } from '../../model/identity.ts';
import {
  at,
  isEqual,
  type Json,
  type JsonObject,
  listAt,
  textAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { annotationOf, type KubeObject } from '../../model/object.ts';
import { fromTop } from '../../sources/tree.ts';
import type { Controller } from './controllers.ts';

const LONGEST_NAME = 53;

export interface ReleaseNames extends JsonObject {
  readonly name: string;
  readonly namespace: string;
  readonly storageNamespace: string;
}

export function releaseNamesOf(release: KubeObject): ReleaseNames {
  const [id, target] = [idOf(release), textAt(release, 'spec', 'targetNamespace')];
  const name = textAt(release, 'spec', 'releaseName') || (target ? `${target}-${id.name}` : id.name);
  return {
    name:
      name.length > LONGEST_NAME
        ? `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`
        : name,
    namespace: target || id.namespace,
    storageNamespace: textAt(release, 'spec', 'storageNamespace') || id.namespace,
  };
}

/** Its status knows what was released last, which its spec may have moved on from. */
export function releasedNamesOf(live: KubeObject): ReleaseNames {
  const [spec, [last]] = [releaseNamesOf(live), listAt(live, 'status', 'history')];
  return {
    name: textAt(last, 'name') ?? spec.name,
    namespace: textAt(last, 'namespace') ?? spec.namespace,
    storageNamespace: textAt(live, 'status', 'storageNamespace') ?? spec.storageNamespace,
  };
}

export const storageFor = ({ name, storageNamespace }: ReleaseNames): Address => ({
  name,
  namespace: storageNamespace,
});

/** All that the controller compares. Nothing else in a HelmRelease, a chart or the cluster leads to an upgrade. */
export interface ReleaseRecord extends JsonObject {
  readonly names: ReleaseNames;
  readonly chart: string;
  readonly version: string;
  readonly values: JsonObject;
  readonly settings: Json;
  /** The last request for a forced upgrade. Each acts once. */
  readonly forcedAt?: string;
}

/** `flux reconcile --force` sets both annotations to the time, and leaves them there. */
export function forceRequestOf(release: KubeObject | undefined): string | undefined {
  const time = annotationOf(release, 'reconcile.fluxcd.io/forceAt');
  return time === annotationOf(release, 'reconcile.fluxcd.io/requestedAt') ? time : undefined;
}

/** `values.yaml` alone counts as no list at all. */
export function valuesFilesIn(chartSpec: Json | undefined): string[] {
  const paths = textsAt(chartSpec, 'valuesFiles');
  return isEqual(paths.map(fromTop), ['values.yaml']) ? [] : paths;
}

export const releaseSettingsOf = (release: KubeObject): Json =>
  [
    at(release, 'spec', 'postRenderers'),
    at(release, 'spec', 'commonMetadata'),
    valuesFilesIn(at(release, 'spec', 'chart', 'spec')),
  ].map((part) => part ?? null);

export function stepFor(
  wanted: ReleaseRecord,
  deployed: ReleaseRecord,
  release: KubeObject,
): 'nothing' | 'upgrade' | 'reinstall' {
  const keepsRelease = textAt(release, 'spec', 'upgrade', 'chartNameChangeStrategy') === 'InPlaceUpdate';
  if (!isEqual(wanted.names, deployed.names) || (wanted.chart !== deployed.chart && !keepsRelease))
    return 'reinstall';
  const isForced = wanted.forcedAt !== undefined && wanted.forcedAt !== deployed.forcedAt;
  return !isForced && isEqual(without(wanted, 'forcedAt'), without(deployed, 'forcedAt'))
    ? 'nothing'
    : 'upgrade';
}

/** How the controller applies a release that does not say. From 1.5 on it is built on Helm 4, and can apply server-side. */
export type ApplyDefault = 'always-client-side' | 'client-side' | 'server-side';

export const applyDefaultOf = (controller: Controller): ApplyDefault =>
  !controller.isAtLeast(1, 5)
    ? 'always-client-side'
    : controller.gate('UseHelm3Defaults')
      ? 'client-side'
      : 'server-side';

/** `wasServerSide` is undefined for an install. */
export function usesServerSide(
  release: KubeObject,
  byDefault: ApplyDefault,
  wasServerSide: boolean | undefined,
): boolean {
  if (byDefault === 'always-client-side') return false;
  if (wasServerSide === undefined)
    return (at(release, 'spec', 'install', 'serverSideApply') ?? byDefault === 'server-side') === true;
  const choice = textAt(release, 'spec', 'upgrade', 'serverSideApply');
  return choice === 'enabled' || (choice !== 'disabled' && wasServerSide);
}
