// Reads what Helm has rendered: the output of `helm template`, or a release's stored manifest.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { finding, type Notice } from '../../model/finding.ts';
import { describeId, idOf } from '../../model/identity.ts';
import { annotationOf, type KubeObject, type Manifest } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import type { LocalChart } from './chart.ts';
import { InputBudget } from '../../model/limits.ts';
import { parseManifests } from '../files/load.ts';

const HOOK_ANNOTATION = 'helm.sh/hook';

/** Helm heads each document with `# Source: CHART/templates/FILE`. */
export function parseRendered(text: string, name: string, budget?: InputBudget): Manifest[] {
  const headings = text
    .split('\n')
    .flatMap((row, index) =>
      row.startsWith('# Source: ') ? [{ line: index + 1, path: row.replace(/^[^/]*\//, '').trim() }] : [],
    );
  return parseManifests(text, name, budget).map((manifest) => ({
    ...manifest,
    template: headings.findLast(({ line }) => line <= manifest.source.line)?.path,
  }));
}

/** The line of the template's document that most likely made this object. */
function lineIn(template: string, object: KubeObject): number {
  let line = 1;
  const documents = template.split(/(?<=^---.*\n)/m).map((text) => {
    const start =
      line +
      Math.max(
        0,
        text.split('\n').findIndex((row) => /^(?:apiVersion|kind):/.test(row)),
      );
    line += text.split('\n').length - 1;
    return { rows: text.split('\n').map((row) => row.trim()), start };
  });
  const ofKind = documents.filter(({ rows }) => rows.includes(`kind: ${object.kind}`));
  const isNamed = (row: string): boolean =>
    row.startsWith('name: ') &&
    !row.endsWith('}}') &&
    idOf(object).name.endsWith(row.replace(/^name: (?:.*\}\})?/, ''));
  return (ofKind.find(({ rows }) => rows.some(isNamed)) ?? ofKind[0])?.start ?? 1;
}

/** The manifest with its template as its source, if the user has that file; or else with the chart. */
export function tracedTo({ name, files }: LocalChart, manifest: Manifest): Manifest {
  const { template = '', object } = manifest;
  const text = files.get(template);
  const source =
    text !== undefined && existsSync(join(name, template))
      ? { file: join(name, template), line: lineIn(text, object) }
      : { file: existsSync(join(name, 'Chart.yaml')) ? join(name, 'Chart.yaml') : name, line: 1 };
  return { ...manifest, source };
}

const SCHEMA_SKIPPED = finding(
  'unverified',
  "The chart's values were not checked against its schema, which refers to another host, because --offline was given.",
);

export const chartManifests = (text: string, chart: LocalChart, budget?: InputBudget): Manifest[] =>
  parseRendered(text, `the output of helm for ${chart.name}`, budget)
    .map((manifest) => tracedTo(chart, manifest))
    .map((manifest) =>
      chart.skipsSchemas
        ? { ...manifest, findings: [...(manifest.findings ?? []), SCHEMA_SKIPPED] }
        : manifest,
    );

export function withoutHooks(all: readonly Manifest[]): { manifests: Manifest[]; notices: Notice[] } {
  const isHook = ({ object }: Manifest): boolean => annotationOf(object, HOOK_ANNOTATION) !== undefined;
  const hooks = all.filter(isHook).map(({ object }) => describeId(idOf(object)));
  return {
    manifests: all.filter((manifest) => !isHook(manifest)),
    notices:
      hooks.length > 0
        ? [{ code: 'helm-hooks', message: `Helm's hooks are no part of the plan: ${enumerate(hooks)}.` }]
        : [],
  };
}
