// The occasions for which a hook runs, how they are merged, and the contexts that the hook is given for them.

import { remember } from '../../../model/collections.ts';
import type { Report } from '../../../report/document.ts';
import type { Delivery, WatchEvent } from './hook-config.ts';
import type { Item } from './snapshot.ts';

export type Occasion =
  | { readonly type: 'Startup' | 'Schedule' | 'Synchronization' }
  | { readonly type: 'Event'; readonly watchEvent: WatchEvent; readonly item: Item }
  | { readonly type: 'Plan'; readonly report: Report };

export interface Task {
  readonly hook: Runnable;
  readonly delivery: Delivery;
  readonly occasion: Occasion;
  /** The `kubernetes` binding that it comes from. */
  readonly origin?: Origin;
}

export interface Origin {
  /** The items for a Synchronization that is about to run. Events that they include are not delivered. */
  synchronize(): Item[];
  /** The Synchronization has succeeded, or was allowed to fail. */
  release(): void;
}

export interface Runnable {
  /** Waits for as long as the hook's rate limit asks. */
  admit(): Promise<void>;
  /** Gives why the run failed, or undefined. */
  run(tasks: readonly Task[]): Promise<string | undefined>;
  log(message: string): void;
}

/**
 * Once a hook has this many waiting tasks, they are merged into one run even if other hooks' tasks stand between
 * them.
 */
const BACKLOG = 100;

/** The tasks at the head of a queue that make one run. */
export function nextRun(waiting: readonly Task[]): Task[] {
  const runsAlone = ({ occasion: { type }, delivery }: Task): boolean =>
    type === 'Startup' || (type === 'Synchronization' && !delivery.group);
  const [head] = waiting;
  if (!head || runsAlone(head)) return waiting.slice(0, 1);
  const own = waiting.filter(({ hook }) => hook === head.hook);
  const end = waiting.findIndex(({ hook }) => hook !== head.hook);
  return own.length > BACKLOG || end < 0 ? own : waiting.slice(0, end);
}

/** 5, 6, 7, 9, 13, 21 and then 32 seconds, as in shell-operator. */
export const retryPauseMs = (failures: number, random: number): number =>
  failures < 2 ? 5000 : Math.min(32_000, 5000 + 1000 * (2 ** (failures - 2) + random));

/** `snapshotOf` is asked once for each name. */
export function contextsOf(tasks: readonly Task[], snapshotOf: (name: string) => readonly Item[]): object[] {
  const read = new Map<string, readonly Item[]>();
  return tasks.flatMap(
    ({ delivery: { name: binding, group, snapshots: names }, occasion, origin }, index): object[] => {
      const objects = occasion.type === 'Synchronization' ? origin?.synchronize() : undefined;
      if (group && tasks[index + 1]?.delivery.group === group) return [];
      const snapshots =
        group || names.length > 0
          ? Object.fromEntries(names.map((name) => [name, remember(read, name, () => snapshotOf(name))]))
          : undefined;
      if (group) return [{ binding, type: 'Group', groupName: group, snapshots }];
      if (occasion.type === 'Startup') return [{ binding }];
      if (occasion.type !== 'Event') return [{ binding, ...occasion, objects, snapshots }];
      return [{ binding, type: 'Event', watchEvent: occasion.watchEvent, ...occasion.item, snapshots }];
    },
  );
}
