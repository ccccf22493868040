import type { Manifest } from '../model/object.ts';
import { type Chart, valueFilesOf } from './helm/chart.ts';
import { InputBudget } from '../model/limits.ts';
import { type FileReading, isUrl, loadFiles, type Manifests } from './files/load.ts';

/** Everything that a run reads. The kinds of input can be combined. */
export interface Input {
  readonly files: readonly string[];
  readonly recursive: boolean;
  readonly kustomization?: string;
  readonly chart?: Chart;

  /** It comes from a branch under review. */
  readonly untrusted?: boolean;
  /** The top of the repository, if the paths are in an export of it. */
  readonly root?: string;
}

/** The input's local paths. */
export const pathsOf = ({ files, kustomization, chart }: Input): string[] =>
  [
    ...files.filter((path) => !isUrl(path)),
    kustomization,
    chart?.remote ? undefined : chart?.path,
    ...(chart ? valueFilesOf(chart) : []),
  ].filter((path) => path !== undefined);

export const isEmptyInput = ({ files, kustomization, chart }: Input): boolean =>
  files.length === 0 && !kustomization && !chart;

/** The same input elsewhere. A path that maps to undefined is left out. */
export function mapPaths(
  { files, kustomization, chart, ...rest }: Input,
  map: (path: string) => string | undefined,
): Input {
  const all = (paths: readonly string[]): string[] =>
    paths.flatMap((path) => (isUrl(path) ? path : (map(path) ?? [])));
  const path = chart?.remote ? chart.path : chart && map(chart.path);
  const setFile = chart?.setFile?.flatMap(({ key, path: file }) =>
    all([file]).map((mapped) => ({ key, path: mapped })),
  );
  return {
    ...rest,
    files: all(files),
    kustomization: kustomization && map(kustomization),
    chart: chart && path ? { ...chart, path, values: all(chart.values), setFile } : undefined,
  };
}

/** How a deployer reads its input. */
export interface Reading extends FileReading {
  buildKustomization(directory: string, budget: InputBudget): Promise<Manifest[]>;
  renderChart(chart: Chart, budget: InputBudget): Promise<Manifests>;
}

export async function loadInput(
  { files, recursive, kustomization, chart }: Input,
  reading: Reading,
): Promise<Manifests> {
  const budget = new InputBudget();
  const read = await loadFiles(files, recursive, budget, reading);
  const built = kustomization ? await reading.buildKustomization(kustomization, budget) : [];
  const rendered = chart && (await reading.renderChart(chart, budget));
  const made = [...built, ...(rendered?.manifests ?? [])].filter(({ object }) => !reading.leavesOut(object));
  return { manifests: [...read.manifests, ...made], leftOut: read.leftOut, notices: rendered?.notices ?? [] };
}

export const NO_INPUT: Input = { files: [], recursive: false };
