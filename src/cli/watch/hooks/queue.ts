import { EventEmitter, once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { asSentence } from '../../../model/words.ts';
import { nextRun, retryPauseMs, type Runnable, type Task } from './tasks.ts';

/** Runs one hook at a time. A run that fails stays at the head, and is tried again without limit. */
export class Queue {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #waiting: Task[] = [];
  #working = false;
  #failing: Runnable | undefined;
  #pause = new AbortController();

  push(task: Task): void {
    // Only the newest plan is worth telling, and reports must not pile up behind a failing hook.
    if (task.occasion.type === 'Plan') this.drop(({ delivery }) => delivery === task.delivery);
    this.#waiting.push(task);
    if (!this.#working) void this.#work();
  }

  drop(isVoid: (task: Task) => boolean): void {
    this.#waiting = this.#waiting.filter((task) => !isVoid(task));
    this.#changes.emit('drop');
  }

  /** Ends the pause after this hook's failed run, as when it has been fixed. */
  retryNow(hook: Runnable): void {
    if (this.#failing === hook) this.#pause.abort();
  }

  /** Settles once no such task waits or runs. */
  async without(matches: (task: Task) => boolean): Promise<void> {
    while (this.#waiting.some(matches)) await once(this.#changes, 'drop');
  }

  async #work(): Promise<void> {
    this.#working = true;
    // Tasks that arrive together are merged.
    await nextTurn();
    for (let failures = 0, head = this.#waiting[0]; head; head = this.#waiting[0]) {
      await head.hook.admit();
      if (this.#waiting[0]?.hook !== head.hook) continue;
      const tasks = nextRun(this.#waiting);
      const fault = await head.hook.run(tasks);
      if (fault && !tasks[0]?.delivery.allowFailure) {
        const pauseMs = retryPauseMs(++failures, Math.random());
        head.hook.log(`failed: ${asSentence(fault)} Trying again in ${Math.floor(pauseMs / 1000)} s.`);
        [this.#failing, this.#pause] = [head.hook, new AbortController()];
        await sleep(pauseMs, undefined, { signal: this.#pause.signal }).catch(() => (failures = 0));
        continue;
      }
      if (fault) head.hook.log(`failed: ${asSentence(fault)} That is allowed, so it is not tried again.`);
      failures = 0;
      const done = new Set(tasks);
      this.drop((task) => done.has(task));
      for (const { occasion, origin } of tasks) if (occasion.type === 'Synchronization') origin?.release();
    }
    this.#working = false;
  }
}
