// The rules of `helm upgrade --install`, and of `helm uninstall`.
// Follows pkg/action/{install,upgrade,uninstall}.go and pkg/kube/client.go of Helm 4.2.0.
import type { Address } from '../../cluster/paths.ts';
import { type GroupKind, idOf, isKind, type ObjectId, qualifiedName } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';
import {
  annotationOf,
  type KubeObject,
  labelOf,
  type Manifest,
  withMarks,
  withMetadata,
  withTextMarks,
} from '../../model/object.ts';
import { fixedOrder } from '../../plan/order.ts';
import { type DeployerRules, type Owner, withRules } from '../../plan/rules.ts';
import { serverSideRules } from '../../plan/server-side.ts';
import { leftAlone, pruneGuardsFor, refusedTakeover, replacesImmutable } from '../common-rules.ts';
import type { App } from '../deployer.ts';

const MANAGED_BY = 'app.kubernetes.io/managed-by';
const [RELEASE_NAME, RELEASE_NAMESPACE] = ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'];
const POLICY = 'helm.sh/resource-policy';

export interface ReleaseFacts extends Address {
  readonly isServerSide: boolean;
  /** Whether a CRD from `crds/` is written over one that exists. */
  readonly updatesCrds: boolean;
  /** The object's manifest in the deployed revision. */
  deployedAs(object: KubeObject): Manifest | undefined;
  /** It is from `crds/`, or a namespace that is created on demand. Those go first, and are no part of the release. */
  isImplied(id: ObjectId): boolean;
}

/** Other kinds follow these. */
const KIND_ORDER =
  `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
  ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler
  StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration`.split(
    /\s+/,
  );

export const rankInHelm = ({ kind }: GroupKind): number =>
  KIND_ORDER.includes(kind) ? KIND_ORDER.indexOf(kind) : KIND_ORDER.length;

export function helmRules(
  release: ReleaseFacts,
  { overrides, intent }: Pick<App, 'overrides' | 'intent'>,
): DeployerRules {
  const { namespace, name, isServerSide, updatesCrds, deployedAs, isImplied } = release;
  const isFromCrds = (object: KubeObject): boolean => isImplied(idOf(object));
  const { manager = 'helm', force = false, policy = 'strict' } = overrides;
  const base = serverSideRules('Helm', manager, force || !isServerSide);

  // Helm asks who owns an object only when it is new to the release.
  const ownerOf = (live: KubeObject): Owner => {
    const owner = {
      name: annotationOf(live, RELEASE_NAME) ?? '',
      namespace: annotationOf(live, RELEASE_NAMESPACE) ?? '',
    };
    const isNamed = qualifiedName(owner) === qualifiedName(release);
    if (deployedAs(live) || (isNamed && labelOf(live, MANAGED_BY) === 'Helm')) return { is: 'us' };
    return owner.name && !isNamed
      ? { is: 'other', name: `the Helm release ${qualifiedName(owner)}` }
      : { is: 'nobody' };
  };
  // An upgrade reads the policy from the live object, and an uninstall from the stored manifest.
  const keptBy = (live: KubeObject): string | undefined => {
    const value = annotationOf(intent === 'destroy' ? deployedAs(live)?.object : live, POLICY);
    return value === 'keep' || (intent === 'destroy' && value !== undefined)
      ? `${POLICY}: ${value}`
      : undefined;
  };
  return withRules(base, {
    mark: (object) =>
      isFromCrds(object)
        ? object
        : withMarks(
            withMarks(withTextMarks(withTextMarks(object, 'labels'), 'annotations'), 'labels', {
              [MANAGED_BY]: 'Helm',
            }),
            'annotations',
            { [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace },
          ),
    ownerOf,
    request(desired, live) {
      if (live && isFromCrds(desired))
        return updatesCrds && isKind(idOf(desired), CRD)
          ? base.request(desired, live)
          : leftAlone('Helm', 'crds/');
      const previous = withMetadata(deployedAs(desired)?.object ?? desired, {
        managedFields: desired.metadata.managedFields,
      });
      return (
        refusedTakeover('Helm', live && ownerOf(live), policy) ??
        (isServerSide ? base.request(desired, live) : { type: 'patch', manager, previous })
      );
    },
    update: { replaces: replacesImmutable(overrides), absorbedManagers: () => [] },
    traits: { sendsBookkeeping: true },
    awaitsCrd: isImplied,
    order: fixedOrder((id) => (isImplied(id) ? -1 : rankInHelm(id))),
    pruneGuards: pruneGuardsFor({ foreign: () => undefined, keptBy }, overrides),
  });
}
