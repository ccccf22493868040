// A source that a config management plugin renders. The plugin is installed beside Argo CD, so --plugin says what stands
// for it. Follows `getPluginEnvs` in reposerver/repository/repository.go of Argo CD 3.4.3.
import { posix } from 'node:path';

import type { Capabilities } from '../../model/capabilities.ts';
import { digestOf } from '../../model/digest.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, entriesOf, type Json, type JsonObject, listAt, recordAt, textAt } from '../../model/json.ts';
import { shorten } from '../../model/words.ts';
import { commandInput } from '../../renderers/command.ts';
import { localChart } from '../../renderers/helm/gather.ts';
import type { Input } from '../../renderers/input.ts';
import { gatherKustomization } from '../../renderers/kustomize/gather.ts';
import { kustomizationFileIn } from '../../renderers/kustomize/paths.ts';
import { builtInRendererOf } from '../../renderers/program-settings.ts';
import { unavailable } from '../../renderers/unavailable.ts';
import { type Files, pathInTree, readFiles } from '../../sources/tree.ts';
import { chartInput } from './helm.ts';
import { kustomizeInput } from './kustomize.ts';
import { expanderFor, type OpenSource, type SourceContext } from './sources.ts';
import { instanceNameOf } from './tracking.ts';

const BUILD_VARIABLES = [
  'NAME',
  'NAMESPACE',
  'PROJECT_NAME',
  'REVISION',
  'REVISION_SHORT',
  'REVISION_SHORT_8',
  'SOURCE_REPO_URL',
  'SOURCE_PATH',
  'SOURCE_TARGET_REVISION',
].map((name) => `ARGOCD_APP_${name}`);

const escaped = (name: string): string => name.toUpperCase().replace(/[^A-Z\d_]/g, '_');

function variablesOfParameter(parameter: Json): [string, string][] {
  const [name, text] = [`PARAM_${escaped(textAt(parameter, 'name') ?? '')}`, textAt(parameter, 'string')];
  const pairs: [string, Json][] = [
    ...entriesOf(recordAt(parameter, 'map')),
    ...listAt(parameter, 'array').map((item, index): [string, Json] => [String(index), item]),
  ];
  return [
    ...(text === undefined ? [] : [[name, text] as [string, string]]),
    ...pairs.map(([key, value]): [string, string] => [`${name}_${escaped(key)}`, String(value)]),
  ];
}

/** `plugin` is the source's block of that name. */
export function pluginEnvironment(
  plugin: JsonObject,
  expand: (text: string) => string,
  capabilities: Capabilities | undefined,
): Record<string, string> {
  const cluster = {
    KUBE_VERSION: /\d+\.\d+(?:\.\d+)?/.exec(capabilities?.version ?? '')?.[0] ?? '',
    KUBE_API_VERSIONS: capabilities?.apiVersions.join() ?? '',
  };
  const expandAll = (text: string): string =>
    expand(
      text.replace(/\$\$|\$(?:\{(KUBE_\w+)\}|(KUBE_\w+))/g, (whole, braced?: string, bare?: string) =>
        whole === '$$' ? whole : (textAt(cluster, braced ?? bare ?? '') ?? ''),
      ),
    );
  return Object.fromEntries([
    ...BUILD_VARIABLES.map((name) => [name, expand(`$${name}`)] as const),
    ...Object.entries(cluster),
    ...listAt(plugin, 'env').map(
      (each) => [`ARGOCD_ENV_${textAt(each, 'name')}`, expandAll(String(at(each, 'value') ?? ''))] as const,
    ),
    ['ARGOCD_APP_PARAMETERS', stringifyJson(plugin.parameters ?? null)],
    ...listAt(plugin, 'parameters').flatMap(variablesOfParameter),
  ]);
}

/** A plugin can read anything. Most read their own directory, and what a kustomization or a chart there names. */
async function filesOfPlugin({ tree, directory }: OpenSource, context: SourceContext): Promise<Files> {
  const named = kustomizationFileIn(tree, directory)
    ? await orUserError(
        gatherKustomization(
          { tree, path: directory },
          { flags: [], fetch: () => Promise.reject(new Unrendered('')) },
        ),
      )
    : tree.typeOf(posix.join(directory, 'Chart.yaml'))
      ? await orUserError(localChart({ tree, path: directory }, { ...context, isOutline: true }))
      : undefined;
  return new Map([
    ...(named instanceof UserError ? [] : (named?.files ?? [])),
    ...readFiles(tree, directory),
  ]);
}

/** The commit that merges the change does not exist yet. A stand-in costs a second run, so only a plugin that asks gets one. */
async function commitFor(
  { tree, directory, checkout }: OpenSource,
  words: readonly string[],
  { variant }: SourceContext,
): Promise<string> {
  const commit = (await checkout?.commit()) ?? '0'.repeat(40);
  const scripts = tree
    .list(directory)
    .concat(words)
    .flatMap((name) => pathInTree(directory, name) ?? [])
    .filter((path) => tree.typeOf(path) === 'file');
  const isUsed = [...words, ...scripts.map(tree.read)].some((text) => text.includes('ARGOCD_APP_REVISION'));
  return isUsed && tree.isLocal ? digestOf(variant.later(commit)).slice(0, 40) : commit;
}

export async function pluginInput(source: OpenSource, context: SourceContext): Promise<Input> {
  const { spec, tree, directory } = source;
  const { application, settings, programs, sources } = context;
  // Argo CD asks each plugin whether it takes a source that names none.
  const name = textAt(spec, 'plugin', 'name') || '*';
  const words = programs?.plugins?.get(name);
  if (!words) {
    const why = `it needs a config management plugin, and kubeplan runs nothing that a repository names. Pass --plugin '${shorten(name, 100)}=COMMAND', with kustomize or helm as the command if the plugin only runs that.`;
    return unavailable(new Unrendered(why), await filesOfPlugin(source, context));
  }
  const renderer = builtInRendererOf(words);
  if (renderer === 'helm') return chartInput(source, context);
  if (renderer === 'kustomize') {
    const options = `${textAt(settings.data, 'kustomize.buildOptions') ?? ''} --enable-helm`;
    const data = { ...settings.data, 'kustomize.buildOptions': options };
    return kustomizeInput(source, { ...context, settings: { ...settings, data } });
  }
  const commit = await commitFor(source, words, context);
  const expand = stringifyJson(spec).includes('ARGOCD_APP_REVISION')
    ? context.expand
    : expanderFor(application, spec, instanceNameOf(application, settings), () => commit);
  const run = {
    name: `the plugin ${name} in ${tree.show(directory)}`,
    words,
    env: pluginEnvironment(recordAt(spec, 'plugin'), expand, await context.capabilities()),
    location: { tree, path: directory },
    revision: sources.own.revision,
  };
  return commandInput(run, programs).catch(async (error: unknown) => {
    if (error instanceof Unrendered) return unavailable(error, await filesOfPlugin(source, context));
    throw error;
  });
}
