import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { messageOf } from '../../model/errors.ts';
import { startServer } from '../../system/program.ts';

/** A Go server's start is mostly garbage collection. This trades a third of that time for about 100 MB. */
const LESS_COLLECTING = { GOGC: '300', GOMEMLIMIT: '700MiB' };

/** A server process that ends with ours. It holds only throwaway data, so it is killed rather than asked. */
export class Daemon {
  readonly name: string;
  readonly #log: string;
  readonly #ended: Promise<void>;
  readonly #kill: () => void;
  #problem: string | undefined;

  constructor(program: string, args: readonly string[], directory: string) {
    this.name = basename(program);
    this.#log = join(directory, `${this.name}.log`);
    const log = openSync(this.#log, 'a');
    // A bare environment: ETCD_* and proxy variables are meant for other servers.
    const { exited, kill } = startServer(program, args, {
      cwd: directory,
      env: { PATH: process.env.PATH, SystemRoot: process.env.SystemRoot, ...LESS_COLLECTING },
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    this.#kill = kill;
    this.#ended = exited
      .then(
        ({ code, signal }) => `ended (${signal ?? `exit ${code}`})`,
        (error: Error) => `could not start: ${messageOf(error.cause)}`,
      )
      .then((problem) => void (this.#problem = problem));
  }

  /** Why it is not running, with the end of its log; undefined while it runs. */
  get problem(): string | undefined {
    return this.#problem && `${this.name} ${this.#problem}\n${this.logTail()}`;
  }

  logTail(): string {
    return this.log().trimEnd().split('\n').slice(-8).join('\n');
  }

  log(): string {
    return readFileSync(this.#log, 'utf8');
  }

  stop(): Promise<void> {
    this.#kill();
    return this.#ended;
  }
}
