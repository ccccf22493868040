import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { remember } from '../model/collections.ts';
import { UserError } from '../model/errors.ts';
import { idOf } from '../model/identity.ts';
import { stringifyJson } from '../model/json-text.ts';
import { isEmpty, type JsonObject } from '../model/json.ts';
import type { KubeObject, Manifest, Source } from '../model/object.ts';
import { scratchDirectory } from '../system/cleanup.ts';
import { writePrivateFile } from '../system/private-file.ts';
import { readChartFiles } from './chart-files.ts';
import { parseRendered, withoutHooks } from './helm-output.ts';
import { InputBudget } from './limits.ts';
import type { Manifests } from './load.ts';
import type { KnownText } from './renderer-errors.ts';
import { asLocalPath, renderWith } from './renderer.ts';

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
  /** The release that Helm itself is going to install or upgrade. */
  readonly release?: { readonly name: string; readonly exists: boolean; readonly values: JsonObject };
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

function sourcesIn(chart: string): (manifest: Manifest) => Source {
  const templates = new Map<string, string | undefined>();
  return ({ object, template: path = 'Chart.yaml' }) => {
    const file = join(chart, path);
    const template = remember(templates, file, () =>
      existsSync(file) ? readFileSync(file, 'utf8') : undefined,
    );
    return template === undefined
      ? { file: existsSync(join(chart, 'Chart.yaml')) ? join(chart, 'Chart.yaml') : chart, line: 1 }
      : { file, line: lineIn(template, object) };
  };
}

/** Helm names a template `CHART/templates/FILE`, where a subchart need not have the name of its directory. */
async function textKnownIn({ path: chart, values }: Chart): Promise<KnownText> {
  const files = [...(await readChartFiles(chart).catch(() => []))];
  const inner = (path: string): string | undefined => /(?:^|\/)(templates\/.*)$/.exec(path)?.[1];
  return {
    file: (path) =>
      inner(path) && files.some(([name]) => inner(name) === inner(path))
        ? join(chart, path.replace(/^[^/]*\//, ''))
        : [...values, 'Chart.yaml', 'values.yaml'].find((file) => [file, asLocalPath(file)].includes(path)),
    isCode: (text) => files.some(([, content]) => content.includes(text)),
  };
}

/** Helm reads a list flag as CSV. */
const asField = (text: string): string => (/[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

export async function renderChart(
  chart: Chart,
  cluster: Capabilities,
  budget: InputBudget,
): Promise<Manifests> {
  if (!existsSync(chart.path))
    throw new UserError(`there is no chart at ${chart.path}. Pass --chart a directory or an archive.`);
  const { release } = cluster;
  // An upgrade that is given no values at all keeps those of the release.
  const reuses =
    release !== undefined && !isEmpty(release.values) && chart.values.length + chart.set.length === 0;
  const scratch = reuses ? scratchDirectory('kubeplan-values-') : undefined;
  const values = scratch ? [join(scratch.path, 'values.json')] : chart.values;
  if (scratch) writePrivateFile(join(scratch.path, 'values.json'), stringifyJson(release?.values));
  const flags = [
    `--namespace=${cluster.namespace}`,
    `--kube-version=${cluster.version}`,
    `--api-versions=${cluster.apiVersions.join()}`,
    '--include-crds',
    ...(release?.exists ? ['--is-upgrade'] : []),
    ...values.map((file) => `--values=${asField(asLocalPath(file))}`),
    ...chart.set.map((value) => `--set=${value}`),
  ];
  const command = [
    'helm',
    'template',
    ...flags,
    '--',
    release?.name ?? chart.release,
    asLocalPath(chart.path),
  ] as const;
  const rendering = { commands: [command], what: chart.path, known: () => textKnownIn(chart) };
  const text = await renderWith(rendering, budget).finally(() => scratch?.remove());
  const sourceOf = sourcesIn(chart.path);
  const { manifests, notices } = withoutHooks(
    parseRendered(text, `the output of helm for ${chart.path}`, budget),
  );
  const reused = {
    code: 'helm-values',
    message: 'No values were given, so those of the release are used, as helm upgrade does.',
  };
  return {
    manifests: manifests.map((manifest) => ({ ...manifest, source: sourceOf(manifest) })),
    leftOut: [],
    notices: reuses ? [...notices, reused] : notices,
  };
}
