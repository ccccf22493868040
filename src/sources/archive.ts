import { once } from 'node:events';
import { gunzipSync } from 'node:zlib';

import { codeOf, UserError } from '../model/errors.ts';
import { InputBudget } from '../model/limits.ts';
import { fromTop } from './tree.ts';

export class DamagedArchive extends UserError {}

/** Of the tar file, so with its headers and padding. */
const SIZE_LIMIT_BYTES = 512 * 2 ** 20;
const END_OF_TAR = Buffer.alloc(1024);

/** The regular files of a tar archive, gzipped or not. No path can lead out of it. */
export async function unpack(
  archive: Buffer,
  isWanted: (path: string) => boolean = () => true,
): Promise<[string, Buffer][]> {
  const { Parser } = await import('tar');
  const files: Promise<[string, Buffer]>[] = [];
  const budget = new InputBudget();
  try {
    const isGzip = archive[0] === 0x1f && archive[1] === 0x8b;
    const tar = isGzip ? gunzipSync(archive, { maxOutputLength: SIZE_LIMIT_BYTES }) : archive;
    if (END_OF_TAR.equals(tar.subarray(0, END_OF_TAR.length))) return [];
    const parser = new Parser({
      strict: true,
      filter: (path, entry) => 'type' in entry && entry.type.endsWith('File') && isWanted(path),
      onReadEntry(entry) {
        budget.spendBytes(entry.size, 'an archive');
        files.push(entry.concat().then((bytes) => [fromTop(entry.path), bytes]));
      },
    });
    const ended = once(
      parser.on('error', () => undefined),
      'end',
    );
    parser.end(tar);
    await ended;
    return await Promise.all(files);
  } catch (cause) {
    if (codeOf(cause) === 'ERR_BUFFER_TOO_LARGE') budget.spendBytes(Infinity, 'an archive');
    if (cause instanceof UserError) throw cause;
    throw new DamagedArchive('an archive is cut short, or is no tar archive. Build or fetch it again.', {
      cause,
    });
  }
}

/** A chart's archive has all its files in one directory. */
export const withoutTopDirectory = (files: readonly [string, Buffer][]): [string, Buffer][] =>
  files.map(([path, content]) => [path.replace(/^[^/]*\//, ''), content]);
