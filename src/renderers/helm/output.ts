// Reads what Helm has rendered: the output of `helm template`, or a release's stored manifest.

import { join } from 'node:path';

import { groupBy } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { finding } from '../../model/finding.ts';
import { compareText, idOf, keyOf } from '../../model/identity.ts';
import { annotationOf, type KubeObject, type Manifest } from '../../model/object.ts';
import { parseManifests } from '../files/load.ts';
import type { Chart } from './chart.ts';

const HOOK_ANNOTATION = 'helm.sh/hook';

/** Helm heads each document with `# Source: CHART/templates/FILE`. */
export function parseRendered(text: string, name: string): Manifest[] {
  const headings = text
    .split('\n')
    .flatMap((row, index) =>
      row.startsWith('# Source: ') ? [{ line: index + 1, path: row.replace(/^[^/]*\//, '').trim() }] : [],
    );
  return parseManifests(text, name).map((manifest) => ({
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
export function tracedTo({ name, files, isLocal }: Chart, manifest: Manifest): Manifest {
  const { template = '', object } = manifest;
  const content = isLocal ? files.get(template) : undefined;
  const source = content
    ? { file: join(name, template), line: lineIn(decodeText(content), object) }
    : { file: isLocal ? join(name, 'Chart.yaml') : name, line: 1 };
  return { ...manifest, source };
}

const SCHEMA_SKIPPED = finding(
  'unverified',
  "The chart's values were not checked against its schema, which refers to another host, because --offline was given.",
);

export const chartManifests = (text: string, chart: Chart): Manifest[] =>
  parseRendered(text, `the output of helm for ${chart.name}`)
    .map((manifest) => tracedTo(chart, manifest))
    .map((manifest) =>
      chart.skipsSchemas
        ? { ...manifest, findings: [...(manifest.findings ?? []), SCHEMA_SKIPPED] }
        : manifest,
    );

/** `keys` gives a map's keys in an order that differs from run to run. So a template's objects of one kind are put by name. */
export function inFixedOrder(manifests: readonly Manifest[]): Manifest[] {
  const groupOf = ({ template, object }: Manifest): string => `${object.kind} ${template}`;
  return [...groupBy(manifests, groupOf).values()].flatMap((group) =>
    group.toSorted((a, b) => compareText(keyOf(idOf(a.object)), keyOf(idOf(b.object)))),
  );
}

/** A hook gets its `phases`. Helm 3 still takes the name that tests had in Helm 2. */
export function withHelmPhases(manifest: Manifest): Manifest {
  const phases = annotationOf(manifest.object, HOOK_ANNOTATION)
    ?.split(',')
    .map((phase) => phase.trim().toLowerCase().replace('test-success', 'test'));
  return phases ? { ...manifest, phases } : manifest;
}
