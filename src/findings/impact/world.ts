// What a rule may look at: the cluster as it is, and as it will be after the plan.
import type { Coverage } from '../../environments/environment.ts';
import { type Action, type Create, type Delete, isChange, isWrite, type Update } from '../../model/action.ts';
import { groupBy, indexBy, remember } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { type GroupKind, idOf, keyOf, kindKey, named, type ObjectId } from '../../model/identity.ts';
import { at, type Json, listAt } from '../../model/json.ts';
import { NAMESPACE } from '../../model/kinds.ts';
import { ABSENT, type Found, foundOrAbsent, foundValue, type Lookup } from '../../model/lookup.ts';
import type { KubeObject } from '../../model/object.ts';
import type { InventoryInfo, Plan } from '../../model/plan.ts';

export interface World extends Coverage {
  readonly now: Lookup;
  /** Its lists hold the plan's own objects even where the cluster's cannot be read. */
  readonly after: Lookup;
  actionFor(id: ObjectId): Action | undefined;
  /** An empty namespace has the objects that are in none. */
  actionsIn(namespace: string): readonly Action[];
  changesOf(kind: GroupKind, namespace: string): readonly ChangeAction[];
  /** The objects of a kind that the plan creates. */
  readonly arriving: (kind: GroupKind) => readonly KubeObject[];
  readonly inventories: readonly InventoryInfo[];
}

export type ChangeAction = Action<Create | Update | Delete>;

/** A rule is asked about each Create, Update and Delete. */
export type FindingRule = (
  action: ChangeAction,
  world: World,
) => Promise<readonly Finding[]> | readonly Finding[];

export function worldOf(plans: readonly Plan[], now: Lookup, coverage: Coverage): World {
  // If one app prunes an object and another has it, it is there in the end.
  const all = plans.flatMap((plan) => plan.actions);
  const actions = [...all.filter(({ source }) => !source), ...all.filter(({ source }) => source)];
  const inventories = plans.flatMap(({ inventory }) => inventory ?? []);
  const [byKey, byKind] = [
    indexBy(actions, ({ id }) => keyOf(id)),
    groupBy(actions, ({ id }) => kindKey(id)),
  ];
  const deletedUids = new Set<Json | undefined>(
    actions.filter(({ type }) => type === 'Delete').flatMap(({ live }) => live?.metadata.uid ?? []),
  );
  const isDeleted = (id: ObjectId): boolean =>
    [id, named(NAMESPACE, '', id.namespace)].some((each) => byKey.get(keyOf(each))?.type === 'Delete');
  const isDoomed = (object: KubeObject): boolean =>
    isDeleted(idOf(object)) ||
    listAt(object, 'metadata', 'ownerReferences').some((owner) => deletedUids.has(at(owner, 'uid')));
  const futureOf = (action: Action): KubeObject | undefined =>
    isWrite(action)
      ? action.updated
      : (action.live ?? (action.type === 'Error' ? action.desired : undefined));
  const lists = new Map<string, Promise<Found<readonly KubeObject[]>>>();

  const after: Lookup = {
    namespacedKinds: now.namespacedKinds,
    async get(id) {
      if (isDeleted(id)) return ABSENT;
      const action = byKey.get(keyOf(id));
      const planned = action && futureOf(action);
      if (planned) return foundOrAbsent(planned);
      return byKey.get(keyOf(named(NAMESPACE, '', id.namespace)))?.type === 'Create' ? ABSENT : now.get(id);
    },
    list: (kind, namespace) =>
      remember(lists, `${kindKey(kind)}/${namespace}`, async () => {
        const planned = (byKind.get(kindKey(kind)) ?? [])
          .filter(({ id }) => !namespace || id.namespace === namespace)
          .flatMap((action) => futureOf(action) ?? []);
        const live = foundValue(await now.list(kind, namespace)) ?? [];
        return foundOrAbsent(
          [...indexBy([...live, ...planned], (object) => keyOf(idOf(object))).values()].filter(
            (object) => !isDoomed(object),
          ),
        );
      }),
  };
  const arriving = (kind: GroupKind): KubeObject[] =>
    (byKind.get(kindKey(kind)) ?? []).flatMap((action) => (action.type === 'Create' ? [action.updated] : []));
  const byNamespace = groupBy(byKey.values(), ({ id }) => id.namespace);
  const changes = groupBy([...byKey.values()].filter(isChange), ({ id }) => `${kindKey(id)}/${id.namespace}`);
  return {
    ...coverage,
    now,
    after,
    inventories,
    arriving,
    actionsIn: (namespace) => byNamespace.get(namespace) ?? [],
    changesOf: (kind, namespace) => changes.get(`${kindKey(kind)}/${namespace}`) ?? [],
    actionFor: (id) => byKey.get(keyOf(id)),
  };
}
