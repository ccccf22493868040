// A kustomization's `helmCharts`. We put each chart where kustomize looks first, so that it pulls nothing itself.
import { posix } from 'node:path';

import { decodeText } from '../../model/encoding.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import type { Json } from '../../model/json.ts';
import { parseDocuments } from '../../model/yaml/documents.ts';
import { pathInTree, type Tree } from '../../sources/tree.ts';
import { type ChartFetching, checkedChart, localChart, publishedChart } from '../helm/gather.ts';
import { type KustomizationInput, nameIn } from './build.ts';
import { KUSTOMIZATION_NAMES, valuesAt } from './paths.ts';

/** kustomize hands these to helm as they are. */
function refuseFlags(chart: Json, file: string): void {
  const words = ['name', 'version', 'releaseName']
    .flatMap((field) => valuesAt(chart, field.toLowerCase()))
    .map(String);
  if (words.some((word) => !/^\w[\w.+-]*$/.test(word)))
    throw new UserError(`${file}: a chart's name, version or releaseName is no plain word. Fix it.`);
}

export async function withHelmCharts(
  input: KustomizationInput,
  tree: Tree,
  fetching: ChartFetching,
): Promise<KustomizationInput> {
  const files = new Map(input.files);
  let [hasCharts, hasPlugins] = [false, false];
  for (const [path, content] of input.files) {
    if (!KUSTOMIZATION_NAMES.includes(posix.basename(path))) continue;
    const own = parseDocuments(decodeText(content), nameIn(input, path))[0]?.value;
    const field = (value: Json | undefined, name: string): string | undefined =>
      valuesAt(value, name).map(String).at(-1);
    const home = pathInTree(posix.dirname(path), field(own, 'helmglobals.charthome') ?? 'charts');
    if (field(own, 'helmglobals.confighome') || field(own, 'helmchartinflationgenerator')) return input;
    // A generator's config can give helm any argument.
    hasPlugins ||= valuesAt(own, 'generators').length > 0;
    for (const chart of valuesAt(own, 'helmcharts')) {
      refuseFlags(chart, nameIn(input, path));
      const [name = '', version, repository] = ['name', 'version', 'repo'].map((key) => field(chart, key));
      const place = posix.join(home ?? '.', version && repository ? `${name}-${version}` : '', name);
      const isVendored = !repository || tree.typeOf(place) === 'directory';
      const found = await (isVendored
        ? localChart({ tree, path: place }, fetching)
        : publishedChart({ repository, name, version }, fetching));
      const checked = await checkedChart(found, fetching);
      if (checked.skipsSchemas)
        throw new Unrendered(
          `the schema of the chart ${name} refers to another host, which kustomize's helm would dial. Plan without --offline.`,
        );
      for (const [inner, bytes] of checked.files) files.set(posix.join(place, inner), bytes);
      hasCharts = true;
    }
  }
  if (hasCharts && hasPlugins)
    throw new Unrendered(
      `${nameIn(input, input.directory)} has both helmCharts and generators, which kubeplan does not build together.`,
    );
  return hasCharts ? { ...input, files, flags: [...input.flags, '--enable-helm'] } : input;
}
