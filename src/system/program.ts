import { spawn } from 'node:child_process';
import { onExit } from './cleanup.ts';

export interface Finished {
  /** The exit code; null if a signal ended it. */
  readonly code: number | null;
  readonly stdout: Buffer;
  readonly stderr: string;
}

export interface RunOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Told the size of each piece of output. If it throws, the program is ended and the run fails with that. */
  readonly onOutput?: (bytes: number) => void;
  /** Asks the program, and all that it has started, to stop. The run ends when it has. */
  readonly cancel?: AbortSignal;
}

/** How long a cancelled program has to clean up. */
const GRACE_MS = 2000;

/** Runs a program without a shell and collects its output. Rejects only if it cannot start, or `onOutput` throws. */
export function runProgram(
  command: string,
  args: readonly string[],
  { cwd, env, onOutput, cancel }: RunOptions = {},
): Promise<Finished> {
  return new Promise((resolve, reject) => {
    // A process group of its own lets one signal reach its children too.
    const detached = cancel !== undefined && process.platform !== 'win32';
    const child = spawn(command, args, { cwd, env, detached, stdio: ['ignore', 'pipe', 'pipe'] });
    const kill = (signal: NodeJS.Signals): void => {
      try {
        if (detached && child.pid) process.kill(-child.pid, signal);
        else child.kill(signal);
      } catch {
        // All of the group has ended already.
      }
    };
    const end = onExit(() => kill('SIGKILL'));
    cancel?.addEventListener('abort', () => {
      kill('SIGTERM');
      setTimeout(end, GRACE_MS).unref();
    });
    const stdout: Buffer[] = [];
    let stderr = '';
    const fail = (error: unknown): void => {
      end();
      child.stdout.destroy();
      reject(error as Error);
    };
    child.stdout.on('data', (chunk: Buffer) => {
      try {
        onOutput?.(chunk.length);
        stdout.push(chunk);
      } catch (error) {
        fail(error);
      }
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-8192)));
    child.on('error', fail);
    child.on('close', (code) => {
      end();
      resolve({ code, stdout: Buffer.concat(stdout), stderr: stderr.trim() });
    });
  });
}
