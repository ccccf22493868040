// What the cluster deletes along with an object: the contents of a Namespace, the objects of a CRD, whatever names it as
// an owner, and the volume of a claim. A plan records these, so that apply can refuse to delete any other.
import type { Cluster } from '../../cluster/cluster.ts';
import { type ListOptions, Reader } from '../../cluster/reader.ts';
import { type Action, deletesObject, isWrite } from '../../model/action.ts';
import { groupBy, indexBy, unique } from '../../model/collections.ts';
import { kindDefinedBy } from '../../model/crd.ts';
import { noticeIf } from '../../model/finding.ts';
import { describeId, idOf, isKind, kindKey, type Resource } from '../../model/identity.ts';
import { at, type Json, listAt, textAt } from '../../model/json.ts';
import {
  CONFIG_MAP,
  CRD,
  isBuiltInGroup,
  NAMESPACE,
  PV,
  PVC,
  SERVICE_ACCOUNT,
  STATEFUL_SET,
} from '../../model/kinds.ts';
import { ID_LABEL, type KubeObject, labelOf } from '../../model/object.ts';
import { type Plan, withNotices } from '../../model/plan.ts';
import { enumerate } from '../../model/words.ts';
import { claimStemsOf, stemOfClaim } from '../../objects/references/references.ts';

/** Controllers make and replace these all the time, and they hold nothing that their owner does not. */
const CONTROLLED = new Set(['Pod', 'ReplicaSet.apps', 'ControllerRevision.apps', 'Job.batch']);
/** The same, but not all of them name an owner. */
const EPHEMERAL = new Set([
  'Event',
  'Event.events.k8s.io',
  'Endpoints',
  'EndpointSlice.discovery.k8s.io',
  'Lease.coordination.k8s.io',
]);
/** For more namespaces than this, one list of the whole cluster is cheaper. */
const MOST_NAMESPACES = 5;

const ownersOf = (object: KubeObject): readonly Json[] => listAt(object, 'metadata', 'ownerReferences');

function isReplaceable(object: KubeObject): boolean {
  const id = idOf(object);
  return (
    object.metadata.deletionTimestamp !== undefined ||
    (isKind(id, SERVICE_ACCOUNT) && id.name === 'default') ||
    (isKind(id, CONFIG_MAP) && id.name === 'kube-root-ca.crt') ||
    (CONTROLLED.has(kindKey(id)) && ownersOf(object).some((owner) => at(owner, 'controller') === true))
  );
}

/** The uids of the objects that take this one with them. */
function holdersOf(object: KubeObject): string[] {
  const isReclaimed =
    isKind(idOf(object), PV) && textAt(object, 'spec', 'persistentVolumeReclaimPolicy') === 'Delete';
  return [...ownersOf(object), ...(isReclaimed ? [at(object, 'spec', 'claimRef')] : [])].flatMap(
    (reference) => textAt(reference, 'uid') ?? [],
  );
}

/** Its controller may not have marked the claims as the set's own yet. */
const claimsOf = (set: KubeObject, claims: readonly KubeObject[]): KubeObject[] =>
  isKind(idOf(set), STATEFUL_SET) &&
  textAt(set, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete'
    ? claims.filter(
        ({ metadata: { namespace, name = '' } }) =>
          namespace === set.metadata.namespace && claimStemsOf(set).includes(stemOfClaim(name)),
      )
    : [];

/** Gives a function from a deleted object and its `contents` to all that goes with them, to any depth. */
export function cascadeAmong(
  candidates: readonly KubeObject[],
): (deleted: KubeObject, contents: readonly KubeObject[]) => KubeObject[] {
  const byHolder = groupBy(
    candidates.flatMap((object) => holdersOf(object).map((uid) => ({ uid, object }))),
    ({ uid }) => uid,
  );
  const claims = candidates.filter((object) => isKind(idOf(object), PVC));
  return (deleted, contents) => {
    const going = indexBy([deleted, ...contents, ...claimsOf(deleted, claims)], uidOf);
    for (const uid of going.keys())
      for (const { object } of byHolder.get(uid) ?? []) going.set(uidOf(object), object);
    going.delete(uidOf(deleted));
    return [...going.values()].filter((object) => !isReplaceable(object));
  };
}

export const uidOf = ({ metadata }: KubeObject): string => metadata.uid ?? '';

export interface Cascade {
  readonly action: Action;
  readonly objects: readonly KubeObject[];
  /** The kinds that could not be listed, so that more may go with it. */
  readonly unlisted: readonly string[];
}

interface Listed {
  readonly objects: readonly KubeObject[];
  readonly failures: readonly { readonly kind: string; readonly isForbidden: boolean }[];
}

const joined = (lists: readonly Listed[]): Listed => ({
  objects: lists.flatMap(({ objects }) => objects),
  failures: lists.flatMap(({ failures }) => failures),
});

async function list(
  reader: Reader,
  resource: Resource,
  namespace: string,
  options: ListOptions,
): Promise<Listed> {
  const answer = await reader.list(resource, namespace, { metadataOnly: !isKind(resource, PV), ...options });
  if (answer.ok) return { objects: answer.value.items, failures: [] };
  const { status } = answer.failure;
  // An earlier step of the apply may have deleted the kind's CRD.
  return {
    objects: [],
    failures:
      status === 404 && !isBuiltInGroup(resource.group)
        ? []
        : [{ kind: kindKey(resource), isForbidden: status === 403 }],
  };
}

/** Lists the objects that have an owner. Those of a namespaced owner are in its own namespace, but for a claim's volume. */
async function listOwned(
  reader: Reader,
  kinds: readonly Resource[],
  owners: readonly KubeObject[],
): Promise<Listed> {
  const namespaces = unique(owners.flatMap(({ metadata }) => metadata.namespace || []));
  const isWide = owners.some(({ metadata }) => !metadata.namespace);
  const hasClaims = owners.some((owner) => [PVC, STATEFUL_SET].some((kind) => isKind(idOf(owner), kind)));
  const lists = kinds.map(async (kind): Promise<Listed> => {
    const options = { keep: (object: KubeObject) => isKind(kind, PVC) || holdersOf(object).length > 0 };
    if (!kind.namespaced)
      return isWide || (hasClaims && isKind(kind, PV)) ? list(reader, kind, '', options) : joined([]);
    const whole =
      isWide || namespaces.length > MOST_NAMESPACES ? await list(reader, kind, '', options) : undefined;
    return whole && !whole.failures.some(({ isForbidden }) => isForbidden)
      ? whole
      : joined(await Promise.all(namespaces.map((namespace) => list(reader, kind, namespace, options))));
  });
  return joined(await Promise.all(lists));
}

/** For each of the actions that deletes its object, what goes with it now. */
export async function findCascades(
  actions: readonly Action[],
  { reader, mapper }: Pick<Cluster, 'reader' | 'mapper'>,
): Promise<Cascade[]> {
  const deletes = actions.flatMap((action) =>
    deletesObject(action) && action.live ? [{ action, live: action.live }] : [],
  );
  if (deletes.length === 0) return [];
  const kinds = mapper.kinds.filter(
    (kind) => kind.verbs.includes('list') && kind.verbs.includes('delete') && !EPHEMERAL.has(kindKey(kind)),
  );
  const found = await Promise.all(
    deletes.map(async ({ action, live }) => {
      const isNamespace = isKind(action.id, NAMESPACE);
      const held = isNamespace
        ? kinds.filter(({ namespaced }) => namespaced)
        : isKind(action.id, CRD)
          ? kinds.filter((kind) => isKind(kind, kindDefinedBy(live)))
          : [];
      const lists = held.map((kind) => list(reader, kind, isNamespace ? action.id.name : '', {}));
      return { action, live, contents: joined(await Promise.all(lists)) };
    }),
  );
  const owned = await listOwned(
    reader,
    kinds.filter((kind) => !CONTROLLED.has(kindKey(kind))),
    found.flatMap(({ live, contents }) => [live, ...contents.objects]),
  );
  const cascadeOf = cascadeAmong(owned.objects);
  // Any object may be an owner, and no identity should need the right to list everything in order to prune one.
  const ownedFailures = owned.failures.filter(({ isForbidden }) => !isForbidden);
  return found.map(({ action, live, contents }) => ({
    action,
    objects: cascadeOf(live, contents.objects),
    unlisted: unique([...contents.failures, ...ownedFailures].map(({ kind }) => kind)),
  }));
}

/** The plan with its record of the cascades. A finding tells of a Namespace's, a CRD's or a claim's; a notice of the others. */
export function withCascades(plan: Plan, cascades: readonly Cascade[]): Plan {
  const deleted = new Set(cascades.map(({ action }) => action.live?.metadata.uid));
  const dependents = cascades
    .filter(({ action }) => ![NAMESPACE, CRD, PVC].some((kind) => isKind(action.id, kind)))
    .flatMap(({ objects }) => objects.filter((object) => !deleted.has(uidOf(object))))
    .map((object) => describeId(idOf(object)));
  const notices = noticeIf(
    dependents.length > 0,
    'dependents',
    `These belong to objects that are deleted, and go with them: ${enumerate(unique(dependents).sort(), 10)}.`,
  );
  const cascade = {
    uids: unique(cascades.flatMap(({ objects }) => objects.map(uidOf))),
    unlisted: unique(cascades.flatMap(({ unlisted }) => unlisted)),
  };
  return withNotices({ ...plan, cascade }, notices);
}

/**
 * Gives a function that says, as a phrase, what a delete would take with it beyond what the plan knew of.
 * A plan of an earlier release has no record, and vouches only for its inventory and for volumes that it warned of.
 */
export function excessOver(plan: Plan): (cascade: Cascade) => string | undefined {
  const { uids = [], unlisted: unlistedThen = [] } = plan.cascade ?? {};
  // A volume whose policy this plan changes has been judged by its new policy.
  const shown = plan.actions.filter(
    (action) => deletesObject(action) || (isWrite(action) && isKind(action.id, PV)),
  );
  const known = new Set([...uids, ...shown.map(({ live }) => live?.metadata.uid)]);
  const isVouchedFor = (object: KubeObject, { findings }: Action): boolean =>
    isKind(idOf(object), PV)
      ? findings.some(({ code }) => code === 'data-loss')
      : plan.inventory !== null && labelOf(object, ID_LABEL) === plan.inventory.id;
  return ({ action, objects, unlisted }) => {
    const names = objects
      .filter((object) => !known.has(uidOf(object)) && (plan.cascade || !isVouchedFor(object, action)))
      .map((object) => describeId(idOf(object)));
    const kinds = unlisted.filter((kind) => !unlistedThen.includes(kind));
    if (names.length > 0) return `would also delete ${enumerate(names.sort())}, which the plan did not show`;
    return kinds.length > 0
      ? `may also delete ${enumerate(kinds, 3)} objects, which cannot be listed now`
      : undefined;
  };
}
