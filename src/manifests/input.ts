import { basename, resolve } from 'node:path';
import type { Capabilities, Chart } from './helm.ts';
import { InputBudget } from './limits.ts';
import { type Loaded, loadFiles } from './load.ts';

/** Everything that a run reads. The kinds of input can be combined. */
export interface Input {
  readonly files: readonly string[];
  readonly recursive: boolean;
  readonly kustomization?: string;
  readonly chart?: Chart;
  /** A kpt package is then a directory like any other. */
  readonly asKubectl?: boolean;
  /** It comes from a branch under review. */
  readonly untrusted?: boolean;
}

export const pathsOf = ({ files, kustomization, chart }: Input): string[] =>
  [...files, kustomization, chart?.path, ...(chart?.values ?? [])].filter((path) => path !== undefined);

/** The same input elsewhere. A path that maps to undefined is left out. */
export function mapPaths(
  { files, kustomization, chart, ...rest }: Input,
  map: (path: string) => string | undefined,
): Input {
  const all = (paths: readonly string[]): string[] => paths.flatMap((path) => map(path) ?? []);
  const path = chart && map(chart.path);
  return {
    ...rest,
    files: all(files),
    kustomization: kustomization && map(kustomization),
    chart: chart && path ? { ...chart, path, values: all(chart.values) } : undefined,
  };
}

/** `capabilities` is asked only for a chart, so that other input can be read before the cluster answers. */
export async function loadInput(
  { files, recursive, kustomization, chart, asKubectl, untrusted }: Input,
  capabilities: () => Promise<Capabilities>,
): Promise<Loaded> {
  const budget = new InputBudget();
  const read = await loadFiles(files, recursive, budget, !asKubectl);
  const built = kustomization
    ? await (await import('./kustomize.ts')).renderKustomization(kustomization, budget, untrusted)
    : [];
  const rendered =
    chart && (await (await import('./helm.ts')).renderChart(chart, await capabilities(), budget));
  return {
    manifests: [...read.manifests, ...built, ...(rendered?.manifests ?? [])],
    leftOut: read.leftOut,
    doubtAbout: rendered?.doubtAbout,
    notices: [...read.notices, ...(rendered?.notices ?? [])],
  };
}

export const defaultRelease = (chart: string): string =>
  basename(resolve(chart), '.tgz')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .replace(/^-|-$/g, '');
