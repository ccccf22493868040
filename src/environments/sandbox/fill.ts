// Fills a throwaway control plane with what the real cluster would hold at the base revision.
import { Writer } from '../../cluster/changes.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Session } from '../../cluster/connect.ts';
import { addressOf } from '../../cluster/paths.ts';
import { required } from '../../cluster/required.ts';
import { flatten, skipResult } from '../../model/action.ts';
import { groupBy, indexBy } from '../../model/collections.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { describeId, idOf, isKind, keyOf, kindKey } from '../../model/identity.ts';
import { textAt } from '../../model/json.ts';
import { ADMISSION_GROUP, API_SERVICE, CRD, SERVICE } from '../../model/kinds.ts';
import { describeSource, type KubeObject } from '../../model/object.ts';
import { hasSayOn } from '../../plan/admission-match.ts';
import { resolveDesiredObjects } from '../../plan/desired-objects.ts';
import type { PlanningPlane } from '../control-plane/planning-plane.ts';
import { activatePolicies, awaitMutatingPolicies } from '../control-plane/policies.ts';
import { storeCopies } from '../control-plane/storage.ts';
import { objectsOf, type SandboxContents, type SandboxPackage } from './contents.ts';
import type { KindsPlan } from './kinds.ts';
import { nodePortReservation } from './network.ts';
import { SandboxReader } from './reader.ts';
import {
  createNamespaces,
  deploy,
  deployAll,
  type Seed,
  type Seeded,
  whenDiscovered,
  whenServed,
} from './seed.ts';
import { storedCrd, withoutSchemas } from './stored-crd.ts';
import { bindClaims, countQuotas, standInsForPods } from './surroundings.ts';

export interface FilledSandbox {
  readonly session: Session;
  readonly contents: SandboxContents;
  readonly kinds: KindsPlan;
  /** Every object that it was to start with, also those that it does not hold. */
  readonly seeded: readonly Seeded[];
  /** By app, why none of the base's version is there. */
  readonly baseErrors: ReadonlyMap<string, UserError>;
  /** The admission policies that it enforces. */
  readonly policies: readonly KubeObject[];
  /** The keys of the objects that stand in for what bare Pods need. */
  readonly podStandIns: ReadonlySet<string>;
  /** Whether it is an APIService that would take a group's requests away from the stand-ins that hold its objects. */
  isInTheWay(object: KubeObject): boolean;
}

const MUTATING_POLICY = { group: ADMISSION_GROUP, kind: 'MutatingAdmissionPolicy' };

const isPolicyPart = ({ desiredObject: { id } }: Seed): boolean =>
  id.group === ADMISSION_GROUP && id.kind.includes('AdmissionPolicy');

async function seedsOf(given: SandboxPackage, { mapper }: Cluster): Promise<Seed[]> {
  return (await resolveDesiredObjects(given.package, mapper)).map((desiredObject) => ({
    ...given,
    desiredObject,
  }));
}

/** The CRDs that the branch changes go through the API, so that they have their field owners. The result is the CRDs' fates. */
async function deployCrds(
  { deployed, given }: SandboxContents,
  { leftAlone, forerunners }: KindsPlan,
  session: Session,
): Promise<Seeded[]> {
  const singles = [...deployed, ...forerunners].flatMap((each) =>
    each.package.manifests
      .filter(({ object }) => isKind(idOf(object), CRD) && !leftAlone.has(object.metadata.name ?? ''))
      .map(async (manifest) =>
        (
          await seedsOf({ ...each, package: { ...each.package, manifests: [manifest] } }, session.cluster)
        ).map((seed) => ({ ...seed, package: each.package })),
      ),
  );
  const crds = await Promise.all((await Promise.all(singles)).flat().map((seed) => deploy(seed, session)));
  const refused = crds.find((each) => each.problem && each.package === given);
  if (!refused?.problem) return crds;
  const { source, id } = refused.desiredObject;
  throw new UserError(
    `${describeSource(source)}: ${describeId(id)} cannot be loaded: ${flatten(refused.problem).message}`,
  );
}

/** A CRD that only a sandbox refuses, as for a newer CEL function, must not keep its objects from being planned. */
async function deployWithoutSchemas(sent: readonly Seeded[], session: Session): Promise<KubeObject[]> {
  const accepted = new Set(
    sent.filter(({ problem }) => !problem).map(({ desiredObject }) => desiredObject.id.name),
  );
  const retries = sent
    .filter(({ problem, desiredObject }) => problem?.type === 'Error' && !accepted.has(desiredObject.id.name))
    .map((seed) =>
      deploy(
        {
          ...seed,
          desiredObject: { ...seed.desiredObject, object: withoutSchemas(seed.desiredObject.object) },
        },
        session,
      ),
    );
  return (await Promise.all(retries)).filter(({ problem }) => !problem).map(({ desired }) => desired);
}

async function withPortsReserved<T>(
  { deployed, branch }: SandboxContents,
  { transport }: Session,
  task: () => Promise<T>,
): Promise<T> {
  const [writer, reservation] = [
    new Writer(transport),
    nodePortReservation(objectsOf(deployed), objectsOf(branch)),
  ];
  const isReserved = reservation && (await writer.create(SERVICE, reservation, 'kubeplan')).ok;
  const result = await task();
  if (isReserved)
    required(await writer.delete(SERVICE, addressOf(reservation), {}), 'free the node ports in the sandbox');
  return result;
}

/** Policies go in after all else: a cluster can hold objects that are older than a policy which would refuse them. */
async function enforcePolicies(
  parts: readonly Seeded[],
  others: readonly Seeded[],
  plane: Session & Pick<PlanningPlane, 'etcd'>,
): Promise<KubeObject[]> {
  const held = parts.filter(({ problem }) => !problem);
  const bound = new Set(held.map(({ desired }) => textAt(desired, 'spec', 'policyName')));
  const policies = held
    .map(({ desired }) => desired)
    .filter(({ kind, metadata }) => kind.endsWith('Policy') && bound.has(metadata.name));
  const mutating = policies.filter((policy) => isKind(idOf(policy), MUTATING_POLICY));
  const mutatingResource = mutating.length > 0 ? plane.cluster.mapper.preferred(MUTATING_POLICY) : undefined;
  await Promise.all([
    policies.length > mutating.length && activatePolicies([], plane),
    mutatingResource && awaitMutatingPolicies(mutatingResource, plane),
  ]);
  // Otherwise what a policy adds to every update would show as the branch's change.
  const mutated = others.filter(
    ({ problem, desiredObject: { resource } }) =>
      !problem && resource && mutating.some((policy) => hasSayOn(policy, [resource])),
  );
  await Promise.all(mutated.map((seed) => deploy(seed, plane)));
  return policies;
}

/** `draft` is from before the server knows any custom kind, and `contentsIn` makes the contents anew once it does. */
export async function fillSandbox(
  plane: PlanningPlane,
  plan: KindsPlan,
  draft: SandboxContents,
  contentsIn: (cluster: Cluster) => Promise<SandboxContents>,
): Promise<FilledSandbox> {
  const podCopies = standInsForPods(draft);
  await storeCopies(plane.etcd, [...podCopies, ...plan.stored.map(storedCrd)]);
  const sentCrds = await deployCrds(draft, plan, plane);
  const bare = await deployWithoutSchemas(sentCrds, plane);
  const kinds = {
    ...plan,
    standIns: new Set([...plan.standIns, ...bare.map((crd) => kindKey(kindDefinedBy(crd)))]),
  };
  const accepted = [...sentCrds.filter(({ problem }) => !problem).map(({ desired }) => desired), ...bare];
  if (accepted.length > 0) await whenServed(accepted, plane);
  const hasCustomKinds = accepted.length + kinds.stored.length > 0;
  const discovered = hasCustomKinds ? await whenDiscovered(kinds.stored, plane) : plane.cluster;

  const groupsOf = (isStandIn: boolean): string[] =>
    [...kinds.stored, ...objectsOf(draft.branch).filter((object) => isKind(idOf(object), CRD)), ...accepted]
      .map(kindDefinedBy)
      .filter((kind) => kinds.standIns.has(kindKey(kind)) === isStandIn)
      .map(({ group }) => group);
  const [standInGroups, realGroups] = [new Set(groupsOf(true)), new Set(groupsOf(false))];
  const podStandIns = new Set(podCopies.map(({ object }) => keyOf(idOf(object))));
  const reader = new SandboxReader(
    plane.transport,
    podStandIns,
    new Set([...standInGroups].filter((group) => !realGroups.has(group))),
  );
  const session = {
    ...plane,
    cluster: { ...discovered, reader, info: { ...discovered.info, server: 'sandbox' } },
  };
  const isInTheWay = (object: KubeObject): boolean =>
    isKind(idOf(object), API_SERVICE) && standInGroups.has(textAt(object, 'spec', 'group') ?? '');

  const contents = hasCustomKinds ? await contentsIn(session.cluster) : draft;
  await createNamespaces(contents, session);
  const baseErrors = new Map(contents.baseErrors);
  const resolved = contents.deployed.map(async (each) => {
    const seeds = await orUserError(seedsOf(each, session.cluster));
    if (!(seeds instanceof UserError)) return seeds;
    if (each.package === contents.given) throw seeds;
    if (each.app !== undefined) baseErrors.set(each.app, seeds);
    return [];
  });
  const seeds = groupBy((await Promise.all(resolved)).flat(), (seed) =>
    isKind(seed.desiredObject.id, CRD) || isInTheWay(seed.desiredObject.object)
      ? 'unsent'
      : isPolicyPart(seed)
        ? 'policies'
        : 'others',
  );
  const crdFates = indexBy(sentCrds, ({ app, desiredObject }) => `${app} ${desiredObject.id.name}`);
  const unsent = (seeds.get('unsent') ?? []).map((seed): Seeded => {
    const { object, id } = seed.desiredObject;
    const { problem, hasWarnings } = isInTheWay(object)
      ? { problem: skipResult('ignored', 'A sandbox has no aggregated API servers.'), hasWarnings: false }
      : (crdFates.get(`${seed.app} ${id.name}`) ?? {});
    return { ...seed, desired: seed.package.rules.mark(object), problem, hasWarnings };
  });
  const others = await withPortsReserved(contents, session, () =>
    deployAll(seeds.get('others') ?? [], session),
  );
  await Promise.all([bindClaims(others, session), countQuotas(others, session)]);
  const parts = await deployAll(seeds.get('policies') ?? [], session);
  const policies = await enforcePolicies(parts, others, session);
  return {
    session,
    contents,
    kinds,
    seeded: [...unsent, ...others, ...parts],
    baseErrors,
    policies,
    podStandIns,
    isInTheWay,
  };
}
