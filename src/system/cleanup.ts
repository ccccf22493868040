// What must be undone however the process ends: on return, on a crash, and on Ctrl-C.
import { existsSync, lstatSync, mkdtempSync, readdirSync, readlinkSync, rm, rmSync } from 'node:fs';
import { constants, hostname, tmpdir } from 'node:os';
import { join } from 'node:path';

import { lazily } from '../model/collections.ts';
import { digestOf } from '../model/digest.ts';
import { codeOf, fileError, MachineError } from '../model/errors.ts';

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
  /** A directory can take the disk a millisecond to free, which adds up for the copies of a hundred apps. */
  removeInBackground(): void;
}

const removeDirectory = (path: string): void =>
  rmSync(path, { recursive: true, force: true, maxRetries: 10, retryDelay: 20 });

/** Where a process id means something. Containers and machines that share a directory do not see each other's processes. */
const processSpace = lazily((): string =>
  digestOf(hostname(), existsSync('/proc/self/ns/pid') ? readlinkSync('/proc/self/ns/pid') : '').slice(0, 4),
);

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

/** A process that gets SIGKILL cannot remove its scratch directories, so their names say whose they are. */
function removeAbandoned(parent: string): void {
  const ours = new RegExp(
    String.raw`^(?:kubeplan-(?:[a-z]+-)*|LIVE-|MERGED-)([\da-z]+)${processSpace()}\w{6}$`,
  );
  for (const name of readdirSync(parent)) {
    const owner = ours.exec(name)?.[1];
    if (!owner || isRunning(parseInt(owner, 36))) continue;
    try {
      if (lstatSync(join(parent, name)).uid === (process.getuid?.() ?? 0))
        removeDirectory(join(parent, name));
    } catch {
      // Another run is removing it too.
    }
  }
}

const swept = new Set<string>();

/** A private directory that does not outlive the process, or after a SIGKILL the next run. `prefix` is `kubeplan-WORD-`. */
export function scratchDirectory(prefix: string, parent = tmpdir()): Scratch {
  try {
    if (!swept.has(parent)) removeAbandoned(parent);
  } catch {
    // A directory that cannot be listed may still be written.
  }
  swept.add(parent);
  try {
    // Only letters and digits, as in kubectl's LIVE- and MERGED- directories, which scripts filter out of a diff.
    const path = mkdtempSync(join(parent, `${prefix}${process.pid.toString(36)}${processSpace()}`));
    const remove = onExit(() => removeDirectory(path));
    return {
      path,
      remove,
      removeInBackground: () => rm(path, { recursive: true, force: true }, (error) => error ?? remove()),
    };
  } catch (cause) {
    throw new MachineError(
      `${fileError('write scratch files in', parent, cause).message}. Set TMPDIR to a directory with room that can be written.`,
      { cause },
    );
  }
}
