// From an Application's sources to the objects that it syncs.
// Follows reposerver/repository/repository.go and controller/state.go of Argo CD 3.4.3.
import { posix } from 'node:path';

import { indexBy, unique } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { orUserError, Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { isGlob } from '../../model/glob.ts';
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import {
  at,
  type Json,
  type JsonObject,
  leavesIn,
  recordAt,
  textAt,
  textsAt,
  without,
} from '../../model/json.ts';
import { NAMESPACE } from '../../model/kinds.ts';
import { annotationOf, describeSource, type KubeObject, type Manifest } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import { onlyDirectoryOf } from '../../renderers/input-paths.ts';
import type { Input } from '../../renderers/input.ts';
import { kustomizationFileIn } from '../../renderers/kustomize/paths.ts';
import { orUnavailable, unavailable } from '../../renderers/unavailable.ts';
import type { Checkout, Revision } from '../../sources/revision.ts';
import { type Files, fromTop, NO_FILES, readFiles, type Tree } from '../../sources/tree.ts';
import { type App, declarationOf, type Rendered, type RenderJob, type ResolveContext } from '../deployer.ts';
import { placeInRepository } from '../plain-input.ts';
import { directoryInput } from './directory.ts';
import { chartInput } from './helm.ts';
import { ARGO_PREFIX } from './kinds.ts';
import { kustomizeInput } from './kustomize.ts';
import { pluginInput } from './plugin.ts';
import { refuseBadReferences } from './references.ts';
import {
  expanderFor,
  openSource,
  type OpenSource,
  pathOfSource,
  type SourceContext,
  sourceSpecsOf,
} from './sources.ts';
import { syncOptionsOf } from './sync-options.ts';
import { instanceNameOf } from './tracking.ts';

const TOOLS = ['helm', 'kustomize', 'directory', 'plugin'] as const;

/** A block that is not empty decides. Otherwise the files do. */
function toolOf(
  { spec, checkout, tree, directory }: OpenSource,
  { source }: Manifest,
): (typeof TOOLS)[number] {
  const isSet = (value: Json | undefined): boolean => [...leavesIn(value)].some(([leaf]) => Boolean(leaf));
  const [tool, second] = TOOLS.filter((each) => isSet(spec[each]) || (each === 'plugin' && spec.plugin));
  if (second)
    throw new UserError(`${describeSource(source)}: a source has both "${tool}" and "${second}". Keep one.`);
  const isChart = !checkout || tree.typeOf(posix.join(directory, 'Chart.yaml'));
  return tool ?? (kustomizationFileIn(tree, directory) ? 'kustomize' : isChart ? 'helm' : 'directory');
}

/** The input's directory takes the place of the source with that path, or else of the first that renders. */
function localSource(
  specs: readonly JsonObject[],
  { input }: App,
  revision: Revision,
): (Checkout & { spec?: JsonObject; path: string }) | undefined {
  const given = onlyDirectoryOf(input, revision);
  if (!given) return undefined;
  const { path: own } = placeInRepository(given, revision);
  const spec =
    specs.find((each) => each.path && pathOfSource(each) === own) ??
    specs.find(({ path, chart }) => path || chart);
  return { spec, ...placeInRepository(given, revision, spec && pathOfSource(spec)) };
}

const INPUT_OF: Record<
  (typeof TOOLS)[number],
  (source: OpenSource, context: SourceContext) => Promise<Input | Input[]>
> = { helm: chartInput, kustomize: kustomizeInput, directory: directoryInput, plugin: pluginInput };

/** The commit that `$ARGOCD_APP_REVISION` stands for. */
async function revisionOf(
  { spec, checkout }: OpenSource,
  live: KubeObject | undefined,
  { sources, variant }: ResolveContext,
): Promise<() => string> {
  const isUsed = stringifyJson(spec).includes('ARGOCD_APP_REVISION');
  const commit = !isUsed ? '' : checkout ? await checkout.commit() : String(spec.targetRevision);
  // What is deployed from this repository is the commit that merges the change, which does not exist yet.
  const isToCome =
    !commit ||
    (checkout?.files === sources.own.revision.files &&
      !stringifyJson(at(live, 'status', 'sync') ?? null).includes(commit));
  return () => (isToCome ? digestOf(variant.later(commit ?? '')).slice(0, 40) : commit);
}

/** The inputs of each source. One that is out of reach does not hide which files the others read. */
export async function resolveSources(
  app: App,
  facts: Pick<SourceContext, 'application' | 'settings'> & { readonly live: KubeObject | undefined },
  context: ResolveContext,
): Promise<RenderJob> {
  const [{ application, settings, live }, declaration] = [facts, declarationOf(app)];
  const [specs, instance] = [sourceSpecsOf(application), instanceNameOf(application, settings)];
  if (specs.length === 0)
    throw new UserError(
      `${describeSource(declaration.source)}: ${describeId(idOf(application))} has no source. Give it one.`,
    );
  const local = localSource(specs, app, context.sources.own.revision);
  const opened = await Promise.all(
    specs.map(async (spec): Promise<OpenSource & { readonly missing?: Unrendered }> => {
      const source = await orUserError(
        openSource(spec, instance, app, context.sources, spec === local?.spec ? local : undefined),
      );
      if (source instanceof UserError && !(source instanceof Unrendered)) throw source;
      return source instanceof UserError
        ? { spec, tree: NO_FILES, directory: '.', overrides: [], missing: source }
        : source;
    }),
  );
  const treeOf = (ref: string): Tree | undefined => {
    const source = opened.find(({ spec }) => spec.ref === ref);
    if (source?.missing) throw source.missing;
    return source?.tree;
  };
  const inputs = opened
    .filter(({ spec }) => !spec.ref || spec.path || spec.chart)
    .map(async (source) => {
      const expand = expanderFor(application, source.spec, instance, await revisionOf(source, live, context));
      const sourceContext = {
        ...context,
        declaration,
        application,
        settings,
        treeOf,
        expand,
        programs: app.overrides.programs,
      };
      await refuseBadReferences(source, opened, declaration, local !== undefined);
      if (source.missing) return unavailable(source.missing, valuesInOtherSources(source.spec, opened));
      return orUnavailable((async () => INPUT_OF[toolOf(source, declaration)](source, sourceContext))());
    });
  return {
    inputs: (await Promise.all(inputs)).flat(),
    consulted: opened.flatMap(({ overrides }) => overrides),
  };
}

/** The files that a source names as `$ref/path`. */
function valuesInOtherSources(spec: JsonObject, opened: readonly OpenSource[]): Files {
  const found = textsAt(spec, 'helm', 'valueFiles').flatMap((entry) => {
    const [, ref, path = ''] = /^\$([\w-]+)\/([^*?[]*)/s.exec(entry) ?? [];
    const tree = opened.find((each) => ref && each.spec.ref === ref)?.tree;
    return tree ? [...readFiles(tree, fromTop(isGlob(entry) ? path.replace(/[^/]*$/, '') : path))] : [];
  });
  return new Map(found);
}

const HELM_PHASES: Readonly<Record<string, string>> = {
  'pre-install': 'PreSync',
  'pre-upgrade': 'PreSync',
  'post-install': 'PostSync',
  'post-upgrade': 'PostSync',
  'pre-delete': 'PreDelete',
  'post-delete': 'PostDelete',
};

/** Undefined for an object that is no hook. One of Helm's that Argo CD never runs, such as a test, has none. */
export function phasesOf(object: KubeObject): string[] | undefined {
  const [own, helms] = [`${ARGO_PREFIX}hook`, 'helm.sh/hook'].map((key) =>
    annotationOf(object, key)
      ?.split(',')
      .map((phase) => phase.trim()),
  );
  if (own) return own.join() === 'Skip' ? undefined : own.filter((phase) => phase !== 'Skip');
  return !helms || helms.join() === 'crd-install'
    ? undefined
    : unique(helms.flatMap((phase) => textAt(HELM_PHASES, phase) ?? []));
}

/** `CreateNamespace` makes it without a mark, so it is never pruned. */
function impliedNamespace({ object, source }: Manifest): Manifest[] {
  const name = textAt(object, 'spec', 'destination', 'namespace');
  if (!name || !syncOptionsOf(object).includes('CreateNamespace=true')) return [];
  const managed = at(object, 'spec', 'syncPolicy', 'managedNamespaceMetadata');
  const annotations = {
    ...recordAt(managed, 'annotations'),
    [`${ARGO_PREFIX}sync-options`]: 'ServerSideApply=true',
  };
  const metadata = managed ? without({ name, labels: at(managed, 'labels'), annotations }) : { name };
  return [
    {
      object: { apiVersion: 'v1', kind: NAMESPACE.kind, metadata },
      source,
      implied: managed ? 'if-unclaimed' : 'if-absent',
    },
  ];
}

/** Hooks get their phases, and of two manifests of one object the last counts. */
export function syncedAmong(all: readonly Manifest[], declaration: Manifest): Rendered {
  const namespace = textAt(declaration.object, 'spec', 'destination', 'namespace') ?? '';
  const keyIn = ({ object }: Manifest): string =>
    keyOf({ ...idOf(object), namespace: idOf(object).namespace || namespace });
  const marked = all.map((manifest) => ({ ...manifest, phases: phasesOf(manifest.object) }));
  const [hooks, objects] = [
    marked.filter(({ phases }) => phases?.length),
    marked.filter(({ phases }) => !phases),
  ];
  const last = indexBy(objects, keyIn);
  const repeated = objects.filter((manifest) => last.get(keyIn(manifest)) !== manifest);
  const namesOf = (some: readonly Manifest[]): string =>
    enumerate(unique(some.map(({ object }) => describeId(idOf(object)))));
  return {
    manifests: [
      ...impliedNamespace(declaration).filter((manifest) => !last.has(keyIn(manifest))),
      ...last.values(),
      ...hooks,
    ],
    notices: noticeIf(
      repeated.length > 0,
      'repeated-object',
      `Rendered more than once, so the last one counts: ${namesOf(repeated)}.`,
    ),
  };
}
