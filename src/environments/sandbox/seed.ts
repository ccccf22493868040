// Fills a throwaway control plane with what a real cluster would hold.
import { setTimeout as sleep } from 'node:timers/promises';

import { untilReady, waitFor } from '../../apply/wait.ts';
import { Writer } from '../../cluster/changes.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import { rediscover, type Session } from '../../cluster/connect.ts';
import type { Result } from '../../cluster/failure.ts';
import { Mapper } from '../../cluster/mapper.ts';
import { required } from '../../cluster/required.ts';
import { type ActionResult, hasReason } from '../../model/action.ts';
import { groupBy, unique } from '../../model/collections.ts';
import { resourcesDefinedBy } from '../../model/crd.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { DNS_LABEL, idOf, isKind, keyOf, type ObjectId, type Resource } from '../../model/identity.ts';
import { CRD, NAMESPACE, SERVICE_ACCOUNT } from '../../model/kinds.ts';
import type { KubeObject, Metadata } from '../../model/object.ts';
import {
  crdsAmong,
  type DesiredObject,
  resolveDesiredObjects,
  unknownKind,
} from '../../plan/desired-objects.ts';
import { mutate } from '../../plan/mutations/resolve.ts';
import { order } from '../../plan/order.ts';
import { rejectedResult } from '../../plan/rejected.ts';
import type { Package } from '../../plan/rules.ts';
import { sendWrite } from '../../plan/write.ts';

const SET_UP = { manager: 'kubeplan-sandbox', force: true };
const WAIT_MS = 30_000;

async function create(writer: Writer, resource: Resource, metadata: Metadata): Promise<void> {
  required(
    await writer.apply(resource, { apiVersion: 'v1', kind: resource.kind, metadata }, SET_UP),
    `create the ${resource.kind} ${metadata.name} in the sandbox`,
  );
}

/** No controller runs here to make it. */
export const createDefaultAccount = (writer: Writer, namespace: string): Promise<void> =>
  create(writer, SERVICE_ACCOUNT, { name: 'default', namespace });

/**
 * Creates the namespaces that the packages take for granted, each with its `default` ServiceAccount. A namespace that
 * only the branch brings is left for the plan to create.
 */
export async function createAssumed(
  bases: readonly Package[],
  branches: readonly Package[],
  mapper: Mapper,
  { transport }: Session,
): Promise<void> {
  const idsIn = ({ manifests }: Package): ObjectId[] => manifests.map(({ object }) => idOf(object));
  const declared = (given: Package): string[] =>
    idsIn(given)
      .filter((id) => isKind(id, NAMESPACE))
      .map(({ name }) => name);
  const used = (given: Package): string[] => [
    ...idsIn(given)
      .filter((id) => mapper.preferred(id)?.namespaced !== false)
      .map((id) => id.namespace || given.namespace),
    given.inventory.info?.namespace ?? '',
  ];
  const [deployed, brought] = [
    bases.filter(({ manifests }) => manifests.length > 0),
    new Set(branches.flatMap(declared)),
  ];
  const names = unique([
    'default',
    ...deployed.flatMap(used),
    ...deployed.flatMap(declared),
    ...branches.flatMap(used).filter((name) => !brought.has(name)),
  ]);
  const writer = new Writer(transport);
  await Promise.all(
    names
      .filter((name) => DNS_LABEL.test(name))
      .map((name) => create(writer, NAMESPACE, { name }).then(() => createDefaultAccount(writer, name))),
  );
}

/** One object of the base, and what became of it. */
export interface Seeded {
  readonly desiredObject: DesiredObject;
  /** As its deployer sends it. */
  readonly desired: KubeObject;
  /** Why the sandbox does not hold it. */
  readonly problem?: ActionResult;
}

async function deploy(
  desiredObject: DesiredObject,
  { rules }: Package,
  cluster: Cluster,
  writer: Writer,
): Promise<Seeded> {
  const { id, object, servedAs, version } = desiredObject;
  const marked = rules.mark(object);
  const options = { showSecrets: false, mask: [] };
  const { desired, problem = desiredObject.problem } = rules.traits.mutates
    ? await mutate(marked, { cluster, options, plannedAction: () => undefined })
    : { desired: marked, problem: undefined };
  if (problem || servedAs?.version !== version)
    return { desiredObject, desired, problem: problem ?? unknownKind(object, servedAs) };
  const request = rules.request(desired, undefined);
  if ('verified' in request) return { desiredObject, desired, problem: request };
  const send = (live: KubeObject | undefined): Promise<Result<KubeObject>> =>
    sendWrite(writer, cluster.reader, { request, resource: servedAs, body: desired, live });
  // What exists already was only assumed, or is another app's too.
  const first = await send(undefined);
  const existing =
    !first.ok && first.failure.reason === 'AlreadyExists'
      ? await cluster.reader.get(servedAs, id)
      : undefined;
  const answer = existing?.ok ? await send(existing.value) : first;
  return { desiredObject, desired, problem: answer.ok ? undefined : rejectedResult(answer.failure, true) };
}

/** The cluster, once it serves these CRDs' kinds. One that never will be served is not waited for. */
export async function whenServed(crds: readonly KubeObject[], session: Session): Promise<Cluster> {
  const deadline = Date.now() + WAIT_MS;
  const goals = crds.map((crd) => untilReady(idOf(crd), CRD, undefined));
  const states = await waitFor(session.cluster.reader, goals, deadline);
  const ready = new Set(goals.filter((goal) => states.get(goal)?.state === 'ready').map(({ id }) => id.name));
  const kinds = resourcesDefinedBy(crds.filter(({ metadata }) => ready.has(metadata.name ?? '')));
  for (;;) {
    const cluster = await rediscover(session);
    if (Date.now() > deadline || kinds.every((kind) => cluster.mapper.preferred(kind))) return cluster;
    await sleep(20);
  }
}

/** Deploys what can be deployed, as each package's tool would have, however many runs that took. The result is by package. */
export async function seed(
  packages: readonly Package[],
  session: Session,
): Promise<{ cluster: Cluster; seeded: (Seeded[] | UserError)[] }> {
  const writer = new Writer(session.transport);
  const crds = await Promise.all(
    packages
      .flatMap((given) => [...crdsAmong(given.manifests).values()].map((object) => ({ given, object })))
      .map(async ({ given, object }) => {
        const [crd] = await resolveDesiredObjects(
          { ...given, manifests: [{ object, source: { file: '', line: 1 } }] },
          session.cluster.mapper,
        );
        return crd && !(await deploy(crd, given, session.cluster, writer)).problem ? [crd.object] : [];
      }),
  );
  const stored = new Set(crds.flat().map((crd) => keyOf(idOf(crd))));
  const cluster = stored.size > 0 ? await whenServed(crds.flat(), session) : session.cluster;

  const resolved = await Promise.all(
    packages.map((given) => orUserError(resolveDesiredObjects(given, cluster.mapper))),
  );
  const nodes = packages.flatMap((given, index) => {
    const objects = resolved[index];
    return Array.isArray(objects)
      ? objects.map((desiredObject) => ({ id: desiredObject.id, needs: [], given, desiredObject }))
      : [];
  });
  const results = new Map<DesiredObject, Seeded>();
  // An object can be refused for want of one that comes later, so those are tried again for as long as that helps.
  for (let left = nodes, before = Infinity; left.length > 0 && left.length < before;) {
    for (const stage of groupBy(order(left).ordered, ({ stage: number }) => String(number)).values())
      await Promise.all(
        stage.map(async ({ node: { given, desiredObject, id } }) => {
          const isDone = stored.has(keyOf(id));
          results.set(
            desiredObject,
            isDone
              ? { desiredObject, desired: given.rules.mark(desiredObject.object) }
              : await deploy(desiredObject, given, cluster, writer),
          );
        }),
      );
    before = left.length;
    left = left.filter(({ desiredObject }) => {
      const { problem } = results.get(desiredObject) ?? {};
      return problem?.type === 'Error' && !hasReason(problem, 'unknown-kind', 'unavailable');
    });
  }
  return {
    cluster,
    seeded: resolved.map((objects) =>
      objects instanceof UserError ? objects : objects.flatMap((each) => results.get(each) ?? []),
    ),
  };
}
