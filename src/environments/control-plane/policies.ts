// A running API server reloads its admission policies once a second, and nothing says when it has. So a policy of ours
// goes in last, and a request is repeated until that one has a say on it.
import { text } from 'node:stream/consumers';

import type { Cluster } from '../../cluster/cluster.ts';
import type { Success } from '../../cluster/failure.ts';
import { rejectionOf } from '../../cluster/rejection.ts';
import { required } from '../../cluster/required.ts';
import { apiVersionOf, type Resource } from '../../model/identity.ts';
import { textAt } from '../../model/json.ts';
import { POLICY, POLICY_BINDING } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import type { PlanningPlane } from './planning-plane.ts';
import { type Copy, placeholder, storeCopies } from './storage.ts';
import { waitUntil } from './wait.ts';

const CANARY = 'kubeplan-canary';

/** Few policies are about Leases, so few stand in the probe's way. */
const LEASE: Resource = {
  group: 'coordination.k8s.io',
  version: 'v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
};

const matchConstraints = {
  resourceRules: [
    {
      apiGroups: [LEASE.group],
      apiVersions: ['v1'],
      operations: ['CREATE'],
      resources: [LEASE.plural],
      resourceNames: [CANARY],
    },
  ],
};

/** Two of the server's reloads. */
const RELOADS_MS = 2000;

async function untilProbe(
  { dryRun }: Cluster,
  isInForce: (answer: Success<KubeObject>) => boolean,
): Promise<void> {
  const probe = {
    apiVersion: apiVersionOf(LEASE),
    kind: LEASE.kind,
    metadata: { namespace: 'default', name: CANARY },
  };
  let refusedSince = Infinity;
  await waitUntil('load the admission policies', async () => {
    const answer = await dryRun.create(LEASE, probe, 'kubeplan');
    if (answer.ok) return isInForce(answer);
    // A policy that refuses the probe hides ours, and may have been loaded before the others.
    if (rejectionOf(answer.failure).type === 'admission') refusedSince = Math.min(refusedSince, Date.now());
    return Date.now() > refusedSince + RELOADS_MS;
  });
}

const ADDRESS = { namespace: '', name: CANARY };

/** Stores the `copies`, and waits until those and all earlier validating policies are in force. */
export async function activatePolicies(
  copies: readonly Copy[],
  { etcd, cluster }: Pick<PlanningPlane, 'etcd' | 'cluster'>,
): Promise<void> {
  await storeCopies(etcd, [
    ...copies,
    placeholder(cluster.mapper.preferred(POLICY) ?? POLICY, ADDRESS, {
      spec: { matchConstraints, validations: [{ expression: 'false' }] },
    }),
    placeholder(cluster.mapper.preferred(POLICY_BINDING) ?? POLICY_BINDING, ADDRESS, {
      spec: { policyName: CANARY, validationActions: ['Warn'] },
    }),
  ]);
  await untilProbe(cluster, ({ warnings }) => warnings.some((warning) => warning.includes(CANARY)));
}

/** `policy` is the resource of MutatingAdmissionPolicy, at a version that the server has turned on. */
export async function awaitMutatingPolicies(
  policy: Resource,
  { etcd, cluster, transport }: Pick<PlanningPlane, 'etcd' | 'cluster' | 'transport'>,
): Promise<void> {
  // With the API on and the feature gate off, the server stores these policies and never runs them.
  const metrics = required(
    await transport.stream('/metrics', AbortSignal.timeout(30_000)),
    'read the feature gates',
  );
  if (/^kubernetes_feature_enabled\{name="MutatingAdmissionPolicy".* 0$/m.test(await text(metrics))) return;
  const binding = { ...policy, kind: `${policy.kind}Binding`, plural: 'mutatingadmissionpolicybindings' };
  const expression = `Object{spec: Object.spec{holderIdentity: "${CANARY}"}}`;
  const mutations = [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression } }];
  await storeCopies(etcd, [
    placeholder(policy, ADDRESS, { spec: { matchConstraints, mutations, reinvocationPolicy: 'Never' } }),
    placeholder(binding, ADDRESS, { spec: { policyName: CANARY } }),
  ]);
  await untilProbe(cluster, ({ value }) => textAt(value, 'spec', 'holderIdentity') === CANARY);
}
