import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { fileError } from '../model/errors.ts';
import { onExit } from './cleanup.ts';

/** Writes a file that only its owner can read. A reader sees the old content or the new, never a part. */
export function writePrivateFile(path: string, content: string): void {
  const temporary = `${path}.${randomUUID()}.tmp`;
  const tidy = onExit(() => existsSync(temporary) && rmSync(temporary));
  try {
    // Renaming over a device such as /dev/stdout would replace the device.
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error('it is not a regular file');
    const descriptor = openSync(temporary, 'wx', 0o600);
    try {
      writeFileSync(descriptor, content);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(temporary, path);
  } catch (error) {
    throw fileError('write', path, error);
  } finally {
    tidy();
  }
}
