import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { remember } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { describeId, idOf } from '../model/identity.ts';
import { annotationOf, type KubeObject, type Manifest, type Source } from '../model/object.ts';
import { enumerate } from '../model/words.ts';
import { InputBudget } from './limits.ts';
import { type Loaded, parseManifests } from './load.ts';
import { asLocalPath, renderWith } from './renderer.ts';

const HOOK_ANNOTATION = 'helm.sh/hook';

export interface Chart {
  readonly path: string;
  readonly values: readonly string[];
  readonly set: readonly string[];
  readonly release: string;
}

/** What the templates are told about the cluster. */
export interface Capabilities {
  readonly namespace: string;
  readonly version: string;
  readonly apiVersions: readonly string[];
}

/** The template's document that most likely made this object. */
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

/** Helm heads each document with `# Source: CHART/templates/FILE`. */
function sourcesOf(text: string, chart: string): (manifest: Manifest) => Source {
  const headings = text
    .split('\n')
    .flatMap((row, index) =>
      row.startsWith('# Source: ') ? [{ line: index + 1, path: row.replace(/^[^/]*\//, '').trim() }] : [],
    );
  const templates = new Map<string, string | undefined>();
  return ({ object, source }) => {
    const file = join(chart, headings.findLast(({ line }) => line <= source.line)?.path ?? 'Chart.yaml');
    const template = remember(templates, file, () =>
      existsSync(file) ? readFileSync(file, 'utf8') : undefined,
    );
    return template === undefined
      ? { file: existsSync(join(chart, 'Chart.yaml')) ? join(chart, 'Chart.yaml') : chart, line: 1 }
      : { file, line: lineIn(template, object) };
  };
}

/** Helm reads a list flag as CSV. */
const asField = (text: string): string => (/[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

export async function renderChart(chart: Chart, cluster: Capabilities, budget: InputBudget): Promise<Loaded> {
  if (!existsSync(chart.path))
    throw new UserError(`there is no chart at ${chart.path}. Pass --chart a directory or an archive.`);
  const flags = [
    `--namespace=${cluster.namespace}`,
    `--kube-version=${cluster.version}`,
    `--api-versions=${cluster.apiVersions.join()}`,
    '--include-crds',
    ...chart.values.map((file) => `--values=${asField(asLocalPath(file))}`),
    ...chart.set.map((value) => `--set=${value}`),
  ];
  const text = await renderWith(
    [['helm', 'template', ...flags, '--', chart.release, asLocalPath(chart.path)]],
    chart.path,
    budget,
  );
  const sourceOf = sourcesOf(text, chart.path);
  const all = parseManifests(text, `the output of helm for ${chart.path}`, budget).map((manifest) => ({
    ...manifest,
    source: sourceOf(manifest),
  }));
  const isHook = ({ object }: Manifest): boolean => annotationOf(object, HOOK_ANNOTATION) !== undefined;
  const hooks = all.filter(isHook).map(({ object }) => describeId(idOf(object)));
  const notices =
    hooks.length > 0
      ? [{ code: 'helm-hooks', message: `Helm's hooks are no part of the plan: ${enumerate(hooks)}.` }]
      : [];
  return { manifests: all.filter((manifest) => !isHook(manifest)), leftOut: [], notices };
}
