// Plans every apply of a cluster's apps. Objects that were rejected get another round once it is known what else the
// change brings.
import { succeeded } from '../cluster/failure.ts';
import { type LiveRead, readMany } from '../cluster/read-many.ts';
import { errorResult, isWrite } from '../model/action.ts';
import { groupBy, indexBy, lazily, oncePer, remember } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { MUTATION } from '../model/object.ts';
import type { PlannedAction } from './cache.ts';
import { readObjectsUnder } from './checks/crd-impact.ts';
import type { PlanContext } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import type { DraftPlan } from './draft.ts';
import { prerequisiteOf } from './dry-run/prerequisites.ts';
import { mutationCycles } from './mutations/resolve.ts';
import { NO_PENDING_WRITES, type PendingWrites, pendingWritesOf } from './pending-writes.ts';
import { planObject } from './plan-object.ts';

/** One object of one app. */
interface AppObject {
  readonly draft: DraftPlan;
  readonly key: string;
  readonly desiredObject: DesiredObject;
}

/** Starts to read the live objects. An object that several apps have at one version is read once. */
function startReads(objects: readonly AppObject[]): (object: AppObject) => Promise<LiveRead> {
  const readable = objects.flatMap(({ draft, key, desiredObject: { id, servedAs, problem } }) =>
    servedAs && !problem && !draft.context.cache.recall(key) ? [{ draft, key, id, resource: servedAs }] : [],
  );
  for (const { id, draft } of readable)
    if (id.namespace) draft.context.facts.namespace(id.namespace).catch(() => undefined);
  const byVersion = new Map(
    [...groupBy(readable, ({ resource }) => resource.version)].map(([version, group]) => [
      version,
      readMany(group[0].draft.context.cluster.reader, [...indexBy(group, ({ key }) => key).values()]),
    ]),
  );
  return async ({ key, desiredObject }) =>
    (await byVersion.get(desiredObject.servedAs?.version ?? '')?.get(key)) ?? succeeded(undefined);
}

const CYCLIC = errorResult(
  'invalid',
  `${MUTATION}: its value depends on itself. Remove one substitution of the cycle.`,
);

function objectsOf(draft: DraftPlan): AppObject[] {
  const cyclic = draft.context.rules.traits.mutates
    ? mutationCycles([...draft.selected.values()])
    : undefined;
  return [...draft.selected].map(([key, desiredObject]) => ({
    draft,
    key,
    desiredObject: cyclic?.has(key) ? { ...desiredObject, problem: CYCLIC } : desiredObject,
  }));
}

/**
 * Fills in each draft's applies, in the order of its input. `sees` tells whether the other app's objects may be there by
 * the time that this one's are applied. The result gives an app's view of the whole change.
 */
export async function planApplies(
  drafts: readonly DraftPlan[],
  sees: (draft: DraftPlan, other: DraftPlan) => boolean,
  onProgress?: (done: number, total: number) => void,
): Promise<(draft: DraftPlan) => PlanContext> {
  const objects = drafts.flatMap(objectsOf);
  const byKey = groupBy(objects, ({ key }) => key);
  const read = startReads(objects);
  const allRead = lazily(() =>
    Promise.all([...drafts.map((draft) => draft.pruneCandidates), ...objects.map(read)]),
  );
  const plannedActions = new Map<AppObject, Promise<PlannedAction>>();
  const installs = new Map<string, Promise<boolean>>();
  let done = 0;

  const providerOf = (draft: DraftPlan, key: string): AppObject | undefined =>
    byKey.get(key)?.find((object) => object.draft === draft) ??
    byKey.get(key)?.find((object) => sees(draft, object.draft));

  async function install(provider: AppObject): Promise<boolean> {
    // An install changes the cluster, so every read, and every dry-run of this object, has to be over by then.
    const [{ action }] = await Promise.all([
      planned(provider),
      ...(byKey.get(provider.key) ?? []).map(planned),
      allRead(),
    ]);
    const { facts, install: installer } = provider.draft.context;
    if (!isWrite(action) || !installer) return false;
    await readObjectsUnder(action, facts);
    return installer.install(action, (id) => byKey.has(keyOf(id)));
  }

  const contextOf = (draft: DraftPlan, pendingWrites: PendingWrites): PlanContext => ({
    ...draft.context,
    pendingWrites,
    plannedAction(key) {
      const provider = providerOf(draft, key);
      return provider && planned(provider).then(({ action }) => action);
    },
    async isInstalled(key) {
      const provider = providerOf(draft, key);
      return (
        provider !== undefined &&
        draft.context.install?.takes(provider.desiredObject.id) === true &&
        remember(installs, key, () => install(provider))
      );
    },
  });

  const firstContext = oncePer((draft: DraftPlan) => contextOf(draft, NO_PENDING_WRITES));
  const planned = (object: AppObject): Promise<PlannedAction> =>
    remember(plannedActions, object, async () => {
      const { draft, key, desiredObject } = object;
      const result =
        draft.context.cache.recall(key) ??
        (await planObject(desiredObject, await read(object), firstContext(draft)));
      draft.context.cache.note(key, result);
      onProgress?.(++done, objects.length);
      return result;
    });

  /** For each object, the sets of prerequisites that it has been tried with. */
  const tried = new Map<AppObject, Set<string>>();
  for (;;) {
    const round = await Promise.all(objects.map(async (object) => ({ object, ...(await planned(object)) })));
    const writesSeenBy = lazily(() =>
      pendingWritesOf(round.map(({ object, action }) => ({ owner: object.draft, action }))),
    );
    const informed = oncePer((draft: DraftPlan) =>
      contextOf(
        draft,
        writesSeenBy()((owner) => owner === draft || sees(draft, owner)),
      ),
    );
    const retriable = round.filter(({ object, rejection, action: { desired, live } }) => {
      const prerequisite =
        rejection &&
        desired &&
        prerequisiteOf(rejection, desired, live, informed(object.draft).pendingWrites);
      if (!prerequisite) return false;
      const attempts = remember(tried, object, () => new Set());
      const attempt = prerequisite.providers.map(({ id }) => keyOf(id)).join();
      return !attempts.has(attempt) && attempts.add(attempt);
    });
    for (const { object } of retriable)
      plannedActions.set(
        object,
        read(object).then((live) => planObject(object.desiredObject, live, informed(object.draft))),
      );
    if (retriable.length > 0) continue;

    for (const { object, ...result } of round) {
      object.draft.applies.push(result.action);
      if (result.ignoring) object.draft.triedBothWays.set(object.key, result);
    }
    return informed;
  }
}
