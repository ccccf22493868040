// What must be undone however the process ends: on return, on a crash, and on Ctrl-C.
import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const pending: (() => void)[] = [];
let listening = false;

/** A command that handles a signal itself gets to stop in its own way; its exit still runs the cleanups. */
function exitOn(signal: (typeof SIGNALS)[number]): void {
  if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
}

/** Runs `undo` at exit, latest first. The returned function runs it early. It must be synchronous. */
export function onExit(undo: () => void): () => void {
  if (!listening) {
    listening = true;
    process.on('exit', () => pending.toReversed().forEach((run) => run()));
    for (const signal of SIGNALS) process.prependListener(signal, () => exitOn(signal));
  }
  const run = (): void => {
    if (!pending.includes(run)) return;
    pending.splice(pending.indexOf(run), 1);
    undo();
  };
  pending.push(run);
  return run;
}

export interface Scratch {
  readonly path: string;
  remove(): void;
}

/** A private directory that does not outlive the process. */
export function scratchDirectory(prefix: string, parent = tmpdir()): Scratch {
  const path = mkdtempSync(join(parent, prefix));
  return {
    path,
    remove: onExit(() => rmSync(path, { recursive: true, force: true, maxRetries: 10, retryDelay: 20 })),
  };
}
