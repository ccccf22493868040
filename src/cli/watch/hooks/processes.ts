// Starts hooks, each in a process group of its own, so that whatever a hook has started stops with it.

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf } from '../../../model/errors.ts';
import { type RunningProgram, startProgram } from '../../../system/program.ts';

export interface Launch {
  readonly file: string;
  readonly args?: readonly string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly timeoutMs?: number;
  onLine(line: string, stream: 'stdout' | 'stderr'): void;
}

const GRACE_MS = 2000;
/** A background child may hold a hook's output open for ever. */
const LAST_WORDS_MS = 200;

export class Processes {
  readonly #groups = new Set<RunningProgram>();
  #stopping = false;

  constructor() {
    // An empty group is forgotten soon, because its id may be given to another process.
    setInterval(() => this.#signalAll(0), 1000).unref();
  }

  /** Gives why it failed, or undefined. After `stop`, it never settles. */
  async run(launch: Launch): Promise<string | undefined> {
    const fault = this.#stopping
      ? undefined
      : await this.#spawn(launch).catch(
          (error: unknown) =>
            `it cannot be started (${codeOf((error as Error).cause) ?? messageOf(error)}). Check its #! line and its line endings`,
        );
    return this.#stopping ? new Promise(() => undefined) : fault;
  }

  async #spawn({ file, args = [], cwd, env, timeoutMs, onLine }: Launch): Promise<string | undefined> {
    const group = startProgram(file, args, {
      cwd,
      env,
      hasOwnGroup: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#groups.add(group);
    for (const stream of ['stdout', 'stderr'] as const) {
      const input = group.child[stream];
      if (input) createInterface({ input }).on('line', (line) => onLine(line, stream));
    }
    let overdue = false;
    const timer = timeoutMs && setTimeout(() => (overdue = group.signal('SIGKILL')), timeoutMs);
    const closed = new Promise((done) => group.child.on('close', done));
    const { code, signal } = await group.exited.finally(() => clearTimeout(timer));
    await Promise.race([closed, sleep(LAST_WORDS_MS)]);
    this.#signalAll(0);
    if (overdue) return 'it did not end in time';
    return code === 0 ? undefined : signal ? `it was ended by ${signal}` : `it exited with ${code}`;
  }

  /** Asks every hook to end. What has not after a moment is killed when the process exits. */
  async stop(): Promise<void> {
    this.#stopping = true;
    this.#signalAll('SIGTERM');
    for (
      const deadline = Date.now() + GRACE_MS;
      this.#groups.size > 0 && Date.now() < deadline;
      this.#signalAll(0)
    )
      await sleep(20);
  }

  #signalAll(signal: NodeJS.Signals | 0): void {
    for (const group of this.#groups) if (!group.signal(signal) && this.#groups.delete(group)) group.kill();
  }
}
