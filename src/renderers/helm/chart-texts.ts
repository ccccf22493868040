import { oncePer, unique } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { unpack, withoutTopDirectory } from '../../sources/archive.ts';
import { type Files, fromTop } from '../../sources/tree.ts';

/** The text of a chart's templates, CRDs, metadata, default values and schemas, by the path from its root. */
export type ChartTexts = ReadonlyMap<string, string>;

const isText = (path: string): boolean =>
  /(?:^|\/)(?:templates\/|crds\/|(?:Chart\.yaml|values\.(?:yaml|schema\.json))$)/.test(path);
const isSubchart = (path: string): boolean => /(?:^|\/)charts\/[^/]+\.tgz$/.test(path);

/** An archive has all its files in one directory, and Helm takes a backslash there for a separator. */
export const unpackChart = oncePer(async (archive: Buffer): Promise<Files> => {
  const files = await unpack(archive);
  return new Map(
    withoutTopDirectory(files.map(([path, bytes]) => [fromTop(path.replaceAll('\\', '/')), bytes])),
  );
});

/** Those of its subcharts too. */
export const textsOfChart = oncePer(async (files: Files): Promise<ChartTexts> => {
  const found = [...files].map(async ([path, bytes]): Promise<[string, string][]> =>
    isSubchart(path)
      ? [...(await textsOfChart(await unpackChart(bytes)))].map(([inner, text]) => [`${path}/${inner}`, text])
      : isText(path)
        ? [[path, decodeText(bytes)]]
        : [],
  );
  return new Map((await Promise.all(found)).flat());
});

/** The API versions that a chart may ask `.Capabilities.APIVersions` about. */
export const apiVersionsNamedIn = oncePer((texts: ChartTexts): string[] =>
  [...texts.values()].some((text) => text.includes('APIVersions'))
    ? unique(
        [...texts]
          .filter(([path, text]) => text.includes('APIVersions') || path.endsWith('values.yaml'))
          .flatMap(([, text]) => apiVersionsIn(text)),
      )
    : [],
);

export const apiVersionsIn = (text: string): string[] =>
  text.match(/(?<![\w./-])[a-z][a-z\d.-]*\/v\d\w*(?=(?:\/\w+)?(?:["'`\s]|$))/g) ?? [];
