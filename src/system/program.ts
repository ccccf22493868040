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
}

/** Runs a program without a shell and collects its output. Rejects only if it cannot start, or `onOutput` throws. */
export function runProgram(
  command: string,
  args: readonly string[],
  { cwd, env, onOutput }: RunOptions = {},
): Promise<Finished> {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
    const end = onExit(() => child.kill('SIGKILL'));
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
