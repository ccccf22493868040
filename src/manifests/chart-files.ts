import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { decodeText } from '../model/encoding.ts';
import { fileError } from '../model/errors.ts';
import { filesUnder } from './files.ts';

/** The text of each template, by its path from the chart's root. */
export type Templates = ReadonlyMap<string, string>;

const isTemplate = (path: string): boolean => /(?:^|\/)(?:templates\/|values\.schema\.json$)/.test(path);
const isSubchart = (path: string): boolean => /(?:^|\/)charts\/[^/]+\.tgz$/.test(path);

/** An archive's files, without the directory that they are all in. */
async function unpack(archive: Buffer): Promise<[string, Buffer][]> {
  const { Parser } = await import('tar');
  const files: Promise<[string, Buffer]>[] = [];
  const parser = new Parser({
    filter: (path) => isTemplate(path) || isSubchart(path),
    onReadEntry: (entry) =>
      void files.push(entry.concat().then((bytes) => [entry.path.replace(/^[^/]*\//, ''), bytes])),
  });
  const ended = once(parser, 'end');
  parser.end(archive);
  await ended;
  return Promise.all(files);
}

async function templatesAmong(
  files: readonly [string, Buffer][],
  prefix: string,
): Promise<[string, string][]> {
  const found = files.map(async ([path, bytes]): Promise<[string, string][]> =>
    isSubchart(path)
      ? templatesAmong(await unpack(bytes), `${prefix}${path}/`)
      : [[prefix + path, decodeText(bytes)]],
  );
  return (await Promise.all(found)).flat();
}

/** The templates and values schemas of a chart's directory or archive, and of its subcharts. */
export async function readChartFiles(chart: string): Promise<Templates> {
  try {
    const files = statSync(chart).isDirectory()
      ? filesUnder(chart)
          .map((file) => relative(chart, file))
          .filter((path) => isTemplate(path) || isSubchart(path))
          .map((path): [string, Buffer] => [path, readFileSync(join(chart, path))])
      : await unpack(readFileSync(chart));
    return new Map(await templatesAmong(files, ''));
  } catch (error) {
    throw fileError('read the templates of', chart, error);
  }
}
