import { createReadStream } from 'node:fs';

import { decodeText } from '../model/encoding.ts';
import { fileError, UserError } from '../model/errors.ts';
import { InputBudget, readStream } from '../model/limits.ts';
import { STDIN } from '../renderers/input-paths.ts';
import type { StoredFile } from '../report/stored.ts';

/** Reads a report or saved plan from a file, or from stdin for `-`. */
export async function readStored(file: string): Promise<StoredFile> {
  const name = file === STDIN ? '<stdin>' : file;
  const bytes = await readStream(
    file === STDIN ? process.stdin : createReadStream(file),
    name,
    new InputBudget(),
  ).catch((error: unknown) => {
    throw error instanceof UserError ? error : fileError('read', name, error);
  });
  return (await import('../report/stored.ts')).parseStored(decodeText(bytes), name);
}
