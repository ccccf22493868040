// The renderer of charts. It runs the user's own helm on a scratch copy.
import { lazily } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import type { Manifest } from '../../model/object.ts';
import { type Files, writeTree } from '../../sources/tree.ts';
import { scratchDirectory } from '../../system/cleanup.ts';
import { oncePerDigest } from '../digest.ts';
import type { KnownText } from '../program-errors.ts';
import { cached } from '../cache.ts';
import { renderWith, versionPrintedBy } from '../program.ts';
import { textsOfChart } from './chart-texts.ts';
import { type ChartInput, valueTexts } from './chart.ts';
import { chartManifests, inFixedOrder } from './output.ts';
import {
  callsClock,
  callsRandom,
  chartCallsClock,
  chartCallsRandom,
  chartListsKeys,
} from './template-calls.ts';

const printedVersion = lazily(() => versionPrintedBy([['helm', 'version', '--short']], 'a chart'));

export const helmVersion = lazily(async (): Promise<{ major: number; minor: number }> => {
  const [, major, minor] = /v(\d+)\.(\d+)/.exec(await printedVersion()) ?? [];
  return { major: Number(major), minor: Number(minor) };
});

/** Equal files share one copy, which lasts as long as the process. */
const copyOf = oncePerDigest(async (files: Files): Promise<string> => {
  const { path } = scratchDirectory('kubeplan-chart-');
  writeTree(path, files);
  return path;
});

/** Helm names a template `CHART/templates/FILE`, where a subchart need not have the name of its directory. */
async function textKnownIn({ chart, values }: ChartInput): Promise<KnownText> {
  const inner = (path: string): string | undefined => /(?:^|\/)(templates\/.*)$/.exec(path)?.[1];
  const templates = [...(await textsOfChart(chart.files))].filter(
    ([path]) => inner(path) || path.endsWith('.json'),
  );
  return {
    file: (path) =>
      inner(path) && templates.some(([each]) => inner(each) === inner(path))
        ? `${chart.name}/${path.replace(/^[^/]*\//, '')}`
        : (values.files.find((_, index) => path === valuesName(index))?.name ??
          ['Chart.yaml', 'values.yaml'].find((file) => file === path)),
    isCode: (text) => templates.some(([, content]) => content.includes(text)),
    inputs: [...valueTexts(values), decodeText(chart.files.get('values.yaml') ?? Buffer.alloc(0))],
  };
}

const valuesName = (index: number): string => `kubeplan-values-${index}`;

/** `command` is what comes before the release's name and the chart. */
export async function runHelm(
  command: readonly string[],
  input: ChartInput,
  env?: NodeJS.ProcessEnv,
): Promise<string> {
  const { chart, release, namespace, values, flags } = input;
  const { files, set = [], setString = [], setJson = [], setFile = [] } = values;
  const copy = await copyOf(chart.files);
  const scratch = scratchDirectory('kubeplan-values-');
  writeTree(
    scratch.path,
    new Map([...files, ...setFile].map(({ content }, index) => [valuesName(index), content])),
  );
  const args = [
    ...command,
    `--namespace=${namespace}`,
    ...flags,
    ...(chart.skipsSchemas ? ['--skip-schema-validation'] : []),
    ...files.map((_, index) => `--values=${valuesName(index)}`),
    ...set.map((value) => `--set=${value}`),
    ...setString.map((value) => `--set-string=${value}`),
    ...setJson.map((value) => `--set-json=${value}`),
    ...setFile.map(({ key }, index) => `--set-file=${key}=${valuesName(files.length + index)}`),
    '--',
    release,
    copy,
  ];
  return renderWith({
    commands: [['helm', ...args]],
    what: chart.name,
    cwd: scratch.path,
    env,
    known: () => textKnownIn(input),
    inUsersTerms: (stderr) =>
      stderr
        .replaceAll(copy, chart.name)
        .replace(/kubeplan-values-(\d+)/g, (name, index) => files[Number(index)]?.name ?? name),
  }).finally(scratch.remove);
}

async function template(input: ChartInput): Promise<Manifest[]> {
  const { version, apiVersions = [] } = input.capabilities ?? {};
  const command = [
    'template',
    ...(version ? [`--kube-version=${version}`] : []),
    ...(apiVersions.length > 0 ? [`--api-versions=${apiVersions.join()}`] : []),
  ];
  const manifests = chartManifests(await runHelm(command, input), input.chart);
  return chartListsKeys(await textsOfChart(input.chart.files)) ? inFixedOrder(manifests) : manifests;
}

/** As `helm template` does: with hooks, and with `crds/` if the flags ask for them. */
export const renderChart = cached<ChartInput, Manifest>({
  version: printedVersion,
  render: template,
  objectOf: ({ object }) => object,
  isRepeatable: async (input) =>
    !(await makesUpValues(input)) &&
    !chartCallsClock(await textsOfChart(input.chart.files)) &&
    !callsClock(valueTexts(input.values)),
});

/** Whether the chart, or a template among its values, makes up values of its own. */
export const makesUpValues = async ({ chart, values }: ChartInput): Promise<boolean> =>
  chartCallsRandom(await textsOfChart(chart.files)) || callsRandom(valueTexts(values));
