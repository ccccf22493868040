// The charts that a kustomization inflates. We put each where kustomize looks first, so that it pulls nothing itself.
// Follows plugin/builtin/helmchartinflationgenerator and api/types/helmchartargs.go of kustomize 5.8.
import { posix } from 'node:path';

import { unique } from '../../model/collections.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import type { Json } from '../../model/json.ts';
import { filesTree, NO_FILES, pathInTree, type Tree } from '../../sources/tree.ts';
import { type ChartFetching, checkedChart, localChart, publishedChart } from '../helm/gather.ts';
import { type InflatedChart, type KustomizationInput, nameIn } from './build.ts';
import { valuesAt } from './paths.ts';

const textIn = (value: Json | undefined, field: string): string | undefined =>
  valuesAt(value, field).map(String).at(-1) || undefined;

/** kustomize hands these to helm as they are, so none may pass for a flag or a path. */
function refuseUnsafe({ file, config }: InflatedChart): void {
  const isPlain = (field: string, form: RegExp): boolean =>
    valuesAt(config, field).every((word) => word === '' || form.test(String(word)));
  if (
    !isPlain('name', /^\w[\w.+-]*$/) ||
    !isPlain('releasename', /^\w[\w.+-]*$/) ||
    !isPlain('version', /^[^-/][^/]*$/)
  )
    throw new UserError(`${file}: a chart's name, version or releaseName is no plain word. Fix it.`);
  // Which of two spellings of a key kustomize takes is not defined, and it would pull a chart that we have not put in place.
  const twice = ['name', 'version', 'repo', 'charthome'].find(
    (field) => unique(valuesAt(config, field)).length > 1,
  );
  if (twice) throw new UserError(`${file}: a chart has two values for "${twice}". Keep one.`);
  if (valuesAt(config, 'confighome').some(Boolean))
    throw new Unrendered(
      `${file}: a chart has a configHome, from which helm would load plugins. kubeplan does not run those.`,
    );
}

async function filesOfChart(
  inflated: InflatedChart,
  trees: readonly Tree[],
  fetching: ChartFetching,
): Promise<[string, Buffer][]> {
  const { file, directory, config } = inflated;
  const [name, version, repository] = ['name', 'version', 'repo'].map((key) => textIn(config, key));
  const home = pathInTree(directory, textIn(config, 'charthome') ?? 'charts');
  if (!name || !home)
    throw new UserError(`${file}: a chart has no name, or a chartHome outside the repository. Fix it.`);
  const path = posix.join(home, version && repository ? `${name}-${version}` : '', name);
  const vendoring = trees.find((tree) => tree.typeOf(path) === 'directory');
  const found = await (repository && !vendoring
    ? publishedChart({ repository, name, version }, fetching)
    : localChart({ tree: vendoring ?? trees[0] ?? NO_FILES, path }, fetching));
  const { files, skipsSchemas } = await checkedChart(found, fetching);
  if (skipsSchemas)
    throw new Unrendered(
      `the schema of the chart ${name} refers to another host, which kustomize's helm would fetch. Plan without --offline.`,
    );
  return [...files].map(([inner, content]) => [posix.join(path, inner), content]);
}

/** `tree` is the one that the input was gathered from. The charts of a remote base are among the input's own files. */
export async function withHelmCharts(
  input: KustomizationInput,
  tree: Tree,
  fetching: ChartFetching,
): Promise<KustomizationInput> {
  const { charts = [] } = input;
  if (charts.length === 0) return input;
  charts.forEach(refuseUnsafe);
  const trees = [tree, filesTree(input.files, (path) => nameIn(input, path), input.links)];
  const added = await Promise.all(charts.map((chart) => filesOfChart(chart, trees, fetching)));
  return {
    ...input,
    files: new Map([...input.files, ...added.flat()]),
    flags: [...input.flags, '--enable-helm'],
  };
}
