// Tells a disk that is full or cannot be written from a fault of the input or of kubeplan.
import { statfsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';

import { codeOf, fileError, MachineError, UserError } from '../model/errors.ts';

const FULL = ['ENOSPC', 'EDQUOT', 'EFBIG'];
const UNWRITABLE = ['EROFS', 'EACCES', 'EPERM'];
const ADVICE = 'Make room, or set TMPDIR (scratch files) or XDG_CACHE_HOME (the cache) to another directory.';

/** With `written`, the error is from writing below that directory of our own, so a lack of rights is the machine's too. */
export function diskFault(error: unknown, written?: string): MachineError | undefined {
  if (error instanceof MachineError) return error;
  const cause = error instanceof UserError && written ? error.cause : error;
  if (![...FULL, 'EROFS', ...(written ? UNWRITABLE : [])].includes(codeOf(cause) ?? '')) return undefined;
  const { path = written ?? `in ${tmpdir()}` } = cause as NodeJS.ErrnoException;
  return new MachineError(`${fileError('write', path, cause).message}. ${ADVICE}`, { cause });
}

function freeBytes(directory: string): number {
  try {
    const { bavail, bsize } = statfsSync(directory);
    return bavail * bsize;
  } catch {
    return Infinity;
  }
}

/** For a program that has failed: it gives no code for a full disk, only words. */
export function refuseFullDisk(program: string, output: string): void {
  const free = Math.min(freeBytes(tmpdir()), freeBytes(process.env.XDG_CACHE_HOME || homedir()));
  const saysSo = /no space left on device|disk quota exceeded|out of diskspace/i.test(output);
  // A chart or a server can make a program print those words too.
  if (saysSo && free < 512 * 2 ** 20)
    throw new MachineError(`${program} cannot write its files: the disk is full. ${ADVICE}`);
}
