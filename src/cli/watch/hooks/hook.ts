import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { groupBy } from '../../../model/collections.ts';
import { UserError } from '../../../model/errors.ts';
import { stringifyJson } from '../../../model/json-text.ts';
import { asSentence } from '../../../model/words.ts';
import { Binding, type BindingState } from './binding.ts';
import { type Delivery, type HookConfig, type KubernetesBinding, NO_BINDINGS } from './hook-config.ts';
import { compileJq, type JqFilter } from './jq.ts';
import type { MonitorHost } from './monitor.ts';
import { askForConfig, runHook, type RunnerHost } from './runner.ts';
import { compileSchedule, type Schedule } from './schedule.ts';
import { noCounts } from './snapshot.ts';
import { contextsOf, type Occasion, type Origin, type Runnable, type Task } from './tasks.ts';

/**
 * A token bucket whose only state is `fullAt`, the time at which it will be full again. The result says how long to
 * wait for a token.
 */
export function takeToken(
  fullAt: number,
  now: number,
  { intervalMs, burst }: NonNullable<HookConfig['limit']>,
): { fullAt: number; waitMs: number } {
  const next = Math.max(fullAt, now) + intervalMs;
  return { fullAt: next, waitMs: Math.max(0, next - burst * intervalMs - now) };
}

export interface HookHost extends RunnerHost, MonitorHost {
  readonly directory: string;
  submit(task: Task): void;
  /** Takes waiting tasks out of the queues. */
  withdraw(isVoid: (task: Task) => boolean): void;
}

interface Compiled {
  readonly config: HookConfig;
  readonly filters: readonly (JqFilter | undefined)[];
  readonly schedules: readonly Schedule[];
}

const UNLOADED: Compiled = { config: NO_BINDINGS, filters: [], schedules: [] };

const identityOf = ({ name, spec }: KubernetesBinding): string => stringifyJson([name, spec]);

/** One executable and its bindings. */
export class Hook implements Runnable {
  readonly name: string;
  readonly file: string;
  readonly #host: HookHost;
  #compiled: Compiled = UNLOADED;
  #bindings: Binding[] = [];
  #schedules: (() => void)[] = [];
  #bucketFullAt = 0;
  #toldOfMetrics = false;

  constructor(name: string, host: HookHost) {
    [this.name, this.file, this.#host] = [name, resolve(host.directory, name), host];
  }

  get config(): HookConfig {
    return this.#compiled.config;
  }

  log(message: string): void {
    this.#host.log(`[${this.name}] ${message}`);
  }

  /** Reads the config, which takes effect with `bind`. After a fault, the earlier one stands. */
  async configure(): Promise<void> {
    try {
      const config = await askForConfig(this.file, this.#host.directory, this.#host, (line) =>
        this.log(line),
      );
      const filters = await Promise.all(
        config.kubernetes.map(async ({ spec }) => (spec.jqFilter ? compileJq(spec.jqFilter) : undefined)),
      );
      const schedules = await Promise.all(config.schedule.map(({ crontab }) => compileSchedule(crontab)));
      this.#compiled = { config, filters, schedules };
      for (const what of config.unsupported) this.log(`unsupported, and never run: ${what}`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(
        `cannot load the hook ${join(this.#host.directory, this.name)} with --config: ${asSentence(error.message)} See docs/watch.md.`,
      );
    }
  }

  /** Makes the monitors and schedules match the config. A monitor that it has not changed runs on. */
  async bind(): Promise<void> {
    const { config, filters, schedules } = this.#compiled;
    const earlier = groupBy(this.#bindings, (binding) => identityOf(binding.config));
    const fresh: Binding[] = [];
    this.#bindings = config.kubernetes.map((wanted, index) => {
      const kept = earlier.get(identityOf(wanted))?.shift();
      if (kept) return Object.assign(kept, { config: wanted });
      const host = {
        ...this.#host,
        log: (message: string) => this.log(`binding ${wanted.name}: ${message}`),
      };
      const binding = new Binding(wanted, filters[index], host, (task) =>
        this.#host.submit({ ...task, hook: this }),
      );
      fresh.push(binding);
      return binding;
    });
    const gone = new Set<Origin>([...earlier.values()].flat());
    for (const { monitor } of [...earlier.values()].flat()) monitor.stop();
    this.#host.withdraw(({ origin }) => origin !== undefined && gone.has(origin));

    await Promise.all(fresh.map(({ monitor }) => monitor.settled));
    for (const binding of fresh) binding.enable();
    for (const stop of this.#schedules) stop();
    this.#schedules = config.schedule.flatMap(
      (delivery, index) => schedules[index]?.(() => this.submit(delivery, { type: 'Schedule' })) ?? [],
    );
  }

  async unload(): Promise<void> {
    this.#compiled = UNLOADED;
    await this.bind();
    this.#host.withdraw(({ hook }) => hook === this);
  }

  submit(delivery: Delivery, occasion: Occasion): void {
    this.#host.submit({ hook: this, delivery, occasion });
  }

  async admit(): Promise<void> {
    if (!this.config.limit) return;
    const { fullAt, waitMs } = takeToken(this.#bucketFullAt, performance.now(), this.config.limit);
    this.#bucketFullAt = fullAt;
    await sleep(waitMs);
  }

  async run(tasks: readonly Task[]): Promise<string | undefined> {
    const names = new Set(tasks.flatMap(({ delivery }) => delivery.snapshots));
    const shown = this.#bindings.filter(
      (binding) => names.has(binding.config.name) || tasks.some(({ origin }) => origin === binding),
    );
    await Promise.all(shown.map(({ monitor }) => monitor.settled));
    // An empty snapshot would tell the hook that nothing exists.
    const partial = shown.find(({ monitor }) => monitor.state === 'listing');
    if (partial) return `the objects of the binding ${partial.config.name} have not been read yet`;
    const contexts = contextsOf(tasks, (name) =>
      shown.filter(({ config }) => config.name === name).flatMap(({ monitor }) => monitor.snapshot.items()),
    );
    for (const { monitor } of shown) monitor.counts.sinceLastRun = noCounts();
    const onMetrics = (): void => {
      if (!this.#toldOfMetrics) this.log('unsupported, and dropped: the metrics in METRICS_PATH');
      this.#toldOfMetrics = true;
    };
    return runHook({ file: this.file, contexts, log: (line) => this.log(line), onMetrics }, this.#host);
  }

  bindings(): BindingState[] {
    return this.#bindings.map(({ config, monitor }) => ({
      hook: this.name,
      binding: config.name,
      ...monitor.counts,
      snapshot: monitor.snapshot.items(),
    }));
  }
}
