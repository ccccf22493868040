// Fills in an ApplicationSet's templates. Each string is a template of its own, keys included.
// Follows applicationset/utils/utils.go of Argo CD 3.4.3.
import { setImmediate as nextTurn } from 'node:timers/promises';

import { unique } from '../../model/collections.ts';
import { orUserError, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  entriesOf,
  isList,
  isRecord,
  type Json,
  type JsonObject,
  listAt,
  textAt,
  textsAt,
} from '../../model/json.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { evaluateAsChart } from '../../renderers/helm/go-templates.ts';
import { HELPERS, rewriteTemplate, type TemplateOptions } from './go-template.ts';

export interface Templater {
  readonly isGo: boolean;
  text(template: string, row: JsonObject): Promise<string>;
}

/** One run of Helm evaluates them all. In base64, `<no value>` gets past Helm, which would erase it. */
async function evaluate(
  jobs: readonly (readonly [string, JsonObject])[],
  options: TemplateOptions,
): Promise<string[]> {
  const numbered = <T>(items: readonly T[]): Map<T, number> =>
    new Map(unique(items).map((item, index) => [item, index]));
  const [templates, rows] = [
    numbered(jobs.map(([template]) => template)),
    numbered(jobs.map(([, row]) => row)),
  ];
  const helpers = new Map([['', HELPERS]]);
  // The bar keeps a brace at the end of a template apart from ours.
  const definitions = [...templates].map(
    ([template, index]) => `{{- define "${index}" }}${rewriteTemplate(template, options, helpers)}|{{ end }}`,
  );
  const files = {
    'Chart.yaml': '{apiVersion: v2, name: set, version: 1.0.0}',
    'work.json': stringifyJson({
      rows: [...rows.keys()],
      jobs: jobs.map(([template, row]) => [String(templates.get(template)), rows.get(row)]),
    }),
    'templates/_set.tpl': [...helpers.values(), ...definitions].join('\n'),
    'templates/results.yaml': `{{- $work := .Files.Get "work.json" | fromJson }}
results:
{{- range $work.jobs }}
- {{ index $work.rows (int (index . 1)) | deepCopy | include (index . 0) | b64enc | quote }}
{{- end }}`,
  };
  const output = await orUserError(evaluateAsChart(files));
  if (output instanceof UserError) {
    const isMissingKey = options.isStrict && output.withSecrets?.includes('pluck');
    const key = /pluck "(\w+)"/.exec(output.withSecrets ?? '')?.[1];
    throw isMissingKey
      ? new UserError(
          `a template uses "${key}", which a row lacks, and goTemplateOptions has missingkey=error. Add it.`,
        )
      : output;
  }
  return textsAt(parseDocuments(output, 'the output of helm')[0]?.value, 'results').map((text) =>
    Buffer.from(text, 'base64').toString().slice(0, -1),
  );
}

/** A cluster's labels and annotations, and the `values` of a cluster or git generator. */
const textMapsOf = (generators: readonly Json[]): string[] =>
  generators.flatMap((generator) => [
    ...(at(generator, 'clusters') ? ['.metadata.labels', '.metadata.annotations'] : []),
    ...(['clusters', 'git'].some((type) => at(generator, type, 'values')) ? ['.values'] : []),
    ...['matrix', 'merge'].flatMap((type) => textMapsOf(listAt(generator, type, 'generators'))),
  ]);

export function templaterFor(spec: JsonObject): Templater {
  // An unknown key stays as it is written.
  if (spec.goTemplate !== true)
    return {
      isGo: false,
      text: async (template, row) =>
        template.replace(/\{\{(.*?)\}\}/gs, (whole, key: string) => textAt(row, key.trim()) ?? whole),
    };
  const options = {
    isStrict: textsAt(spec, 'goTemplateOptions').includes('missingkey=error'),
    textMaps: textMapsOf(listAt(spec, 'generators')),
  };
  let batch: { readonly jobs: [string, JsonObject][]; readonly done: Promise<string[]> } | undefined;
  return {
    isGo: true,
    async text(template, row) {
      if (!template.includes('{{')) return template;
      const jobs = batch?.jobs ?? [];
      batch ??= { jobs, done: nextTurn().then(() => ((batch = undefined), evaluate(jobs, options))) };
      const index = jobs.push([template, row]) - 1;
      return (await batch.done)[index] ?? '';
    },
  };
}

export async function filledIn(value: Json, row: JsonObject, templater: Templater): Promise<Json> {
  if (typeof value === 'string') return templater.text(value, row);
  if (isList(value)) return Promise.all(value.map((item) => filledIn(item, row, templater)));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    await Promise.all(
      entriesOf(value).map(([key, item]) =>
        Promise.all([templater.text(key, row), filledIn(item, row, templater)]),
      ),
    ),
  );
}
