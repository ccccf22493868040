// A source with a kustomization. Argo CD edits the app's own file as `kustomize edit` does, and builds that.
// Follows util/kustomize/kustomize.go of Argo CD 3.4.3.
import { indexBy } from '../../model/collections.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { compareText } from '../../model/identity.ts';
import {
  at,
  isEmpty,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  recordAt,
  textAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { describeSource } from '../../model/object.ts';
import type { Input } from '../../renderers/input.ts';
import type { KustomizationInput } from '../../renderers/kustomize/build.ts';
import { gatherKustomization } from '../../renderers/kustomize/gather.ts';
import { withHelmCharts } from '../../renderers/kustomize/helm-charts.ts';
import { documentsIn, kustomizationFileIn } from '../../renderers/kustomize/paths.ts';
import { orUnavailable, unavailable } from '../../renderers/unavailable.ts';
import { remoteBases } from '../../sources/remote-bases.ts';
import { pathInTree } from '../../sources/tree.ts';
import { capabilitiesFor } from '../chart-input.ts';
import type { OpenSource, SourceContext } from './sources.ts';

/** Reads `[NAME=]IMAGE[:TAG][@DIGEST]`. A `*` keeps that part of the entry that is there. */
function withImage(images: readonly Json[], text: string): Json[] {
  const [, given, image = '', tag, digest] =
    /^(?:([^=]*)=)?(.*?)(?::([\w.*{}-]*))?(?:@(.*))?$/s.exec(text) ?? [];
  const name = given ?? image;
  const old = recordAt(images.find((each) => at(each, 'name') === name));
  const entry = mapValues({ name, newName: given && image, newTag: tag, digest }, (value, key) =>
    value === '*' ? old[key] : value,
  );
  return [...images.filter((each) => each !== old), entry].sort((a, b) =>
    compareText(String(at(a, 'name')), String(at(b, 'name'))),
  );
}

function edited(
  own: JsonObject,
  { spec, tree, directory }: OpenSource,
  { expand, declaration }: SourceContext,
): JsonObject {
  const given = recordAt(spec, 'kustomize');
  const appended = (key: string, more: readonly Json[]): Json | undefined =>
    more.length > 0 ? [...listAt(own, key), ...more] : own[key];
  const added = (key: string, pairs: JsonObject, force: string): Json | undefined => {
    const taken = Object.keys(pairs).find((name) => at(own, key, name) !== undefined);
    if (taken && given[force] !== true)
      throw new UserError(
        `${describeSource(declaration.source)}: ${tree.show(directory)} has "${taken}" in its ${key} already. Set kustomize.${force}.`,
      );
    return isEmpty(pairs) ? own[key] : { ...recordAt(own, key), ...pairs };
  };
  const expanded = (key: string): JsonObject =>
    mapValues(recordAt(given, key), (value) => expand(String(value)));
  const labels = expanded('commonLabels');
  const isApart = given.labelWithoutSelector === true && !isEmpty(labels);
  const replicas = listAt(given, 'replicas').map((each) => ({
    name: at(each, 'name'),
    count: Number(at(each, 'count')),
  }));
  const exists = (path: string): boolean => tree.typeOf(pathInTree(directory, path) ?? '.') !== undefined;
  const components = textsAt(given, 'components').filter(
    (path) =>
      !textsAt(own, 'components').includes(path) && (given.ignoreMissingComponents !== true || exists(path)),
  );
  return without({
    ...own,
    namePrefix: given.namePrefix || own.namePrefix,
    nameSuffix: given.nameSuffix || own.nameSuffix,
    namespace: given.namespace || own.namespace,
    images: given.images
      ? textsAt(given, 'images').map(expand).reduce<readonly Json[]>(withImage, listAt(own, 'images'))
      : own.images,
    replicas:
      replicas.length > 0
        ? [
            ...indexBy<Json>([...listAt(own, 'replicas'), ...replicas], (each) =>
              String(at(each, 'name')),
            ).values(),
          ]
        : own.replicas,
    commonLabels: added('commonLabels', isApart ? {} : labels, 'forceCommonLabels'),
    labels: appended(
      'labels',
      isApart ? [{ pairs: labels, includeTemplates: given.labelIncludeTemplates === true }] : [],
    ),
    commonAnnotations: added(
      'commonAnnotations',
      given.commonAnnotationsEnvsubst === true
        ? expanded('commonAnnotations')
        : recordAt(given, 'commonAnnotations'),
      'forceCommonAnnotations',
    ),
    patches: appended('patches', listAt(given, 'patches')),
    components: appended('components', components),
  });
}

/** Tells the helm that kustomize runs about the cluster, or what the source says in its place. */
async function capabilityFlags(
  { files }: KustomizationInput,
  { spec }: OpenSource,
  context: SourceContext,
): Promise<string[]> {
  const { capabilities } = await capabilitiesFor({ name: '', files, isLocal: true }, { files: [] }, context);
  const version = textAt(spec, 'kustomize', 'kubeVersion') || capabilities?.version;
  const given = textsAt(spec, 'kustomize', 'apiVersions');
  return [
    ...(version ? [`--helm-kube-version=${version}`] : []),
    ...(given.length > 0 ? given : (capabilities?.apiVersions ?? [])).map(
      (each) => `--helm-api-versions=${each}`,
    ),
  ];
}

export async function kustomizeInput(source: OpenSource, context: SourceContext): Promise<Input> {
  const { tree, directory } = source;
  const { settings } = context;
  const file = kustomizationFileIn(tree, directory);
  if (!file)
    throw new UserError(
      `${tree.show(directory)} has no kustomization.yaml. Add one, or remove "kustomize" from the source.`,
    );
  // A branch can edit argocd-cm, so no option that runs a program is passed on.
  const options = textAt(settings.data, 'kustomize.buildOptions') ?? '';
  const flags = options.includes('LoadRestrictionsNone') ? ['--load-restrictor=LoadRestrictionsNone'] : [];
  const own = edited(recordAt(documentsIn(tree, file)[0]?.value), source, context);
  const fetch = remoteBases(context.sources);
  const gathered = await gatherKustomization({ tree, path: directory }, { flags, edited: own, fetch });
  const hasPlugin =
    /--enable-(?:alpha-plugins|exec)/.test(options) &&
    [...gathered.files.values()].some((content) => content.includes('config.kubernetes.io/function'));
  if (hasPlugin)
    return unavailable(
      new Unrendered(`${tree.show(directory)} uses a kustomize plugin, which kubeplan does not run.`),
      gathered.files,
    );
  if (settings.data && !options.includes('--enable-helm')) return gathered;
  const input = await orUnavailable(withHelmCharts(gathered, tree, context), gathered.files);
  return input.type === 'kustomization' && input.flags.includes('--enable-helm')
    ? { ...input, flags: [...input.flags, ...(await capabilityFlags(input, source, context))] }
    : input;
}
