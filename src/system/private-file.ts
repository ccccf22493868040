import { lstatSync, rmSync, statSync, writeFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { fileError } from '../model/errors.ts';

/** Writes a file that only its owner can read. A reader sees the old content or the new, never a part. */
export function writePrivateFile(path: string, content: string): void {
  try {
    // Renaming over a device such as /dev/stdout would replace the device.
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error('it is not a regular file');
    // The library would write to a link's target, which a branch under review can choose.
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(path);
    // The library's own write takes a short write on a full disk for success, and writeFileSync does not.
    writeFileAtomic.sync(path, '', { mode: 0o600, tmpfileCreated: (file) => writeFileSync(file, content) });
  } catch (error) {
    throw fileError('write', path, error);
  }
}
