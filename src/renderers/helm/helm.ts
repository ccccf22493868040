// Runs the user's own `helm`.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Capabilities } from '../../model/capabilities.ts';
import { lazily, remember } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { InputBudget } from '../../model/limits.ts';
import type { Manifest } from '../../model/object.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import type { KnownText } from '../program-errors.ts';
import { asLocalPath, renderWith } from '../program.ts';
import { type ChartValues, type LocalChart, valueFlags } from './chart.ts';
import { chartManifests } from './output.ts';

export interface HelmRun {
  readonly chart: LocalChart;
  readonly release: string;
  readonly namespace: string;
  readonly values: ChartValues;
  readonly flags?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Set if the chart's and the values' paths keep their content. Runs that are equal in this too are made once. */
  readonly attempt?: string;
}

const NO_TEXT: KnownText = { file: () => undefined, isCode: () => false };

export const helmVersion = lazily(async (): Promise<{ major: number; minor: number }> => {
  const text = await renderWith(
    { commands: [['helm', 'version', '--short']], what: 'a chart', known: () => NO_TEXT },
    new InputBudget(),
  );
  const [, major, minor] = /v(\d+)\.(\d+)/.exec(text) ?? [];
  return { major: Number(major), minor: Number(minor) };
});

/** Helm names a template `CHART/templates/FILE`, where a subchart need not have the name of its directory. */
function textKnownIn({ name, files }: LocalChart, values: readonly string[]): KnownText {
  const inner = (path: string): string | undefined => /(?:^|\/)(templates\/.*)$/.exec(path)?.[1];
  const templates = [...files].filter(([path]) => inner(path) || path.endsWith('.json'));
  return {
    file: (path) =>
      inner(path) && templates.some(([each]) => inner(each) === inner(path))
        ? `${name}/${path.replace(/^[^/]*\//, '')}`
        : [...values, 'Chart.yaml', 'values.yaml'].find((file) => [file, asLocalPath(file)].includes(path)),
    isCode: (text) => templates.some(([, content]) => content.includes(text)),
  };
}

export function runHelm(
  command: readonly string[],
  { chart, release, namespace, values, flags = [], env }: HelmRun,
  budget = new InputBudget(),
): Promise<string> {
  const args = [
    ...command,
    `--namespace=${namespace}`,
    ...flags,
    ...(chart.skipsSchemas ? ['--skip-schema-validation'] : []),
    ...valueFlags(values),
    '--',
    release,
    asLocalPath(chart.path),
  ];
  return renderWith(
    { commands: [['helm', ...args]], what: chart.name, env, known: () => textKnownIn(chart, values.values) },
    budget,
  );
}

const renders = new Map<string, Promise<Manifest[]>>();

/** With hooks, and with `crds/` if the flags ask for them. */
export async function templateChart(
  run: HelmRun,
  { version, apiVersions }: Capabilities,
  budget = new InputBudget(),
): Promise<Manifest[]> {
  const command = ['template', `--kube-version=${version}`, `--api-versions=${apiVersions.join()}`];
  const render = async (): Promise<Manifest[]> =>
    chartManifests(await runHelm(command, run, budget), run.chart, budget);
  const { chart, ...rest } = run;
  return run.attempt
    ? remember(renders, digestOf(stringifyJson([command, chart.path, chart.name, rest])), render)
    : render();
}

const valuesDirectory = lazily(() => scratchDirectory('kubeplan-values-').path);

/** A private file that is named after its content. */
export function valuesFile(content: string | Buffer): string {
  const file = join(valuesDirectory(), digestOf(content));
  if (!existsSync(file)) writeFileSync(file, content, { mode: 0o600 });
  return file;
}
