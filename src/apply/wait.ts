import { setTimeout as sleep } from 'node:timers/promises';
import { addressOf, fieldTerm } from '../cluster/paths.ts';
import { Reader } from '../cluster/reader.ts';
import { isTransient } from '../cluster/rejection.ts';
import { Informer } from '../cluster/informer/informer.ts';
import { groupBy, indexBy } from '../model/collections.ts';
import { kindKey, type ObjectId, type Resource } from '../model/identity.ts';
import type { KubeObject } from '../model/object.ts';
import { absenceOf, type Readiness, readinessOf } from '../objects/readiness.ts';

export interface Goal {
  readonly id: ObjectId;
  readonly resource: Resource;
  /** The last state that was seen. If that meets the goal, nothing is watched. */
  readonly seen: KubeObject | undefined;
  judge(object: KubeObject | undefined): Readiness;
}

export const untilReady = (id: ObjectId, resource: Resource, seen: KubeObject | undefined): Goal => ({
  id,
  resource,
  seen,
  judge: (object) =>
    object ? readinessOf(object, Date.now()) : { state: 'failed', why: 'it has been deleted' },
});

export const untilGone = (id: ObjectId, resource: Resource, seen: KubeObject): Goal => ({
  id,
  resource,
  seen,
  judge: (object) => absenceOf(object, seen.metadata.uid),
});

/** Some rules depend on the time, and an identity that may not watch has to poll. */
const TICK_MS = 500;

/** Follows the goals of one kind and namespace, and writes each one's state into `states`. */
async function follow(
  reader: Reader,
  goals: readonly [Goal, ...Goal[]],
  states: Map<Goal, Readiness>,
  deadline: number,
): Promise<void> {
  const open = indexBy(goals, ({ id }) => id.name);
  const done = new AbortController();
  const update = (goal: Goal | undefined, object: KubeObject | undefined): void => {
    if (!goal || done.signal.aborted) return;
    const readiness = goal.judge(object);
    states.set(goal, readiness);
    if (readiness.state !== 'waiting' && open.delete(goal.id.name) && open.size === 0) done.abort();
  };
  let [synced, polling] = [false, false];
  const [{ resource, id }] = goals;
  const informer = new Informer(reader, resource, id.namespace, {
    fieldSelector: goals.length === 1 ? fieldTerm('metadata.name', id.name) : undefined,
    keep: ({ metadata }) => open.has(metadata.name ?? ''),
    onHealth: (fault) => void (polling ||= fault !== undefined && !isTransient(fault)),
  });
  const updateAll = (): void => open.forEach((goal) => update(goal, informer.store.get(goal.id)));
  const poll = async (goal: Goal): Promise<void> => {
    const result = await reader.get(resource, goal.id);
    if (result.ok) update(goal, result.value);
    else if (result.failure.status === 404) update(goal, undefined);
    else states.set(goal, { state: 'waiting', why: `it could not be read (${result.failure.message})` });
  };
  const listen = async (): Promise<void> => {
    for await (const event of informer.subscribe({ coalesce: true })) {
      if (event.type === 'Sync') {
        synced = true;
        updateAll();
      } else if (synced)
        update(open.get(event.object.metadata.name ?? ''), informer.store.get(addressOf(event.object)));
    }
  };
  const listening = listen();
  do {
    await sleep(Math.max(50, Math.min(TICK_MS, deadline - Date.now())), undefined, {
      signal: done.signal,
    }).catch(() => undefined);
    if (polling) informer.stop();
    if (polling) await Promise.all([...open.values()].map(poll));
    else if (synced) updateAll();
  } while (!done.signal.aborted && Date.now() < deadline);
  done.abort();
  informer.stop();
  await listening;
}

/** Waits until each goal is met or has failed. One that is still `waiting` afterwards has run out of time. */
export async function waitFor(
  reader: Reader,
  goals: readonly Goal[],
  deadline: number,
  onWait?: (goals: readonly Goal[]) => void,
): Promise<Map<Goal, Readiness>> {
  const states = new Map(goals.map((goal) => [goal, goal.judge(goal.seen)]));
  const open = goals.filter((goal) => states.get(goal)?.state !== 'ready');
  if (open.length > 0) onWait?.(open);
  const groups = groupBy(open, ({ id }) => `${kindKey(id)}/${id.namespace}`);
  await Promise.all([...groups.values()].map((group) => follow(reader, group, states, deadline)));
  return states;
}
