// Only its CRD says whether a kind has namespaces, and no catalogue of schemas records that. This is the best guess.
import { groupBy, unique } from '../../model/collections.ts';
import type { GroupKind } from '../../model/identity.ts';

/** Where a manifest puts its object. */
export interface Placement {
  readonly name: string;
  /** Its own, or else its app's. Empty if neither has one. */
  readonly namespace: string;
}

/**
 * The cluster-scoped kinds of well-known groups, apart from those that `CLUSTER_NAME` finds. `*` stands for all of a
 * group's kinds. Every other kind of these groups has namespaces.
 */
const CLUSTER_KINDS: readonly (readonly [group: RegExp, kinds: string])[] = [
  [/\.toolkit\.fluxcd\.io$|^fluxcd\.controlplane\.io$|^argoproj\.io$/, ''],
  [/^(?:acme\.)?cert-manager\.io$|external-secrets\.io$|^bitnami\.com$|^monitoring\.coreos\.com$/, ''],
  [/^gateway\.(?:networking\.k8s|envoyproxy)\.io$|^traefik\.(?:io|containo\.us)$|\.istio\.io$/, ''],
  [/^keda\.sh$|^postgresql\.cnpg\.io$|^metallb\.io$|^velero\.io$|^volsync\.backube$|^ceph\.rook\.io$/, ''],
  [/^trust\.cert-manager\.io$/, 'Bundle'],
  [/^policy\.cert-manager\.io$/, '*'],
  [
    /^cilium\.io$/,
    `CiliumBGPAdvertisement CiliumBGPClusterConfig CiliumBGPNodeConfig CiliumBGPNodeConfigOverride CiliumBGPPeerConfig
    CiliumBGPPeeringPolicy CiliumCIDRGroup CiliumEgressGatewayPolicy CiliumIdentity CiliumL2AnnouncementPolicy
    CiliumLoadBalancerIPPool CiliumNode CiliumPodIPPool TracingPolicy`,
  ],
  [
    /projectcalico\.org$/,
    `BGPConfiguration BGPFilter BGPPeer FelixConfiguration GlobalNetworkPolicy GlobalNetworkSet HostEndpoint IPPool
    IPReservation KubeControllersConfiguration Tier`,
  ],
  [/^kyverno\.io$/, 'GlobalContextEntry'],
  [
    /^policies\.kyverno\.io$/,
    'DeletingPolicy GeneratingPolicy ImageValidatingPolicy MutatingPolicy ValidatingPolicy',
  ],
  [/^(?:constraints|templates|mutations|expansion|externaldata)\.gatekeeper\.sh$/, '*'],
  [/^snapshot\.storage\.k8s\.io$/, 'VolumeSnapshotContent'],
  [/^policy\.networking\.k8s\.io$|^karpenter\.(?:sh|k8s\.aws|azure\.com)$|^operator\.tigera\.io$/, '*'],
  [
    /^kueue\.x-k8s\.io$/,
    'AdmissionCheck Cohort MultiKueueCluster MultiKueueConfig ProvisioningRequestConfig ResourceFlavor Topology',
  ],
  [/^nfd\.k8s-sigs\.io$/, 'NodeFeatureRule'],
  [/^tailscale\.com$/, 'Connector DNSConfig ProxyGroup Recorder'],
  [/^capsule\.clastix\.io$/, 'CapsuleConfiguration GlobalTenantResource Tenant'],
  [
    /^deviceplugin\.intel\.com$|^operator\.tekton\.dev$|^(?:config|console|user|machineconfiguration)\.openshift\.io$/,
    '*',
  ],
  [/^security\.openshift\.io$/, 'SecurityContextConstraints'],
  [/^project\.openshift\.io$/, 'Project'],
  // Crossplane 2 has a namespaced copy of each provider's group, with ".m." in its name.
  [/(?:^|\.)m\.(?:upbound|crossplane)\.io$/, ''],
  [/\.(?:upbound|crossplane)\.io$/, '*'],
];

/** By convention, as in ClusterIssuer, AWSPCAClusterIssuer, CiliumClusterwideNetworkPolicy and GatewayClass. */
const CLUSTER_NAME = /^Cluster[A-Z]|Cluster(?:wide|Issuer$)|[a-z\d]Class$/;

/** These name a cluster that they are about, and have namespaces all the same. */
const MANAGES_CLUSTERS =
  /cluster\.x-k8s\.io$|^(?:hive|logging|observability)\.openshift\.io$|^operators\.coreos\.com$|^logging\.banzaicloud\.io$|\.cattle\.io$/;

/** `revisions` has the placements of its objects at the base, and those in the branch. */
export function guessIsNamespaced(
  { group, kind }: GroupKind,
  revisions: readonly (readonly Placement[])[],
): boolean {
  const known = CLUSTER_KINDS.find(([pattern]) => pattern.test(group))?.[1].split(/\s+/);
  const soundsClusterWide = CLUSTER_NAME.test(kind) && !MANAGES_CLUSTERS.test(group);
  if (known) return !(soundsClusterWide || known.includes('*') || known.includes(kind));

  // Without namespaces, these would be one object that is given twice.
  const repeatsName = revisions.some((placements) =>
    [...groupBy(placements, ({ name }) => name).values()].some(
      (namesakes) => unique(namesakes.map(({ namespace }) => namespace).filter(Boolean)).length > 1,
    ),
  );
  // That a manifest has a namespace proves nothing: kustomize gives one to every kind that it does not know.
  return repeatsName || !(soundsClusterWide || revisions.flat().some(({ namespace }) => !namespace));
}
