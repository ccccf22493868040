// A source with a chart. Argo CD runs `helm template`: there is no release, and `lookup` finds nothing.
// Follows `helmTemplate` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { unique } from '../../model/collections.ts';
import { UserError } from '../../model/errors.ts';
import { isGlob, pathMatcher } from '../../model/glob.ts';
import { idOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isRecord, type JsonObject, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { describeSource, type Manifest } from '../../model/object.ts';
import { shorten } from '../../model/words.ts';
import { textsOfChart } from '../../renderers/helm/chart-texts.ts';
import type { ChartInput, ChartValues } from '../../renderers/helm/chart.ts';
import { checkedChart, localChart, publishedChart } from '../../renderers/helm/gather.ts';
import { makesUpValues, renderChart } from '../../renderers/helm/helm.ts';
import { callersAmong, TIME } from '../../renderers/helm/template-calls.ts';
import { mappingOf } from '../../sources/access.ts';
import type { ChartReference } from '../../sources/chart-repositories.ts';
import { fetchFile } from '../../sources/remote-bases.ts';
import type { Location } from '../../sources/revision.ts';
import { filesInTree, filesTree, fromTop, pathInTree } from '../../sources/tree.ts';
import { leadsOut } from '../../system/repository.ts';
import { capabilitiesFor } from '../chart-input.ts';
import type { RenderContext } from '../deployer.ts';
import type { OpenSource, SourceContext } from './sources.ts';

/** A repository without a scheme is a registry. */
function chartReferenceOf(spec: JsonObject): ChartReference {
  const url = textAt(spec, 'repoURL') ?? '';
  return {
    repository: url.includes('://') ? url : `oci://${url}`,
    name: textAt(spec, 'chart'),
    version: String(spec.targetRevision ?? '*'),
  };
}

/** The files that an entry of `valueFiles` or `fileParameters` names. One that starts with `/` or `$ref/` is from the top. */
async function filesAt(
  entry: string,
  { tree, directory }: OpenSource,
  context: SourceContext,
): Promise<(Location & { readonly isMatch?: boolean })[]> {
  const [, ref, inRef = ''] = /^\$([\w-]+)\/(.*)$/s.exec(entry) ?? [];
  const other = ref ? context.treeOf(ref) : undefined;
  const written = context.expand(other ? `/${inRef}` : entry);
  if (/^https?:\/\//.test(written)) {
    if (context.isOutline && !mappingOf(context.sources, written)) return [];
    return [await fetchFile(written, context.sources)];
  }
  const [place, path] = [
    other ?? tree,
    pathInTree(written.startsWith('/') ? '.' : directory, written.replace(/^\/+/, '')),
  ];
  if (!path)
    throw leadsOut(`${describeSource(context.declaration.source)}: the values file "${shorten(entry, 200)}"`);
  const paths = isGlob(path)
    ? [...filesInTree(place, fromTop(path.replace(/[^/]*[*?[].*/s, '')))].filter(pathMatcher(path))
    : [path];
  return paths
    .filter((each) => place.typeOf(each) === 'file')
    .map((each) => ({ tree: place, path: each, isMatch: isGlob(path) }));
}

/** Unless the value is a list in braces, its commas are its own. */
const asSetValue = (text: string): string =>
  /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, '\\,');

async function valuesFor(source: OpenSource, context: SourceContext, isWhole: boolean): Promise<ChartValues> {
  const helm = recordAt(source.spec, 'helm');
  const read = async (entry: string, mayLack: boolean): ReturnType<typeof filesAt> => {
    const found = await filesAt(entry, source, context);
    if (found.length > 0 || mayLack || !isWhole || /^https?:/.test(entry)) return found;
    throw new UserError(
      `${describeSource(context.declaration.source)}: there is no values file "${shorten(entry, 200)}". Fix the path, or set ignoreMissingValueFiles.`,
    );
  };
  const listed = await Promise.all(
    unique(textsAt(helm, 'valueFiles')).map(async (name) =>
      (await read(name, helm.ignoreMissingValueFiles === true)).map((file) => ({ name, ...file })),
    ),
  );
  // A file counts once: where it is first named, or else where a pattern first matches it.
  const ranked = listed.flat().toSorted((a, b) => Number(a.isMatch ?? false) - Number(b.isMatch ?? false));
  const distinct = listed
    .flat()
    .filter((file) => file === ranked.find(({ tree, path }) => tree === file.tree && path === file.path))
    .map(({ name, tree, path }) => ({ name, content: tree.read(path) }));
  const inline = isRecord(helm.valuesObject) ? stringifyJson(helm.valuesObject) : textAt(helm, 'values');
  const files = [...distinct, ...(inline ? [{ name: 'its values', content: Buffer.from(inline) }] : [])];
  const parameters = (forceString: boolean): string[] =>
    listAt(helm, 'parameters')
      .filter((each) => (at(each, 'forceString') === true) === forceString)
      .map(
        (each) => `${textAt(each, 'name')}=${asSetValue(context.expand(String(at(each, 'value') ?? '')))}`,
      );
  const setFile = await Promise.all(
    listAt(helm, 'fileParameters').map(async (each) => {
      const [file] = await read(textAt(each, 'path') ?? '', false);
      return { key: textAt(each, 'name') ?? '', content: file?.tree.read(file.path) ?? Buffer.alloc(0) };
    }),
  );
  // In Helm's syntax a comma starts another pair, whose file could lie anywhere.
  if (setFile.some(({ key }) => /[,=]/.test(key)))
    throw new UserError(
      `${describeSource(context.declaration.source)}: a file parameter's name has "," or "=". Fix it.`,
    );
  return { files, set: parameters(false), setString: parameters(true), setFile };
}

export async function chartInput(source: OpenSource, context: SourceContext): Promise<ChartInput> {
  const { spec, checkout, tree, directory } = source;
  const { application, variant } = context;
  const found = await (checkout
    ? localChart({ tree, path: directory }, context)
    : publishedChart(chartReferenceOf(spec), context));
  const chart = await checkedChart(found, context);
  const values = await valuesFor(
    checkout ? source : { ...source, tree: filesTree(chart.files, String) },
    context,
    chart.files.size > 0,
  );
  const helm = recordAt(spec, 'helm');
  const { capabilities } = await capabilitiesFor(chart, values, context);
  return {
    type: 'chart',
    chart,
    release: textAt(helm, 'releaseName') || idOf(application).name,
    namespace:
      textAt(helm, 'namespace') || textAt(application, 'spec', 'destination', 'namespace') || 'default',
    values,
    flags: [
      ...(helm.skipCrds ? [] : ['--include-crds']),
      ...(helm.skipTests ? ['--skip-tests'] : []),
      ...(helm.skipSchemaValidation ? ['--skip-schema-validation'] : []),
    ],
    capabilities: capabilities && {
      version: textAt(helm, 'kubeVersion') || capabilities.version,
      apiVersions: helm.apiVersions ? textsAt(helm, 'apiVersions') : capabilities.apiVersions,
    },
    attempt: variant.name,
  };
}

export async function renderArgoChart(
  input: ChartInput,
  { variant, source, mayKeep }: RenderContext,
): Promise<Manifest[]> {
  if (await makesUpValues(input)) variant.expectRandom();
  const unverifiedReasonOf = callersAmong(await textsOfChart(input.chart.files), [TIME]);
  return (await renderChart(input, { mayKeep })).map((manifest) => ({
    ...manifest,
    source: input.chart.isLocal ? manifest.source : source,
    unverifiedReason: unverifiedReasonOf(manifest.template ?? ''),
  }));
}
