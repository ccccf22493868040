// A source with a chart. Argo CD runs `helm template`: there is no release, and `lookup` finds nothing.
import { existsSync } from 'node:fs';

import type { ChartValues } from '../../renderers/helm/chart.ts';
import { templateChart, valuesFile } from '../../renderers/helm/helm.ts';
import { type Files, filesInTree, filesTree, fromTop, pathInTree } from '../../sources/tree.ts';
import { Variant } from '../../renderers/variants.ts';
import { unique } from '../../model/collections.ts';
import { decodeText } from '../../model/encoding.ts';
import { UserError } from '../../model/errors.ts';
import { isGlob, pathMatcher } from '../../model/glob.ts';
import { idOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, isRecord, type JsonObject, listAt, recordAt, textAt, textsAt } from '../../model/json.ts';
import { describeSource, type Manifest } from '../../model/object.ts';
import { shorten, withoutCredentials } from '../../model/words.ts';
import { type ChartReference, mappedChart, pullChart } from '../../sources/chart-repositories.ts';
import { chartFrom, chartIn, filesOfChart, keptOffline } from '../../renderers/helm/gather.ts';
import { fetchFile } from '../../sources/remote-bases.ts';
import { leadsOut } from '../../system/repository.ts';
import { callersAmong, callsRandom, chartCallsRandom, TIME } from '../../renderers/helm/template-calls.ts';
import { capabilitiesFor } from '../reading.ts';
import type { OpenSource, SourceContext, SourceRender } from './sources.ts';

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
): Promise<Buffer[]> {
  const [, ref, inRef = ''] = /^\$([\w-]+)\/(.*)$/s.exec(entry) ?? [];
  const other = ref ? context.treeOf(ref) : undefined;
  const written = context.expand(other ? `/${inRef}` : entry);
  if (/^https?:\/\//.test(written)) {
    const remote = await fetchFile(written, context.site.sources);
    return [remote.tree.read(remote.path)];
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
  return paths.filter((each) => place.typeOf(each) === 'file').map((each) => place.read(each));
}

/** Unless the value is a list in braces, its commas are its own. */
const asSetValue = (text: string): string =>
  /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, '\\,');

async function valuesFor(
  source: OpenSource,
  context: SourceContext,
  isWhole: boolean,
): Promise<{ values: ChartValues; texts: string[] }> {
  const helm = recordAt(source.spec, 'helm');
  const read = async (entry: string, mayLack: boolean): Promise<Buffer[]> => {
    const found = await filesAt(entry, source, context);
    if (found.length > 0 || mayLack || !isWhole) return found;
    throw new UserError(
      `${describeSource(context.declaration.source)}: there is no values file "${shorten(entry, 200)}". Fix the path, or set ignoreMissingValueFiles.`,
    );
  };
  const listed = await Promise.all(
    unique(textsAt(helm, 'valueFiles')).map((entry) => read(entry, helm.ignoreMissingValueFiles === true)),
  );
  const inline = isRecord(helm.valuesObject) ? stringifyJson(helm.valuesObject) : textAt(helm, 'values');
  const documents = [...listed.flat(), ...(inline ? [Buffer.from(inline)] : [])];
  const parameters = (forceString: boolean): string[] =>
    listAt(helm, 'parameters')
      .filter((each) => (at(each, 'forceString') === true) === forceString)
      .map(
        (each) => `${textAt(each, 'name')}=${asSetValue(context.expand(String(at(each, 'value') ?? '')))}`,
      );
  const setFile = await Promise.all(
    listAt(helm, 'fileParameters').map(async (each) => ({
      key: textAt(each, 'name') ?? '',
      content: Buffer.concat(await read(textAt(each, 'path') ?? '', false)),
    })),
  );
  // In Helm's syntax a comma starts another pair, whose file could lie anywhere.
  if (setFile.some(({ key }) => /[,=]/.test(key)))
    throw new UserError(
      `${describeSource(context.declaration.source)}: a file parameter's name has "," or "=". Fix it.`,
    );
  return {
    get values() {
      return {
        values: documents.map(valuesFile),
        set: parameters(false),
        setString: parameters(true),
        setFile: setFile.map(({ key, content }) => ({ key, path: valuesFile(content) })),
      };
    },
    texts: [...documents, ...setFile.map(({ content }) => content)].map(decodeText),
  };
}

/** Without `fetches`, a published chart is known by its name and version alone, and cannot be rendered. */
export async function helmSource(
  source: OpenSource,
  context: SourceContext,
  fetches: boolean,
): Promise<SourceRender> {
  const { spec, checkout, tree, directory } = source;
  const { site, declaration } = context;
  const reference = chartReferenceOf(spec);
  const pulled = checkout
    ? undefined
    : (mappedChart(reference, site.sources) ??
      (fetches ? await pullChart(reference, site.sources) : undefined));
  const files: Files = checkout
    ? await chartIn(tree, directory, site.sources, { fetches })
    : pulled
      ? await filesOfChart(pulled, site.sources)
      : new Map();
  const given = await valuesFor(
    checkout ? source : { ...source, tree: filesTree(files, String) },
    context,
    files.size > 0,
  );
  const helm = recordAt(spec, 'helm');
  async function render(variant: Variant): Promise<Manifest[]> {
    const name = checkout
      ? tree.show(directory)
      : withoutCredentials(`${reference.repository}/${reference.name}`);
    const chart = keptOffline(await chartFrom(files, name), site.sources);
    if (chartCallsRandom(chart.files) || callsRandom(given.texts)) variant.expectRandom();
    const { version, apiVersions } = await capabilitiesFor(chart, site);
    const run = {
      chart,
      release: textAt(helm, 'releaseName') || idOf(declaration.object).name,
      namespace:
        textAt(helm, 'namespace') ||
        textAt(declaration.object, 'spec', 'destination', 'namespace') ||
        'default',
      values: given.values,
      flags: [
        ...(helm.skipCrds ? [] : ['--include-crds']),
        ...(helm.skipTests ? ['--skip-tests'] : []),
        ...(helm.skipSchemaValidation ? ['--skip-schema-validation'] : []),
      ],
      attempt: variant.name,
    };
    const told = {
      version: textAt(helm, 'kubeVersion') || version,
      apiVersions: helm.apiVersions ? textsAt(helm, 'apiVersions') : apiVersions,
    };
    const unverifiedReasonOf = callersAmong(chart.files, [TIME]);
    return (await templateChart(run, told)).map((manifest) => ({
      ...manifest,
      source: existsSync(manifest.source.file) ? manifest.source : declaration.source,
      unverifiedReason: unverifiedReasonOf(manifest.template ?? ''),
    }));
  }
  return { texts: given.texts, files, render };
}
