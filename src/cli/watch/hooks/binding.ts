import { count } from '../../../model/words.ts';
import { type KubernetesBinding, MAIN_QUEUE } from './hook-config.ts';
import type { JqFilter } from './jq.ts';
import { Monitor, type MonitorHost } from './monitor.ts';
import type { Counts, Item } from './snapshot.ts';
import type { Occasion, Origin, Task } from './tasks.ts';

export interface BindingState {
  readonly hook: string;
  readonly binding: string;
  readonly sinceStart: Counts;
  readonly sinceLastRun: Counts;
  readonly snapshot: readonly Item[];
}

export function bindingLine({ hook, binding, snapshot, sinceStart, sinceLastRun }: BindingState): string {
  const tally = ({ added, modified, deleted }: Counts): string =>
    `${added} added, ${modified} modified, ${deleted} deleted`;
  return `${hook} ${binding}: ${count(snapshot.length, 'object')}; since start ${tally(sinceStart)}; since the last run ${tally(sinceLastRun)}`;
}

/** A `kubernetes` binding at work: its Synchronization comes first, and its events are held until that has run. */
export class Binding implements Origin {
  /** A reload may replace it while the monitor runs. A new `spec` gets a new monitor instead. */
  config: KubernetesBinding;
  readonly monitor: Monitor;
  readonly #submit: (task: Omit<Task, 'hook'>) => void;
  /** Undefined once events flow. */
  #held: Occasion[] | undefined = [];
  #announced = false;
  #enabled = false;

  constructor(
    config: KubernetesBinding,
    filter: JqFilter | undefined,
    host: MonitorHost,
    submit: (task: Omit<Task, 'hook'>) => void,
  ) {
    [this.config, this.#submit] = [config, submit];
    this.monitor = new Monitor(config.spec, filter, host, {
      onSynced: () => this.#announce(),
      onEvent: (watchEvent, item) => {
        if (this.config.events.includes(watchEvent)) this.#deliver({ type: 'Event', watchEvent, item });
      },
    });
  }

  /** Lets the Synchronization be queued: now, or as soon as the snapshot is whole. */
  enable(): void {
    this.#enabled = true;
    this.#announce();
  }

  synchronize(): Item[] {
    this.#held = [];
    return this.monitor.snapshot.items();
  }

  release(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const occasion of held) this.#deliver(occasion);
  }

  #announce(): void {
    if (!this.#enabled || this.#announced || this.monitor.state !== 'synced') return;
    this.#announced = true;
    if (!this.config.synchronizes) this.release();
    else
      this.#submit({
        delivery: { ...this.config, queue: MAIN_QUEUE },
        occasion: { type: 'Synchronization' },
        origin: this,
      });
  }

  #deliver(occasion: Occasion): void {
    if (this.#held) this.#held.push(occasion);
    else this.#submit({ delivery: this.config, occasion, origin: this });
  }
}
