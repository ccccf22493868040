// Deploys packages through a throwaway control plane's API, as their deployers would have.
import { setTimeout as sleep } from 'node:timers/promises';

import { untilReady, waitFor } from '../../apply/wait.ts';
import { Writer } from '../../cluster/changes.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { rediscover, type Session } from '../../cluster/connect.ts';
import type { Result } from '../../cluster/failure.ts';
import { type ActionResult, hasReason } from '../../model/action.ts';
import { groupBy, unique } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { DNS_LABEL, idOf, isKind } from '../../model/identity.ts';
import { CRD, NAMESPACE, SERVICE } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { nodePortsOf } from '../../model/services.ts';
import { type DesiredObject, unknownKind } from '../../plan/desired-objects.ts';
import { mutate } from '../../plan/mutations/resolve.ts';
import { order } from '../../plan/order.ts';
import { rejectedResult } from '../../plan/rejected.ts';
import { sendWrite } from '../../plan/write.ts';
import { createDefaultAccount, createEmpty } from '../control-plane/installer.ts';
import { manifestsAndHooks, type SandboxContents, type SandboxPackage } from './contents.ts';

const WAIT_MS = 30_000;
const GITOPS_GROUP = /\.toolkit\.fluxcd\.io$|^argoproj\.io$/;

/**
 * Creates the namespaces that the packages take for granted, each with its `default` ServiceAccount. A namespace that
 * only the branch brings is left for the plan to create.
 */
export async function createNamespaces(
  { deployed, branch }: SandboxContents,
  { cluster: { mapper }, transport }: Session,
): Promise<void> {
  const declared = ({ package: given }: SandboxPackage): string[] =>
    given.manifests
      .map(({ object }) => idOf(object))
      .filter((id) => isKind(id, NAMESPACE))
      .map(({ name }) => name);
  const used = ({ package: given }: SandboxPackage): string[] => [
    ...manifestsAndHooks(given)
      .map(({ object }) => idOf(object))
      .filter((id) => mapper.preferred(id)?.namespaced !== false)
      .map((id) => id.namespace || given.namespace),
    given.inventory.info?.namespace ?? '',
  ];
  const filled = deployed.filter((each) => manifestsAndHooks(each.package).length > 0);
  const brought = new Set(branch.flatMap(declared));
  // The first app is given to a GitOps tool that runs already, although a later app often declares the tool's namespace.
  const ofTools = branch.slice(0, 1).flatMap((first) =>
    first.package.manifests
      .map(({ object }) => idOf(object))
      .filter(({ group }) => GITOPS_GROUP.test(group))
      .map(({ namespace }) => namespace || first.package.namespace)
      .filter((name) => !declared(first).includes(name)),
  );
  const names = unique([
    ...ofTools,
    'default',
    ...filled.flatMap(used),
    ...filled.flatMap(declared),
    ...branch.flatMap(used).filter((name) => !brought.has(name)),
  ]);
  const writer = new Writer(transport);
  await Promise.all(
    names
      .filter((name) => DNS_LABEL.test(name))
      .map((name) => createEmpty(writer, NAMESPACE, { name }).then(() => createDefaultAccount(writer, name))),
  );
}

/** One object that the sandbox is to start with. */
export interface Seed extends SandboxPackage {
  readonly desiredObject: DesiredObject;
}

/** What became of it. */
export interface Seeded extends Seed {
  /** As its deployer sends it. */
  readonly desired: KubeObject;
  /** Why the sandbox does not hold it. */
  readonly problem?: ActionResult;
  /** The server took it with a warning. */
  readonly hasWarnings?: boolean;
}

export async function deploy(seed: Seed, { cluster, transport }: Session): Promise<Seeded> {
  const { id, object, servedAs, version } = seed.desiredObject;
  const { rules } = seed.package;
  const marked = rules.mark(object);
  const options = { showSecrets: false, mask: [] };
  const { desired, problem = seed.desiredObject.problem } = rules.traits.mutates
    ? await mutate(marked, { cluster, options, plannedAction: () => undefined })
    : { desired: marked, problem: undefined };
  if (problem || servedAs?.version !== version)
    return { ...seed, desired, problem: problem ?? unknownKind(object, servedAs) };
  const request = rules.request(desired, undefined);
  if ('verified' in request) return { ...seed, desired, problem: request };
  const send = (live: KubeObject | undefined): Promise<Result<KubeObject>> =>
    sendWrite(new Writer(transport), cluster.reader, { request, resource: servedAs, body: desired, live });
  // What exists already was only assumed, or is another app's too.
  const first = await send(undefined);
  const existing =
    !first.ok && first.failure.reason === 'AlreadyExists'
      ? await cluster.reader.get(servedAs, id)
      : undefined;
  const answer = existing?.ok ? await send(existing.value) : first;
  return answer.ok
    ? { ...seed, desired, problem: undefined, hasWarnings: answer.warnings.length > 0 }
    : { ...seed, desired, problem: rejectedResult(answer.failure, true) };
}

/** Deploys what can be deployed, however many runs that would have taken the deployers. The result is in the same order. */
export async function deployAll(seeds: readonly Seed[], session: Session): Promise<Seeded[]> {
  const results = new Map<Seed, Seeded>();
  let left = seeds.map((seed) => ({ id: seed.desiredObject.id, needs: [], seed }));
  // An object can be refused for want of one that comes later, so those are tried again for as long as that helps.
  for (let before = Infinity; left.length > 0 && left.length < before;) {
    // The server may pick a node port for one Service that another pins, so those that pin one go first.
    const stages = groupBy(order(left).ordered, ({ node, stage }) =>
      isKind(node.id, SERVICE) && nodePortsOf(node.seed.desiredObject.object).length > 0
        ? 'pinned'
        : String(stage),
    );
    for (const stage of unique([stages.get('pinned') ?? [], ...stages.values()]))
      await Promise.all(
        stage.map(async ({ node: { seed } }) => results.set(seed, await deploy(seed, session))),
      );
    before = left.length;
    left = left.filter(({ seed }) => {
      const { problem } = results.get(seed) ?? {};
      return problem?.type === 'Error' && !hasReason(problem, 'unknown-kind', 'unavailable');
    });
  }
  return seeds.flatMap((seed) => results.get(seed) ?? []);
}

/** The cluster, once it serves these CRDs' kinds. One that never will be served is not waited for. */
export async function whenServed(crds: readonly KubeObject[], session: Session): Promise<Cluster> {
  const goals = crds.map((crd) => untilReady(idOf(crd), CRD, undefined));
  const states = await waitFor(session.cluster.reader, goals, Date.now() + WAIT_MS);
  const ready = new Set(goals.filter((goal) => states.get(goal)?.state === 'ready').map(({ id }) => id.name));
  return whenDiscovered(
    crds.filter(({ metadata }) => ready.has(metadata.name ?? '')),
    session,
  );
}

/** The cluster, once its discovery lists the kinds of these established CRDs. */
export async function whenDiscovered(crds: readonly KubeObject[], session: Session): Promise<Cluster> {
  const resources = resourcesDefinedBy(crds);
  // A few CRDs are there within milliseconds. With many, asking often would only slow the server down.
  for (let deadline = Date.now() + WAIT_MS, pause = 2; ; await sleep(Math.min((pause *= 2), 40))) {
    const cluster = await rediscover(session);
    if (Date.now() > deadline || resources.every((resource) => cluster.mapper.serves(resource)))
      return cluster;
  }
}
