// Plans every apply of a cluster's apps. Objects that were rejected get another round once it is known what else the
// change brings.
import { succeeded } from '../cluster/failure.ts';
import { type LiveRead, readMany } from '../cluster/read-many.ts';
import { type Action, errorResult, isWrite } from '../model/action.ts';
import { groupBy, indexBy, lazily, oncePer, remember } from '../model/collections.ts';
import { keyOf } from '../model/identity.ts';
import { MUTATION } from '../model/object.ts';
import type { PlannedAction } from './cache.ts';
import { readObjectsUnder } from './checks/crd-impact.ts';
import type { AppContext, PlanContext } from './context.ts';
import type { DesiredObject } from './desired-objects.ts';
import { prerequisiteOf } from './dry-run/prerequisites.ts';
import { mutationCycles } from './mutations/resolve.ts';
import { NO_PENDING_WRITES, type PendingWrites, pendingWritesOf } from './pending-writes.ts';
import { planObject } from './plan-object.ts';

/** One app's share of the work. */
export interface Applying {
  readonly context: AppContext;
  readonly selected: ReadonlyMap<string, DesiredObject>;
  /** Whether that app's objects may be there by the time that this one's are applied. */
  sees(other: Applying): boolean;
}

interface PlannedEntry {
  readonly app: Applying;
  readonly key: string;
  readonly desiredObject: DesiredObject;
}

/** Starts to read the live objects. An object that several apps have at one version is read once. */
function startReads(entries: readonly PlannedEntry[]): (entry: PlannedEntry) => Promise<LiveRead> {
  const readable = entries.flatMap((entry) => {
    const { id, servedAs, problem } = entry.desiredObject;
    return servedAs && !problem && !entry.app.context.cache.recall(entry.key)
      ? [{ ...entry, id, resource: servedAs }]
      : [];
  });
  for (const { id, app } of readable)
    if (id.namespace) app.context.facts.namespace(id.namespace).catch(() => undefined);
  const byVersion = new Map(
    [...groupBy(readable, ({ resource }) => resource.version)].map(([version, group]) => [
      version,
      readMany(group[0].app.context.cluster.reader, [...indexBy(group, ({ key }) => key).values()]),
    ]),
  );
  return async ({ key, desiredObject }) =>
    (await byVersion.get(desiredObject.servedAs?.version ?? '')?.get(key)) ?? succeeded(undefined);
}

const CYCLIC = errorResult(
  'invalid',
  `${MUTATION}: its value depends on itself. Remove one substitution of the cycle.`,
);

function entriesOfApp(app: Applying): PlannedEntry[] {
  const cyclic = app.context.rules.mutates ? mutationCycles([...app.selected.values()]) : undefined;
  return [...app.selected].map(([key, desiredObject]) => ({
    app,
    key,
    desiredObject: cyclic?.has(key) ? { ...desiredObject, problem: CYCLIC } : desiredObject,
  }));
}

/** The result has each app's actions, in the order of its input. `whenRead` is awaited before anything is installed. */
export async function planApplies(
  apps: readonly Applying[],
  whenRead: Promise<unknown>,
  onProgress?: (done: number, total: number) => void,
): Promise<Action[][]> {
  const byApp = apps.map(entriesOfApp);
  const entries = byApp.flat();
  const byKey = groupBy(entries, ({ key }) => key);
  const read = startReads(entries);
  const allRead = lazily(() => Promise.all([whenRead, ...entries.map(read)]));
  const [plannedActions, installs] = [
    new Map<PlannedEntry, Promise<PlannedAction>>(),
    new Map<string, Promise<boolean>>(),
  ];
  let done = 0;

  const providerOf = (app: Applying, key: string): PlannedEntry | undefined =>
    byKey.get(key)?.find((entry) => entry.app === app) ??
    byKey.get(key)?.find((entry) => app.sees(entry.app));

  async function install(provider: PlannedEntry): Promise<boolean> {
    // Every app that has the object is planned against the cluster without it.
    const [{ action }] = await Promise.all([
      firstRound(provider),
      ...(byKey.get(provider.key) ?? []).map(firstRound),
      allRead(),
    ]);
    const { facts, install: installer } = provider.app.context;
    if (!isWrite(action) || !installer) return false;
    await readObjectsUnder(action, facts);
    return installer.install(action, (id) => byKey.has(keyOf(id)));
  }

  const contextOf = (app: Applying, pendingWrites: PendingWrites): PlanContext => ({
    ...app.context,
    pendingWrites,
    plannedAction(key) {
      const provider = providerOf(app, key);
      return provider && firstRound(provider).then(({ action }) => action);
    },
    async isInstalled(key) {
      const provider = providerOf(app, key);
      return (
        provider !== undefined &&
        app.context.install?.takes(provider.desiredObject.id) === true &&
        remember(installs, key, () => install(provider))
      );
    },
  });

  const alone = oncePer((app: Applying) => contextOf(app, NO_PENDING_WRITES));
  const firstRound = (entry: PlannedEntry): Promise<PlannedAction> =>
    remember(plannedActions, entry, async () => {
      const { cache } = entry.app.context;
      const planned =
        cache.recall(entry.key) ??
        (await planObject(entry.desiredObject, await read(entry), alone(entry.app)));
      cache.note(entry.key, planned);
      onProgress?.(++done, entries.length);
      return planned;
    });

  const tried = new Set<string>();
  for (;;) {
    const rounds = await Promise.all(
      byApp.map((own) => Promise.all(own.map(async (entry) => ({ entry, ...(await firstRound(entry)) })))),
    );
    const writesSeenBy = lazily(() =>
      pendingWritesOf(rounds.flat().map(({ entry, action }) => ({ owner: entry.app, action }))),
    );
    const informed = oncePer((app: Applying) =>
      contextOf(
        app,
        writesSeenBy()((owner) => owner === app || app.sees(owner)),
      ),
    );
    const retriable = rounds.flatMap((own, index) =>
      own.filter(({ entry, rejection, action }) => {
        const prerequisite =
          rejection &&
          action.desired &&
          prerequisiteOf(rejection, action.desired, action.live, informed(entry.app).pendingWrites);
        const attempt = `${index} ${entry.key} ${prerequisite?.providers.map(({ id }) => keyOf(id)).join()}`;
        return prerequisite && !tried.has(attempt) && tried.add(attempt);
      }),
    );
    if (retriable.length === 0) return rounds.map((own) => own.map(({ action }) => action));
    for (const { entry } of retriable)
      plannedActions.set(
        entry,
        read(entry).then((live) => planObject(entry.desiredObject, live, informed(entry.app))),
      );
  }
}
