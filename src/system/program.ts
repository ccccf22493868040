// The one place that starts other programs. None is started through a shell, and none outlives this process.
import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, delimiter } from 'node:path';
import which from 'which';

import { codeOf, MachineError, messageOf, UserError } from '../model/errors.ts';
import { onExit, scratchDirectory } from './cleanup.ts';
import { refuseFullDisk } from './disk.ts';

export const pathOf = (env: NodeJS.ProcessEnv): string[] => (env.PATH ?? '').split(delimiter).filter(Boolean);

/** The path of a program in the first of these directories that has it. */
export const findProgram = (
  name: string,
  directories: readonly string[] = pathOf(process.env),
): string | undefined =>
  (directories.length > 0 && which.sync(name, { path: directories.join(delimiter), nothrow: true })) ||
  undefined;

/** For a program that must not see the user's tokens or settings: PATH, an empty HOME, and the variables in `passed`. */
export const bareEnvironment = (
  passed: readonly string[] = [],
  home = scratchDirectory('kubeplan-home-').path,
): NodeJS.ProcessEnv => ({
  HOME: home,
  ...Object.fromEntries(
    ['PATH', 'SystemRoot', ...passed]
      .map((name) => [name, process.env[name]] as const)
      .filter(([, value]) => value !== undefined),
  ),
});

export interface StartOptions {
  readonly cwd?: string;
  /** All that the program sees. The default is this process's own environment. */
  readonly env?: NodeJS.ProcessEnv;
  readonly stdio: StdioOptions;
  /** A process group of its own lets one signal reach all that it starts, but takes the terminal from it. */
  readonly hasOwnGroup?: boolean;
}

export interface Exit {
  /** The exit code; null if a signal ended it. */
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface RunningProgram {
  readonly child: ChildProcess;
  /** Rejects if the program could not start: with the code `missing-program` if there is none of that name. */
  readonly exited: Promise<Exit>;
  /** False if nothing was left to take the signal. */
  signal(name: NodeJS.Signals | 0): boolean;
  /** Kills what is left of it. Until this is called, that is done when this process exits. */
  kill(): void;
}

function startFailure(command: string, cause: unknown, cwd = '.'): UserError {
  // Node also says ENOENT for a directory that is missing.
  return codeOf(cause) === 'ENOENT' && existsSync(cwd)
    ? new MachineError(`this needs ${command} on PATH. Install it.`, { cause, code: 'missing-program' })
    : new UserError(`cannot run ${command}: ${messageOf(cause)}`, { cause });
}

/** For a program that runs for long, or whose output is read as it comes. Others use `runProgram`. */
export function startProgram(
  command: string,
  args: readonly string[],
  { cwd, env, stdio, hasOwnGroup = false }: StartOptions,
): RunningProgram {
  const detached = hasOwnGroup && process.platform !== 'win32';
  let child: ChildProcess;
  try {
    child = spawn(command, args, { cwd, env, detached, stdio });
  } catch (error) {
    throw startFailure(command, error, cwd);
  }
  const signal = (name: NodeJS.Signals | 0): boolean => {
    try {
      return child.pid !== undefined && (detached ? process.kill(-child.pid, name) : child.kill(name));
    } catch {
      return false;
    }
  };
  const exited = new Promise<Exit>((resolve, reject) => {
    child.on('error', (error) => reject(startFailure(command, error, cwd)));
    child.on('exit', (code, signal) => resolve({ code, signal }));
  });
  return { child, exited, signal, kill: onExit(() => void signal('SIGKILL')) };
}

/**
 * As `startProgram`, for a server that must end even if this process gets SIGKILL, when no code of ours can run. A
 * watchdog holds a pipe from this process, and kills the server when the kernel closes it. Windows does that by itself.
 */
export function startServer(command: string, args: readonly string[], options: StartOptions): RunningProgram {
  if (process.platform === 'win32') return startProgram(command, args, options);
  const watchdog = startProgram('/bin/sh', ['-c', 'read pid && { read rest; kill -9 "$pid"; }'], {
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
    hasOwnGroup: true,
  });
  watchdog.exited.catch(() => undefined);
  const server = startProgram(command, args, options);
  if (server.child.pid) watchdog.child.stdin?.on('error', () => undefined).write(`${server.child.pid}\n`);
  server.exited.then(watchdog.kill, watchdog.kill);
  return server;
}

export interface Finished extends Exit {
  readonly stdout: Buffer;
  /** Its last 8 KB. */
  readonly stderr: string;
}

export interface RunOptions extends Pick<StartOptions, 'cwd' | 'env'> {
  /** Its standard input. */
  readonly input?: string | Buffer;
  /** After this long it is killed with all that it has started, and the run fails with `LimitExceeded`. */
  readonly timeLimitMs?: number;
  /** The same, for the size of its standard output. */
  readonly outputLimitBytes?: number;
  /** The streams that it shares with this process. It keeps the terminal even if the list is empty. */
  readonly inherit?: readonly ('stdin' | 'stdout' | 'stderr')[];
  /** Told the size of each piece of output. If it throws, the program is ended and the run fails with that. */
  readonly onOutput?: (bytes: number) => void;
  /** Asks the program, and all that it has started, to stop. The run ends when it has. */
  readonly cancel?: AbortSignal;
}

/** A program was killed because it ran for too long or printed too much. */
export class LimitExceeded extends UserError {}

/** How long a cancelled program has to clean up. */
const GRACE_MS = 2000;
const OUTPUT_LIMIT_BYTES = 2 ** 30;

/** Runs a program and collects its output. A failing exit code is a result; it rejects if it cannot start or passes a limit. */
export async function runProgram(
  command: string,
  args: readonly string[],
  options: RunOptions = {},
): Promise<Finished> {
  const {
    cwd,
    env,
    input,
    timeLimitMs,
    outputLimitBytes = OUTPUT_LIMIT_BYTES,
    inherit,
    onOutput,
    cancel,
  } = options;
  const { child, exited, signal, kill } = startProgram(command, args, {
    cwd,
    env,
    hasOwnGroup: !inherit && (cancel ?? timeLimitMs) !== undefined,
    stdio: (['stdin', 'stdout', 'stderr'] as const).map((stream) =>
      inherit?.includes(stream) ? 'inherit' : stream === 'stdin' && input === undefined ? 'ignore' : 'pipe',
    ),
  });
  const stop = (): void => {
    signal('SIGTERM');
    setTimeout(kill, GRACE_MS).unref();
  };
  cancel?.addEventListener('abort', stop);
  // A program may end without reading its input.
  child.stdin?.on('error', () => undefined).end(input);
  let timer: NodeJS.Timeout | undefined;
  const finished = await new Promise<Finished>((resolve, reject) => {
    const exceeded = (what: string): void => reject(new LimitExceeded(`${basename(command)} ${what}`));
    if (timeLimitMs !== undefined)
      timer = setTimeout(
        () => exceeded(`did not end within the limit of ${timeLimitMs / 1000} s`),
        timeLimitMs,
      );
    const stdout: Buffer[] = [];
    let [bytes, stderr] = [0, ''];
    child.stdout?.on('data', (chunk: Buffer) => {
      try {
        onOutput?.(chunk.length);
        bytes += chunk.length;
        if (bytes > outputLimitBytes)
          exceeded(`printed more than the limit of ${outputLimitBytes / 2 ** 20} MiB`);
        else stdout.push(chunk);
      } catch (error) {
        reject(error as Error);
      }
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-8192)));
    const closed = new Promise((done) => child.on('close', done));
    Promise.all([exited, closed]).then(
      ([exit]) => resolve({ ...exit, stdout: Buffer.concat(stdout), stderr: stderr.trim() }),
      reject,
    );
  }).finally(() => {
    clearTimeout(timer);
    cancel?.removeEventListener('abort', stop);
    kill();
    child.stdout?.destroy();
    child.stderr?.destroy();
  });
  if (finished.code !== 0) refuseFullDisk(basename(command), finished.stderr);
  return finished;
}
