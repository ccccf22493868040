// Decides when to plan again, and what to show when that fails.

import { setTimeout as sleep } from 'node:timers/promises';

import type { Cluster } from '../../cluster/cluster.ts';
import { type Action, hasReason } from '../../model/action.ts';
import { indexBy } from '../../model/collections.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import type { Notice } from '../../model/finding.ts';
import { isKind, keyOf } from '../../model/identity.ts';
import { CRD } from '../../model/kinds.ts';
import { withNotices } from '../../model/plan.ts';
import type { PlannedApp } from '../../run/plan-cluster.ts';
import { Replanner, type WatchedApp } from './replanner.ts';

export interface Surroundings {
  /** Reads the input. */
  load(cluster: Cluster): Promise<WatchedApp>;
  /** The cluster, with the kinds that it serves now. */
  rediscover(): Promise<Cluster>;
  /** Gets the plan after every round, also when it is the same as before. */
  show(planned: PlannedApp): Promise<void>;
}

/** Events this close together lead to one plan. */
const BURST_MS = 100;
/** Discovery and validation follow a CRD's change a moment later. */
const SECOND_LOOK_MS = 1000;
/** A watch that is back within this time is not worth a notice. */
const BLIP_MS = 300;
const LONGEST_RETRY_MS = 5000;

/** A plan that follows the cluster and the files. */
export class LivePlan {
  readonly #around: Surroundings;
  readonly #replanner: Replanner;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #due = { files: false, kinds: false, plan: false };
  #cluster: Cluster;
  /** The newest input, or why it cannot be read. */
  #latest: WatchedApp | UserError | undefined;
  #good: { readonly planned: PlannedApp; readonly app: WatchedApp } | undefined;
  #trouble: Notice | undefined;
  #retries = 0;
  #woken = false;
  #wake = (): void => undefined;

  constructor(cluster: Cluster, around: Surroundings) {
    [this.#cluster, this.#around] = [cluster, around];
    this.#replanner = new Replanner(cluster.reader, {
      onChange: (id, { shapesInput }) => {
        if (shapesInput && this.#good) this.#request('files');
        if (isKind(id, CRD) && this.#good) {
          this.#request('kinds');
          this.#later(keyOf(id), SECOND_LOOK_MS, () => (this.#replanner.touch(id), this.#request('kinds')));
        }
        this.#request(undefined);
      },
      onHealth: () => {
        const { missesKind, staleness } = this.#replanner.observers;
        // A round that is under way may be waiting for the very server that has gone.
        if (staleness) this.#later('health', BLIP_MS, () => void this.#show());
        // After a gap, what was read without being watched may have changed too.
        else if (this.#good) this.#request('plan');
        if (missesKind) this.#request('kinds');
      },
    });
  }

  filesChanged(): void {
    this.#request('files');
  }

  /** Makes the first plan. With no good plan to fall back on, a fault is thrown. */
  async start(app: WatchedApp): Promise<void> {
    this.#latest = app;
    await this.#planFor(app);
    await this.#show();
  }

  /** Runs for as long as the process does. */
  async follow(): Promise<never> {
    for (;;) {
      if (!this.#woken) await new Promise<void>((wake) => (this.#wake = wake));
      await sleep(BURST_MS);
      this.#woken = false;
      if (this.#replanner.hasNews || Object.values(this.#due).includes(true))
        this.#trouble = await this.#round();
      await this.#show();
    }
  }

  async #round(): Promise<Notice | undefined> {
    const due = { ...this.#due };
    Object.assign(this.#due, { files: false, kinds: false, plan: false });
    const cluster = due.kinds ? await orUserError(this.#around.rediscover()) : this.#cluster;
    if (!(cluster instanceof UserError)) this.#cluster = cluster;
    // A chart's output depends on the kinds that are served.
    if (due.files || due.kinds) this.#latest = await orUserError(this.#around.load(this.#cluster));
    if (cluster instanceof UserError) return this.#staleBy(cluster);

    const latest = this.#latest;
    const fault = !latest || latest instanceof UserError ? latest : await orUserError(this.#planFor(latest));
    if (!fault) return undefined;
    const earlier = this.#good?.app;
    if (fault.code === 'unreachable' || !earlier || earlier === latest) return this.#staleBy(fault);
    const again = await orUserError(this.#planFor(earlier));
    if (again) this.#retry();
    return {
      code: 'input-error',
      message: `The input cannot be used, so this is the plan of the last good one: ${fault.message}`,
    };
  }

  async #planFor(app: WatchedApp): Promise<undefined> {
    const planned = await this.#replanner.plan(app, this.#cluster);
    this.#good = { planned, app };
    const { missesKind, blindToCrds } = this.#replanner.observers;
    const awaitsNoEvent = (action: Action): boolean =>
      hasReason(action, 'unavailable') || (hasReason(action, 'unknown-kind') && blindToCrds);
    if (missesKind || planned.plan.actions.some(awaitsNoEvent)) this.#retry();
    else this.#retries = 0;
    return undefined;
  }

  #staleBy(fault: UserError): Notice {
    this.#retry();
    return staleNotice(fault.message);
  }

  async #show(): Promise<void> {
    if (!this.#good) return;
    const { plan, config } = this.#good.planned;
    const { staleness } = this.#replanner.observers;
    const notices = indexBy(
      [this.#trouble ?? [], staleness ? staleNotice(staleness) : []].flat(),
      ({ code }) => code,
    );
    await this.#around.show({ plan: withNotices(plan, [...notices.values()]), config });
  }

  #retry(): void {
    this.#later('retry', Math.min(LONGEST_RETRY_MS, 500 * 2 ** this.#retries++), () =>
      this.#request('kinds'),
    );
  }

  #later(name: string, delayMs: number, act: () => void): void {
    clearTimeout(this.#timers.get(name));
    this.#timers.set(
      name,
      setTimeout(() => (this.#timers.delete(name), act()), delayMs),
    );
  }

  #request(work: 'files' | 'kinds' | 'plan' | undefined): void {
    if (work) this.#due[work] = true;
    this.#woken = true;
    this.#wake();
  }
}

const staleNotice = (why: string): Notice => ({ code: 'stale', message: `The plan may be stale: ${why}` });
