import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { decodeText } from '../../model/encoding.ts';
import { fileError } from '../../model/errors.ts';
import { unpack, withoutTopDirectory } from '../../sources/archive.ts';
import { filesUnder } from '../files/find.ts';

/** The text of a chart's templates, CRDs, metadata, default values and schemas, by the path from its root. */
export type ChartFiles = ReadonlyMap<string, string>;

const isTemplate = (path: string): boolean =>
  /(?:^|\/)(?:templates\/|crds\/|(?:Chart\.yaml|values\.(?:yaml|schema\.json))$)/.test(path);
const isSubchart = (path: string): boolean => /(?:^|\/)charts\/[^/]+\.tgz$/.test(path);

/** Helm takes a backslash in an archive for a separator. */
const withSlashes = (path: string): string => path.replaceAll('\\', '/');

async function unpackChart(archive: Buffer): Promise<[string, Buffer][]> {
  const files = await unpack(
    archive,
    (path) => isTemplate(withSlashes(path)) || isSubchart(withSlashes(path)),
  );
  return withoutTopDirectory(files.map(([path, bytes]) => [withSlashes(path), bytes]));
}

async function templatesAmong(
  files: readonly [string, Buffer][],
  prefix: string,
): Promise<[string, string][]> {
  const found = files.map(async ([path, bytes]): Promise<[string, string][]> =>
    isSubchart(path)
      ? templatesAmong(await unpackChart(bytes), `${prefix}${path}/`)
      : [[prefix + path, decodeText(bytes)]],
  );
  return (await Promise.all(found)).flat();
}

/** `chart` is a directory or an archive. Its subcharts are read too. */
export async function readChartFiles(chart: string): Promise<ChartFiles> {
  try {
    const files = statSync(chart).isDirectory()
      ? filesUnder(chart)
          .map((file) => relative(chart, file))
          .filter((path) => isTemplate(path) || isSubchart(path))
          .map((path): [string, Buffer] => [path, readFileSync(join(chart, path))])
      : await unpackChart(readFileSync(chart));
    return new Map(await templatesAmong(files, ''));
  } catch (error) {
    throw fileError('read the templates of', chart, error);
  }
}
