// What a chart's values.schema.json makes Helm load. Helm follows its references, to files and to other hosts.
import { posix } from 'node:path';

import { oncePer } from '../../model/collections.ts';
import { tryParseJson } from '../../model/json-text.ts';
import { isList, isRecord, type Json, textAt } from '../../model/json.ts';
import type { ChartTexts } from './chart-texts.ts';

export interface SchemaReference {
  /** The schema's path in the chart. */
  readonly file: string;
  readonly reference: string;
  readonly leadsTo: 'file' | 'host';
}

/** Helm validates by the schemas of the chart and its subcharts. One elsewhere, as in a test chart, is only a file. */
const isChartSchema = (path: string): boolean =>
  /(?:^|\.tgz\/)(?:charts\/[^/]+\/)*values\.schema\.json$/.test(posix.normalize(path));

const WEB = /^https?:/;
/** Helm has these built in. */
const DRAFT = /^https?:\/\/json-schema\.org\//;

function* textsUnder(value: Json | undefined, keys: readonly string[]): Generator<string> {
  yield* keys.flatMap((key) => textAt(value, key) ?? []);
  if (isList(value) || isRecord(value))
    for (const child of Object.values(value)) yield* textsUnder(child, keys);
}

/**
 * Whether relative references surely resolve against a web address. Otherwise Helm takes them for paths from the
 * machine's root. Draft 4 has no `$id`, later ones ignore it beside `$ref`, and an inner id can name another base.
 */
function hasWebBase(schema: Json | undefined): boolean {
  const draft = textAt(schema, '$schema');
  return (
    WEB.test(textAt(schema, '$id') ?? '') &&
    textAt(schema, '$ref') === undefined &&
    (draft === undefined || (DRAFT.test(draft) && !draft.includes('draft-04'))) &&
    [...textsUnder(schema, ['$id', 'id'])].every((id) => WEB.test(id) || !id.includes(':'))
  );
}

export const schemaReferencesIn = oncePer((files: ChartTexts): SchemaReference[] => {
  return [...files]
    .filter(([file]) => isChartSchema(file))
    .flatMap(([file, text]) => {
      const schema = tryParseJson(text);
      const isOnTheWeb = hasWebBase(schema);
      return [...textsUnder(schema, ['$ref', '$dynamicRef', '$recursiveRef', '$schema'])]
        .filter((reference) => !/^(?:#|urn:)/.test(reference) && !DRAFT.test(reference))
        .map((reference) => ({
          file,
          reference,
          leadsTo: WEB.test(reference) || (isOnTheWeb && !reference.includes(':')) ? 'host' : 'file',
        }));
    });
});
