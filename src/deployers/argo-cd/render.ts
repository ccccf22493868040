// From an Application's sources to the objects that it syncs.
import { posix } from 'node:path';

import { indexBy, unique } from '../../model/collections.ts';
import { digestOf } from '../../model/digest.ts';
import { Unrendered, UserError } from '../../model/errors.ts';
import { noticeIf } from '../../model/finding.ts';
import { describeId, idOf, keyOf } from '../../model/identity.ts';
import { stringifyJson } from '../../model/json-text.ts';
import { at, type Json, type JsonObject, leavesIn, recordAt, textAt, without } from '../../model/json.ts';
import { NAMESPACE } from '../../model/kinds.ts';
import { annotationOf, describeSource, type KubeObject, type Manifest } from '../../model/object.ts';
import { enumerate } from '../../model/words.ts';
import type { Manifests } from '../../renderers/files/load.ts';
import { kustomizationFileIn } from '../../renderers/kustomize/gather.ts';
import { Variant } from '../../renderers/variants.ts';
import type { Checkout } from '../../sources/access.ts';
import type { App, Site } from '../deployer.ts';
import { directoryOfInput, placeOf } from '../reading.ts';
import { directorySource } from './directory.ts';
import { helmSource } from './helm.ts';
import { ARGO_PREFIX } from './kinds.ts';
import { kustomizeSource } from './kustomize.ts';
import { syncOptionsOf } from './rules.ts';
import type { ArgoSettings } from './settings.ts';
import {
  expanderFor,
  openSource,
  type OpenSource,
  pathOfSource,
  type SourceContext,
  type SourceRender,
  sourceSpecsOf,
} from './sources.ts';
import { instanceNameOf } from './tracking.ts';

export interface Rendering {
  readonly app: App;
  readonly declaration: Manifest;
  readonly live: KubeObject | undefined;
  readonly settings: ArgoSettings;
  readonly site: Site;
}

const TOOLS = ['helm', 'kustomize', 'directory', 'plugin'] as const;

/** A block that is not empty decides. Otherwise the files do. */
function toolOf({ spec, tree, directory }: OpenSource, { source }: Manifest): (typeof TOOLS)[number] {
  const isSet = (value: Json | undefined): boolean => [...leavesIn(value)].some(([leaf]) => Boolean(leaf));
  const [tool, second] = TOOLS.filter((each) => isSet(spec[each]) || (each === 'plugin' && spec.plugin));
  if (second)
    throw new UserError(`${describeSource(source)}: a source has both "${tool}" and "${second}". Keep one.`);
  const isChart = spec.chart || tree.typeOf(posix.join(directory, 'Chart.yaml'));
  return tool ?? (kustomizationFileIn(tree, directory) ? 'kustomize' : isChart ? 'helm' : 'directory');
}

/** The input's directory takes the place of the source with that path, or else of the first that renders. */
function localSource(
  specs: readonly JsonObject[],
  { input }: App,
): { spec: JsonObject | undefined; checkout: Checkout; directory: string } | undefined {
  const given = directoryOfInput(input);
  if (!given) return undefined;
  const place = placeOf(given, input);
  const spec =
    specs.find((each) => each.path && pathOfSource(each) === place.directory) ??
    specs.find(({ path, chart }) => path || chart);
  return { spec, ...placeOf(given, input, spec && pathOfSource(spec)) };
}

/** Without `fetches`, the results tell what a render would read, and are not for rendering. */
export async function openSources(
  { app, declaration, live, settings, site }: Rendering,
  variant: Variant,
  fetches: boolean,
): Promise<SourceRender[]> {
  const application = variant.read(declaration);
  const [specs, instance] = [sourceSpecsOf(application), instanceNameOf(application, settings)];
  if (specs.length === 0)
    throw new UserError(
      `${describeSource(declaration.source)}: ${describeId(idOf(application))} has no source. Give it one.`,
    );
  const local = localSource(specs, app);
  const opened = await Promise.all(
    specs.map((spec) => openSource(spec, instance, app, site, spec === local?.spec ? local : undefined)),
  );
  const rendering = opened.filter(({ spec }) => !spec.ref || spec.path || spec.chart);
  return Promise.all(
    rendering.map(async (source) => {
      const { spec, checkout } = source;
      const commit = stringifyJson(spec).includes('ARGOCD_APP_REVISION')
        ? checkout
          ? await checkout.commit()
          : String(spec.targetRevision)
        : '';
      // What is deployed from this repository is the commit that merges the change, which does not exist yet.
      const isToCome =
        !commit ||
        (checkout?.root === site.sources.own.checkout.root &&
          !stringifyJson(at(live, 'status', 'sync') ?? null).includes(commit));
      const context: SourceContext = {
        declaration,
        settings,
        site,
        treeOf: (ref) => opened.find((each) => each.spec.ref === ref)?.tree,
        expand: expanderFor(application, spec, instance, () =>
          isToCome ? digestOf(variant.later(commit ?? '')).slice(0, 40) : commit,
        ),
      };
      const tool = toolOf(source, declaration);
      if (tool === 'plugin')
        throw new Unrendered(
          'it needs a config management plugin, and kubeplan runs nothing that a repository names. Render it, and pass that with --inventory argocd:NAME.',
        );
      const made =
        tool === 'directory'
          ? directorySource(source)
          : await (tool === 'helm' ? helmSource(source, context, fetches) : kustomizeSource(source, context));
      const overrides = digestOf(stringifyJson([spec, commit ?? null]));
      return { ...made, texts: [overrides, ...made.texts] };
    }),
  );
}

function isHook(object: KubeObject): boolean {
  const [own, helms] = [annotationOf(object, `${ARGO_PREFIX}hook`), annotationOf(object, 'helm.sh/hook')];
  return own === undefined ? helms !== undefined && helms !== 'crd-install' : own !== 'Skip';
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

/** Hooks are left out, and of two manifests of one object the last counts. */
export function syncedAmong(
  all: readonly Manifest[],
  declaration: Manifest,
): Pick<Manifests, 'manifests' | 'notices'> {
  const namespace = textAt(declaration.object, 'spec', 'destination', 'namespace') ?? '';
  const keyIn = ({ object }: Manifest): string =>
    keyOf({ ...idOf(object), namespace: idOf(object).namespace || namespace });
  const [hooks, objects] = [
    all.filter(({ object }) => isHook(object)),
    all.filter(({ object }) => !isHook(object)),
  ];
  const last = indexBy(objects, keyIn);
  const repeated = objects.filter((manifest) => last.get(keyIn(manifest)) !== manifest);
  const namesOf = (some: readonly Manifest[]): string =>
    enumerate(unique(some.map(({ object }) => describeId(idOf(object)))));
  return {
    manifests: [
      ...impliedNamespace(declaration).filter((manifest) => !last.has(keyIn(manifest))),
      ...last.values(),
    ],
    notices: [
      ...noticeIf(
        hooks.length > 0,
        'argo-hooks',
        `Hooks run with each sync, and are no part of the plan: ${namesOf(hooks)}.`,
      ),
      ...noticeIf(
        repeated.length > 0,
        'repeated-object',
        `Rendered more than once, so the last one counts: ${namesOf(repeated)}.`,
      ),
    ],
  };
}
