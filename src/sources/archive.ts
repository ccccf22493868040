import { once } from 'node:events';
import { InputBudget } from '../model/limits.ts';
import { fromTop } from './tree.ts';

/** The regular files of a tar archive, gzipped or not. No path can lead out of it. */
export async function unpack(
  archive: Buffer,
  isWanted: (path: string) => boolean = () => true,
): Promise<[string, Buffer][]> {
  const { Parser } = await import('tar');
  const files: Promise<[string, Buffer]>[] = [];
  const budget = new InputBudget();
  const parser = new Parser({
    filter: (path, entry) => 'type' in entry && entry.type.endsWith('File') && isWanted(path),
    onReadEntry(entry) {
      budget.spendBytes(entry.size, 'an archive');
      files.push(entry.concat().then((bytes) => [fromTop(entry.path), bytes]));
    },
  });
  const ended = once(parser, 'end');
  parser.end(archive);
  await ended;
  return Promise.all(files);
}

/** A chart's archive has all its files in one directory. */
export const withoutTopDirectory = (files: readonly [string, Buffer][]): [string, Buffer][] =>
  files.map(([path, content]) => [path.replace(/^[^/]*\//, ''), content]);
